"""A survey makes a recording's overview, in two passes over its batches.

The first finds each process's working thread and its steps. The second goes backwards, and divides
that thread's time among the phases.
"""

import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from ...._native.tools.columns import timeline
from ...._native.tools.columns.batch import Batch
from ...._native.tools.columns.timeline import LEVELS, Activity, Sweep
from .._formats.metadata import Facts, decode
from .._formats.profiler import ROLES, parts_of_frame
from .._loop import loop
from .._sampler import Sample, Samples
from .._stacks import Frame
from .idle_time import IdleSurvey
from .leaks import MemoryBlock, find_held
from .lines import Lines
from .overview import Compile, Line, Overview, Steps, TimedStep, Timing
from .steps import MODEL, OPTIMIZER, PROFILER, RANGE, Found, StepMark, find_steps

_OF_SET_UP = "python", "forward", "gc", "device_wait"  # what is start-up before the first step
_PHASE_OF_LEVEL = ["python", *(level.removeprefix("any ") for level in LEVELS[1:])]
_MOST_STEPS, _MOST_COMPILES = 10_000, 2_000  # that a trace lists, of all its processes
_MOST_MARKS = 1_000_000  # They are held in memory.
_MOST_LINES, _PROFILE = 10, 16
_SMALL_OPERATOR_NS = 20_000
_FEWEST_SAMPLES = 3  # that a line is named from, for a device's idle time
_CAUSES = {"data": "data", "compile": "compile", "device_wait": "sync"}
_CAUSES |= {"any collective": "collective"}


class Life(NamedTuple):
    """A life is the recorded part of a process. None stands for its first or its last event."""

    start: int | None
    end: int | None
    is_python: bool
    has_startup: bool


def _phase_of(role: str | None, domain: str, name: str) -> str | None:
    for own_domain, start, phase in loop().PHASES:
        if domain == own_domain and name.startswith(start):
            return str(phase)
    if domain == "device" and name in ("sync", "copy"):
        return "device_wait"
    return {"operator": "forward", "collective": "any collective", "background": "gc"}.get(
        role or ""
    )


def _by_phase(levels: Iterable[int], is_python: bool) -> Counter[str]:
    phases: Counter[str] = Counter()
    for phase, ns in zip(_PHASE_OF_LEVEL, levels, strict=True):
        if ns:
            phases[phase if is_python or phase != "python" else "host"] += ns
    return phases


class _Process:
    def __init__(
        self, pid: int, tid: int, activity: Activity, marks: list[StepMark], life: Life
    ) -> None:
        self.pid, self.tid, self.activity, self.marks = pid, tid, activity, marks
        self.life = life
        self.found: Found | None = find_steps(marks, activity.last, activity.last_operator)

    @property
    def claim(self) -> tuple[int, ...]:
        """Of a rank's processes and threads, the one with the highest does the work."""
        by = self.found.by if self.found else None
        kinds = Counter(mark.kind for mark in self.marks)
        signs = OPTIMIZER in kinds, "data" in kinds, by is not None, self.activity.operators > 0
        # Every thread is given the profiler's steps, so the one that made them has them twice.
        return *signs, kinds[PROFILER], self.tid == self.pid, self.activity.count

    def prepare(self, samples: Sequence[Sample], first: int, last: int, window: bool) -> Sweep:
        """Return its sweep. `first` and `last` are the times of all its threads' events."""
        start, end = min(self.life.start or first, first), max(self.life.end or last, last)
        self.edges = [start, *(self.found.edges if self.found else [first]), end]
        own = [each for each in samples if (each.pid, each.tid) == (self.pid, self.tid)]
        self.lines = lines = Lines(own, self.edges[1] if self.life.has_startup else start)
        self.sweep = Sweep(self.tid, self.edges, lines.times, lines.add_pause, window)
        return self.sweep

    def samples_in(self, phases: Sequence[str], start: int, end: int) -> list[Sample]:
        return [
            sample
            for sample, level in zip(self.lines.samples, self.sweep.levels, strict=True)
            if level < len(LEVELS) and _PHASE_OF_LEVEL[level] in phases
            if start < sample.time_ns <= end
        ]

    def intervals(self) -> Iterator[Counter[str]]:
        totals, width = memoryview(self.sweep.totals).cast("q"), len(LEVELS)
        for at in range(0, len(totals), width):
            yield _by_phase(totals[at : at + width], self.life.is_python)


