"""An operator's call is held until its results have been tested."""

from __future__ import annotations

from collections.abc import Iterator
from math import isfinite
from typing import Any

import attrs
import torch

from ....sources.torch._effects import Effects
from ....sources.torch._tensors import dense_parts
from .._models import CallSite
from ._operands import Operand


@attrs.define(eq=False)
class HeldTensor:
    """A tensor is held as its dense parts. A sparse one or the like is held `whole` too."""

    parts: list[Operand]
    whole: Any

    def preserve(self, copy: bool) -> None:
        for part in self.parts:
            part.preserve(copy)
        if copy and self.whole is not None:
            self.whole = self.whole.clone()


def hold(value: Any, held: dict[int, HeldTensor]) -> Any:
    """Return the value with a `HeldTensor` for each tensor. `held` has those made so far, by id."""
    if isinstance(value, list | tuple):
        return [hold(each, held) for each in value]
    if not isinstance(value, torch.Tensor):
        return value
    if id(value) not in held:
        parts = dense_parts(value)
        is_dense = len(parts) == 1 and parts[0] is value
        held[id(value)] = HeldTensor(list(map(Operand, parts)), None if is_dense else value)
    return held[id(value)]


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        for at, each in enumerate(value):
            yield from leaves(f"{name}[{at}]" if len(value) > 1 else name, each)
    else:
        yield name, value


def operands_in(value: Any) -> list[Operand]:
    found = (leaf for _, leaf in leaves("", value) if isinstance(leaf, HeldTensor))
    return [part for argument in found for part in argument.parts]


@attrs.define(eq=False)
class HeldCall:
    effects: Effects
    site: CallSite
    arguments: dict[str, Any]
    written: dict[str, Any]
    """These are the arguments that it wrote to, as it left them."""
    results: list[Any]
    is_allowed: bool
    is_uncertain: bool = False
    undeclared: dict[str, Any] = attrs.field(factory=dict)
    """These are a custom operator's other arguments as it left them, since its schema may lie."""

    def add_undeclared_writes(self) -> None:
        """Count as written the arguments that have turned bad. All have been tested."""
        for name, argument in self.undeclared.items():
            pairs = zip(operands_in(self.arguments[name]), operands_in(argument), strict=False)
            for before, after in pairs:
                if after.is_bad and not before.is_bad:
                    self.written[name] = argument
                    before.tensor = None  # which shows the new values

    def read_arguments(self) -> dict[str, Any]:
        unread = self.effects.unread
        if type(beta := self.arguments.get("beta")) in (int, float) and not beta:
            unread |= {"self"}  # `addmm` and its kin then ignore it, NaN and all
        return {name: each for name, each in self.arguments.items() if name not in unread}

    def inputs(self) -> list[Operand]:
        return operands_in(list(self.read_arguments().values()))

    def outputs(self) -> list[Operand]:
        return list(dict.fromkeys(operands_in([self.results, [*self.written.values()]])))

    def side_results(self) -> list[Operand]:
        """Return a forward operator's results after the first, which serve its backward."""
        is_split = self.effects.returns > 1 and self.site.phase != "backward"
        is_split = is_split and self.effects.name != "_unpack_dual"
        return operands_in(self.results[1:]) if is_split else []

    def nonfinite_numbers(self) -> list[float]:
        values = (leaf for _, leaf in leaves("", list(self.arguments.values())))
        return [each for each in values if isinstance(each, float) and not isfinite(each)]

    def split(self) -> list[HeldCall]:
        """Return an operator over lists as one call for each position."""
        first = next(iter(self.arguments.values()), None)
        if not self.effects.is_list_wise or not isinstance(first, list):
            return [self]

        def pick(value: Any, at: int) -> Any:
            return [value[at]] if isinstance(value, list) and len(value) == len(first) else value

        return [
            attrs.evolve(
                self,
                arguments={name: pick(each, at) for name, each in self.arguments.items()},
                written={name: pick(each, at) for name, each in self.written.items()},
                results=[pick(each, at) for each in self.results],
            )
            for at in range(len(first))
        ]
