"""A trace as batches of columns, with what lies inside what worked out.

That takes a pass from the last event to the first, so the batches wait in a temporary file.
"""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...._native.tools.columns.batch import COLUMNS, Batch
from ...._native.tools.columns.buffers import Keys
from ...._native.tools.columns.nesting import Nesting
from .._errors import TraceError
from .metadata import Facts, decode, encode

Progress = Callable[[str, float], None]
"""Gets what is being done, and how much of that is, from 0 to 1."""

ROWS = 1 << 15
_ZEROS = bytes(8 * ROWS)
_IN_MEMORY = 4  # batches, so that a short trace needs no file
_NESTED = "self", "lane", "range", "path"  # the columns that nesting fills in
_FOR_NESTING = "start", "duration", "origin_tid", "pid", "tid", "domain", "name", "kind", "range"


class Track(NamedTuple):
    """A line of a viewer."""

    pid: int
    tid: int
    lane: int
    counter: str | None


def no_progress(task: str, done: float) -> None:
    pass


def new_batch(keeps_arguments: bool) -> Batch:
    return Batch(ROWS, keeps_arguments)


class _Stored:
    """A batch in the file. What is stored again is added to the end."""

    def __init__(self, file: io.BufferedRandom, count: int) -> None:
        self._file, self._count = file, count
        self._places: dict[str, tuple[int, int]] = {}

    def save(self, batch: Batch, columns: Iterable[str], tables: Iterable[str]) -> None:
        parts = {
            name: memoryview(batch.columns[name])[: self._count * COLUMNS[name]] for name in columns
        }
        for name in tables:
            parts[f"{name} text"], parts[f"{name} ends"] = getattr(batch, name).parts()
        for name, part in parts.items():
            if name not in COLUMNS or not _ZEROS.startswith(part):  # as many columns are
                self._places[name] = self._file.tell(), len(part)
                self._file.write(part)
            else:
                self._places.pop(name, None)
        self._file.flush()

    def load(self, columns: Iterable[str], tables: Iterable[str]) -> Batch:
        batch, file = Batch(self._count, True, self._count), self._file.fileno()
        for name in self._places.keys() & columns:
            os.preadv(file, [batch.columns[name]], self._places[name][0])
        for name in tables:
            places = (self._places[f"{name} {part}"] for part in ("text", "ends"))
            setattr(batch, name, Keys(*(os.pread(file, size, at) for at, size in places)))
        return batch


class Trace:
    def __init__(self, facts: Facts, progress: Progress) -> None:
        self.facts = facts
        self._progress = progress
        self._batches: list[Batch | _Stored] = []

    def _nest(self, wants_paths: bool) -> None:
        roles = self.facts.roles
        if roles is None:
            from ...._board.discovery import declarations
            from .._record.roles import roles_of

            roles = roles_of(declarations(lambda *problem: None).values())
        ranges = [encode(domain) for domain, role in roles.items() if role == "range"]
        self._nesting = nesting = Nesting(ranges, wants_paths)
        for number, held in reversed(list(enumerate(self._batches))):
            self._progress("nesting", 1 - number / len(self._batches))
            if isinstance(held, Batch):
                nesting.add(held, number)
            else:
                nesting.add(batch := held.load(_FOR_NESTING, ["names"]), number)
                held.save(batch, _NESTED, ["names"])
        nesting.finish()
        self.numbered_tracks = nesting.tracks
        self.tracks = [
            Track(pid, tid, lane, None if name is None else decode(name))
            for pid, tid, lane, name in nesting.tracks.all()
        ]
        if nesting.out_of_order:
            self.facts.gaps.append(
                f"what {nesting.out_of_order} events lie inside, and so the self times around "
                "them: the file's events are not in the order of their ends"
            )

    def batches(self, task: str) -> Iterator[Batch]:
        for number, held in enumerate(self._batches):
            self._progress(task, number / len(self._batches))
            batch = held if isinstance(held, Batch) else held.load(COLUMNS, ["names", "arguments"])
            self_times = memoryview(batch.columns["self"]).cast("q")
            for row, time in self._nesting.late.get(number, ()):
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
) -> Iterator[Trace]:
    """`facts` need be whole only once `batches` has ended. `folder` is for the temporary file."""
    trace, file = Trace(facts, progress), None
    # Once it has freed this much, glibc keeps one batch's pages for the next: see mallopt(3).
    bytes(16 << 20)
    try:
        try:
            for batch in batches:
                batch.sort()
                if len(trace._batches) < _IN_MEMORY:
                    trace._batches.append(batch)
                    continue
                file = file or tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
                trace._batches.append(stored := _Stored(file, batch.count))
                stored.save(batch, COLUMNS, ["names", "arguments"])
            trace._nest(wants_paths)
        except TraceError:
            raise
        except OSError as error:
            place = folder or tempfile.gettempdir()
            raise TraceError(f"cannot keep the events in {place}: {error.strerror}") from None
        yield trace
    finally:
        if file is not None:
            file.raw.close()  # without flushing, which may be what failed
