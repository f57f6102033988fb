"""In each process of a run, an agent attaches the sources, and starts and finishes the tools.

It knows no tool by name, and nothing that a tool raises reaches the program or another tool.
"""

from __future__ import annotations

import os
import sys
import time
from _thread import RLock

from .._base import shutdown
from .._base.errors import SwitchboardError
from .._base.procfs import name_of, start_of
from .._base.ranks import rank_number
from .._board import first_use
from .._board.discovery import declaration_of
from .._native.platform import ptrace, zone_libraries
from .._native.platform.runtime_starts import RuntimeStart
from . import messages, workers
from .late_attach import LateAttach
from .own_imports import own_imports
from .plan import ZONES, folder_of_tool, read_plan, runs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .api import Tool
    from .late_attach import Wait
    from .plan import PlannedTool
    from .subscriber import ToolSubscriber

_EARLY_ZONES = (
    "the first zones, which ran before the tools could start: "
    "call switchboard.default() before their library is loaded"
)

_agents: list[Agent] = []
_finishing = RLock()


class ToolHost:
    """This starts and finishes one tool in this process."""

    def __init__(self, agent: Agent, number: int, planned: PlannedTool) -> None:
        self._agent, self._number, self.planned = agent, number, planned
        self._unstarted = [True]
        self.tool: Tool | None = None
        self._subscriber: ToolSubscriber | None = None

    def start(self, is_guarded: bool = True) -> None:
        """Start the tool, unless that has been done. If it is not guarded, its failure rises."""
        try:
            self._unstarted.pop()  # This is one step, so that one thread alone gets past it.
        except IndexError:
            return
        if is_guarded:
            self._attempt("start", self._start)
        else:
            self._start()
        _ForkHook()

    def _start(self) -> None:
        with own_imports():
            from _pickle import loads

            from .subscriber import ToolSubscriber
            from .tool_classes import load

            self._agent.send(messages.ToolStarted(self._number))
            if self.tool is None or self._subscriber is None:
                self.tool = load(self.planned.entry)()
                self.tool.folder = folder_of_tool(self._agent.folder, self._number)
                self.tool._send = self._send
                self._subscriber = ToolSubscriber(self.planned.name, self._agent.attached)
            workers.finish_before_termination(self._agent.folder, finish_all)
            self.tool.start(self._subscriber, loads(self.planned.pickled_options))

    def on_source(self, name: str) -> None:
        if (tool := self.tool) is not None:
            self._attempt(f"take the source {name}", lambda: tool.on_source(name))

    def _pickled(self, value: object) -> bytes:
        with own_imports():
            from _pickle import dumps

        return dumps(value)

    def _send(self, message: object) -> None:
        self._agent.send(messages.ToolSent(self._number, self._pickled(message)))

    def finish(self) -> None:
        self._unstarted.clear()
        if self.tool is not None:
            self._attempt("finish", self._finish)

    def _finish(self) -> None:
        tool, subscriber, self.tool = self.tool, self._subscriber, None
        assert tool is not None and subscriber is not None
        is_delivered = subscriber.drain()
        result = self._pickled(tool.finish())
        gaps = subscriber.gaps()
        if not is_delivered:
            gaps.append("the last events, which its handlers had not taken by the end")
        if subscriber.has_had_errors():
            gaps.append("events at which one of its handlers raised an exception")
        for gap in gaps:
            self._agent.send(messages.Gap(self._number, gap))
        self._agent.send(messages.ToolFinished(self._number, result, time.monotonic_ns()))

    def close(self) -> None:
        subscriber, self._subscriber, self.tool = self._subscriber, None, None
        self._unstarted.clear()
        if subscriber is not None:
            subscriber.close(0)

    def after_fork_in_child(self) -> None:
        if self.tool is None:
            return
        is_fresh = not self.tool.survives_fork
        if is_fresh:
            self.close()
        self._attempt("start", self._start)
        for name in self._agent.attached if is_fresh else ():
            if name in self.planned.sources:
                self.on_source(name)

    def _attempt(self, step: str, function: Callable[[], object]) -> None:
        try:
            function()
        except BaseException as error:
            from .._native.core.interpreter import is_interrupt
            from .tool_classes import describe_failure

            self.close()
            text = f"failed to {step}: {describe_failure(error)}"
            self._agent.send(messages.ToolFailed(self._number, text))
            if is_interrupt(error) and not isinstance(error, SystemExit):
                raise


