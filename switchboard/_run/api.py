"""The author of a tool sees a run through `Tool`, `Run` and `Process`.

The program imports this before its first line, so these are no attrs classes.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any, Literal

    from .._board.subscriber import Subscriber

    Ending = Literal["finished", "died", "running"]


class Tool:
    """This is the base of tools, which `switchboard run --tool` puts into an unchanged program.

    An instance lives in each of the program's processes, from `start` to `finish`. The class
    methods run once, in the command. A subclass overrides only what it needs.

    - `sources`: The sources to attach. The tool starts with the first, or at once if it has none.
    - `starts_with_board`: Whether it also starts as soon as a process uses the default board, or
      runs a C++ zone.
    - `survives_fork`: Whether a forked child calls `start` on the parent's instance, not a new one.
    - `uses_stdout`: Whether `report` may print. If no tool does, stdout is left to the program.
    - `conflicts`: The names of tools that it cannot run beside, each with the reason. The name
      "--from" stands for a saved trace.
    - `folder`: A scratch folder of the tool's own, which its processes and `run.folder` share.
    """

    sources: Sequence[str] = ()
    starts_with_board = False
    survives_fork = False
    uses_stdout = True
    conflicts: Mapping[str, str] = {}
    folder = ""

    _send: Callable[[object], None]

    @classmethod
    def add_options(cls, parser: ArgumentParser) -> None:
        """Declare the tool's options.

        After `parser.set_defaults(words=[])`, the words that no option takes go into that list.
        """

    @classmethod
    def prepare(cls, run: Run) -> Iterable[str] | None:
        """Check or complete `run.options` before the program starts.

        Raise a `SwitchboardError` to refuse the run. Return sources to use in place of `sources`.
        """
        return None

    def start(self, subscriber: Subscriber, options: Any) -> None:
        """Register handlers. A domain that is not on the board yet is waited for."""

    def on_source(self, name: str) -> None:
        """Act on one of the tool's sources, which has just attached or failed to."""

    def send(self, message: object) -> None:
        """Add plain data to this process's `messages` now, so that it survives a kill."""
        self._send(message)

    def finish(self) -> object:
        """Return this process's result, as plain data. Queued events have been delivered."""
        return None

    @classmethod
    def monitor(cls, run: Run) -> None:
        """Work on a thread of the command while the program runs, until `run.wait` is true."""

    @classmethod
    def report(cls, run: Run) -> int | None:
        """Show the results. A return value other than 0 or None becomes the exit status."""
        return None


class Process:
    """This is one process in which a tool has started."""

    __slots__ = {
        "ending": '"finished" if the tool gave its result, and otherwise "died" or "running".',
        "last_seen_ns": "The latest `time.monotonic_ns()` at which it is known to have lived.",
        "messages": "What the tool has sent from it, in order.",
        "name": "Its executable and its script, without the arguments.",
        "pid": "Its id.",
        "rank": "Its rank, from `RANK`, MPI's or Slurm's variable or `NODE_RANK`; or None.",
        "result": "What `finish` returned, or None unless it has finished.",
    }

    def __init__(self, pid: int, name: str, rank: int | None) -> None:
        self.pid, self.name, self.rank = pid, name, rank
        self.ending: Ending = "running"
        self.last_seen_ns = 0
        self.messages: list[Any] = []
        self.result: Any = None

    def __repr__(self) -> str:
        return f"<Process {self.pid} ({self.name}), {self.ending}>"


class Run:
    """This is a run of a program, as one tool sees it from the command."""

    __slots__ = {
        "_gaps": None,
        "_read": None,
        "_sources": None,
        "_wait": None,
        "folder": "The tool's scratch folder. It is removed after `report`, unless `keep` is set.",
        "keep": "Set it to keep the folder: it is the advice that the user then gets.",
        "options": "The tool's options, by their names.",
        "pid": "The id of the program's first process, or 0 before that has started.",
        "processes": "The processes in which the tool has started, by rank and then by age.",
        "status": "The program's exit status, minus the signal that ended it, or None before then.",
    }

    def __init__(self, folder: str, options: Any, wait: Callable[[Run, float], bool]) -> None:
        self.folder, self.options, self._wait = folder, options, wait
        self.pid = 0
        self.status: int | None = None
        self.keep: str | None = None
        self.processes: list[Process] = []
        self._gaps: list[str] = []
        self._sources: dict[str, str] = {}
        self._read: set[str] = set()

    @property
    def gaps(self) -> list[str]:
        """Each line says what the tool has missed. The command prints them unless `report` asks."""
        self._read.add("gaps")
        return self._gaps

    @property
    def sources(self) -> dict[str, str]:
        """Each source maps to "attached", or why not. It is empty if no process was reached."""
        self._read.add("sources")
        return self._sources

    def wait(self, seconds: float) -> bool:
        """Wait that long, and bring this object up to date. Return True once the run has ended."""
        return self._wait(self, seconds)
