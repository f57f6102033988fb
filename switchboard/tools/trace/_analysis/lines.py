"""This module puts a thread's time down to Python lines.

The events give each time exactly, and the samples only say whose it is. A *pause* is a stretch of
a millisecond or more with no operator. Pauses that follow the same event and last about as long are
one place in the program's loop, so the samples in some of them speak for all.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from .._loop import loop
from .._sampler import Sample
from .._stacks import Frame
from .overview import Line

_NEAR = 5  # lines, within which running code counts as one loop
_FEWEST = 3  # samples that a share is taken from
_FEWEST_FOR_A_LOOP = 10


_Kind = tuple[bytes, int]  # of a pause: the event before it, and its order of magnitude


def _text(frame: Frame) -> str:
    return f"{frame.file[-200:]}:{frame.line} {frame.function[:100]}"


def _is_in_work(sample: Sample) -> bool:
    """Return whether its stack says that it was read beside a pause, and not in it."""
    return sample.library is not None and sample.library.file.startswith(loop().COMPUTING_FILES)


class Lines:
    """`samples` are one thread's, in order. `since` is where start-up ends."""

    def __init__(self, samples: Sequence[Sample], since: int) -> None:
        self.samples, self._since = samples, since
        self.times = [each.time_ns for each in samples]
        self._drivers = {frame for each in samples for frame in each.drivers}
        self._pauses: Counter[_Kind] = Counter()
        self._sampled: defaultdict[_Kind, list[tuple[int, list[Sample]]]] = defaultdict(list)
        self._unsure: defaultdict[_Kind, list[Sample]] = defaultdict(list)
        self._causes: Counter[Frame | None] = Counter()
        self._in_pauses: set[int] = set()

    def between(self, start: int, end: int) -> Sequence[Sample]:
        return self.samples[bisect_left(self.times, start) : bisect_right(self.times, end)]

    def add_pause(self, start: int, end: int, after: bytes) -> None:
        if end <= self._since:
            return
        kind, inside = (after, (end - start).bit_length() // 2), self.between(start, end)
        self._pauses[kind] += end - start
        self._in_pauses.update(each.time_ns for each in inside)
        self._causes.update(map(self._frame, inside))
        self._unsure[kind] += [each for each in inside if not _is_in_work(each)]
        if sure := [each for each in inside if each.earliest_ns >= start]:
            self._sampled[kind].append((end - start, sure))

    def _frame(self, sample: Sample) -> Frame | None:
        """Return the frame to name.

        A line such as `trainer.train()` runs everything, so the library's own is named.
        """
        if sample.own is None or (sample.library is not None and sample.own in self._drivers):
            return sample.library
        return sample.own

    def shares(self, samples: Sequence[Sample]) -> Counter[str]:
        """Count the samples by place. A running loop's lines count for the commonest of them."""
        running = Counter(self._frame(each) for each in samples if each.holds_gil)
        loops = [frame for frame, _ in running.most_common() if frame is not None]
        counts: Counter[str] = Counter()
        for sample in samples:
            if (frame := self._frame(sample)) is None:
                continue
            for top in loops if sample.holds_gil else ():
                if top._replace(line=frame.line) == frame and abs(top.line - frame.line) <= _NEAR:
                    frame = top
                    break
            counts[_text(frame)] += 1
        return counts

    def main_line(self, phase: str, samples: Sequence[Sample], ns: int) -> Line | None:
        """Return the line that has over half of the samples, with its share of that time."""
        for place, count in self.shares(samples).most_common(1):
            if 2 * count > len(samples):
                return Line(phase, place, ns * count // len(samples))
        return None

    def _evidence(self, kind: _Kind) -> Sequence[Sample]:
        """Return the samples that speak for the pauses of that kind.

        On a busy machine a read may outlast the pause. Such samples are the second choice.
        """
        after, size = kind
        for kinds in [kind], [(after, size + step) for step in (-1, 0, 1)]:
            sure = [s for k in kinds for _, each in self._sampled.get(k, ()) for s in each]
            unsure = [sample for k in kinds for sample in self._unsure.get(k, ())]
            # A library's code inside a model is more likely to have run beside the pause.
            likely = [each for each in unsure if not (each.library and each.drivers)]
            if len(sure) >= _FEWEST:
                return sure
            for samples in likely, unsure:
                if len(samples) >= _FEWEST:
                    # A place that only one vague sample has is taken for a neighbour's too.
                    counts = Counter(map(self._frame, samples))
                    return [each for each in samples if counts[self._frame(each)] > 1]
        # One or two samples do, if other pauses have shown the same place to be a cause.
        own = self._unsure.get(kind, [])
        return own if all(self._causes[self._frame(each)] >= _FEWEST for each in own) else ()

    def of_pauses(self) -> list[Line]:
        times: Counter[str] = Counter()

        def share_out(ns: int, samples: Sequence[Sample]) -> None:
            for place, count in self.shares(samples).items():
                times[place] += ns * count // len(samples)

        for kind, ns in self._pauses.items():
            sampled = self._sampled.get(kind, [])
            if evidence := self._evidence(kind):
                share_out(ns, evidence)
            else:
                for own_ns, samples in sampled:
                    share_out(own_ns, samples)
        return [Line("python", place, ns) for place, ns in times.most_common()]

    def of_small_operators(self, samples: Iterable[Sample]) -> Line | None:
        """Return a loop of the program's own that calls operators too quickly to leave a pause."""
        busy = [each for each in samples if each.time_ns not in self._in_pauses]
        own = [each._replace(holds_gil=True) for each in busy if each.library is None]
        for place, count in self.shares(own).most_common(1):
            if count >= _FEWEST_FOR_A_LOOP:
                ns = sum(each.weight_ns for each in own) * count // len(own)
                return Line("small operators", place, ns)
        return None
