"""This module describes the call that made a bad value, and saves a file that repeats it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from functools import partial
from math import inf, nan
from typing import Any, BinaryIO

import numpy as np
import torch

from ....sources.torch._tensors import unobserved
from .._models import Cause, Input, Origin
from ._calls import HeldCall, HeldTensor, leaves
from ._operands import Operand, as_real

FORMAT = 1

Index = tuple[int, ...]


def value_in(operand: Operand) -> float:
    return nan if operand.has_nan else inf if operand.bounds[1] == inf else -inf


def describe(
    call: HeldCall, output: Operand, cause: Cause, saves: bool, infinity_from: Origin | None
) -> Origin:
    element, count, value = None, 0, value_in(output)
    if output.tensor is not None:
        values = as_real(output.tensor)
        bad = values.isnan() if output.has_nan else values.isinf()
        element, count = _first(bad), int(bad.sum())
        value = values[element].item()
    return Origin(
        site=call.site,
        cause=cause,
        value=value,
        element=element,
        count=count,
        inputs=tuple(_inputs(call, output, element)),
        infinity_from=infinity_from,
        save=_saver(call) if saves and not call.site.is_compiled else None,
        # Another thread's operator may have written it, and not have been tested yet.
        is_uncertain=call.is_uncertain or (cause == "outside" and threading.active_count() > 1),
    )


def _first(mask: Any) -> Index:
    return _index(mask.to(torch.uint8), mask.shape)


def _index(values: Any, shape: Any) -> Index:
    """Return the index of the greatest value. Among equals, `argmax` gives the first."""
    return tuple(map(int, np.unravel_index(int(values.argmax()), shape)))


def _inputs(call: HeldCall, output: Operand, element: Index | None) -> Iterator[Input]:
    is_matching = call.effects.is_pointwise or call.effects.name in ("_to_copy", "to", "copy_")
    for parameter, argument in call.read_arguments().items():
        for name, leaf in leaves(parameter, argument):
            if isinstance(leaf, HeldTensor):
                for part in leaf.parts:
                    matching = _matching(part.shape, output.shape, element) if is_matching else None
                    yield _input(name, part, matching)
            elif isinstance(leaf, float) or (is_matching and type(leaf) is int):
                yield Input(name=name, value=leaf)


def _matching(shape: Any, whole: Any, element: Index | None) -> Index | None:
    """Return the element that broadcasting pairs with that of the result."""
    extra = len(whole) - len(shape)
    if element is None or extra < 0:
        return None
    if any(size not in (1, other) for size, other in zip(shape, whole[extra:], strict=True)):
        return None
    return tuple(at if size > 1 else 0 for at, size in zip(element[extra:], shape, strict=True))


def _input(name: str, operand: Operand, element: Index | None) -> Input:
    tensor, dtype = operand.tensor, str(operand.dtype).removeprefix("torch.")
    made = partial(Input, name=name, shape=tuple(operand.shape), dtype=dtype)
    if tensor is None:
        return made(range=operand.bounds if operand.has_bounds and not operand.is_bad else None)
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    values = as_real(tensor)
    finite = values.isfinite() if operand.is_bad else None
    kept = values if finite is None else values[finite]
    bounds = (kept.min().item(), kept.max().item()) if kept.numel() else None
    is_largest = element is None and finite is None
    if element is None:
        element = _index(values.abs(), values.shape) if finite is None else _first(~finite)
    value = (tensor if tensor.is_complex() else values)[element].item()
    return made(range=bounds, element=element, value=value, is_largest=is_largest)


def _saver(call: HeldCall) -> Callable[[BinaryIO], None]:
    """Return a function that saves the call.

    It copies the inputs now, since the program goes on until the value matters.
    """
    arguments = {name: _copy(each) for name, each in call.arguments.items()}
    content = {"format": FORMAT, "operator": call.site.operator, "arguments": arguments}

    def save(file: BinaryIO) -> None:
        with unobserved():
            torch.save(content, file)

    return save


def _copy(value: Any) -> Any:
    if isinstance(value, list):
        return [_copy(each) for each in value]
    if isinstance(value, HeldTensor):
        if value.whole is None or (len(value.parts) == 1 and not value.whole.is_nested):
            tensor = value.parts[0].tensor
            return None if tensor is None else tensor.clone()
        return value.whole.clone()
    return None if isinstance(value, torch.Generator) else value
