"""This module shows summaries, and their differences."""

import io
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, TextIO

from ...._base.stderr import printable
from ..._tables import SHOWN, print_csv, print_table
from ..._text import amount, duration
from .._analysis.change import Comparison, compare
from .._analysis.overview import Overview
from .._analysis.summary import Key, Summary, Totals
from .._names import short_names
from .change import change_json, change_lines
from .devices import device_change_lines, device_lines, devices_json
from .open_calls import calls_of, print_calls
from .overview import (
    WIDTH,
    compile_lines,
    held_lines,
    overview_json,
    overview_lines,
    print_lines,
    step_rows,
)
from .ranks import print_ranks, ranks_of
from .verdict import job_as_json

Row = dict[str, Any]

SORTS: dict[str, Callable[[Totals], float]] = {
    "count": lambda totals: totals.count,
    "total": lambda totals: totals.total_ns,
    "self": lambda totals: totals.self_ns,
    "mean": lambda totals: totals.mean_ns,
    "worst": lambda totals: totals.worst_ns,
}
_SUMMARY = ["count", "total_us", "mean_us", "worst_us", "failed", "unfinished", "self_us"]
_IN_TABLE = ["count", "total_us", "self_us", "mean_us", "worst_us", "failed", "unfinished"]
_OPTIONAL = ["unfinished", "device_us", "allocated"]  # shown only if some row has them
_DIFF = ["count_before", "count_after", "before_us", "after_us", "change_us"]
_NAME_WIDTH = 100
_SHAPE_WIDTH = 60  # An operator on a list of tensors has the shape of each.
_BRIEF = 8  # rows of each table of operators and of the rest, below the overview


def _us(ns: float) -> float:
    return round(ns / 1000, 3)


def _key_columns(summary: Summary) -> list[str]:
    return [summary.by] * (summary.by != "name") + ["domain", "name", "clock"]


def _row(summary: Summary, key: Key, columns: Sequence[str], figures: Sequence[float]) -> Row:
    group: Any = key.group or f"(no {summary.by})"
    if summary.by in ("rank", "step"):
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
    return str(value)


