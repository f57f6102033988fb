"""`switchboard run --from` makes a run whose program is a saved trace.

Each of the trace's processes is played in a child of the command, so that a tool starts as fresh as
it does live, with its module's and its library's variables.
"""

import ctypes
import os
import signal
import sys
import traceback
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import NoReturn

from .._base.errors import ArgumentValueError, SwitchboardError
from .._base.stderr import say
from .._board.board import default
from .._board.discovery import declaration_of
from .._run import agent, messages
from .._run.outcome import Outcome
from .._run.plan import Plan
from .._run.runner import ChosenTool, make_plan
from .._run.session import report
from .._run.store import StoredRun
from .script import Script
from .stage import Stage


class _ReplayedAgent(agent.Agent):
    """This agent speaks in the name of the process that the trace has."""

    def __init__(self, folder: str, script: Script, pid: int) -> None:
        self._facts, self._pid = script.facts, pid
        super().__init__(folder)
        agent._agents.remove(self)  # A child that a tool forks is none of the trace's processes.

    def _announce(self) -> None:
        self.send(messages.Started(None, self._facts.processes.get(self._pid, "a program")))
        self.send(messages.Ranked(self._facts.ranks.get(self._pid)))

    def send(self, message: messages.Message) -> None:
        messages.send(self.folder, message, self._pid)

    def play(self, stage: Stage, sources: list[str]) -> None:
        self.attached += sources
        for name in sources:
            self.send(messages.SourceState(name, None))
        for host in self.hosts:
            own = [name for name in host.planned.sources if name in sources]
            if own or host.planned.starts_with_board or not host.planned.sources:
                host.start()
                for name in own:
                    host.on_source(name)
        self._send_gaps(stage)  # One of them may be why a tool crashes.
        stage.play()
        self._send_gaps(stage)
        self.finish()
        self.close()

    def _send_gaps(self, stage: Stage) -> None:
        """Tell every tool what a subscriber lacks that is no tool's own."""
        numbers = [host._subscriber and host._subscriber._number for host in self.hosts]
        for tool, number in enumerate(numbers):
            for gap in stage.gaps(but={*numbers} - {number}) if number else ():
                self.send(messages.Gap(tool, gap))


def _sources_of(script: Script, plan: Plan, pid: int) -> list[str]:
    """Return the tools' sources that the process has events of."""
    found = []
    for name in dict.fromkeys(name for tool in plan.tools for name in tool.sources):
        declaration = declaration_of(name)
        domains = {*declaration.catalogue(), *(e.partition(":")[0] for e in declaration.events)}
        if any(each in domains or each.partition(".")[0] == name for each in script.domains(pid)):
            found.append(name)
    return found


def _play_and_exit(script: Script, folder: str, pid: int, sources: list[str]) -> NoReturn:
    status = 2
    try:
        stage = Stage(script, default(), [pid])
        _ReplayedAgent(folder, script, pid).play(stage, sources)
        status = 0
    except SwitchboardError as error:
        say(str(error))
    except Exception:
        traceback.print_exc()
    finally:
        _flush()
        os._exit(status)


def _flush() -> None:
    for file in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            file.flush()
    ctypes.CDLL(None).fflush(None)


def _play(script: Script, folder: str, pid: int, sources: list[str]) -> int:
    """Play one process in a child, and return that child's status."""
    _flush()
    if not (child := os.fork()):
        _play_and_exit(script, folder, pid, sources)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except BaseException:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise


def run_trace(path: str, choices: Iterable[ChosenTool]) -> int:
    """Replay the trace to those tools, and return the status to exit with."""
    agent.withdraw()
    stored, failures = StoredRun.make(), list[str]()
    try:
        plan, tools = make_plan(stored.folder, [], choices, failures)
        for planned in plan.tools:
            if reason := planned.conflicts.get("--from"):
                raise ArgumentValueError(f"{planned.name} cannot run on a saved trace: {reason}")
        for failure in failures:
            say(failure)
        with closing(Script(Path(path))) as script:
            sources = {pid: _sources_of(script, plan, pid) for pid in script.pids}
            statuses = [_play(script, stored.folder, *each) for each in sources.items()]
        outcome = Outcome(stored.folder, plan)
        outcome.update()
        outcome.status, verdicts = 0, []
        for number, tool in enumerate(tools):
            run = outcome.new_run(number, lambda run, seconds: True)
            if not run.processes:
                wanted = " or ".join(plan.tools[number].sources) or "any source"
                run._gaps.append(f"everything, since {path} has no events of {wanted}")
            verdicts.append(report(tool, outcome, number, run))
    finally:
        stored.remove()
    has_failed = failures or any(outcome.failures) or any(statuses)
    return next(filter(None, verdicts), 2 if has_failed else 0)