class Agent:
    """An agent is this process's part in the run that has that folder."""

    def __init__(self, folder: str) -> None:
        self.folder, self.plan = folder, read_plan(folder)
        self.hosts = [ToolHost(self, *each) for each in enumerate(self.plan.tools)]
        self.attached: list[str] = []
        self._waits_for_zones = False
        self._announce()
        _agents.append(self)

    def _announce(self) -> None:
        self._rank: int | None = None
        self.send(messages.Started(start_of(os.getpid()), name_of(sys.orig_argv)))

    def send(self, message: messages.Message) -> None:
        messages.send(self.folder, message)
        if (rank := rank_number()) != self._rank:  # A worker may set the variable for itself.
            self._rank = rank
            messages.send(self.folder, messages.Ranked(rank))

    def wait_for_sources(self, wait: Wait) -> None:
        """Attach each source once the program loads its runtime, or now if that cannot be told."""
        is_native = wait is not LateAttach
        workers.follow_terminations(self.folder)
        for host in self.hosts:
            if not host.planned.sources:
                host.start()
            elif host.planned.starts_with_board:
                first_use.call(lambda board, start=host.start: start())  # type: ignore[misc]
        if not is_native and any(host.planned.hears_any_program for host in self.hosts):
            self._waits_for_zones = True
            RuntimeStart(ZONES, self._make_board)
            zone_libraries.when_loaded(self._make_board)
        for name in dict.fromkeys(name for host in self.hosts for name in host.planned.sources):
            try:
                declaration = declaration_of(name)
                if declaration.modules or declaration.libraries:
                    wait(name, declaration, self.attach, self.note_problem)
                elif not (is_native and declaration.passive):  # Our Python is not the program's.
                    declaration.prepare()
                    self.attach(name)
            except SwitchboardError as error:
                self.note_problem(name, str(error))

    def _make_board(self) -> None:
        """Give the program's zones a board, which starts the tools that have waited for one."""
        if self not in _agents:
            return
        try:
            with own_imports():
                from .._board.board import default

                default()
        except Exception as error:
            from .._native.core.interpreter import is_interrupt

            if is_interrupt(error):
                raise
            self.send(messages.Gap(None, f"the zones, since their board was not made: {error}"))

    def attach(self, name: str) -> None:
        """Attach a source, and start the tools that have waited for it."""
        if self not in _agents:
            return
        from .._board.board import default

        hosts = [host for host in self.hosts if name in host.planned.sources]
        try:
            default().attach(name)
            self.attached.append(name)
            self.send(messages.SourceState(name, None))
            for host in hosts:
                host.start()
        finally:
            for host in hosts:
                host.on_source(name)
            _ForkHook()

    def note_problem(self, source: str, problem: str) -> None:
        self.send(messages.SourceState(source, problem))

    def finish(self) -> None:
        if self._waits_for_zones and zone_libraries.have_zones_run_unheard():
            self.send(messages.Gap(None, _EARLY_ZONES))
        for host in self.hosts:
            host.finish()

    def close(self) -> None:
        if self in _agents:
            _agents.remove(self)
        for host in self.hosts:
            host.close()


def start(wait: Wait = LateAttach) -> None:
    """Join each run that this process has inherited."""
    for folder in runs():
        try:
            agent = Agent(folder)
        except SwitchboardError as error:
            messages.send(folder, messages.Gap(None, f"{name_of(sys.orig_argv)}: {error}"))
        else:
            agent.wait_for_sources(wait)
    if wait is LateAttach and sys.orig_argv:  # A native host may have made a choice, as MPI does.
        _let_the_command_read()


def _let_the_command_read() -> None:
    """Let the outermost command's children read this process, since they read its stacks."""
    if commands := [agent.plan.pid for agent in _agents if agent.plan.command]:
        ptrace.allow_reading(commands[0])


def note_gap(text: str) -> None:
    for agent in _agents:
        agent.send(messages.Gap(None, text))


def withdraw() -> None:
    """Leave the runs around a nested command. Its program still inherits them."""
    for agent in list(_agents):
        agent.close()
        agent.send(messages.Withdrawn())


def finish_all() -> None:
    with _finishing:
        for agent in reversed(_agents):
            agent.finish()


class _ForkHook:
    """This restarts the tools in a forked child.

    The board, the sources and the tools mend themselves in hooks of their own, which Python calls
    in the order of their imports. So a new hook is added after each, and only the newest acts.
    """

    newest: _ForkHook

    def __init__(self) -> None:
        _ForkHook.newest = self
        os.register_at_fork(after_in_child=self._after_fork_in_child)

    def _after_fork_in_child(self) -> None:
        global _finishing
        if self is not _ForkHook.newest:
            return
        _finishing = RLock()
        caller = sys._getframe().f_back
        forker = "" if caller is None else str(caller.f_globals.get("__name__"))
        if forker == "subprocess":  # The child only runs a `preexec_fn`, and then another program.
            return
        workers.note_fork(forker)
        _let_the_command_read()
        for agent in list(_agents):
            agent._announce()
            for host in agent.hosts:
                host.after_fork_in_child()


shutdown.functions.append(finish_all)
_ForkHook()
