"""What the watcher reports."""

from __future__ import annotations

from typing import Any, Literal

import attrs

from switchboard import SwitchboardError

from ..._base import log

UNCERTAIN = " (uncertain: something else ran at the same time)"
_SWEPT = ". A sweep found it, and it is now checked around every operation, to name the next write"


@attrs.frozen
class Step:
    """An operator, a kernel's launch or a copy, and the line that asked for it."""

    name: str
    launch: int | None = None
    location: str | None = None

    def __str__(self) -> str:
        launch = "" if self.launch is None else f" (launch {self.launch})"
        return self.name + launch + (f" at {self.location}" if self.location else "")


@attrs.frozen(kw_only=True)
class Change:
    """A write that a watch saw. If `kind` is "resized" or "freed", the watch has ended instead.

    "replaced" is of a model's member that has been given other memory, with other values.
    """

    name: str
    kind: Literal["changed", "replaced", "resized", "freed", "nonfinite"] = "changed"
    culprit: str | None = None
    launch: int | None = None
    operator: str | None = None
    """The operator inside which a culprit on a device ran."""
    location: str | None = None
    between: tuple[Step | None, Step | None] | None = None
    """Without a culprit: the operations before and after, where there are any."""
    overrun: bool = False
    offset: int | None = None
    element: tuple[int, ...] | None = None
    count: int = 0
    old: Any = None
    new: Any = None
    swept: bool = False
    """A sweep found it, so any operation between the two may have made it."""
    uncertain: bool = False
    """The culprit is only the likeliest: something that ran at the same time may have done it."""
    rank: int | None = None
    """The process's, in a distributed job."""

    def __str__(self) -> str:
        return self._describe() if self.rank is None else f"rank {self.rank}: {self._describe()}"

    def _describe(self) -> str:
        if self.between is None:
            cause = f"by {Step(str(self.culprit), self.launch, self.location)}"
            cause += f", inside {self.operator}" * bool(self.operator)
            if self.uncertain:
                cause += UNCERTAIN
        else:
            before, after = self.between
            cause = f"between {before or 'the start of the watch'} and {after or 'a check'}"
        if self.kind in ("resized", "freed"):
            return f"{self.name} was {self.kind} {cause}, and is no longer watched"
        return (
            f"{self.name} was {'overrun' if self.overrun else self.kind} {cause}: "
            f"{self.count} element{'s' * (self.count != 1)}, first {list(self.element or ())} "
            f"(byte {self.offset}) from {self.old!r} to {self.new!r}"
        ) + _SWEPT * self.swept


class ChangeError(SwitchboardError, RuntimeError):
    """What `on_change="raise"` raises."""

    def __init__(self, change: Change) -> None:
        super().__init__(change)
        self.change = change


def log_change(change: Change) -> None:
    log._logger().warning(str(change))


def log_problem(watch: str, problem: str) -> None:
    log._logger().warning("a watch has a problem", watch=watch, problem=problem)
