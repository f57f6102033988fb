"""`report --by plugin` shows which of a host's plugins takes the time."""

from collections import Counter, defaultdict
from typing import TextIO

from ...._base.errors import ArgumentValueError
from ....hooks._plugin_spans import SUFFIX
from ..._tables import SHOWN, print_table
from ..._text import duration
from .._analysis.summary import Key, Summary, Totals
from .summaries import print_summary

_HOOKS_SHOWN = 15


def regroup_by_plugin(summary: Summary) -> None:
    """Turn a summary by path into one with a row for each plugin and hook.

    A row's self time includes all that the plugin called, such as operators, except other plugins
    and the host's dispatch to them.
    """
    domains = {
        key.name: key.domain
        for key in summary.rows
        if key.domain.startswith("hooks.") and key.domain.endswith(SUFFIX)
    }
    if not domains:
        raise ArgumentValueError(
            "this trace has no plugins: have the host call its manager's enable_plugin_spans()"
        )
    dispatching = {domain.removesuffix(SUFFIX) for domain in domains.values()}

    def row_of(name: str, domain: str) -> Totals:
        plugin, _, hook = name.rpartition(".")
        return rows[Key(plugin, domain.removesuffix(SUFFIX), hook, "host")]

    rows: defaultdict[Key, Totals] = defaultdict(Totals)
    for key, totals in summary.rows.items():
        if key.domain.removesuffix(SUFFIX) not in dispatching:
            around = [name for name in key.group.split("\0") if name in domains]
            if around and key.clock == "host":
                row_of(around[-1], domains[around[-1]]).self_ns += totals.self_ns
        elif key.domain not in dispatching:
            row = row_of(key.name, key.domain)
            row.count += totals.count
            row.total_ns += totals.total_ns
            row.self_ns += totals.self_ns
            row.worst_ns = max(row.worst_ns, totals.worst_ns)
            row.failed += totals.failed
            row.unfinished += totals.unfinished
    summary.by, summary.rows = "plugin", rows
    summary.device_ns.clear()


def print_plugins(
    summary: Summary, format: str, file: TextIO, sort: str | None = None, top: int | None = None
) -> None:
    """Print the rows by self time. A table is led by each plugin's sum."""
    if format == "table":
        hooks: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for key, totals in summary.rows.items():
            hooks[key.group][key.name] += totals.self_ns
        times = Counter({plugin: each.total() for plugin, each in hooks.items()})
        cells = (
            [
                plugin,
                duration(ns),
                f"{ns / (times.total() or 1):.0%}",
                hooks[plugin].most_common(1)[0][0],
            ]
            for plugin, ns in times.most_common(top or SHOWN)
        )
        headings = ["plugin", "self", "share", "most in"]
        print_table(headings, [False, True, True, False], cells, file)
        print(file=file)
        top = top or _HOOKS_SHOWN
    print_summary(summary, format, file, sort or "self", top)
