"""This module finds a program's steps, from the few spans that mark them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

OPTIMIZER, MODEL, RANGE, PROFILER = "optimizer", "model", "range", "profiler"


class StepMark(NamedTuple):
    start: int
    end: int
    kind: str  # one of those above, or the phase "data", "backward" or "compile"
    name: str


class Found(NamedTuple):
    by: str
    edges: list[int]
    """These are where each step begins, and where the last one ends."""


def _outermost(marks: Sequence[StepMark]) -> list[StepMark]:
    found: list[StepMark] = []
    for mark in sorted(marks, key=lambda mark: (mark.start, -mark.end)):
        if not found or mark.start >= found[-1].end:
            found.append(mark)
    return found


class _Marks:
    def __init__(self, marks: Sequence[StepMark]) -> None:
        self._marks = marks
        # A transform that a dataset calls is a module, but no model.
        calls = _outermost([mark for mark in marks if mark.kind in ("data", MODEL)])
        self.models = [mark for mark in calls if mark.kind == MODEL]
        self.work = sorted(calls + [mark for mark in marks if mark.kind == "backward"])

    def of(self, kind: str) -> list[StepMark]:
        return _outermost([mark for mark in self._marks if mark.kind == kind])

    def between(self, start: int, end: int) -> list[StepMark]:
        return self.work[bisect_left(self.work, (start,)) : bisect_left(self.work, (end,))]

    def with_its_data(self, start: int) -> int:
        """Return where the batches begin that were fetched right before that time."""
        at = bisect_left(self.work, (start,))
        while at and self.work[at - 1].kind == "data":
            at -= 1
            start = self.work[at].start
        return start


def _first_start(marks: _Marks, steps: list[StepMark]) -> int:
    """Return where the first step begins.

    The first step has as many calls of models and backward passes as the second.
    """
    first = [each for each in marks.between(0, steps[0].end) if each.kind != "data"]
    second = marks.between(steps[0].end, steps[1].end) if len(steps) > 1 else first
    calls = sum(each.kind != "data" for each in second)
    starts = [each.start for each in first[-calls:]] if calls else []
    return marks.with_its_data(min([steps[0].start, *starts]))


def _by_optimizer(marks: _Marks) -> list[int]:
    """Return the edges of the steps that an optimizer marks.

    A step ends with the optimizer's, or where the next batch is fetched after that.
    """
    steps = marks.of(OPTIMIZER)
    if not steps:
        return []
    counts = Counter(step.name for step in steps)
    name = max(reversed(counts), key=counts.__getitem__)  # Of a generator and a critic, the later.
    steps = [step for step in steps if step.name == name]
    edges = [_first_start(marks, steps)]
    for step, following in pairwise(steps):
        work = marks.between(step.end, following.end)
        edges.append(work[0].start if work and work[0].kind == "data" else step.end)
    return [*edges, steps[-1].end]


def _by_model(marks: _Marks, last_event: int) -> list[int]:
    """Return the edges of the steps that the calls of the longest model mark.

    A loss is called as often as its model, and an encoder once, but both take less time.
    """
    counts, times = Counter(mark.name for mark in marks.models), Counter[str]()
    for mark in marks.models:
        if counts[mark.name] > 1:
            times[mark.name] += mark.end - mark.start
    if not times:
        return []
    name = times.most_common(1)[0][0]
    calls = [mark for mark in marks.models if mark.name == name]
    edges = [marks.with_its_data(call.start) for call in calls]
    # What follows the last call belongs to its step for as long as it did in the step before.
    end = min(calls[-1].end + max(edges[-1] - calls[-2].end, 0), last_event)
    return [*edges, max(end, calls[-1].end)]


def find_steps(all: Sequence[StepMark], last_event: int, last_operator: int) -> Found | None:
    marks = _Marks(all)
    if ranges := marks.of(PROFILER):
        # The profiler begins another step after a loop's last one.
        if len(ranges) > 1 and ranges[-2].start < last_operator <= ranges[-1].start:
            ranges.pop()
        return Found(PROFILER, [*(each.start for each in ranges), ranges[-1].end])
    if edges := _by_optimizer(marks):
        return Found(OPTIMIZER, edges)
    if edges := _by_model(marks, last_event):
        return Found(MODEL, edges)
    if ranges := marks.of(RANGE):
        return Found(RANGE, [*(each.start for each in ranges), ranges[-1].end])
    return None
