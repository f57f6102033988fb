"""What the watcher needs to know of a framework's models, optimizers and non-finite values."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, BinaryIO, Literal, Protocol, TypeAlias

import attrs

Line: TypeAlias = tuple[str, int]
Range: TypeAlias = tuple[int, int]
"""Addresses, from the first byte to just past the last."""
Phase: TypeAlias = Literal["forward", "backward", "optimizer"]
Cause: TypeAlias = Literal[
    "computed", "constant", "uninitialized", "foreign", "received", "outside"
]


@attrs.frozen
class Member:
    """A parameter, buffer or gradient, as it is now. Tied weights are members with one `place`."""

    name: str
    place: Hashable
    """It differs once the member has other memory, or another shape or type."""
    target: Any
    is_gradient: bool = False


class Model(Protocol):
    """A module or a single tensor, followed as its members come, go and move."""

    def members(self) -> Iterator[Member]: ...

    def fingerprint(self) -> object:
        """Cheap. It differs when `members` would, and is None once the model has been freed."""

    def pin(self, member: Member) -> Any:
        """A target that stays with the member's present memory."""


class OptimizerStep(Protocol):
    name: str

    def ranges(self) -> list[Range]:
        """Of its parameters and their gradients."""


class Steps(Protocol):
    """Listening to optimizers."""

    def is_stepping(self) -> bool:
        """Whether this thread is in an optimizer's own code, which a closure is not.

        It also ends the steps that an exception has left.
        """

    def close(self) -> None: ...


@attrs.frozen(kw_only=True)
class Input:
    """An argument of an operator. A plain number has only `name` and `value`."""

    name: str
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    range: tuple[Any, Any] | None = None
    """The least and the greatest of its finite values."""
    element: tuple[int, ...] | None = None
    value: Any = None
    is_largest: bool = False
    """True if no one element is to blame, so that the one of greatest magnitude is shown."""

    def __str__(self) -> str:
        if self.shape is None:
            return f"{self.name} = {self.value:.6g}"
        text = f"{self.name}: {self.dtype}{list(self.shape)}"
        if not self.shape and self.value is not None:
            return f"{text} = {self.value:.6g}"
        if self.range is not None:
            text += f" from {self.range[0]:.6g} to {self.range[1]:.6g}"
        if self.element is not None:
            text += f", {'largest ' * self.is_largest}{list(self.element)} = {self.value:.6g}"
        return text


@attrs.frozen
class Place:
    """Where an operator ran. In the backward pass, that is where its forward operator did."""

    line: Line | None
    """The program's own."""
    library_line: Line | None
    """The innermost outside the framework."""
    module: str | None
    module_type: str | None
    compiled: str | None = None
    """The function that is running as compiled code."""


@attrs.frozen
class Site:
    operator: str
    phase: Phase
    place: Place
    step: int
    node: str | None = None
    """In the backward pass, autograd's name for the derivative."""
    is_compiled: bool = False
    """`operator` is then a whole region of compiled code."""
    advice: str | None = None
    """How to find the operator inside that."""


@attrs.frozen(kw_only=True, eq=False)
class Origin:
    """The call in which a NaN or an infinity first appeared."""

    site: Site
    cause: Cause
    value: float
    element: tuple[int, ...] | None = None
    count: int = 0
    inputs: Sequence[Input] = ()
    infinity_from: Origin | None = None
    """Of a NaN that was computed from an infinity which would have been harmless."""
    save: Callable[[BinaryIO], None] | None = None
    """Writes the call with its inputs."""
    is_uncertain: bool = False


@attrs.frozen
class Finding:
    origin: Origin
    outcome: str
    """Why it matters, to follow "it"."""
    became_nan: Site | None = None


@attrs.frozen
class Remark:
    """What an operator did that has not mattered."""

    operator: str
    line: Line | None
    text: str
    may_matter: bool = False
    """In another process."""


class Stoppable(Protocol):
    def stop_with(self, error: BaseException) -> None:
        """Have the program's call raise the error."""


class Finder(Protocol):
    """Follows NaNs and infinities from the operator that made them until they matter."""

    found: list[Finding]
    """For the tool to empty."""
    is_allowing: bool
    """While set, values that appear never matter."""
    suffix: str
    """Of the file that `Origin.save` writes."""

    @property
    def operators(self) -> int:
        """How many it has seen."""

    def before_step(self, step: Any) -> None: ...

    def after_step(self, step: Any) -> None: ...

    def settle(self, is_last: bool) -> None:
        """Catch up with the devices. The last time, what has not been discarded matters."""

    def close(self) -> None:
        """Stop listening to operators."""

    def remarks(self) -> Iterator[Remark]: ...

    def gaps(self) -> list[str]:
        """What it could not check."""


class Models(Protocol):
    """What a declaration's `models` names."""

    idle_operators: Sequence[str]
    """Globs of common operators that touch no values, and that only single targets need to see."""

    def model_of(self, target: Any, *, gradients: bool, tensors: bool) -> Model | None:
        """None unless the target is a module of this framework, or with `tensors` a tensor."""

    def is_inert(self, call: Any) -> bool:
        """Return whether no call of this operator writes anything, or moves a model."""

    def written(self, call: Any) -> Sequence[Range]:
        """Return what an operator could write."""

    def may_meet_new_member(self, call: Any) -> bool:
        """Return whether it may be moving a model, or writing a member that has just moved."""

    def follow_steps(
        self, begin: Callable[[OptimizerStep], None], end: Callable[[OptimizerStep, bool], None]
    ) -> Steps:
        """What the two raise reaches the program. `end` may raise only if told True: that the step
        has just returned.
        """

    def discover(self, gradients: bool) -> Callable[[], tuple[str, Model] | None]:
        """Call the result at each operator, for a model that is new, and its type's name."""

    def finder(self, steps: Steps, saves: bool, react: Callable[[Stoppable], None]) -> Finder:
        """Start a finder. It calls `react` after each operator that may have added to `found`."""

    def rank(self) -> int | None:
        """Return this process's rank, if it is part of a distributed job."""
