"""This module runs SQL over saved traces, through DuckDB."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from .._errors import TraceError
from .._formats.batches import Progress
from .._formats.metadata import Facts
from .._formats.reader import files_in, load, verified_parquet
from .._formats.writer import write

_FETCHED = 10_000  # rows at a time


class Answer(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]
    facts: list[Facts]


def _as_parquet(path: Path, place: str, progress: Progress) -> Facts:
    """Put the trace at that place, since DuckDB would take a `*` in its name for a pattern."""
    if facts := verified_parquet(path, progress):
        os.symlink(path.absolute(), place)
        return facts
    with load(path, progress) as trace:
        write(trace, [place])
    return trace.facts


@contextmanager
def query(sql: str, paths: Sequence[Path], progress: Progress, shows_bar: bool) -> Iterator[Answer]:
    with tempfile.TemporaryDirectory(prefix="switchboard-") as folder:
        paths = files_in(paths)
        places = {os.path.join(folder, f"{i}.parquet"): path for i, path in enumerate(paths)}
        facts = [_as_parquet(path, place, progress) for place, path in places.items()]
        progress("", 1)
        settings = {"temp_directory": folder, "autoinstall_known_extensions": False}
        try:
            with duckdb.connect(config=settings) as database:
                database.execute(f"set enable_progress_bar = {shows_bar}")
                # These trust a file's statistics, which no checksum covers.
                database.execute(
                    "set disabled_optimizers = 'filter_pushdown,statistics_propagation'"
                )
                files = database.read_parquet(
                    list(places), hive_partitioning=False, union_by_name=True
                )
                files.create_view("events")
                if (result := database.execute(sql)) is None or not result.description:
                    raise TraceError("the query has no statement")
                parts = iter(lambda: result.fetchmany(_FETCHED), [])
                columns = [column[0] for column in result.description]
                yield Answer(columns, (row for part in parts for row in part), facts)
        except duckdb.Error as error:
            message = str(error)
            for place, path in places.items():
                message = message.replace(place, str(path))
            raise TraceError(f"the query failed: {message}") from None
        except RuntimeError as error:
            if isinstance(error.__cause__, KeyboardInterrupt) or "interrupted" in str(error):
                raise KeyboardInterrupt from None
            raise
