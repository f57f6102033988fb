"""Reading a payload from the journal.

A copy is the structure, then what its pointers lead to, in the order of layout.pyx's
`copy_pointees` and each padded to 8 bytes. Only whether a pointer is null still means anything.
"""

from __future__ import annotations

import math
import struct
from typing import Any

import attrs

INT32, POINTER = 3, 12
_INT64, _STRING, _CHAR, _STRUCT, _NUMBER = 4, 13, 14, 15, 16
_UINT64, _DOUBLE = 8, 11
_CODES = dict(zip(range(1, 13), "bhiqBHIQ?fdQ", strict=True))
_INDIRECT = 1


class Reader:
    def __init__(self, data: bytes, at: int) -> None:
        self.data, self.at = data, at

    def skip(self, size: int) -> int:
        """Gives where the skipped bytes begin."""
        start = self.at
        self.at += (size + 7) & ~7
        return start

    def numbers(self, count: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{count}I", self.data, self.skip(4 * count))

    def text(self) -> str:
        end = self.data.index(0, self.at)
        return self.data[self.skip(end + 1 - self.at) : end].decode(errors="backslashreplace")


@attrs.frozen
class Field:
    type: int
    offset: int
    flags: int
    length: int
    size: int
    bit_offset: int
    bit_width: int
    counter: int  # the index of a field, plus 1
    name: str
    layout: Layout

    def element(self, reader: Reader, at: int) -> Any:
        data = reader.data
        if self.type == _STRING:
            return reader.text() if any(data[at : at + 8]) else None
        if self.type == _STRUCT:
            return self.layout.fields_at(reader, at)
        kind = self.type
        if kind == _NUMBER:
            kind, at = data[at], at + 8
            if kind not in (_INT64, _UINT64, _DOUBLE):
                return None
        (value,) = struct.unpack_from(f"<{_CODES[kind]}", data, at)
        if self.bit_width:
            value = value >> self.bit_offset & (1 << self.bit_width) - 1
            if kind <= _INT64 and value >> self.bit_width - 1:
                value -= 1 << self.bit_width
        return value if not isinstance(value, float) or math.isfinite(value) else str(value)


@attrs.frozen
class Layout:
    size: int
    fields: tuple[Field, ...]

    @classmethod
    def read(cls, reader: Reader) -> Layout:
        size, count = reader.numbers(2)
        fields = (Field(*reader.numbers(8), reader.text(), cls.read(reader)) for _ in range(count))  # type: ignore[call-arg,arg-type]
        return cls(size, tuple(fields))

    def payload(self, reader: Reader) -> dict[str, Any]:
        return self.fields_at(reader, reader.skip(self.size))

    def fields_at(self, reader: Reader, start: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for field in self.fields:
            at, count = start + field.offset, field.length or 1
            if field.counter:
                counter = self.fields[field.counter - 1]
                count = max(0, counter.element(reader, start + counter.offset))
                count = min(count, field.length or count)
            if field.flags & _INDIRECT:
                if not any(reader.data[at : at + 8]):
                    values[field.name] = None
                    continue
                at = reader.skip(count * field.size)
            if field.type == _CHAR:
                text = reader.data[at : at + count].partition(b"\0")[0]
                values[field.name] = text.decode(errors="backslashreplace")
            elif field.length or field.counter:
                values[field.name] = [
                    field.element(reader, at + i * field.size) for i in range(count)
                ]
            else:
                values[field.name] = field.element(reader, at)
        return values
