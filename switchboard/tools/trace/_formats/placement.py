"""This module chooses a trace's name when the one asked for holds something that must stay."""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...._base.stderr import say
from ..._outputs import is_free, publish
from .._errors import TraceError
from .metadata import Facts
from .reader import facts_of
from .suffixes import is_trace

_PATIENCE = 10.0  # seconds, for another writer's lock
_OTHER_RANKS = "it holds other ranks. Put {rank} into the name to choose each rank's"


@contextmanager
def _locked(path: str) -> Iterator[bool]:
    """Yield whether the name is ours to decide on. Making a folder is atomic across machines."""
    folder, name = os.path.split(path)
    lock, deadline = os.path.join(folder, f".{name[:200]}.lock"), time.monotonic() + _PATIENCE
    while True:
        try:
            os.mkdir(lock)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                yield False
                return
            time.sleep(0.01)
    try:
        yield True
    finally:
        with suppress(OSError):
            os.rmdir(lock)


def _reason_to_keep(path: str, facts: Facts, began: float | None) -> str | None:
    if is_free(path):
        return None
    if not (os.path.isfile(path) and is_trace(path)):
        return "it is no trace"
    try:
        earlier = facts_of(Path(path), with_ranks=bool(facts.ranks))
    except TraceError:
        return None
    ours, theirs = set(facts.ranks.values()), set(earlier.ranks.values())
    if ours and theirs and ours.isdisjoint(theirs):
        return _OTHER_RANKS
    if began is None:
        return None
    if earlier.snapshot and any(call.state == "open" for call in earlier.calls):
        return "it is a snapshot of open calls"
    return "it was written during this run" if os.path.getmtime(path) > began else None


def _other_names(path: str, reason: str, facts: Facts) -> Iterator[str]:
    """Yield the names to try instead.

    A pattern for the ranks' files matches another rank's, and does not match a later trace.
    """
    folder, name = os.path.split(path)
    if reason == _OTHER_RANKS:
        stem, suffix = os.path.splitext(plain := name.removesuffix(".gz"))
        name = f"{stem}.rank{min(facts.ranks.values())}{suffix}{name[len(plain) :]}"
        yield os.path.join(folder, name)
    for number in itertools.count(1):
        yield os.path.join(folder, f"later-{number}-{name}")


def place(partial: str, path: str, facts: Facts, began: float | None) -> str:
    """Publish the file under `path` or beside it, and return its name.

    `began` is the Unix time at which the run began. With None, only other ranks' traces stay.
    """

    def attempt(name: str) -> str | None:
        with _locked(name) as is_ours:
            reason = _reason_to_keep(name, facts, began) if is_ours else "another is writing it"
            if reason is None:
                publish(partial, name)
            return reason

    if (reason := attempt(path)) is None:
        return path
    other = next(name for name in _other_names(path, reason, facts) if attempt(name) is None)
    say(f"this trace is in {other}. {path} stays, since {reason}.")
    return other
