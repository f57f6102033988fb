"""This module names ranks and calls in a verdict."""

import os
from collections.abc import Iterable, Sequence

from .records import CollectiveCall

_MAX_RUNS = 12


def _runs(ranks: Iterable[int]) -> list[str]:
    runs: list[list[int]] = []
    for rank in sorted(ranks):
        if runs and runs[-1][1] == rank - 1:
            runs[-1][1] = rank
        else:
            runs.append([rank, rank])
    parts = [
        part
        for low, high in runs
        for part in ([f"{low}-{high}"] if high - low > 3 else map(str, range(low, high + 1)))
    ]
    return parts if len(parts) <= _MAX_RUNS else [*parts[:_MAX_RUNS], "more"]


def ranks_as_text(ranks: Iterable[int]) -> str:
    """Return `rank 1`, `ranks 2 and 3`, or `ranks 0-7, 9 and 12`."""
    *others, last = _runs(ranks := set(ranks))
    listed = f"{', '.join(others)} and {last}" if others else last
    return f"ranks {listed}" if len(ranks) > 1 else f"rank {listed}"


def subject(ranks: Iterable[int], singular: str, plural: str) -> str:
    ranks = set(ranks)
    return f"{ranks_as_text(ranks).capitalize()} {plural if len(ranks) > 1 else singular}"


def short_line(line: str) -> str:
    return os.path.basename(line)


def details_of(call: CollectiveCall) -> str:
    details = ", ".join(filter(None, (call.tensors[:80], short_line(call.line))))
    return f" ({details})" if details else ""


def group_as_text(members: Sequence[int]) -> str:
    return f"group [{', '.join(_runs(members))}]"


def call_as_text(call: CollectiveCall, rank: int, members: Sequence[int]) -> str:
    """Name a call. A dump's sends and receives have no number of their own to show."""
    number = "" if call.is_pair and call.is_done is not None else f" #{call.sequence}"
    name = f"{call.operation}{number}"
    if call.is_pair:
        peer = "any rank" if call.peer is None else f"rank {call.peer}"
        name = f"rank {rank}'s {name} {'to' if call.operation == 'send' else 'from'} {peer}"
    return f"{name} of {group_as_text(members)}{details_of(call)}"
