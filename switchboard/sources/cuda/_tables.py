"""This module reads the tables of generate_tables.py as callbacks and layouts."""

import ctypes
import json
import re
from ctypes import POINTER, Structure, c_char_p, c_int32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import attrs

DOMAINS = {"driver": 1, "runtime": 2, "resource": 3, "sync": 4, "state": 6}  # CUPTI's numbers

_SIMPLE: dict[str, Any] = {
    "p": c_void_p,
    "s": c_char_p,
    "f4": ctypes.c_float,
    "f8": ctypes.c_double,
    **{f"i{size}": getattr(ctypes, f"c_int{8 * size}") for size in (1, 2, 4, 8)},
    **{f"u{size}": getattr(ctypes, f"c_uint{8 * size}") for size in (1, 2, 4, 8)},
}
# All others return a status. A descriptor is left as an address.
_RESULTS = {
    "cudaGetErrorName": c_char_p,
    "cudaGetErrorString": c_char_p,
    "cudaCreateChannelDesc": None,
}


class Resource(Structure):  # sb_cuda_resource
    _fields_ = [
        (name, c_uint64)
        for name in (
            *("context", "stream", "module", "cubin", "cubin_bytes", "graph", "original_graph"),
            *("node", "original_node", "node_type", "dependency", "graph_exec", "descriptor"),
        )
    ]


class Sync(Structure):  # CUpti_SynchronizeData
    _fields_ = [("context", c_void_p), ("stream", c_void_p)]


class State(Structure):  # CUpti_StateData
    _fields_ = [("result", c_int32), ("message", c_char_p)]


@attrs.frozen
class Row:
    id: int
    name: str
    layout: type[Structure]
    cupti_name: str = ""

    @property
    def output_words(self) -> int:
        """Return a bit for each word of the arguments that points to an output."""
        outputs = getattr(self.layout, "_outputs_", ())
        return sum(1 << getattr(self.layout, name).offset // 8 for name in outputs)


def _read(major: int) -> Any:
    return json.loads(Path(__file__).with_name(f"cuda{major}.json").read_text())


def names_by_domain(major: int) -> dict[str, dict[int, str]]:
    data = _read(major)
    return {domain: {id: name for id, name, *_ in data[domain]} for domain in DOMAINS}


class Tables:
    def __init__(self, major: int) -> None:
        data = _read(major)
        self.structures: dict[str, type[Structure]] = {}
        for name, fields in data["structures"]:
            self.structures[name] = self._structure(name, fields, None)
        self.domains = {
            domain: [
                Row(id, name, self._structure(name, fields, _RESULTS.get(name, c_int32)), declared)
                for id, name, declared, fields in data[domain]
            ]
            for domain in ("driver", "runtime")
        }
        for domain, layout in (("resource", Resource), ("sync", Sync), ("state", State)):
            self.domains[domain] = [Row(id, name, layout) for id, name in data[domain]]

    def _structure(self, name: str, fields: dict[str, str], result: Any) -> type[Structure]:
        namespace = {
            "_fields_": [(field, self._type(code)) for field, code in fields.items()],
            "_outputs_": [field for field, code in fields.items() if code.startswith(">")],
            "_arrays_": {field: 0 for field, code in fields.items() if code.endswith("*")},
            "_result_": result,
        }
        return type(name, (Structure,), namespace)

    def _type(self, code: str) -> Any:
        if code.startswith(">") or code.endswith("*"):
            return POINTER(self._type(code.strip(">*")))
        if words := re.fullmatch(r"(\w+)\[(\d+)\]", code):
            return _SIMPLE[words[1]] * int(words[2])
        return _SIMPLE.get(code) or self.structures[code]
