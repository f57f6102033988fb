"""Summaries and their differences, as a table, JSON or CSV."""

import csv
import json
from collections.abc import Sequence
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..tools._text import printable
from ..tools.trace._summary import Key, Summary, Totals

Row = dict[str, Any]

_SUMMARY = ["count", "total_us", "mean_us", "worst_us", "failed", "unfinished"]
_DIFF = ["count_before", "count_after", "before_us", "after_us", "change_us"]
_SHOWN = 200  # rows of a table; the other formats have all
_NAME_WIDTH = 100


def _key_columns(summary: Summary) -> list[str]:
    return list(Key._fields[0 if summary.by_line else 1 :])


def _cell(column: str, value: Any) -> Text:
    if column.endswith("_us"):
        size, unit = next(
            u for u in ((1e6, "s"), (1e3, "ms"), (1, "us")) if abs(value) >= u[0] or u[0] == 1
        )
        return Text(f"{value / size:.1f} {unit}" if value else "")
    text = printable(str(value or "") if column in ("failed", "unfinished") else str(value))
    return Text(
        text if column != "name" or len(text) <= _NAME_WIDTH else text[:_NAME_WIDTH] + "..."
    )


def _as_text(value: Any) -> Any:
    """A spreadsheet would take a name that starts like this for a formula."""
    if not isinstance(value, str):
        return value
    return "'" * value.startswith(("=", "+", "-", "@")) + printable(value)


def _print_rows(columns: Sequence[str], rows: Sequence[Row], format: str, file: TextIO) -> None:
    if format == "csv":
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_as_text(row[column]) for column in columns] for row in rows)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    shown = [name for name in columns if name != "unfinished" or any(row[name] for row in rows)]
    for name in shown:
        justify: Any = "left" if name in Key._fields else "right"
        table.add_column(
            name.removesuffix("_us").replace("_", " "), justify=justify, overflow="fold"
        )
    for row in rows[:_SHOWN]:
        table.add_row(*(_cell(name, row[name]) for name in shown))
    Console(file=file, width=None if file.isatty() else 10_000).print(table)
    if len(rows) > _SHOWN:
        print(f"and {len(rows) - _SHOWN} more rows: use report --format csv", file=file)


def print_summary(summary: Summary, format: str, file: TextIO) -> None:
    columns = _key_columns(summary) + _SUMMARY
    rows = []
    for key, totals in sorted(summary.rows.items(), key=lambda row: (-row[1].total_us, row[0])):
        times = totals.total_us, totals.total_us / totals.count, totals.worst_us
        figures = (
            totals.count,
            *(round(time, 3) for time in times),
            totals.failed,
            totals.unfinished,
        )
        rows.append(dict(zip(columns, [*key[not summary.by_line :], *figures], strict=True)))
    unfreed = [
        {"line": line or None, "count": summary.unfreed_count[line], "bytes": size}
        for line, size in summary.unfreed_bytes.most_common()
    ]
    if format == "json":
        lacks = {"lost": summary.lost, "gaps": list(summary.gaps)}
        print(json.dumps({"rows": rows, "never_freed": unfreed, **lacks}), file=file)
        return
    _print_rows(columns, rows, format, file)
    if format == "table":
        for each in unfreed:
            where = f", from {printable(str(each['line']))}" if each["line"] else ""
            print(
                f"Allocations never freed: {each['count']}, of {each['bytes']} bytes{where}",
                file=file,
            )
        print_lacks(summary, file)


def print_lacks(summary: Summary, file: TextIO) -> None:
    if summary.lost:
        print(f"Events lost because the trace could not be written: {summary.lost}", file=file)
    for gap in summary.gaps:
        print(f"Not recorded: {printable(gap)}", file=file)


def print_diff(before: Summary, after: Summary, format: str, file: TextIO) -> None:
    """Changed counts come first, then the largest changes of time."""
    columns, rows = _key_columns(before) + _DIFF, []
    for key in sorted(before.rows.keys() | after.rows.keys()):
        old, new = before.rows.get(key, Totals()), after.rows.get(key, Totals())
        times = [round(t, 3) for t in (old.total_us, new.total_us, new.total_us - old.total_us)]
        if old.count != new.count or times[2]:
            values = [*key[not before.by_line :], old.count, new.count, *times]
            rows.append(dict(zip(columns, values, strict=True)))
    rows.sort(key=lambda row: (row["count_before"] == row["count_after"], -abs(row["change_us"])))  # type: ignore[arg-type]
    if format == "json":
        print(json.dumps({"rows": rows}), file=file)
    elif rows or format == "csv":
        _print_rows(columns, rows, format, file)
    else:
        print("Nothing changed.", file=file)
