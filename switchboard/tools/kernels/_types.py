"""This module reads the types of arguments, as users give them and as C spells them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from switchboard import ArgumentTypeError, ArgumentValueError

from ...sources.device import Bytes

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
class ArgumentType:
    """A type is an element and a shape. Without a shape, there are as many elements as fit."""

    element: str
    shape: tuple[int, ...] | None = None

    @classmethod
    def parse(cls, text: object) -> ArgumentType:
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
                f"{text[:80]!r} is not a type: give one of {', '.join(DTYPES)}, and perhaps a "
                f"shape of up to {MAX_DIMENSIONS} sizes, as in f32[4096,4096]"
            )
        return cls(found[1], tuple(map(int, sizes)) or None)

    @classmethod
    def of_c(cls, name: str | None) -> ArgumentType | None:
        """Return the type that C spells so, or None. A vector is taken as its elements."""
        element = _OF_C.get((name or "").rstrip("0123456789"))
        return cls(element) if element else None

    def __str__(self) -> str:
        return self.element + (f"[{','.join(map(str, self.shape))}]" if self.shape else "")

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.element]

    def size_within(self, room: int) -> int:
        """Return the size in bytes, which is more than `room` if the type does not fit."""
        count = math.prod(self.shape) if self.shape else max(room // self.dtype.itemsize, 1)
        return count * self.dtype.itemsize

    def view(self, content: Bytes) -> NDArray[Any]:
        return content[: self.size_within(len(content))].view(self.dtype).reshape(self.shape or -1)

    def values(self, raw: NDArray[Any]) -> NDArray[Any]:
        return (raw.astype(np.uint32) << 16).view(np.float32) if self.element == "bf16" else raw


def as_types(given: Mapping[int | str, str] | None) -> dict[str, ArgumentType]:
    """Parse the user's types, and return them by each argument's position or name."""
    if given is not None and not isinstance(given, Mapping):
        raise ArgumentTypeError("args maps a position or a name to a type, as in {0: 'f32[64]'}")
    return {str(key).strip(): ArgumentType.parse(text) for key, text in (given or {}).items()}
