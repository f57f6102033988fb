"""A trace is held as batches of columns, with what lies inside what worked out.

That takes a pass from the last event to the first, so the batches wait in a `Spill`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from ...._native.tools.columns.batch import COLUMNS, Batch
from ...._native.tools.columns.buffers import Keys
from ...._native.tools.columns.hierarchy import Hierarchy
from ...._native.tools.columns.sorter import Sorter
from .metadata import Facts, decode, encode
from .spill import Place, Spill

Progress = Callable[[str, float], None]
"""It gets what is being done, and how much of that is, from 0 to 1."""

ROWS = 1 << 15
_ZEROS = bytes(8 * ROWS)
_IN_MEMORY = 4  # batches, so that a short trace needs no file
_NESTED = "self", "lane", "range", "path", "repeated"  # the columns that hierarchy fills in
_FOR_HIERARCHY = ["start", "duration", "origin_tid", "pid", "tid", "task", "domain", "name", "kind"]
_FOR_HIERARCHY += ["range", "origin", "line", "operator"]  # The last three are for the survey.


class Track(NamedTuple):
    """A track is a line of a viewer."""

    pid: int
    tid: int
    lane: int
    counter: str | None


def no_progress(task: str, done: float) -> None:
    pass


def new_batch(keeps_arguments: bool) -> Batch:
    return Batch(ROWS, keeps_arguments)


def batches_of(events: Sorter) -> Iterator[Batch]:
    while not events.is_empty and events.fill(batch := new_batch(True)):
        yield batch


def _in_order(batches: Iterable[Batch], spill: Spill) -> Iterator[Batch]:
    """Sort each batch, and put all work on devices last.

    A runtime reports that work late, from a buffer for each thread, so only a sort of the whole
    trace brings a stream's work in order.
    """
    work = Sorter(spill)
    for batch in batches:
        work.take_work_from(batch)
        batch.sort()
        yield batch
    yield from batches_of(work)


class _Stored:
    """This is a batch in the spill. What is saved again is added to it."""

    def __init__(self, spill: Spill, count: int) -> None:
        self._spill, self._count = spill, count
        self._places: dict[str, Place] = {}

    def save(self, batch: Batch, columns: Iterable[str], tables: Iterable[str]) -> None:
        parts = {
            name: memoryview(batch.columns[name])[: self._count * COLUMNS[name]] for name in columns
        }
        for name in tables:
            parts[f"{name} text"], parts[f"{name} ends"] = getattr(batch, name).parts()
        for name, part in parts.items():
            if name not in COLUMNS or not _ZEROS.startswith(part):  # as many columns are
                self._places[name] = self._spill.put(part)
            else:
                self._places.pop(name, None)

    def load(self, columns: Iterable[str], tables: Iterable[str]) -> Batch:
        batch = Batch(self._count, True, self._count)
        for name in self._places.keys() & columns:
            self._spill.get_into(self._places[name], batch.columns[name])
        for name in tables:
            places = (self._places[f"{name} {part}"] for part in ("text", "ends"))
            setattr(batch, name, Keys(*map(self._spill.get, places)))
        return batch


class Trace:
    def __init__(self, facts: Facts, progress: Progress) -> None:
        self.facts = facts
        self._progress = progress
        self._batches: list[Batch | _Stored] = []

    def _nest(self, wants_paths: bool, see: Callable[[Batch], object] | None) -> None:
        roles = self.facts.roles
        if roles is None:
            from switchboard import declarations

            from .._record.roles import roles_of

            roles = roles_of(declarations(lambda *problem: None).values())
        ranges = [encode(domain) for domain, role in roles.items() if role == "range"]
        self._hierarchy = hierarchy = Hierarchy(ranges, wants_paths)
        for number, held in reversed(list(enumerate(self._batches))):
            self._progress("nesting", 1 - number / len(self._batches))
            if isinstance(held, Batch):
                hierarchy.add(batch := held, number)
            else:
                hierarchy.add(batch := held.load(_FOR_HIERARCHY, ["names"]), number)
                held.save(batch, _NESTED, ["names"])
            if see is not None:
                see(batch)
        hierarchy.finish()
        self.numbered_tracks = hierarchy.tracks
        self.tracks = [
            Track(pid, tid, lane, None if name is None else decode(name))
            for pid, tid, lane, name in hierarchy.tracks.all()
        ]
        if hierarchy.out_of_order:
            self.facts.gaps.append(
                f"what {hierarchy.out_of_order} events lie inside, and so the self times around "
                "them: the file's events are not in the order of their ends"
            )
        if hierarchy.overlapped:
            self.facts.gaps.append(
                f"some of what lies inside {hierarchy.overlapped} spans, and so their self times: "
                "too many of one thread and task overlap without nesting"
            )
        self.facts.gaps = list(
            dict.fromkeys(self.facts.gaps)
        )  # A converted file has these already.

    def batches(self, task: str) -> Iterator[Batch]:
        for number, held in enumerate(self._batches):
            self._progress(task, number / len(self._batches))
            batch = held if isinstance(held, Batch) else held.load(COLUMNS, ["names", "arguments"])
            self_times = memoryview(batch.columns["self"]).cast("q")
            for row, time in self._hierarchy.late.get(number, ()):
                self_times[row] = time
            yield batch


@contextmanager
def nested(
    batches: Iterable[Batch],
    facts: Facts,
    progress: Progress,
    *,
    wants_paths: bool = False,
    folder: str | None = None,
    see_backwards: Callable[[Batch], object] | None = None,
) -> Iterator[Trace]:
    """Yield the trace that the batches make, with what lies inside what worked out.

    `facts` need be whole only once `batches` has ended. `folder` is for the temporary file.

    `see_backwards` gets each batch, the last first, with its times, places and names.
    """
    trace = Trace(facts, progress)
    # Once it has freed this much, glibc keeps one batch's pages for the next: see mallopt(3).
    bytes(16 << 20)
    with closing(Spill(folder)) as spill:
        for batch in _in_order(batches, spill):
            if len(trace._batches) < _IN_MEMORY:
                trace._batches.append(batch)
            else:
                trace._batches.append(stored := _Stored(spill, batch.count))
                stored.save(batch, COLUMNS, ["names", "arguments"])
        trace._nest(wants_paths, see_backwards)
        yield trace