def _narrow(table: dict[str, list[str]]) -> int:
    """Drop the columns that say least until the names have room, and return that room."""

    def room() -> int:
        return WIDTH - sum(max(map(len, table[each])) + 3 for each in table if each != "name")

    names = list(map(printable, table["name"]))
    has_one_clock = len(set(table.get("clock", [""])[1:])) == 1
    for column in *["clock"] * has_one_clock, "mean_us", "worst_us", "domain":
        if room() < min(max(map(len, names)), _NAME_WIDTH // 3 if column == "domain" else 45):
            table.pop(column, None)
    return max(room(), 20)


def _print_rows(
    keys: list[str],
    figures: list[str],
    rows: Sequence[Row],
    format: str,
    file: TextIO,
    is_brief: bool = False,
    heading: str = "name",
) -> None:
    """Print the rows. A brief table has few, and its names are cut to fit a screen."""
    if format == "csv":
        print_csv(keys + figures, ([row[name] for name in keys + figures] for row in rows), file)
        return
    most = _BRIEF if is_brief else SHOWN
    # A failure is worth a row, however little time it took.
    kept = [*rows[:most], *[row for row in rows[most:] if is_brief and row.get("failed")][:most]]
    optional = [*_OPTIONAL, *["failed"] * is_brief]
    shown = keys + [name for name in figures if name not in optional or any(r[name] for r in kept)]
    table = {
        name: [name.removesuffix("_us").replace("_", " "), *(_cell(name, r[name]) for r in kept)]
        for name in shown
    }
    if "shape" in table:
        short = short_names(table["shape"], _SHAPE_WIDTH)
        table["shape"] = [short[shape] for shape in table["shape"]]
    if "name" in table:
        names = list(map(printable, table["name"][1:]))
        short = short_names(names, _narrow(table) if is_brief else _NAME_WIDTH)
        table["name"] = [heading, *(short[name] for name in names)]
    headings, *cells = zip(*table.values(), strict=True)
    print_table(headings, [name not in keys for name in table], cells, file)
    if len(rows) > len(kept):
        how = "--sort total" if is_brief else "--format csv"
        print(f"and {len(rows) - len(kept)} more rows: use report {how}", file=file)


def _rows(summary: Summary, keys: Iterable[Key], sort: str, extras: list[str]) -> list[Row]:
    size, rows = SORTS[sort], []
    for key in sorted(keys, key=lambda key: (-size(summary.rows[key]), key)):
        each = summary.rows[key]
        times = map(_us, (each.total_ns, each.mean_ns, each.worst_ns))
        figures = each.count, *times, each.failed, each.unfinished, _us(each.self_ns)
        more = {"device_us": _us(summary.device_ns_of(key)), "allocated": each.allocated}
        rows.append(_row(summary, key, _SUMMARY, figures) | {name: more[name] for name in extras})
    return rows


def _modules(summary: Summary) -> list[Row]:
    """Return each module's own operators, forward and backward, and its own Python."""
    python: Counter[str] = Counter()
    host: Counter[str] = Counter()
    device: Counter[str] = Counter()
    for key, totals in summary.rows.items():
        if summary.role_of(key) == "operator":
            host[key.group] += totals.self_ns
            device[key.group] += summary.device_ns_of(key)
        elif key.group and summary.role_of(key) in ("module", "range", "frame"):
            python[key.group] += totals.self_ns
    return [
        {"module": name or "(no module)", "total_us": _us(ns), "operators_us": _us(host[name])}
        | {"python_us": _us(python[name]), "device_us": _us(device[name])}
        for name, ns in (host + python).most_common()
    ]


def _print_tables(
    summary: Summary, extras: list[str], file: TextIO, sort: str | None, top: int | None
) -> None:
    """Print the overview and the tables. Operators lead, by self time, since they nest."""
    is_default = (summary.by, sort, top) == ("name", None, None)
    is_brief = is_default and summary.overview is not None
    if is_default and summary.overview is not None:
        print_lines(overview_lines(summary.overview), file)
    if is_default and summary.devices:
        print_lines(device_lines(summary.devices), file)
    keys, figures = _key_columns(summary), _IN_TABLE + extras
    operators = {key for key in summary.rows if sort is None and summary.role_of(key) == "operator"}
    # Below operators, the first rows of the rest would hide the kernels.
    work = {key for key in summary.rows if is_brief and operators and key.clock == "device"}
    frames = {key for key in summary.rows if sort is None and summary.role_of(key) == "frame"}
    others = summary.rows.keys() - operators - work - frames
    if summary.by == "module":
        times = ["total_us", "operators_us", "python_us", "device_us"]
        _print_rows(["module"], times, _modules(summary)[:top], "", file)
        print(file=file)
    if operators:
        rows = _rows(summary, operators, "self", extras)[:top]
        shown = [name for name in figures if name != "failed"]
        _print_rows(keys[:-1], shown, rows, "table", file, is_brief)
    if work:
        print(file=file)
        rows, shown = (
            _rows(summary, work, "total", []),
            ["count", "total_us", "mean_us", "worst_us"],
        )
        _print_rows(["name"], shown, rows, "table", file, True, "on the device")
    if others or not operators:
        file.write("\n" * bool(operators))
        rows = _rows(summary, others, sort or "total", extras)[:top]
        _print_rows(keys, figures, rows, "table", file, is_brief)
    if frames:
        print(file=file)
        rows = _rows(summary, frames, "self", extras)[:top]
        _print_rows(keys[:-1], _IN_TABLE[:-2], rows, "table", file, is_brief)


def _print_steps(overview: Overview, file: TextIO, sort: str | None, top: int | None) -> None:
    """Print the steps in order, or the longest first if asked or if not all are shown."""
    rows = step_rows(overview)
    if sort or top or len(rows) > SHOWN:
        rows.sort(key=lambda row: -row["total_us"])
    keys = ["rank"] * (len(overview.timings) > 1) + ["step"]
    _print_rows(keys, list(rows[0])[2:], rows[:top], "table", file)
    file.writelines(f"{line}\n" for line in compile_lines(overview))


def print_summary(
    summary: Summary,
    format: str,
    file: TextIO,
    sort: str | None = None,
    top: int | None = None,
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
    if summary.by == "step" and summary.overview is not None:
        _print_steps(summary.overview, file, sort, top)
    else:
        _print_tables(summary, extras, file, sort, top)
    if summary.by == "line" and summary.overview is not None:
        file.writelines(f"{line}\n" for line in held_lines(summary.overview))
    if summary.by == "rank":
        print_ranks(summary, file)
    for name, peak in summary.peaks.items():
        print(f"Peak of {printable(name)}: {amount(peak)}", file=file)
    for leak in unfreed:
        where = f", from {printable(str(leak['line']))}" if leak["line"] else ""
        print(
            f"Allocations never freed: {leak['count']}, of {leak['bytes']} bytes{where}", file=file
        )
    print_gaps(summary, file)


def _rest(summary: Summary) -> dict[str, Any]:
    rest = ranks_of(summary) if summary.by == "rank" else {}
    rest |= job_as_json(summary)
    rest |= {"modules": _modules(summary)} if summary.by == "module" else {}
    overview = summary.overview
    rest |= {"steps": step_rows(overview)} if overview and summary.by == "step" else {}
    rest |= {"summary": overview_json(overview)} if overview else {}
    rest |= {"devices": devices_json(summary.devices)} if overview or summary.devices else {}
    some = {"peaks": summary.peaks, "overwritten": summary.overwritten, "calls": calls_of(summary)}
    some |= {"left_out": summary.left_out}
    rest |= {name: value for name, value in some.items() if value}
    return rest | {"lost": summary.lost, "gaps": list(summary.gaps)}


def whole_report(summary: Summary) -> dict[str, Any]:
    """Return what a `Result` holds."""
    print_summary(summary, "table", text := io.StringIO())
    print_summary(summary, "json", data := io.StringIO())
    lost = [f"{summary.lost} events, for lack of room or descriptors"] if summary.lost else []
    return json.loads(data.getvalue()) | {  # type: ignore[no-any-return]
        "text": text.getvalue().rstrip() if summary.rows else "Nothing was recorded.",
        "steps": step_rows(summary.overview) if summary.overview else [],
        "gaps": [*summary.gaps, *lost],
    }


def _lacks(summary: Summary) -> list[str]:
    counts = {
        "Older events that the ring has overwritten": summary.overwritten,
        "Events lost because the trace could not be written": summary.lost,
    }
    lines = [f"{what}: {count}" for what, count in counts.items() if count]
    if kinds := [f"{what} ({count})" for what, count in summary.left_out.most_common()]:
        lines.append(f"Events of the file that are left out: {', '.join(kinds)}")
    return lines + [f"Not recorded: {gap}" for gap in summary.gaps]


def print_gaps(summary: Summary, file: TextIO, prefix: str = "") -> None:
    for line in _lacks(summary):
        print(printable(prefix + line), file=file)


def print_folded(summary: Summary, file: TextIO) -> None:
    """Print a line for each path of the summary, with its microseconds of self time."""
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
    """Print the changes, the largest first, and for each step where both runs have steps."""
    measure, changes = SORTS["total" if sort in (None, "count") else sort], []
    whole = compare(before.overview, after.overview)
    steps = _step_counts(whole) if sort in (None, "total", "self") else None
    for key in sorted(before.rows.keys() | after.rows.keys()):
        old, new = before.rows.get(key, Totals()), after.rows.get(key, Totals())
        change, more = measure(new) - measure(old), abs(new.count - old.count)
        if more or _us(change):
            figures = old.count, new.count, _us(measure(old)), _us(measure(new)), _us(change)
            row = _row(before, key, _DIFF, figures)
            if steps and before.by != "step":
                change = measure(new) / steps[1] - measure(old) / steps[0]
                row["per_step_us"] = _us(change)
            changes.append(((-more * (sort == "count"), -abs(change)), row))
    rows = [row for _, row in sorted(changes, key=lambda each: each[0])[:top]]
    if format == "json":
        found = {"rows": rows, "gaps_before": _lacks(before), "gaps_after": _lacks(after)}
        print(json.dumps(found | ({"change": change_json(whole)} if whole else {})), file=file)
    elif format == "csv":
        _print_rows(_key_columns(before), _DIFF, rows, format, file)
    elif rows or (whole and whole.share):
        if whole:
            devices = device_change_lines(before.devices, after.devices)
            print_lines(chain(change_lines(whole), devices), file)
        more_columns = [name for row in rows[:1] for name in row if name == "per_step_us"]
        _print_rows(_key_columns(before), _DIFF + more_columns, rows, format, file)
    else:
        print("Nothing changed.", file=file)


def _step_counts(change: Comparison | None) -> tuple[int, int] | None:
    if change is None or change.before.steps is None or change.after.steps is None:
        return None
    return change.before.steps.count or 1, change.after.steps.count or 1
