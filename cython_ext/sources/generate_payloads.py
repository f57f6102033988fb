"""Write the types of the OpenCL and CUDA functions' payloads, from the sources' layouts.

Run it after either source's tables have changed:

    python cython_ext/sources/generate_payloads.py
"""

import ctypes
import keyword
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from switchboard import Number
from switchboard.sources.cuda._tables import Tables
from switchboard.sources.opencl._layouts import runtime_layouts

SOURCES = Path(__file__).parents[2] / "switchboard/sources"
_HEAD = '''\
"""Written by cython_ext/sources/generate_payloads.py from {what}. Do not edit."""

# ruff: noqa
# fmt: off
{imports}
'''
_BASE = "from .._payload import Payload"
_SIMPLE = {"z": "str | None", "?": "bool", "f": "float", "d": "float"}  # by ctypes' type code


def _annotation(ctype: Any) -> str:
    if ctype is Number:
        return "int | float | None"
    if issubclass(ctype, ctypes.Structure):
        return str(ctype.__name__)
    if issubclass(ctype, ctypes.Array):
        return f"tuple[{_annotation(ctype._type_)}, ...]"
    return _SIMPLE.get(ctype._type_, "int")


def annotations_of(layout: Any) -> dict[str, str]:
    """Return each field's type as a handler sees it. A keyword cannot be an attribute's name."""
    arrays, outputs = getattr(layout, "_arrays_", {}), getattr(layout, "_outputs_", ())
    found = {}
    for name, ctype in layout._fields_:
        if arrays.get(name):
            found[name] = f"tuple[{_annotation(ctype._type_)}, ...] | None"
        elif name in arrays or name in outputs:
            found[name] = _annotation(ctype._type_).removesuffix(" | None") + " | None"
        else:
            is_optional = name in getattr(layout, "_optional_", ())
            found[name] = _annotation(ctype) + " | None" * is_optional
    return {name: each for name, each in found.items() if not keyword.iskeyword(name)}


def _lines(layouts: Mapping[str, Any]) -> Iterator[str]:
    for name, layout in layouts.items():
        fields = [f"{field}: {each}" for field, each in annotations_of(layout).items()]
        yield f"class {name}(Payload): {'; '.join(fields) or '...'}\n"


def cuda_layouts(major: int) -> dict[str, Any]:
    tables = Tables(major)
    rows = [*tables.domains["driver"], *tables.domains["runtime"]]
    return tables.structures | {row.name: row.layout for row in rows}


def files() -> dict[Path, str]:
    old, new = cuda_layouts(12), cuda_layouts(13)
    changed = {
        name: layout
        for name, layout in old.items()
        if [*annotations_of(layout).items()] != [*annotations_of(new.get(name, layout)).items()]
    }
    contents = {
        "opencl/_function_payloads.py": ("OpenCL's layouts", _BASE, runtime_layouts()),
        "cuda/_function_payloads.py": ("CUDA's layouts", _BASE, old | new),
        "cuda/payloads12.py": (
            "the functions whose arguments were different in CUDA 12",
            f"{_BASE}\nfrom ._function_payloads import CUDA_LAUNCH_PARAMS",
            changed,
        ),
    }
    return {
        SOURCES / name: _HEAD.format(what=what, imports=imports) + "".join(_lines(layouts))
        for name, (what, imports, layouts) in contents.items()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
