"""This module reads a saved trace of any format."""

import gzip
import io
import os
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...._native.tools.columns.batch import Batch
from .._analysis.summary import Summary
from .._analysis.user_frames import with_own_lines
from .._errors import TraceError
from . import chrome, perfetto
from .batches import Progress, Trace, nested, no_progress
from .metadata import Facts
from .suffixes import format_of, is_trace, require

_SUFFIXES = ".json", ".gz", ".pftrace", ".parquet"


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    """Open the file, and put what goes wrong in the block down to it."""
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
    """Return the format by the content, since JSON may have any name, or else by the name."""
    start = file.peek(len(perfetto.START))
    if start.startswith(perfetto.START):
        return "perfetto"
    format = "parquet" if start.startswith(b"PAR1") else format_of(path)
    if format == "parquet" and not start.startswith(b"{"):
        require("pyarrow", "Parquet")
    return "chrome" if start.startswith(b"{") else format


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Return the paths, with each folder replaced by its traces, or failing those by its files."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        try:
            files = sorted(e for e in path.iterdir() if e.is_file() and not e.name.startswith("."))
        except OSError as error:
            raise TraceError(f"cannot read {path}: {error.strerror}") from None
        if not files:
            raise TraceError(f"cannot read {path}: it is a folder with no files")
        found += [each for each in files if each.suffix.lower() in _SUFFIXES] or files
    return found


def _read_file(
    path: Path, facts: Facts, keeps_arguments: bool, progress: Progress
) -> Iterator[Batch]:
    with _opened(path) as file:
        format, size = _format_in(file, path), os.fstat(file.fileno()).st_size

        def on_read() -> None:
            progress("reading", file.tell() / size if size else 0)

        if format == "parquet":
            from . import parquet

            yield from parquet.read(file, facts, keeps_arguments, progress)
        elif format == "chrome":
            source: Any = gzip.GzipFile(fileobj=file) if path.suffix == ".gz" else file
            yield from chrome.read(source, facts, keeps_arguments, on_read)
        else:
            for batch in perfetto.read(file, facts, keeps_arguments):
                on_read()
                yield batch


def read_batches(
    path: Path, facts: Facts, keeps_arguments: bool, progress: Progress
) -> Generator[Batch, None, None]:
    """Yield the rows of a trace, or of a folder in which another tool has one for each rank."""
    files = files_in([path])
    for each in files:
        if len(files) > 1 and os.access(each, os.R_OK) and is_trace(str(each)):
            raise TraceError(
                f"cannot make one trace of {path}, since switchboard wrote {each.name}: "
                "name one file, or record all ranks into one"
            )
        yield from _read_file(each, facts, keeps_arguments, progress)


@contextmanager
def _nested(
    batches: Iterator[Batch], facts: Facts, progress: Progress, wants_paths: bool = False
) -> Iterator[Trace]:
    """Nest the batches. A profiler's trace also gets the overview that a recording has."""
    batches, survey = chain(list(islice(batches, 1)), batches), None
    if facts.steps is not None:
        from .._analysis.survey import survey_of_profile

        survey, batches = survey_of_profile(facts, batches)
    see = survey.see_backwards if survey else None
    with nested(batches, facts, progress, wants_paths=wants_paths, see_backwards=see) as trace:
        if survey is not None:
            facts.overview = survey.overview({})
        yield trace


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
    return _nested(read_batches(path, facts, True, progress), facts, progress)


def _add_parquet(summary: Summary, path: Path, progress: Progress) -> bool:
    """Add a Parquet file, which has its self times already. Return False for another file."""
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
    """Add a trace to the summary. The lines of the packages in `own` count as the program's."""
    if not own and _add_parquet(summary, path, progress):
        return
    facts = Facts()
    batches: Iterator[Batch] = read_batches(path, facts, bool(own), progress)
    batches = with_own_lines(batches, own) if own else batches
    with _nested(batches, facts, progress, summary.wants_paths) as trace:
        for batch in trace.batches("adding up"):
            summary.add(batch, facts)
    summary.add_facts(facts)
