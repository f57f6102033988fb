"""Sample the program's Python stacks from outside, into a file in the run's folder.

A read takes about 20 ms of one core. So reads are frequent only while the program leaves a core
free, as it does whenever it is slow in Python, and they thin out as a run grows long. Those reads
give way at once, since threads that work in step all wait for the one whose core was taken.
"""

import json
import os
import resource
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from random import uniform
from typing import NamedTuple

from .._lines import is_in_packages, ownership
from ._loop import loop
from ._stacks import (
    Frame,
    StackReader,
    StacksError,
    StacksTimeoutError,
    StacksUnavailableError,
    ThreadStack,
    read_stacks_quickly,
)

_FILE = "samples"
_SHORTEST_PERIOD, _LONGEST_PERIOD = 0.04, 1.0  # seconds
_PERIODS = 300  # The period is the run's age over this.
_SHARE, _BUSY_SHARE = 0.33, 0.006  # of the time, while a core is free and while none is
_READ_SECONDS = 0.02
_CROWDED_SECONDS = 10.0  # for which reads stop giving way, once other programs have starved one
_TRIES = 3
_MOST_READ = 100_000


class Sample(NamedTuple):
    """A sample says where one thread was. It was read between `earliest_ns` and `time_ns`."""

    pid: int
    tid: int
    earliest_ns: int
    time_ns: int
    weight_ns: int
    """It stands for so much time."""
    own: Frame | None
    """This is the innermost frame of the program's own code."""
    library: Frame | None
    """This is the innermost frame of an installed package that `own` has called."""
    drivers: list[Frame]
    """These frames of the program's own have called a model, an optimizer or a loader."""
    holds_gil: bool
    is_import: bool
    is_fetch: bool
    """It is making a batch for a DataLoader."""


class Birth(NamedTuple):
    pid: int
    parent: int
    time_ns: int


class Samples(NamedTuple):
    samples: list[Sample]
    births: dict[int, Birth]
    problem: str | None
    """This says why stacks could not be read."""


def _birth_of(pid: int) -> Birth:
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    since_boot = int(fields[19]) * 10**9 // os.sysconf("SC_CLK_TCK")
    age = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - since_boot
    return Birth(pid, int(fields[1]), time.monotonic_ns() - age)


def _cpu_ns(pid: int) -> int:
    """Return a process's CPU time, from the clock that clock_getcpuclockid(3) would give."""
    return time.clock_gettime_ns(~pid << 3 | 2)


