"""Showing summaries, and their differences."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TextIO

from ..tools._text import duration, printable
from ..tools.trace._summary import Key, Summary, Totals
from ._tables import SHOWN, print_csv, print_table

Row = dict[str, Any]

SORTS: dict[str, Callable[[Totals], float]] = {
    "count": lambda totals: totals.count,
    "total": lambda totals: totals.total_ns,
    "self": lambda totals: totals.self_ns,
    "mean": lambda totals: totals.total_ns / (totals.count or 1),
    "worst": lambda totals: totals.worst_ns,
}
_SUMMARY = ["count", "total_us", "mean_us", "worst_us", "failed", "unfinished", "self_us"]
_IN_TABLE = ["count", "total_us", "self_us", "mean_us", "worst_us", "failed", "unfinished"]
_DIFF = ["count_before", "count_after", "before_us", "after_us", "change_us"]
_NAME_WIDTH = 100


def _us(ns: float) -> float:
    return round(ns / 1000, 3)


def _key_columns(summary: Summary) -> list[str]:
    return [summary.by] * (summary.by != "name") + ["domain", "name", "clock"]


def _row(summary: Summary, key: Key, columns: Sequence[str], figures: Sequence[float]) -> Row:
    group: Any = key.group or f"(no {summary.by})"
    if summary.by == "rank":
        group = int(key.group) if key.group else None
    named = {} if summary.by == "name" else {summary.by: group}
    named |= {"domain": key.domain, "name": key.name, "clock": key.clock}
    return named | dict(zip(columns, figures, strict=True))


def _cell(column: str, value: Any) -> str:
    if column.endswith("_us"):
        return duration(value * 1000) if value else ""
    if value is None or (column in ("failed", "unfinished") and not value):
        return ""
    text = str(value)
    return text if column != "name" or len(text) <= _NAME_WIDTH else text[:_NAME_WIDTH] + "..."


def _print_rows(
    keys: list[str], figures: list[str], rows: Sequence[Row], format: str, file: TextIO
) -> None:
    if format == "csv":
        print_csv(keys + figures, ([row[name] for name in keys + figures] for row in rows), file)
        return
    shown = keys + [name for name in figures if name != "unfinished" or any(r[name] for r in rows)]
    headings = [name.removesuffix("_us").replace("_", " ") for name in shown]
    cells = ([_cell(name, row[name]) for name in shown] for row in rows[:SHOWN])
    print_table(headings, [name not in keys for name in shown], cells, file)
    if len(rows) > SHOWN:
        print(f"and {len(rows) - SHOWN} more rows: use report --format csv", file=file)


def _ranks(summary: Summary) -> list[Row]:
    """The slowest first. Self times add up to the time in recorded calls, each moment once."""
    busy: Counter[int] = Counter()
    for key, totals in summary.rows.items():
        if key.group:
            busy[int(key.group)] += totals.self_ns * (key.clock == "host")
    return [{"rank": rank, "busy_us": _us(ns)} for rank, ns in busy.most_common()]


def _print_slowest(ranks: list[Row], file: TextIO) -> None:
    if len(ranks) > 1:
        slowest, quickest = (
            f"rank {each['rank']}, with {duration(each['busy_us'] * 1000)}"
            for each in (ranks[0], ranks[-1])
        )
        print(f"Slowest: {slowest} in recorded calls. Quickest: {quickest}.", file=file)


def print_summary(
    summary: Summary, format: str, file: TextIO, sort: str | None = None, top: int | None = None
) -> None:
    size, rows = SORTS[sort or "total"], []
    for key, each in sorted(summary.rows.items(), key=lambda row: (-size(row[1]), row[0]))[:top]:
        times = map(_us, (each.total_ns, each.total_ns / each.count, each.worst_ns))
        figures = each.count, *times, each.failed, each.unfinished, _us(each.self_ns)
        rows.append(_row(summary, key, _SUMMARY, figures))
    unfreed = [
        {"line": line or None, "count": summary.unfreed_count[line], "bytes": size}
        for line, size in summary.unfreed_bytes.most_common()
    ]
    ranks = {"ranks": _ranks(summary)} if summary.by == "rank" else {}
    if format == "json":
        lacks = {"lost": summary.lost, "gaps": list(summary.gaps)}
        print(json.dumps({"rows": rows, "never_freed": unfreed, **ranks, **lacks}), file=file)
        return
    _print_rows(
        _key_columns(summary), _SUMMARY if format == "csv" else _IN_TABLE, rows, format, file
    )
    if format == "table":
        _print_slowest(ranks.get("ranks", []), file)
        for leak in unfreed:
            where = f", from {printable(str(leak['line']))}" if leak["line"] else ""
            print(
                f"Allocations never freed: {leak['count']}, of {leak['bytes']} bytes{where}",
                file=file,
            )
        print_lacks(summary, file)


def print_lacks(summary: Summary, file: TextIO) -> None:
    if summary.lost:
        print(f"Events lost because the trace could not be written: {summary.lost}", file=file)
    for gap in summary.gaps:
        print(f"Not recorded: {printable(gap)}", file=file)


def print_folded(summary: Summary, file: TextIO) -> None:
    """Of a summary by path: a line for each, with its microseconds of self time."""
    times: Counter[str] = Counter()
    for key, totals in summary.rows.items():
        names = key.group.split("\0")[1:] or [key.name]
        path = ";".join(printable(name).replace(";", ":") or "(no name)" for name in names)
        times[path] += totals.self_ns
    file.writelines(
        f"{path} {round(ns / 1000)}\n" for path, ns in sorted(times.items()) if round(ns / 1000)
    )


def print_diff(
    before: Summary,
    after: Summary,
    format: str,
    file: TextIO,
    sort: str | None = None,
    top: int | None = None,
) -> None:
    """Without `sort`, changed counts come first, then the largest changes of total time."""
    measure, changes = SORTS["total" if sort in (None, "count") else sort], []
    for key in sorted(before.rows.keys() | after.rows.keys()):
        old, new = before.rows.get(key, Totals()), after.rows.get(key, Totals())
        change, more = measure(new) - measure(old), abs(new.count - old.count)
        if more or _us(change):
            figures = old.count, new.count, _us(measure(old)), _us(measure(new)), _us(change)
            first = more if sort == "count" else bool(more) and sort is None
            changes.append(((-first, -abs(change)), _row(before, key, _DIFF, figures)))
    rows = [row for _, row in sorted(changes, key=lambda each: each[0])[:top]]
    if format == "json":
        print(json.dumps({"rows": rows}), file=file)
    elif rows or format == "csv":
        _print_rows(_key_columns(before), _DIFF, rows, format, file)
    else:
        print("Nothing changed.", file=file)
