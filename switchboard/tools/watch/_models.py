"""These types tell the watcher of a framework's models, optimizers and non-finite values."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, BinaryIO, Literal, Protocol, TypeAlias

import attrs

Line: TypeAlias = tuple[str, int]
Range: TypeAlias = tuple[int, int]
"""A range of addresses runs from the first byte to just past the last."""
Phase: TypeAlias = Literal["forward", "backward", "optimizer"]
Cause: TypeAlias = Literal[
    "computed", "constant", "uninitialized", "foreign", "received", "outside"
]


@attrs.frozen
class Member:
    """A member is a parameter, buffer or gradient, as it is now. Tied weights share one `place`."""

    name: str
    place: Hashable
    """It differs once the member has other memory, or another shape or type."""
    target: Any
    is_gradient: bool = False


class Model(Protocol):
    """A model is a module or a single tensor, whose members come, go and move."""

    def members(self) -> Iterator[Member]: ...

    def fingerprint(self) -> object:
        """Return a cheap value that differs when `members` would, or None for a freed model."""

    def pin(self, member: Member) -> Any:
        """Return a target that stays with the member's present memory."""


class OptimizerStep(Protocol):
    name: str

    def ranges(self) -> list[Range]:
        """Return the memory of its parameters and their gradients."""


class OptimizerListener(Protocol):
    """This object listens to the optimizers' steps."""

    def is_stepping(self) -> bool:
        """Return whether this thread is in an optimizer's own code, which a closure is not.

        It also ends the steps that an exception has left.
        """

    def close(self) -> None: ...


@attrs.frozen(kw_only=True)
class Input:
    """This is an argument of the operator that made a bad value.

    Attributes:
        name: The parameter's name.
        shape, dtype: A tensor's shape and type. A plain number has only `name` and `value`.
        range: The least and the greatest of its finite values.
        element, value: The offending element's index, and its value.
        is_largest: Whether no one element is to blame, so that the largest is given.
    """

    name: str
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    range: tuple[Any, Any] | None = None
    element: tuple[int, ...] | None = None
    value: Any = None
    is_largest: bool = False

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
    """A place is where an operator ran.

    In the backward pass, it is that of the forward operator.
    """

    line: Line | None
    """This is the program's own innermost line."""
    library_line: Line | None
    """This is the innermost line outside the framework."""
    module: str | None
    module_type: str | None
    compiled: str | None = None
    """This names the function that is running as compiled code."""


@attrs.frozen
class CallSite:
    operator: str
    phase: Phase
    place: Place
    step: int
    node: str | None = None
    """In the backward pass, this is autograd's name for the derivative."""
    is_compiled: bool = False
    """If this is set, `operator` is a whole region of compiled code."""
    advice: str | None = None
    """This says how to find the operator inside that region."""


@attrs.frozen(kw_only=True, eq=False)
class Origin:
    """An origin is the call in which a NaN or an infinity first appeared."""

    site: CallSite
    cause: Cause
    value: float
    element: tuple[int, ...] | None = None
    count: int = 0
    inputs: Sequence[Input] = ()
    infinity_from: Origin | None = None
    """A NaN that was computed from a harmless infinity has that infinity's origin here."""
    save: Callable[[BinaryIO], None] | None = None
    """This writes the call with its inputs."""
    is_uncertain: bool = False


@attrs.frozen
class Finding:
    origin: Origin
    outcome: str
    """This says why the value matters, in words that follow "it"."""
    became_nan: CallSite | None = None


@attrs.frozen
class Remark:
    """A remark tells of a bad value that has not mattered."""

    operator: str
    line: Line | None
    text: str
    may_matter: bool = False
    """This is set if it may yet matter in another process."""


class Stoppable(Protocol):
    def stop_with(self, error: BaseException) -> None:
        """Have the program's call raise the error."""


class Finder(Protocol):
    """A finder follows NaNs and infinities from the operator that made them until they matter."""

    found: list[Finding]
    """The tool takes the findings out of this list."""
    is_allowing: bool
    """While this is set, values that appear never matter."""
    suffix: str
    """The file that `Origin.save` writes gets this suffix."""

    @property
    def operators(self) -> int:
        """This counts the operators that it has seen."""

    def before_step(self, step: Any) -> None: ...

    def after_step(self, step: Any) -> None: ...

    def settle(self, is_last: bool) -> None:
        """Catch up with the devices. The last time, what has not been discarded matters."""

    def close(self) -> None:
        """Stop listening to operators."""

    def remarks(self) -> Iterator[Remark]: ...

    def gaps(self) -> list[str]:
        """Return what it could not check."""


class Models(Protocol):
    """A declaration's `_models` names an object of this type."""

    idle_operators: Sequence[str]
    """These globs match operators that touch no values. Only single targets need those."""

    def model_of(self, target: Any, *, gradients: bool, tensors: bool) -> Model | None:
        """Return the model of this framework's module, or with `tensors` its tensor, or None."""

    def is_inert(self, call: Any) -> bool:
        """Return whether no call of this operator writes anything, or moves a model."""

    def written(self, call: Any) -> Sequence[Range]:
        """Return what an operator could write."""

    def may_meet_new_member(self, call: Any) -> bool:
        """Return whether it may be moving a model, or writing a member that has just moved."""

    def follow_steps(
        self, begin: Callable[[OptimizerStep], None], end: Callable[[OptimizerStep, bool], None]
    ) -> OptimizerListener:
        """Call `begin` and `end` around each optimizer's step.

        What they raise reaches the program. `end` may raise only if it is told True, which means
        that the step has just returned.
        """

    def discover(self, gradients: bool) -> Callable[[], tuple[str, Model] | None]:
        """Call the result at each operator, for a model that is new, and its type's name."""

    def finder(
        self, steps: OptimizerListener, saves: bool, react: Callable[[Stoppable], None]
    ) -> Finder:
        """Start a finder. It calls `react` after each operator that may have added to `found`."""

    def rank(self) -> int | None:
        """Return this process's rank, if it is part of a distributed job."""
