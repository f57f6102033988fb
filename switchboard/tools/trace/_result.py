"""A `Result` is a trace's report, as an object for Python."""

from __future__ import annotations

import os
from html import escape

from ..._base.errors import StateError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Result:
    """A result says where a traced block's or a saved trace's time went. It prints as a report."""

    def __init__(self, report: dict[str, Any] | None = None) -> None:
        self._report = report

    def _get(self, name: str) -> Any:
        if self._report is None:
            raise StateError("the result is there once the block of `record` has ended")
        return self._report.get(name)

    @property
    def summary(self) -> dict[str, Any] | None:
        """This has the wall time, phases and steps, as `report --format json` gives them."""
        return self._get("summary")  # type: ignore[no-any-return]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """These are the totals of each operator, range and other event, the largest first."""
        return self._get("rows")  # type: ignore[no-any-return]

    @property
    def steps(self) -> list[dict[str, Any]]:
        """This has each step's time, and that of its phases."""
        return self._get("steps")  # type: ignore[no-any-return]

    @property
    def devices(self) -> list[dict[str, Any]]:
        """This has each device's busy and idle time, and the causes of the idle time."""
        return self._get("devices") or []

    @property
    def gaps(self) -> list[str]:
        """Each line says something that the trace is known to lack."""
        return self._get("gaps")  # type: ignore[no-any-return]

    def to_pandas(self) -> Any:
        """Return `rows` as a pandas data frame."""
        import pandas

        return pandas.DataFrame(self.rows)

    def __repr__(self) -> str:
        return "<a block that is being recorded>" if self._report is None else self._report["text"]

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def load(path: str | os.PathLike[str], *more: str | os.PathLike[str]) -> Result:
    """Return the result of a saved trace, or of those of a job's ranks.

    Args:
        path: A trace of ours in any format, one of `torch.profiler`, or a folder of traces.
        more: Further such paths, which are added up with the first.

    Raises:
        TraceError: A file cannot be read.
    """
    from pathlib import Path

    from ._analysis.summary import Summary
    from ._formats.batches import no_progress
    from ._formats.reader import add_to, files_in
    from ._views.summaries import whole_report

    summary = Summary()
    for each in files_in(map(Path, (path, *more))):
        add_to(summary, each, no_progress)
    return Result(whole_report(summary))
