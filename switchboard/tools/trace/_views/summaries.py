"""Showing summaries, and their differences."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

from ..._tables import SHOWN, print_csv, print_table
from ..._text import amount, duration, printable
from .._analysis.summary import Key, Summary, Totals
from .open_calls import calls_of, print_calls
from .ranks import print_ranks, ranks_of
from .verdict import job_as_json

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
_OPTIONAL = ["unfinished", "device_us", "allocated"]  # shown only if some row has them
_DIFF = ["count_before", "count_after", "before_us", "after_us", "change_us"]
_NAME_WIDTH = 100
_MODULES_SHOWN = 10  # where operators are cut short too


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
    if column == "allocated":
        return amount(value) if value else ""
    if value is None or (column in ("failed", "unfinished") and not value):
        return ""
    text = str(value)
    return text if column != "name" or len(text) <= _NAME_WIDTH else text[:_NAME_WIDTH] + "..."


def _print_rows(
    keys: list[str],
    figures: list[str],
    rows: Sequence[Row],
    format: str,
    file: TextIO,
    most: int = SHOWN,
) -> None:
    if format == "csv":
        print_csv(keys + figures, ([row[name] for name in keys + figures] for row in rows), file)
        return
    shown = keys + [name for name in figures if name not in _OPTIONAL or any(r[name] for r in rows)]
    headings = [name.removesuffix("_us").replace("_", " ") for name in shown]
    cells = ([_cell(name, row[name]) for name in shown] for row in rows[:most])
    print_table(headings, [name not in keys for name in shown], cells, file)
    if len(rows) > most:
        print(f"and {len(rows) - most} more rows: use report --format csv", file=file)


def _rows(summary: Summary, keys: Iterable[Key], sort: str, extras: list[str]) -> list[Row]:
    size, rows = SORTS[sort], []
    for key in sorted(keys, key=lambda key: (-size(summary.rows[key]), key)):
        each = summary.rows[key]
        times = map(_us, (each.total_ns, each.total_ns / each.count, each.worst_ns))
        figures = each.count, *times, each.failed, each.unfinished, _us(each.self_ns)
        more = {"device_us": _us(summary.device_ns_of(key)), "allocated": each.allocated}
        rows.append(_row(summary, key, _SUMMARY, figures) | {name: more[name] for name in extras})
    return rows


def _modules(summary: Summary) -> list[Row]:
    """Each one's own operators, forward and backward, and not its submodules'."""
    host: Counter[str] = Counter()
    device: Counter[str] = Counter()
    for key, totals in summary.rows.items():
        if summary.role_of(key) == "operator":
            host[key.group] += totals.self_ns
            device[key.group] += summary.device_ns_of(key)
    return [
        {"module": name or "(no module)", "operators_us": _us(ns), "device_us": _us(device[name])}
        for name, ns in host.most_common()
    ]


def _print_tables(
    summary: Summary, extras: list[str], file: TextIO, sort: str | None, top: int | None, most: int
) -> None:
    """Operators lead, by self time, since they nest; `most` is for them."""
    keys, figures = _key_columns(summary), _IN_TABLE + extras
    operators = {key for key in summary.rows if sort is None and summary.role_of(key) == "operator"}
    modules = [key for key in summary.rows if most < SHOWN and summary.role_of(key) == "module"]
    hidden = sorted(modules, key=lambda key: -summary.rows[key].total_ns)[_MODULES_SHOWN:]
    others = summary.rows.keys() - operators - set(hidden)
    if summary.by == "module":
        _print_rows(["module"], ["operators_us", "device_us"], _modules(summary)[:top], "", file)
        print(file=file)
    if operators:
        rows = _rows(summary, operators, "self", extras)[:top]
        shown = [name for name in figures if name != "failed"]
        _print_rows(keys[:-1], shown, rows, "table", file, most)
    if others or not operators:
        file.write("\n" * bool(operators))
        _print_rows(keys, figures, _rows(summary, others, sort or "total", extras)[:top], "", file)
    if hidden:
        print(f"and {len(hidden)} more modules: use report --by module", file=file)


def print_summary(
    summary: Summary,
    format: str,
    file: TextIO,
    sort: str | None = None,
    top: int | None = None,
    most_operators: int = SHOWN,
) -> None:
    extras = ["device_us"] * bool(summary.device_ns)
    extras += ["allocated"] * any(each.allocated for each in summary.rows.values())
    unfreed = [
        {"line": line or None, "count": summary.unfreed_count[line], "bytes": size}
        for line, size in summary.unfreed_bytes.most_common()
    ]
    if format != "table":
        rows = _rows(summary, summary.rows, sort or "total", extras)[:top]
        if format == "csv":
            _print_rows(_key_columns(summary), _SUMMARY + extras, rows, format, file)
        else:
            print(json.dumps({"rows": rows, "never_freed": unfreed, **_rest(summary)}), file=file)
        return
    print_calls(summary, file)
    _print_tables(summary, extras, file, sort, top, most_operators)
    if summary.by == "rank":
        print_ranks(summary, file)
    for name, peak in summary.peaks.items():
        print(f"Peak of {printable(name)}: {amount(peak)}", file=file)
    for leak in unfreed:
        where = f", from {printable(str(leak['line']))}" if leak["line"] else ""
        print(
            f"Allocations never freed: {leak['count']}, of {leak['bytes']} bytes{where}", file=file
        )
    print_lacks(summary, file)


def _rest(summary: Summary) -> dict[str, Any]:
    rest = ranks_of(summary) if summary.by == "rank" else {}
    rest |= job_as_json(summary)
    rest |= {"modules": _modules(summary)} if summary.by == "module" else {}
    some = {"peaks": summary.peaks, "overwritten": summary.overwritten, "calls": calls_of(summary)}
    rest |= {name: value for name, value in some.items() if value}
    return rest | {"lost": summary.lost, "gaps": list(summary.gaps)}


def _lacks(summary: Summary) -> list[str]:
    counts = {
        "Older events that the ring has overwritten": summary.overwritten,
        "Events lost because the trace could not be written": summary.lost,
    }
    lines = [f"{what}: {count}" for what, count in counts.items() if count]
    return lines + [f"Not recorded: {gap}" for gap in summary.gaps]


def print_lacks(summary: Summary, file: TextIO, prefix: str = "") -> None:
    for line in _lacks(summary):
        print(printable(prefix + line), file=file)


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
        print(
            json.dumps({"rows": rows, "gaps_before": _lacks(before), "gaps_after": _lacks(after)}),
            file=file,
        )
    elif rows or format == "csv":
        _print_rows(_key_columns(before), _DIFF, rows, format, file)
    else:
        print("Nothing changed.", file=file)
