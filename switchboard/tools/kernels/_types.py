"""The types of arguments: as users give them, and as C spells them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from switchboard import ArgumentTypeError, ArgumentValueError

from ...sources.device import Argument, Bytes, Parameter

DTYPES = {
    **{f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    "bf16": np.dtype("u2"),  # raw, since NumPy lacks it
}
MAX_DIMENSIONS = 32
_OF_C = {"char": "i8", "short": "i16", "int": "i32", "long": "i64", "half": "f16"}
_OF_C |= {f"u{name}": f"u{code[1:]}" for name, code in _OF_C.items() if name != "half"}
_OF_C |= {"float": "f32", "double": "f64"}


@attrs.frozen
class Type:
    """Without a shape, as many as fit."""

    element: str
    shape: tuple[int, ...] | None = None

    @classmethod
    def parse(cls, text: object) -> Type:
        if not isinstance(text, str):
            raise ArgumentTypeError(f"a type is text such as 'f32[4096,4096]', not {text!r}")
        found = re.fullmatch(r"(\w+)\s*(?:\[([^\]]*)\])?", text.strip().lower())
        sizes = found[2].split(",", MAX_DIMENSIONS) if found and found[2] is not None else []
        if (
            not found
            or found[1] not in DTYPES
            or not all(re.fullmatch(r"0*[1-9][0-9]{0,17}", size.strip()) for size in sizes)
            or len(sizes) > MAX_DIMENSIONS
        ):
            raise ArgumentValueError(
                f"{text[:80]!r} is no type: give one of {', '.join(DTYPES)}, and perhaps a "
                f"shape of up to {MAX_DIMENSIONS} sizes, as in f32[4096,4096]"
            )
        return cls(found[1], tuple(map(int, sizes)) or None)

    @classmethod
    def of_c(cls, name: str | None) -> Type | None:
        """A vector is taken as its elements."""
        element = _OF_C.get((name or "").rstrip("0123456789"))
        return cls(element) if element else None

    def __str__(self) -> str:
        return self.element + (f"[{','.join(map(str, self.shape))}]" if self.shape else "")

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.element]

    def size_within(self, room: int) -> int:
        """In bytes. It is more than `room` if the type does not fit."""
        count = math.prod(self.shape) if self.shape else max(room // self.dtype.itemsize, 1)
        return count * self.dtype.itemsize

    def view(self, content: Bytes) -> NDArray[Any]:
        return content[: self.size_within(len(content))].view(self.dtype).reshape(self.shape or -1)

    def values(self, raw: NDArray[Any]) -> NDArray[Any]:
        return (raw.astype(np.uint32) << 16).view(np.float32) if self.element == "bf16" else raw


def as_types(given: Mapping[int | str, str] | None) -> dict[str, Type]:
    """By an argument's position, or its name."""
    if given is not None and not isinstance(given, Mapping):
        raise ArgumentTypeError("args maps a position or a name to a type, as in {0: 'f32[64]'}")
    return {str(key).strip(): Type.parse(text) for key, text in (given or {}).items()}


def check_parameters(
    arguments: Sequence[Argument], old: Sequence[Parameter], new: Sequence[Parameter]
) -> None:
    """Raises unless a kernel with the new parameters can take what the old one was given."""
    if len(new) != len(arguments):
        raise ArgumentValueError(
            f"its parameter list is different: it has {len(new)}, and the original {len(arguments)}"
        )
    for at, (argument, was, now) in enumerate(zip(arguments, old, new, strict=True)):
        is_null = argument.size == 8 and not any(argument.value) and was.kind is None
        if now.kind not in (None, argument.kind, was.kind) and not (
            is_null and now.kind == "buffer"
        ):
            shown = f"a {now.kind}, and the original's a {argument.kind}"
        elif now.size not in (None, argument.size):
            shown = f"{now.size} bytes, and the original's {argument.size}"
        elif _differ(was, now):
            shown = f"of {now.type}, and the original's of {was.type}"
        else:
            continue
        raise ArgumentValueError(f"its parameter list is different: parameter {at} is {shown}")


def _differ(was: Parameter, now: Parameter) -> bool:
    """A typedef says nothing, and a buffer may be read as vectors of its elements."""
    old, new = Type.of_c(was.type), Type.of_c(now.type)
    return bool(old and new) and (old != new or (now.kind == "value" and was.type != now.type))