class Survey:
    """Give it the batches through `forwards`, and then last first to `see_backwards`.

    With `window`, only the time inside the ranges of that name was recorded.
    """

    def __init__(
        self,
        facts: Facts,
        roles: Mapping[str, str],
        lives: Mapping[int, Life],
        samples: Samples,
        window: str | None,
    ) -> None:
        self._facts, self._roles, self._lives = facts, roles, lives
        self._samples, self._window = samples, window
        self._threads: dict[tuple[int, int], Activity] = {}
        self._marks: defaultdict[tuple[int, int], list[StepMark]] = defaultdict(list)
        self._windows: defaultdict[int, list[StepMark]] = defaultdict(list)
        self._profiled: defaultdict[int, list[StepMark]] = defaultdict(list)
        self._compiles: defaultdict[int, list[StepMark]] = defaultdict(list)
        self._classify = lru_cache(1 << 16)(self._kind_of)
        self._sweeps: dict[int, Sweep] = {}
        self._mark_count = 0

    def _kind_of(self, *names: bytes) -> int:
        domain, name = map(decode, names)
        role = self._roles.get(domain)
        phase = _phase_of(role, domain, name)
        kind = LEVELS.index(phase or "idle")
        if role == "range" and name == self._window:
            kind |= timeline.IS_WINDOW | timeline.IS_MARK
        is_step = phase == "optimizer" and name.startswith(loop().STEPS[1])
        is_step |= self._is_profilers_step(role, name)
        if is_step or phase in ("data", "compile") or domain == loop().MODELS:
            kind |= timeline.IS_MARK
        return kind

    def _is_profilers_step(self, role: str | None, name: str) -> bool:
        return role == "range" and name.startswith(self._facts.steps or ())

    def _cause_of(self, domain: str, name: str) -> str:
        """Return what a device's idle time is put down to while the host is in such a span."""
        role = self._roles.get(domain)
        if role == "range" and name == self._window:
            return "unrecorded"
        is_call = domain == "device" or domain.endswith((".runtime", ".driver"))
        other = "launch" if is_call or role == "operator" else "python"
        return _CAUSES.get(_phase_of(role, domain, name) or "", other)

    def forwards(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            for pid, tid, level, domain, text, start, end in timeline.find_marks(
                batch, self._classify, self._threads
            ):
                kind = MODEL if decode(domain) == loop().MODELS else LEVELS[level]
                mark = StepMark(start, end, kind, sys.intern(decode(text)))
                if self._is_profilers_step(self._roles.get(decode(domain)), mark.name):
                    self._profiled[pid].append(mark := mark._replace(kind=PROFILER))
                if mark.name == self._window:
                    self._windows[pid].append(mark._replace(kind=RANGE))
                if kind == "compile":
                    self._compiles[pid].append(mark)
                elif self._mark_count < _MOST_MARKS:
                    self._mark_count += 1
                    self._marks[pid, tid].append(mark)
            yield batch

    @cached_property
    def _workers(self) -> list[_Process]:
        """These are the processes that step an optimizer, or a rank's likeliest if none does."""
        best: dict[int, _Process] = {}
        for (pid, tid), activity in sorted(self._threads.items()):
            life = self._lives.get(pid, Life(None, None, True, False))
            if self._facts.overwritten:  # The ring has lost its beginning.
                life = life._replace(start=None, has_startup=False)
            marks = self._marks[pid, tid] + self._windows[pid] + self._profiled[pid]
            each = _Process(pid, tid, activity, marks, life)
            if pid not in best or each.claim > best[pid].claim:
                best[pid] = each
        by_rank: defaultdict[int | None, list[_Process]] = defaultdict(list)
        for pid, each in best.items():
            by_rank[self._facts.ranks.get(pid)].append(each)
        if len(by_rank) > 1:  # What has no rank is a launcher.
            by_rank.pop(None, None)
        chosen = []
        for _, group in sorted(by_rank.items()):
            trainers = [each for each in group if each.claim[0]]
            chosen += trainers or [max(group, key=lambda each: each.claim)]
        for each in chosen:
            threads = [a for (pid, _), a in self._threads.items() if pid == each.pid]
            span = min(a.first for a in threads), max(a.last for a in threads)
            has_windows = bool(self._windows[each.pid])
            self._sweeps[each.pid] = each.prepare(self._samples.samples, *span, has_windows)
        return chosen

    @cached_property
    def _idle(self) -> IdleSurvey:
        times = {each.pid: each.lines.times for each in self._workers}
        windowed = {pid for pid, windows in self._windows.items() if windows}
        return IdleSurvey(self._facts, self._cause_of, lambda pid: times.get(pid, ()), windowed)

    def _idle_line(self, pid: int, cause: str, numbers: Sequence[int], ns: int) -> Line | None:
        process = next((each for each in self._workers if each.pid == pid), None)
        if process is None or cause in ("queued", "unknown"):
            return None
        samples: Sequence[Sample] = [process.lines.samples[each] for each in numbers]
        if cause == "data":
            samples = self._fetches(process, process.edges[0], process.edges[-1])
        has_enough = len(samples) >= _FEWEST_SAMPLES
        return process.lines.main_line("python", samples, ns) if has_enough else None

    def see_backwards(self, batch: Batch) -> None:
        self._idle.see_backwards(batch)
        if self._workers:
            timeline.sweep(batch, self._classify, self._sweeps)

    def overview(self, blocks: Mapping[int, Sequence[MemoryBlock]]) -> Overview | None:
        """Return where the time went, and add the devices' use to the facts."""
        in_python = {pid for pid, life in self._lives.items() if life.is_python}
        in_python |= {pid for (pid, _), each in self._threads.items() if each.operators}
        self._facts.devices = self._idle.usages(self._idle_line, in_python)
        timings = [self._timing(each, blocks.get(each.pid, ())) for each in self._workers]
        timings = [each for each in timings if each.wall_ns]
        if self._mark_count == _MOST_MARKS:
            self._facts.gaps.append(
                f"the summary's steps after the first {_MOST_MARKS} calls of optimizers, loaders "
                "and models: its phases are of the whole run"
            )
        return Overview(timings, self._samples.problem) if timings else None

    def _timing(self, process: _Process, blocks: Sequence[MemoryBlock]) -> Timing:
        process.sweep.finish()
        before, *steps, after = process.intervals()
        before_ns, phases = before.total(), before
        if process.life.has_startup:
            phases["startup"] = sum(phases.pop(phase, 0) for phase in (*_OF_SET_UP, "host"))
        for each in (*steps, after):
            phases.update(each)
        edges = process.edges[1:-1] if process.found else []
        compiles = sorted(self._compiles[process.pid])
        return Timing(
            process.pid,
            self._facts.ranks.get(process.pid),
            process.activity.operators > 0,
            dict((+phases).most_common()),
            before_ns,
            self._steps(process, steps) if process.found else None,
            self._lines(process, phases),
            [_compile(mark, edges) for mark in compiles[: _MOST_COMPILES // len(self._workers)]],
            len(compiles),
            find_held(blocks, edges),
        )

    def _fetches(self, process: _Process, start: int, end: int) -> Sequence[Sample]:
        """Return the samples of whoever made the process's batches: it, or else its workers."""
        own = [each for each in process.samples_in(["data"], start, end) if each.is_fetch]

        def is_worker(pid: int) -> bool:
            for _ in range(2):  # A fork server may stand between the two.
                pid = birth.parent if (birth := self._samples.births.get(pid)) else 0
                if pid == process.pid:
                    return True
            return False

        return own or [
            each
            for each in self._samples.samples
            if each.is_fetch and start < each.time_ns <= end and is_worker(each.pid)
        ]

    def _lines(self, process: _Process, phases: Counter[str]) -> list[Line]:
        lines, (start, first_step, *_, end) = process.lines, process.edges
        set_up = [e for e in process.samples_in(_OF_SET_UP, start, first_step) if not e.is_import]
        set_up_ns = min(sum(each.weight_ns for each in set_up), phases["startup"])
        found = [
            lines.main_line("startup", set_up if set_up_ns else [], set_up_ns),
            lines.main_line("data", self._fetches(process, start, end), phases["data"]),
            *lines.of_pauses()[:_MOST_LINES],
        ]
        if phases["forward"] < _SMALL_OPERATOR_NS * process.activity.operators:
            busy = process.samples_in(["python", "forward"], first_step, end)
            found.append(lines.of_small_operators(busy))
        return [each for each in found if each is not None]

    def _steps(self, process: _Process, steps: list[Counter[str]]) -> Steps:
        assert process.found is not None
        edges, times = list(pairwise(process.found.edges)), [step.total() for step in steps]
        slowest = times.index(max(times))
        names = sorted({name for step in steps for name in step})
        medians = Counter({name: median_low(step[name] for step in steps) for name in names})
        line = None
        for phase, _ in (steps[slowest] - medians).most_common(1):
            if phase == "data":
                samples = self._fetches(process, *edges[slowest])
            else:
                samples = process.samples_in([phase], *edges[slowest]) if phase == "python" else []
            line = process.lines.main_line(phase, samples, steps[slowest][phase])
        parts = min(len(steps), _PROFILE)
        cuts = [len(steps) * part // parts for part in range(parts + 1)]
        listed = zip(edges[: _MOST_STEPS // len(self._workers)], steps, strict=False)
        return Steps(
            process.found.by,
            len(steps),
            median_low(times),
            dict(+medians),
            slowest,
            dict(steps[slowest]),
            line,
            [max(times[start:end]) for start, end in pairwise(cuts)],
            [TimedStep(*edge, dict(step)) for edge, step in listed],
        )


def survey_of_profile(facts: Facts, batches: Iterable[Batch]) -> tuple[Survey, Iterator[Batch]]:
    """Return the survey of another profiler's trace, and its batches as it has seen them."""
    samples: list[Sample] = []
    survey = Survey(facts, ROLES, {}, Samples(samples, {}, None), None)

    def seen() -> Iterator[Batch]:
        yield from survey.forwards(batches)
        frames = {
            name: Frame(*parts_of_frame(decode(name))) for name in {e[0] for e in facts.frames}
        }
        samples.extend(
            Sample(pid, tid, time, time, weight, frames[name], None, [], False, False, True)
            for name, pid, tid, time, weight in facts.frames
        )

    return survey, seen()


def _compile(mark: StepMark, edges: Sequence[int]) -> Compile:
    what, _, reason = mark.name[:400].partition(": ")
    step = bisect_right(edges, mark.end) - 1
    is_in_step = 0 <= step < len(edges) - 1
    return Compile(what, reason or None, step if is_in_step else None, mark.end - mark.start)
