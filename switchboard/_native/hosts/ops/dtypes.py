"""Element types are known by DLPack's numbers, and by the names that NumPy and PyTorch share."""

from __future__ import annotations

import attrs

from ...._base.errors import ArgumentValueError
from ...._base.suggestions import with_suggestions

_FLOAT8 = ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
_NUMBERS = {
    "bool": (6, 8, 1),
    **{f"int{bits}": (0, bits, 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits, 1) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits, 1) for bits in (16, 32, 64)},
    "bfloat16": (4, 16, 1),
    **{f"complex{bits}": (5, bits, 1) for bits in (32, 64, 128)},
    **{f"float8_{form}": (code, 8, 1) for code, form in enumerate(_FLOAT8, 7)},
    "float4_e2m1fn_x2": (17, 4, 2),
}
_NAMES = {numbers: name for name, numbers in _NUMBERS.items()}


def _unsigned(bits: int) -> int:
    def check(_: object, field: attrs.Attribute[int], value: int) -> None:
        if type(value) is not int or not 0 <= value < 2**bits:
            raise ArgumentValueError(f"a dtype's {field.name} is 0 to {2**bits - 1}, not {value!r}")

    return attrs.field(validator=check)


@attrs.frozen(repr=False)
class DType:
    """This is an element type that belongs to no array library. `str` gives its name.

    Attributes:
        code: DLPack's number for its kind, such as 2 for a float.
        bits: The size of one lane.
        lanes: How many lanes an element has, which is 1 unless it is a vector.
    """

    code: int = _unsigned(8)
    bits: int = _unsigned(8)
    lanes: int = _unsigned(16)

    @staticmethod
    def named(name: str) -> DType:
        """Return the type of that name, such as `"float32"`."""
        if not isinstance(name, str) or name not in BY_NAME:
            message = f"there is no dtype {name!r}"
            raise ArgumentValueError(with_suggestions(message, str(name), list(BY_NAME)))
        return BY_NAME[name]

    def __str__(self) -> str:
        return _NAMES.get((self.code, self.bits, self.lanes)) or repr(self)

    def __repr__(self) -> str:
        name = _NAMES.get((self.code, self.bits, self.lanes))
        return f"DType.named({name!r})" if name else f"DType{attrs.astuple(self)}"


BY_NAME = {name: DType(*numbers) for name, numbers in _NUMBERS.items()}


def dtype_numbered(code: int, bits: int, lanes: int) -> DType:
    name = _NAMES.get((code, bits, lanes))
    return BY_NAME[name] if name else DType(code, bits, lanes)
