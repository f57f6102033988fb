"""The watcher reports each write as a `Change`."""

from __future__ import annotations

from typing import Any, Literal

import attrs

from switchboard import SwitchboardError

from ..._base import log
from .._text import counted

UNCERTAIN = " (uncertain: something else ran at the same time)"
_SWEPT = ". A sweep found it, and it is now checked around every operation, to name the next write"


@attrs.frozen
class Step:
    """A step is an operation beside a write that has no culprit.

    Attributes:
        name: The operator or the kernel, or "copy" or "fill".
        launch: A kernel's launch index.
        location: The program's line that asked for it.
    """

    name: str
    launch: int | None = None
    location: str | None = None

    def __str__(self) -> str:
        launch = "" if self.launch is None else f" (launch {self.launch})"
        return self.name + launch + (f" at {self.location}" if self.location else "")


@attrs.frozen(kw_only=True)
class Change:
    """A change is a write that a watch saw, or the end of that watch. It prints as a sentence.

    Attributes:
        name: The watch's name.
        kind: "changed" for a write, and "replaced" for a model's member that has been given other
            memory with other values. With "resized" or "freed", the watch has ended.
        culprit: The operator or the kernel that made it, or "copy" or "fill".
        launch: That kernel's launch index.
        operator: The operator inside which a kernel or a copy ran.
        location: The program's own innermost line.
        between: For a write outside any operation, which has no culprit: the `Step` before it and
            the one after. Either may be None.
        overrun: Whether some changed element was in none of the culprit's arguments.
        offset: The first changed byte, counted from element zero.
        element: The index of that byte's element.
        count: How many elements changed.
        old, new: The first changed element's values.
        swept: Whether a sweep found it, so that any operation in `between` may have made it.
        uncertain: Whether the culprit is only the likeliest, since another thread or a collective
            may have written meanwhile.
        rank: The process's rank in a distributed job, or None.
    """

    name: str
    kind: Literal["changed", "replaced", "resized", "freed", "nonfinite"] = "changed"
    culprit: str | None = None
    launch: int | None = None
    operator: str | None = None
    location: str | None = None
    between: tuple[Step | None, Step | None] | None = None
    overrun: bool = False
    offset: int | None = None
    element: tuple[int, ...] | None = None
    count: int = 0
    old: Any = None
    new: Any = None
    swept: bool = False
    uncertain: bool = False
    rank: int | None = None

    def __str__(self) -> str:
        return self._describe() if self.rank is None else f"rank {self.rank}: {self._describe()}"

    def _describe(self) -> str:
        if self.between is None:
            cause = f"by {Step(str(self.culprit), self.launch, self.location)}"
            if self.operator:
                cause += f", inside {self.operator}"
            if self.uncertain:
                cause += UNCERTAIN
        else:
            before, after = self.between
            cause = f"between {before or 'the start of the watch'} and {after or 'a check'}"
        if self.kind in ("resized", "freed"):
            return f"{self.name} was {self.kind} {cause}, and is no longer watched"
        return (
            f"{self.name} was {'overrun' if self.overrun else self.kind} {cause}: "
            f"{counted(self.count, 'element')}, first {list(self.element or ())} "
            f"(byte {self.offset}) from {self.old!r} to {self.new!r}"
        ) + (_SWEPT if self.swept else "")


class ChangeError(SwitchboardError, RuntimeError):
    """A watcher with `on_change="raise"` raises this. Its `change` is what was found."""

    def __init__(self, change: Change) -> None:
        super().__init__(change)
        self.change = change


def log_change(change: Change) -> None:
    log._logger().warning(str(change))


def log_problem(watch: str, problem: str) -> None:
    log._logger().warning(f"the watch {watch!r} has a problem: {problem}")
