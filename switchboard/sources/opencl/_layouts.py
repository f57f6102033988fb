"""These are the payloads of the `opencl` domains, as switchboard_opencl.h declares them."""

import ctypes
import re
from ctypes import POINTER, Structure, c_char_p, c_uint64, c_void_p
from typing import Any

from ._functions import FUNCTIONS

RESOURCE_CALLBACKS = [
    *(
        f"{kind}_{change}"
        for kind in ("context", "queue", "buffer", "program", "kernel")
        for change in ("created", "destroyed")
    ),
    "program_built",
    "program_failed",
]

_SCALARS: dict[str, Any] = {
    "char": ctypes.c_char,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
}
# Arrays that the runtime fills in, up to the preceding count. Other outputs are single values.
_HANDLE_ARRAYS = {"platforms", "devices", "out_devices", "kernels"}  # the next says how many
_OUTPUT_ARRAYS = {*_HANDLE_ARRAYS, "binary_status", "suggested_local_work_size"}
_WRITTEN_ON_FAILURE = {"errcode_ret"}
_NOT_OUTPUTS = {"svm_pointers", "media_adapter_type"}  # inputs that the headers leave unqualified


class Resource(Structure):
    _fields_ = [(name, c_uint64) for name in ("handle", "context", "parent", "bytes")]


def runtime_layouts() -> dict[str, type[Structure]]:
    return {name: _layout(name, *declaration) for name, declaration in FUNCTIONS.items()}


def event_offset(layout: Any) -> int:
    return int(layout.event.offset) if hasattr(layout, "event") else 0


def outputs_of(layout: Any) -> tuple[int, int, int, int, bool]:
    """Return where a function's outputs are, as `outputs.set_outputs` takes that."""
    offsets = {name: getattr(layout, name).offset for name, _ in layout._fields_}
    words = sum(1 << offsets[name] // 8 for name in set(layout._outputs_) - _WRITTEN_ON_FAILURE)
    listing = room = 0
    for name in _HANDLE_ARRAYS.intersection(layout._outputs_):
        listing, room = offsets[name] // 8, offsets[layout._arrays_[name]]
    return ctypes.sizeof(layout), words, listing, room, layout._result_ is c_void_p


def _layout(function: str, result: str, *parameters: str) -> type[Structure]:
    fields: list[tuple[str, Any]] = []
    arrays: dict[str, object] = {}
    outputs = []
    counter: object = None
    for parameter in parameters:
        *qualified, name = re.findall(r"\w+", parameter)
        base = next(word for word in qualified if word != "const")
        stars = parameter.count("*")
        if stars == 0:
            fields.append((name, _SCALARS[base]))
            if name.startswith("num_") or name in ("count", "work_dim"):
                counter = (name, 3) if name == "work_dim" else name
        elif stars == 1 and base == "char":
            fields.append((name, c_char_p))
        elif stars == 1 and (base == "void" or name.endswith("properties")):
            fields.append((name, c_void_p))
        else:
            # The elements of `strings` need not be terminated, so they stay addresses too.
            fields.append((name, POINTER(c_void_p if stars == 2 else _SCALARS[base])))
            is_output = "const" not in qualified and name not in _NOT_OUTPUTS
            if is_output:
                outputs.append(name)
            if name.endswith(("origin", "region")):
                arrays[name] = 3
            elif not is_output or name in _OUTPUT_ARRAYS:
                arrays[name] = counter
    namespace = {
        "_fields_": fields,
        "_arrays_": arrays,
        "_outputs_": outputs,
        "_result_": c_void_p if "*" in result else _SCALARS.get(result),
    }
    return type(function, (Structure,), namespace)
