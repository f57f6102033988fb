"""Read what a journal says of a callback: its names and layouts. chunks.pyx writes it."""

import json
import struct
from array import array
from typing import Any, NamedTuple

from ...._native.tools.columns.chrome import normal
from ...._native.tools.columns.payloads import MEANINGS
from ...._native.tools.columns.streams import Definition
from .._formats.callbacks import COUNTERS, StoredCallback, argument_names
from .._record.roles import Roles

_INT32, _POINTER, _CHAR, _STRUCT = 3, 12, 14, 15
_NUMBERS = 13  # of a Field, in cython_ext/tools/columns/payloads.pxd
_NAMES = "type", "offset", "flags", "length", "size", "bit_offset", "bit_width"
_ZONE_NAME = "zone_name"  # the field of SB_NAME, in switchboard.hpp
_OF_MEMORY = {name: name for name in ("runtime", "address", "bytes")}
# By role, the fields that the decoder reads, and what it takes each for.
_READ = {
    "operator": {"node": "node", "backward": "backward"},
    "shapes": {"shapes": "text"},
    "memory": {name: name for name in ("bytes", "total", "address")},
    "thread name": {"name": "text", "thread": "thread"},
    "launch": {
        name: name for name in ("runtime", "index", "graph", "captured", "device", "stream")
    },
    "completed": {name: name for name in ("runtime", "stream", "fill", "device")}
    | {"start_ns": "start", "end_ns": "end", "node_id": "node"},
    "alloc": _OF_MEMORY,
    "free": _OF_MEMORY,
}


class _Field(NamedTuple):
    numbers: tuple[int, ...]  # as in _NAMES
    counter: int  # its place among its siblings, from 1
    name: str
    fields: list["_Field"]
    meaning: str = "unread"

    @property
    def is_array(self) -> bool:
        return self.numbers[0] != _CHAR and bool(self.counter or self.numbers[3])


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


def _meanings(role: str, title: str, fields: list[_Field]) -> dict[str, str]:
    """Return what the decoder takes each of those fields for."""
    if role == "counter":
        return {field.name: "value" for field in fields[:1]}
    return {title: "title"} | _READ.get(role, {})


def _table(data: _Field, result: _Field, meanings: dict[str, str], has_status: bool) -> bytes:
    """Return the fields breadth first, so that a structure's are in a row, and then their names."""
    names = argument_names([field.name for field in data.fields])
    own = [
        field._replace(name=name, meaning=meanings.get(field.name, "unread"))
        for field, name in zip(data.fields, names, strict=True)
    ]
    results = [field._replace(meaning="status") if has_status else field for field in result.fields]
    fields, rows = [(data._replace(fields=own), 0), (result._replace(fields=results), 0)], []
    for field, first in fields:
        counter = first + field.counter - 1 if field.counter else 0
        rows.append([*field.numbers, counter, len(fields), len(field.fields)])
        fields += [(each, len(fields)) for each in field.fields]
    table, keys = array("I"), b""
    for row, (field, _) in zip(rows, fields, strict=True):
        key = b"," + normal(json.dumps(field.name).encode()) + b":"
        meaning = 0 if field.is_array else MEANINGS.index(field.meaning)
        table.extend([*row, len(rows) * _NUMBERS * table.itemsize + len(keys), len(key), meaning])
        keys += key
    return table.tobytes() + keys


def _as_json(structure: _Field) -> dict[str, Any]:
    """Return it in the terms of an `sb_layout`, without what is 0."""
    fields = []
    for field in structure.fields:
        given = dict(zip(_NAMES, field.numbers, strict=True)) | {
            "size": 0,
            "counter": field.counter and structure.fields[field.counter - 1].name,
            "layout": field.numbers[0] == _STRUCT and _as_json(field),
        }
        fields.append({"name": field.name} | {key: each for key, each in given.items() if each})
    return {"size": structure.numbers[_NAMES.index("size")], "fields": fields}


class Defined(NamedTuple):
    definition: Definition
    callback: StoredCallback

    def described(self) -> StoredCallback:
        """Return the callback, with what its events have shown."""
        found = self.definition
        return self.callback._replace(objects=found.has_objects, abridged=found.is_abridged)


def define(
    roles: Roles, record: bytes, id: int, from_source: bool, queued: bool, of_zones: bool
) -> Defined:
    """Read a definition. A program's own domain has no source's role, whatever its name."""
    reader = _Reader(record)
    domain, name, data, result = reader.text(), reader.text(), reader.layout(), reader.layout()
    role, title, good = "counter" if domain == COUNTERS else "plain", "", -1
    if from_source and domain != COUNTERS:
        role, title = roles.of(domain, name), roles.titles.get(domain, "")
        if result.fields and roles.has_status(domain):
            # A runtime returns a status, of which 0 is good, or a handle, of which 0 is bad.
            good = {_INT32: 0, _POINTER: 1}.get(result.fields[0].numbers[0], -1)
    elif of_zones and domain != COUNTERS:
        role = "range"
        title = _ZONE_NAME if any(field.name == _ZONE_NAME for field in data.fields) else ""
    table = _table(data, result, _meanings(role, title, data.fields), good >= 0)
    layout = None
    if data.fields or result.fields:
        layout = _as_json(data) | {"result": next(iter(_as_json(result)["fields"]), None)}
    return Defined(
        Definition(domain.encode(), name.encode(), role, bool(title), good, table),
        StoredCallback(domain, name, id, json.dumps(layout), role, queued, False, False),
    )
