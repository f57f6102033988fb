"""An outcome says how each process of a run has ended, and what each tool has missed.

A tool that has started in a process and not finished there is a gap by construction.
"""

from __future__ import annotations

import pickle
import signal
import time
from collections.abc import Callable, Iterator

from .._base.procfs import start_of
from . import messages
from .api import Process, Run
from .plan import Plan, folder_of_tool
from .tool_classes import describe_failure

NOT_USED = "not used by the program"
_NAMED = 3  # processes in one line


class _Life:
    """A life is one program's time in one process. An `exec` begins another."""

    def __init__(self, pid: int, start: int | None = None, name: str = "a program") -> None:
        self.pid, self.start, self.name = pid, start, name
        self.rank: int | None = None
        self.is_over = False
        self.last_seen_ns = 0
        self.tools: dict[int, Process] = {}

    def __str__(self) -> str:
        rank = "" if self.rank is None else f", rank {self.rank}"
        return f"{self.pid} ({self.name}{rank})"


def _processes(names: list[str]) -> str:
    if len(names) == 1:
        return f"process {names[0]}"
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return f"processes {', '.join(names[:_NAMED])}{more}"


class Outcome:
    """This is what the messages in a run's folder say so far."""

    def __init__(self, folder: str, plan: Plan) -> None:
        self.folder, self.plan = folder, plan
        self._reader = messages.MessageReader(folder)
        self._lives: list[_Life] = []
        self._latest: dict[int, _Life] = {}
        self._last_seen_ns: dict[int, int] = {}
        self._gaps: list[dict[str, None]] = [{} for _ in plan.tools]
        self._sources: dict[str, str] = {}
        self._unreached: dict[int, messages.Unreached] = {}
        self._outlived: dict[int, str] = {}
        self.failures: list[dict[str, list[str]]] = [{} for _ in plan.tools]
        """Each tool's failures map to the processes that had them."""
        self.launched = messages.Launched(0, None)
        self.status: int | None = None

    def ids(self) -> set[tuple[int, int | None]]:
        """Return the id and the start of each process that is known."""
        return {self.launched.as_tuple(), *((each.pid, each.start) for each in self._lives)}

    def update(self, last_beat_ns: int = 0) -> None:
        """Read the new messages. Give the last sign of life of a command that was killed."""
        for pid, message in self._reader.new_messages():
            if pid == messages.COMMAND:
                self._take_from_command(message)
            else:
                self._take(pid, message)
        for life in self._lives:
            if not life.is_over:
                now_ns = time.monotonic_ns()  # After the look, the process might have ended.
                life.is_over = life.start is None or start_of(life.pid) != life.start
                if not life.is_over:
                    life.last_seen_ns = now_ns
            if life is self._latest.get(life.pid):
                seen = self._last_seen_ns.get(life.pid, last_beat_ns)
                life.last_seen_ns = max(life.last_seen_ns, seen)

    def _take_from_command(self, message: messages.Message) -> None:
        match message:
            case messages.Launched():
                self.launched = message
            case messages.Exited():
                self.status = message.status
            case messages.Ended():
                self._last_seen_ns[message.pid] = message.last_seen_ns
            case messages.Outlived():
                self._outlived[message.pid] = f"{message.pid} ({message.name})"
            case messages.Unreached():
                # The process knows the cause best, and the command knows what it has loaded.
                known = self._unreached.setdefault(message.pid, message)
                known.cause = max(known.cause, message.cause, key=len)
                known.sources = [*known.sources, *message.sources]

    def _begin(self, life: _Life) -> _Life:
        if earlier := self._latest.get(life.pid):
            earlier.is_over = True
        self._lives.append(life)
        self._latest[life.pid] = life
        return life

    def _take(self, pid: int, message: messages.Message) -> None:
        if isinstance(message, messages.Started):
            self._begin(_Life(pid, message.start, message.name))
            return
        if isinstance(message, messages.Gap):
            for gaps in self._gaps if message.tool is None else [self._gaps[message.tool]]:
                gaps[message.text] = None
            return
        life = self._latest.get(pid) or self._begin(_Life(pid))
        match message:
            case messages.Withdrawn():
                life.tools.clear()
            case messages.Ranked():
                life.rank = message.rank
            case messages.SourceState(problem=None):
                self._sources[message.source] = "attached"
            case messages.SourceState(problem=str(problem)):
                self._sources.setdefault(message.source, problem)
                for tool, gaps in zip(self.plan.tools, self._gaps, strict=True):
                    if message.source in tool.sources:
                        gaps[f"{message.source}: {problem}"] = None
            case messages.ToolStarted():
                life.tools[message.tool] = Process(pid, life.name, life.rank)
            case messages.ToolFailed():
                self._fail(life, message.tool, message.text)
            case messages.ToolSent() | messages.ToolFinished():
                self._take_value(life, message)

    def _take_value(self, life: _Life, message: messages.ToolSent | messages.ToolFinished) -> None:
        if (process := life.tools.get(message.tool)) is None:
            return
        try:
            value = pickle.loads(message.pickled)
        except Exception as error:
            self._fail(life, message.tool, f"gave no plain data: {describe_failure(error)}")
            return
        if isinstance(message, messages.ToolSent):
            process.messages.append(value)
        else:
            process.result, process.ending = value, "finished"
            life.last_seen_ns = max(life.last_seen_ns, message.time_ns)

    def _fail(self, life: _Life, tool: int, text: str) -> None:
        self.failures[tool].setdefault(text, []).append(str(life))
        life.tools.setdefault(tool, Process(life.pid, life.name, life.rank)).ending = "died"

    def failures_of(self, number: int) -> list[str]:
        name = self.plan.tools[number].name
        return [
            f"in {_processes(names)}, the tool {name} {text}"
            for text, names in self.failures[number].items()
        ]

    def new_run(self, number: int, wait: Callable[[Run, float], bool]) -> Run:
        """Return the run as that tool sees it."""
        options = pickle.loads(self.plan.tools[number].pickled_options)
        return self.fill(Run(folder_of_tool(self.folder, number), options, wait), number)

    def fill(self, run: Run, number: int) -> Run:
        """Bring a tool's view of the run up to date."""
        lives = [life for life in self._lives if number in life.tools]
        lives.sort(key=lambda life: (life.rank is None, life.rank, life.start or 0, life.pid))
        for life in lives:
            process = life.tools[number]
            process.rank, process.last_seen_ns = life.rank, life.last_seen_ns
            if life.is_over and process.ending == "running":
                process.ending = "died"
        run.processes = [life.tools[number] for life in lives]
        run.pid, run.status = self.launched.pid, self.status
        sources = self.plan.tools[number].sources if self._lives else ()
        run._sources = {name: self._sources.get(name, NOT_USED) for name in sources}
        run._gaps = [
            *self._gaps[number],
            *self.failures_of(number),
            *self._deaths(number, lives),
            *self._strays(number),
        ]
        return run

    def _deaths(self, number: int, lives: list[_Life]) -> Iterator[str]:
        failed = {name for names in self.failures[number].values() for name in names}
        died = [e for e in lives if e.tools[number].ending == "died" and str(e) not in failed]
        program = self._latest.get(self.launched.pid)
        has_finished = program in lives and program not in died
        if self.status is not None and self.status < 0 and not has_finished:
            names = {int(each): each.name for each in signal.Signals}
            cause = names.get(-self.status, f"signal {-self.status}")
            yield f"the end of the program, which was killed by {cause}"
            died = [life for life in died if life is not program]
        if died:
            cause = "which a signal, os._exit or exec cut short"
            yield f"the end of {_processes([str(life) for life in died])}, {cause}"

    def _strays(self, number: int) -> Iterator[str]:
        """Yield the gaps of processes that the tool never reached, or that outlived the program."""
        tool, causes = self.plan.tools[number], dict[str, list[str]]()
        for pid, each in self._unreached.items():
            if tool.hears_any_program or not set(each.sources).isdisjoint(tool.sources):
                causes.setdefault(each.cause, []).append(f"{pid} ({each.name})")
        for cause, names in causes.items():
            yield f"{_processes(names)}, where {cause}"
        outlived = []
        for pid, name in self._outlived.items():
            process = (self._latest.get(pid) or _Life(pid)).tools.get(number)
            if process is None or process.ending == "running":
                outlived.append(name)
        if outlived:
            yield f"the rest of {_processes(outlived)}, which outlived the program"
