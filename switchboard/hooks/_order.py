"""This module puts a hook's implementations in order.

As `get_hookimpls` shows them, lists run from the last to be called to the first: the plain
implementations, and then the wrappers, innermost first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from .._native.hosts.hooks.errors import PluginValidationError
from ._declarations import HookImpl


def with_newcomers(
    impls: Sequence[HookImpl], newcomers: Iterable[HookImpl]
) -> tuple[HookImpl, ...]:
    """Add implementations as pluggy does: the newest first, but for `tryfirst` and `trylast`."""
    plain, wrappers = _groups(impls)
    for impl in newcomers:
        group = wrappers if impl._wraps else plain
        place = 0 if impl.trylast else len(group)
        while place and not impl.tryfirst and group[place - 1].tryfirst:
            place -= 1
        group.insert(place, impl)
    return (*plain, *wrappers)


def constrained(hook: str, impls: tuple[HookImpl, ...]) -> tuple[HookImpl, ...]:
    """Return the order, changed as far as `before` and `after` demand."""
    if not any(impl._before or impl._after for impl in impls):
        return impls
    return tuple(impl for group in _groups(impls) for impl in _sort(hook, group[::-1])[::-1])


def _groups(impls: Sequence[HookImpl]) -> tuple[list[HookImpl], list[HookImpl]]:
    return [impl for impl in impls if not impl._wraps], [impl for impl in impls if impl._wraps]


def _sort(hook: str, impls: list[HookImpl]) -> list[HookImpl]:
    """Sort a list that is in calling order. It is the one who asked that moves, forward or back."""
    places = defaultdict(list)
    for place, impl in enumerate(impls):
        places[impl.plugin_name].append(place)
    waits_for = {
        place: [other for name in impl._after for other in places[name]]
        for place, impl in enumerate(impls)
    }
    precedes = [[other for name in impl._before for other in places[name]] for impl in impls]
    for place, others in enumerate(precedes):
        for other in others:
            waits_for[other].append(place)
    try:
        any_order = list(TopologicalSorter(waits_for).static_order())
    except CycleError as error:
        raise _cycle_error(hook, [impls[place] for place in error.args[1]]) from None

    rank = list(range(len(impls)))
    for place in reversed(any_order):
        rank[place] = min([place, *(rank[other] for other in precedes[place])])
    sorter = TopologicalSorter(waits_for)
    sorter.prepare()
    ready: list[tuple[int, int]] = []
    ordered = []
    while sorter.is_active():
        for place in sorter.get_ready():
            heappush(ready, (rank[place], place))
        _, place = heappop(ready)
        ordered.append(impls[place])
        sorter.done(place)
    return ordered


def _cycle_error(hook: str, cycle: list[HookImpl]) -> PluginValidationError:
    names = " before ".join(repr(impl.plugin_name) for impl in cycle)
    newest = max(cycle, key=lambda impl: impl._serial)
    return PluginValidationError(newest.plugin, f"the order of hook {hook!r} has a cycle: {names}")
