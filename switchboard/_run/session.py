"""A session is what the command does while its program runs, and once that has ended."""

import signal
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from .._base.errors import SwitchboardError
from .._base.stderr import say
from .._board.declaration import Declaration
from . import messages
from .api import Run, Tool
from .census import Census
from .interrupts import Stopped, stoppable
from .outcome import Outcome
from .plan import Plan
from .store import StoredRun
from .tool_classes import describe_failure


class Session:
    """This follows the run on threads, which inherit the blocked signals of the waiting one."""

    def __init__(
        self,
        stored: StoredRun,
        plan: Plan,
        tools: list[type[Tool]],
        program: int,
        sources: Mapping[str, Declaration],
    ) -> None:
        self._stored, self._tools = stored, tools
        self._census = Census(stored.folder, program, sources)
        self._outcome, self._reading = Outcome(stored.folder, plan), threading.Lock()
        self._ended = threading.Event()
        self._update()
        self._runs = [self._outcome.new_run(n, partial(self._wait, n)) for n in range(len(tools))]
        work = [partial(self._take_census), *(partial(self._monitor, n) for n in range(len(tools)))]
        self._threads = [threading.Thread(target=each, daemon=True) for each in work]
        for thread in self._threads:
            thread.start()

    def _update(self) -> bool:
        try:
            self._outcome.update()
        except FileNotFoundError:
            return False
        return True

    def _take_census(self) -> None:
        pause, next_beat = 0.0, 0.0
        while not self._ended.wait(pause):
            with suppress(OSError):  # such as a lack of descriptors, which may pass
                pause = 0.1
                pause = self._census.look()
            if time.monotonic() >= next_beat:
                self._stored.beat()
                next_beat = time.monotonic() + 0.5

    def _wait(self, number: int, run: Run, seconds: float) -> bool:
        if self._ended.wait(seconds):
            return True
        with self._reading, suppress(OSError):
            self._outcome.update()
            self._outcome.fill(run, number)
        return False

    def _monitor(self, number: int) -> None:
        try:
            self._tools[number].monitor(self._runs[number])
        except (Exception, SystemExit) as error:
            _say_failure(self._outcome, number, "monitor the program", error)

    def conclude(self, status: int) -> int:
        """Let each tool report, and return the status to exit with."""
        ended_ns, verdicts = time.monotonic_ns(), []
        is_writing = any(run.keep for run in self._runs)
        try:
            with stoppable("still writing the results; Ctrl-C again stops that" * is_writing):
                self._ended.set()
                for thread in self._threads:
                    thread.join()
                self._census.close(ended_ns)
                messages.send(self._stored.folder, messages.Exited(status), messages.COMMAND)
                is_there = self._update()
                self._outcome.status = status  # A full disk may have lost the message.
                for number, run in enumerate(self._runs):
                    self._outcome.fill(run, number)
                    if not is_there:
                        run._gaps.append(f"everything, since {self._stored.folder} was removed")
                    verdicts.append(report(self._tools[number], self._outcome, number, run))
        except Stopped as stopped:
            verdicts = [-stopped.signal]
            if is_writing:
                say(f"{signal.Signals(stopped.signal).name} stopped the writing of the results")
        kept = [run.keep for run in self._runs if run.keep]
        for advice in kept:
            say(f"{advice}. `switchboard snapshot --remove {self._stored.folder}` frees the space.")
        if not kept:
            self._stored.remove()
        return next(filter(None, verdicts), status)


def _say_failure(outcome: Outcome, number: int, step: str, error: BaseException) -> None:
    name = outcome.plan.tools[number].name
    say(f"the tool {name} failed to {step}: {describe_failure(error)}")


def report(tool: type[Tool], outcome: Outcome, number: int, run: Run) -> int | None:
    """Have the tool report, say what it has left unsaid, and return the status that it wants."""
    run._read.clear()
    verdict: object = None
    try:
        verdict = tool.report(run)
        if sys.stdout is not None:
            sys.stdout.flush()
    except SwitchboardError as error:
        say(str(error))
        verdict = run.status or 2
    except SystemExit as exit:
        if isinstance(exit.code, str):
            say(exit.code)
        verdict = 1 if isinstance(exit.code, str) else exit.code
    except Exception as error:
        _say_failure(outcome, number, "report", error)
    name, failures = outcome.plan.tools[number].name, outcome.failures_of(number)
    for failure in failures:
        say(failure)
    if not run.processes and "sources" not in run._read:
        states = "; ".join(f"{source}: {state}" for source, state in run._sources.items())
        say(f"the tool {name} started in no process. {states or 'The run reached none.'}")
    for gap in () if "gaps" in run._read else run._gaps:
        if gap not in failures:
            say(f"not seen by {name}: {gap}")
    return verdict if isinstance(verdict, int) else None