class Sampler:
    """`programs` returns the folder of the script of each running process, by its id."""

    def __init__(self, folder: str, own: Sequence[str], programs: Callable[[], dict[int, str]]):
        self._path, self._own, self._programs = os.path.join(folder, _FILE), own, programs
        self._workers: set[int] = set()
        self._cpu_ns: dict[int, int] = {}
        self._turns, self._gives_way = count(), False
        self._chances: int | None = 3 * _TRIES  # that py-spy has left; None once it has worked
        self._reader = StackReader()

    def run(self, wait: Callable[[float], bool]) -> None:
        """Sample until `wait`, which sleeps that long, returns True."""
        began = last = time.monotonic()
        cores, cost, was_starved, crowded_until = len(os.sched_getaffinity(0)), 0.0, False, 0.0
        next_busy_read = began + _READ_SECONDS / _BUSY_SHARE
        # With no room for samples, the phases still have times.
        with suppress(OSError), closing(self._reader):
            while True:
                period = min(max((last - began) / _PERIODS, _SHORTEST_PERIOD), _LONGEST_PERIOD)
                # An even beat could fall in step with the program's.
                if wait(max(period, cost / _SHARE) * uniform(0.5, 1.5)):
                    return
                programs, now = self._programs(), time.monotonic()
                elapsed, last = now - last, now
                is_busy = self._cpu_used(programs) > (cores - 0.5) * elapsed
                if was_starved and not is_busy:
                    crowded_until = now + _CROWDED_SECONDS
                was_starved = False
                self._gives_way = not is_busy and now >= crowded_until
                if is_busy and now < next_busy_read:
                    continue
                try:
                    cost = self._sample_all(programs, round(elapsed * 1e9))
                except StacksTimeoutError:
                    was_starved = True
                except StacksUnavailableError as error:
                    self._write("problem", str(error))
                    return
                if is_busy:
                    next_busy_read = now + cost / _BUSY_SHARE

    def _own_cpu_ns(self) -> int:
        """Return the CPU time of this thread and of the readers, running or ended."""
        usage, reader = resource.getrusage(resource.RUSAGE_CHILDREN), self._reader.pid
        ended = round((usage.ru_utime + usage.ru_stime) * 1e9)
        return time.thread_time_ns() + ended + (_cpu_ns(reader) if reader else 0)

    def _write(self, kind: str, value: object) -> None:
        with open(self._path, "a") as file:
            file.write(json.dumps([kind, value]) + "\n")

    def _cpu_used(self, programs: dict[int, str]) -> float:
        """Return the seconds since the last call, and note the processes that are new."""
        before, self._cpu_ns = self._cpu_ns, {}
        for pid in programs:
            with suppress(OSError):  # It has just ended.
                self._cpu_ns[pid] = _cpu_ns(pid)
                if pid not in before:
                    self._write("birth", _birth_of(pid))
        self._workers &= programs.keys()
        return sum(ns - before.get(pid, ns) for pid, ns in self._cpu_ns.items()) / 1e9

    def _sample_all(self, programs: dict[int, str], weight_ns: int) -> float:
        """Sample each process, and return the CPU's seconds. A loader's workers take turns."""
        before, workers = self._own_cpu_ns(), sorted(self._workers)
        chosen = [pid for pid in programs if pid not in self._workers]
        if workers:
            chosen.append(workers[next(self._turns) % len(workers)])
        for pid in chosen:
            for sample in self._sample(pid, programs[pid], weight_ns):
                self._write("sample", sample)
        return (self._own_cpu_ns() - before) / 1e9

    def _read(self, pid: int) -> list[ThreadStack]:
        if self._chances == 0:
            return self._reader.read(pid)
        try:
            threads = read_stacks_quickly(pid, self._gives_way)
        except StacksError as error:
            if self._chances and not isinstance(error, StacksTimeoutError):
                self._chances -= 1
            raise
        self._chances = None
        return threads

    def _sample(self, pid: int, folder: str, weight_ns: int) -> Iterator[Sample]:
        for _ in range(_TRIES):
            began, cpu = time.monotonic_ns(), self._own_cpu_ns()
            try:
                threads = self._read(pid)
            except StacksError as error:
                if not os.path.exists(f"/proc/{pid}/exe"):  # It is exiting.
                    return
                if isinstance(error, StacksUnavailableError | StacksTimeoutError):
                    raise
                continue
            # The stacks are read last, after most of the call's work.
            now = time.monotonic_ns()
            times = began + min(self._own_cpu_ns() - cpu, now - began) * 2 // 3, now
            for thread in threads:
                sample = self._describe(thread, folder, (pid, thread.tid, *times, weight_ns))
                if any(frame.file.endswith(loop().WORKER_FILE) for frame in thread.frames):
                    self._workers.add(pid)
                if sample.own is not None or (thread.tid == pid and thread.frames):
                    yield sample
            return

    def _describe(
        self, thread: ThreadStack, folder: str, when: tuple[int, int, int, int, int]
    ) -> Sample:
        own = library = None
        work = *loop().COMPUTING_FILES, loop().LOADER_FILES
        drivers, is_in_work = [], False
        for frame in thread.frames:
            if frame.file.endswith(loop().WORKER_FILE):
                break  # The rest is what a forked worker has inherited.
            # A dataclass's methods are in "<string>" too, but only `python -c` begins there.
            if frame.file == "<string>" and thread.frames[-1].file != "<string>":
                continue
            if is_in_packages(frame.file, self._own) or ownership(frame.file, folder):
                frame = frame._replace(file=frame.file.removeprefix(os.getcwd() + os.sep))
                if own is None:
                    own = frame
                elif own.function.startswith("<") and own.function != "<module>":
                    own = own._replace(function=frame.function)  # as of a comprehension
                if is_in_work:
                    drivers.append(frame)
                continue
            is_in_work |= any(f"/{part}" in frame.file for part in work)
            _, is_installed, name = frame.file.rpartition("-packages/")
            if own is library is None and is_installed and not name.startswith("switchboard/"):
                library = frame._replace(file=name)
        is_import = any(frame.file == "<frozen importlib._bootstrap>" for frame in thread.frames)
        is_fetch = any(frame.file.endswith(loop().FETCH_FILE) for frame in thread.frames)
        return Sample(*when, own, library, drivers, thread.holds_gil, is_import, is_fetch)


def read_samples(folder: str) -> Samples:
    """Return the run's samples. Of a very long run, every so many stand for the rest."""
    samples, births, problem = [], {}, None
    with suppress(FileNotFoundError), open(os.path.join(folder, _FILE)) as file:
        stride = sum(1 for _ in file) // _MOST_READ + 1
        file.seek(0)
        for line in file:
            try:
                kind, value = json.loads(line)
            except ValueError:  # A full disk or a kill has cut it short.
                break
            if kind == "problem":
                problem = value
            elif kind == "birth":
                births[value[0]] = Birth(*value)
            elif (each := Sample(*value)).time_ns // 1000 % stride == 0:
                own, library = (frame and Frame(*frame) for frame in (each.own, each.library))
                drivers = [Frame(*frame) for frame in each.drivers]
                each = each._replace(weight_ns=each.weight_ns * stride, drivers=drivers)
                samples.append(each._replace(own=own, library=library))
    return Samples(samples, births, problem)
