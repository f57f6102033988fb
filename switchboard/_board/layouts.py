"""This module describes a `ctypes.Structure` to the core, as the `sb_layout` that C declares."""

from __future__ import annotations

import ctypes
from ctypes import Array, Structure, Union, c_char_p, c_uint16, c_uint32, c_void_p

from .._base.arguments import as_integer, encode_name
from .._base.errors import ArgumentTypeError, ArgumentValueError, LimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# switchboard.h's types, by ctypes' type codes. Both supported platforms are LP64.
_TYPES = {
    "b": 1, "h": 2, "i": 3, "l": 4, "q": 4, "B": 5, "H": 6, "I": 7, "L": 8, "Q": 8,
    "?": 9, "f": 10, "d": 11, "P": 12, "Z": 12, "O": 12, "z": 13, "c": 14,
}  # fmt: skip
_POINTER, _STRING, _STRUCT, _NUMBER = 12, 13, 15, 16
_INDIRECT, _OUTPUT, _OPTIONAL = 1, 2, 4
_MAX_DEPTH, _MAX_SIZE = 8, 1 << 20


class Number(Structure):
    """This is a layout's field whose type varies. Handlers see an int, a float or None.

    It is C's sb_number: `type` is SB_INT64, SB_UINT64, SB_DOUBLE or 0, and `value` has its bits.
    """

    _fields_ = [("type", c_uint32), ("value", ctypes.c_uint64)]


class _Field(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_uint32),
        ("offset", c_uint32),
        ("flags", c_uint32),
        ("length", c_uint32),
        ("counter", c_char_p),
        ("layout", c_void_p),
        ("bit_offset", c_uint16),
        ("bit_width", c_uint16),
    ]


class _Layout(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("field_count", c_uint32),
        ("fields", c_void_p),
        ("result", c_void_p),
    ]


def describe(structure: object) -> Structure:
    """Return the `sb_layout` of a structure, which keeps alive all that it points to."""
    if not (isinstance(structure, type) and issubclass(structure, Structure)):
        raise ArgumentTypeError(f"a layout must be a ctypes.Structure class, not {structure!r}")
    builder = _Builder()
    layout = builder.layout(structure, 1, False)
    result = getattr(structure, "_result_", None)
    if result is not None:
        layout.result = builder.keep(builder.field("result", result, 1, False))
    root = _Layout.from_buffer_copy(layout)
    root.parts = builder.parts
    return root


class _Builder:
    def __init__(self) -> None:
        self.parts: list[object] = []
        self._layouts: dict[tuple[type, bool], _Layout] = {}

    def keep(self, part: Any) -> int:
        self.parts.append(part)
        return ctypes.addressof(part)

    def layout(self, structure: Any, depth: int, in_union: bool) -> _Layout:
        """Describe a structure.

        No pointer in a union is followed, since its live member is unknown.
        """
        in_union = in_union or issubclass(structure, Union)
        if (structure, in_union) in self._layouts:
            return self._layouts[structure, in_union]
        if depth > _MAX_DEPTH or ctypes.sizeof(structure) > _MAX_SIZE:
            raise LimitError(
                f"a layout may have {_MAX_SIZE} bytes and {_MAX_DEPTH} levels at most, "
                f"and {structure.__name__} passes that"
            )
        declared = [
            field
            for base in reversed(structure.__mro__)
            for field in vars(base).get("_fields_", ())
        ]
        arrays = dict(getattr(structure, "_arrays_", {}))
        outputs = set(getattr(structure, "_outputs_", ()))
        optional = set(getattr(structure, "_optional_", ()))
        unknown = {*arrays, *outputs, *optional} - {name for name, *_ in declared}
        if unknown:
            raise ArgumentValueError(f"{structure.__name__} has no field {unknown.pop()!r}")
        fields = []
        for name, ctype, *bits in declared:
            if in_union or (name not in arrays and name not in outputs):
                field = self.field(name, ctype, depth, in_union)
            else:
                field = self._pointee(name, ctype, depth, arrays.get(name, 0))
                field.flags = _INDIRECT | (_OUTPUT if name in outputs else 0)
            if name in optional:
                field.flags |= _OPTIONAL
            place = getattr(structure, name)
            field.offset = place.offset
            if bits:
                field.bit_width = bits[0]
                field.bit_offset = place.size & 0xFFFF  # how ctypes packs a bit field's place
            fields.append(field)
        array = (_Field * len(fields))(*fields)
        layout = _Layout(ctypes.sizeof(structure), len(fields), self.keep(array), None)
        self._layouts[structure, in_union] = layout
        return layout

    def field(self, name: str, ctype: Any, depth: int, in_union: bool) -> _Field:
        field = _Field(name=encode_name(name, "field"))
        while hasattr(ctype, "_length_"):  # an array; one of arrays is flattened
            field.length = max(field.length, 1) * ctype._length_
            if not field.length:
                raise ArgumentTypeError(f"field {name!r} is an array without elements")
            ctype = ctype._type_
        code = getattr(ctype, "_type_", None)
        if ctype is Number:
            field.type = _NUMBER
        elif isinstance(ctype, type) and issubclass(ctype, Structure | Union):
            field.type = _STRUCT
            field.layout = self.keep(self.layout(ctype, depth + 1, in_union))
        elif isinstance(code, type) or hasattr(ctype, "_restype_"):
            field.type = _POINTER
        elif code in _TYPES and not ctype.__name__.endswith("_be"):  # big-endian
            field.type = _POINTER if in_union and _TYPES[code] == _STRING else _TYPES[code]
        else:
            raise ArgumentTypeError(f"field {name!r} has a type that a layout cannot hold: {ctype}")
        return field

    def _pointee(self, name: str, ctype: Any, depth: int, length: object) -> _Field:
        """Describe what a field points to.

        `length` is a number, a counter's name, or a counter's name and the most to read.
        """
        element = ctypes.c_char if ctype is c_char_p else getattr(ctype, "_type_", None)
        if issubclass(ctype, Array) or not isinstance(element, type) or issubclass(element, Array):
            raise ArgumentTypeError(
                f"field {name!r} is declared as an array or an output, so its type must be "
                f"POINTER(element), not {ctype.__name__}"
            )
        field = self.field(name, element, depth, False)
        if isinstance(length, str):
            length = (length, 0)
        if isinstance(length, tuple):
            counter, length = length
            field.counter = encode_name(counter, "field")
        count = as_integer(length, f"the length of {name!r} must be a number or a field's name")
        if not 0 <= count <= _MAX_SIZE:
            raise LimitError(f"the length of {name!r} is {count}; the limit is 0 to {_MAX_SIZE}")
        field.length = count
        return field
