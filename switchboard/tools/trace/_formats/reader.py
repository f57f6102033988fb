"""Reading a saved trace of any format."""

import gzip
import io
import os
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from ...._native.tools.columns.batch import Batch
from .._analysis.summary import Summary
from .._analysis.user_frames import with_own_lines
from .._errors import TraceError
from . import chrome, perfetto
from .batches import Progress, Trace, nested, no_progress
from .metadata import Facts
from .suffixes import format_of, require


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    """What goes wrong in the block is put down to the file."""
    try:
        with path.open("rb") as file:
            yield file
        return
    except EOFError:
        cause = "it is truncated"
    except UnicodeError:
        cause = "it is not UTF-8 text. Save it as that; the name of a gzipped trace ends in .gz"
    except RecursionError:
        cause = "it is nested too deeply"
    except (OSError, ValueError, zlib.error, NotImplementedError) as error:  # a TraceError too
        cause = " ".join((getattr(error, "strerror", None) or str(error)).split())
        if not isinstance(error, TraceError) and format_of(path) != "chrome" and path.is_file():
            cause = cause if "damaged" in cause else f"it is damaged ({cause})"
    raise TraceError(f"cannot read {path}: {cause if cause.isprintable() else ascii(cause)}")


def _format_in(file: io.BufferedReader, path: Path) -> str:
    """The content decides, since JSON may have any name. Failing that, the name does."""
    start = file.peek(len(perfetto.START))
    if start.startswith(perfetto.START):
        return "perfetto"
    format = "parquet" if start.startswith(b"PAR1") else format_of(path)
    if format == "parquet" and not start.startswith(b"{"):
        require("pyarrow", "Parquet")
    return "chrome" if start.startswith(b"{") else format


def read_batches(
    path: Path, facts: Facts, keeps_arguments: bool, progress: Progress
) -> Generator[Batch, None, None]:
    with _opened(path) as file:
        format, size = _format_in(file, path), os.fstat(file.fileno()).st_size
        if format == "parquet":
            from . import parquet

            yield from parquet.read(file, facts, keeps_arguments, progress)
            return
        is_gzipped = format == "chrome" and path.suffix == ".gz"
        source: Any = gzip.GzipFile(fileobj=file) if is_gzipped else file
        read = chrome.read if format == "chrome" else perfetto.read
        for batch in read(source, facts, keeps_arguments):
            progress("reading", file.tell() / size if size else 0)
            yield batch


def verified_parquet(path: Path, progress: Progress) -> Facts | None:
    """Return the facts of a Parquet file that is undamaged, or None for another format."""
    if not path.is_file():  # a pipe can be opened only once
        return None
    with _opened(path) as file:
        if _format_in(file, path) != "parquet":
            return None
        from .parquet import read_facts, verify

        verify(read_facts(file, facts := Facts()), progress)
        return facts


def facts_of(path: Path, with_ranks: bool) -> Facts:
    """Return a trace's facts. JSON has its ranks at its end, so it is read whole only for those."""
    facts = Facts()
    with closing(read_batches(path, facts, False, no_progress)) as batches:
        for _ in batches:
            if facts.ranks or not with_ranks:
                break
    return facts


def load(path: Path, progress: Progress) -> AbstractContextManager[Trace]:
    facts = Facts()
    return nested(read_batches(path, facts, True, progress), facts, progress)


def _add_parquet(summary: Summary, path: Path, progress: Progress) -> bool:
    """It has each event's self time and range, so it needs no pass for those."""
    if summary.wants_paths or not path.is_file():
        return False
    with _opened(path) as file:
        if _format_in(file, path) != "parquet":
            return False
        from .parquet import batches, read_facts

        parquet = read_facts(file, facts := Facts())
        if "repeated" not in parquet.metadata.schema.names:  # as in the first files
            return False
        for batch in batches(parquet, summary.columns, progress):
            summary.add(batch, facts)
        summary.add_facts(facts)
        return True


def add_to(summary: Summary, path: Path, progress: Progress, own: Sequence[str] = ()) -> None:
    """The lines of the packages in `own` count as the program's."""
    if not own and _add_parquet(summary, path, progress):
        return
    facts = Facts()
    batches: Iterator[Batch] = read_batches(path, facts, bool(own), progress)
    batches = with_own_lines(batches, own) if own else batches
    with nested(batches, facts, progress, wants_paths=summary.wants_paths) as trace:
        for batch in trace.batches("adding up"):
            summary.add(batch, facts)
    summary.add_facts(facts)
