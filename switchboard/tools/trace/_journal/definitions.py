"""Reading what a journal says of a callback: its names and layouts. chunks.pyx writes it."""

import json
import struct
from array import array
from typing import NamedTuple

from ...._native.tools.columns.streams import Definition
from .._record.roles import Roles

_INT32, _POINTER, _STRUCT = 3, 12, 15
_NUMBERS = 12  # of a Field, in cython_ext/tools/columns/payloads.pxd


class _Field(NamedTuple):
    numbers: tuple[int, ...]  # from the type to the width in bits
    counter: int  # its place among its siblings, from 1
    name: str
    fields: list["_Field"]


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def _skip(self, size: int) -> int:
        start = self._at
        self._at += (size + 7) & ~7
        return start

    def _numbers(self, count: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{count}I", self._data, self._skip(4 * count))

    def text(self) -> str:
        end = self._data.index(0, self._at)
        return self._data[self._skip(end + 1 - self._at) : end].decode(errors="backslashreplace")

    def _field(self) -> _Field:
        *numbers, counter = self._numbers(8)
        return _Field(tuple(numbers), counter, self.text(), self.layout().fields)

    def layout(self) -> _Field:
        size, count = self._numbers(2) if self._at < len(self._data) else (0, 0)
        fields = [self._field() for _ in range(count)]
        if any(field.counter > count for field in fields):
            raise ValueError("a definition is damaged")
        return _Field((_STRUCT, 0, 0, 0, size, 0, 0), 0, "", fields)


def _table(roots: list[_Field]) -> bytes:
    """The fields breadth first, so that a structure's are in a row; then their names."""
    fields, rows = [(root, 0) for root in roots], []
    for field, first in fields:
        counter = first + field.counter - 1 if field.counter else 0
        rows.append([*field.numbers, counter, len(fields), len(field.fields)])
        fields += [(each, len(fields)) for each in field.fields]
    table, names = array("I"), b""
    for row, (field, _) in zip(rows, fields, strict=True):
        key = f",{json.dumps(field.name)}:".encode()
        table.extend([*row, len(rows) * _NUMBERS * table.itemsize + len(names), len(key)])
        names += key
    return table.tobytes() + names


def define(roles: Roles, record: bytes, from_source: bool) -> Definition:
    """A domain of the program's own has no role, whatever its name."""
    reader = _Reader(record)
    domain, name, data, result = reader.text(), reader.text(), reader.layout(), reader.layout()
    role, title, good = "plain", "", -1
    if from_source:
        role, title = roles.of(domain, name), roles.titles.get(domain, "")
        if result.fields and roles.has_status(domain):
            # A runtime returns a status, of which 0 is good, or a handle, of which 0 is bad.
            good = {_INT32: 0, _POINTER: 1}.get(result.fields[0].numbers[0], -1)
    table = _table([data, result])
    return Definition(domain.encode(), name.encode(), role, title.encode(), good, table)
