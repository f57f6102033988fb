"""C functions as handlers."""

from __future__ import annotations

import ctypes
import re
import sys
from typing import Any

import attrs

from ._arguments import as_integer, kind_of
from ._core.errors import ArgumentTypeError, ArgumentValueError

_SIGNATURE = "void (const sb_event *, void *)"
_CDATA = ctypes.c_int.__mro__[-2]
_BYREF = type(ctypes.byref(ctypes.c_int()))

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _wrong_type(found: str) -> ArgumentTypeError:
    return ArgumentTypeError(f"a C handler must have the type {_SIGNATURE}, not {found}")


def _cffi(value: object) -> Any:
    """An FFI if `value` comes from cffi, which we never import ourselves."""
    backend = sys.modules.get("_cffi_backend")
    if backend is None:
        return None
    ffi = backend.FFI()
    from_library = isinstance(getattr(value, "__self__", None), ffi.CData | backend.Lib)
    return ffi if from_library or isinstance(value, ffi.CData) else None


def _is_capsule(value: object) -> bool:
    return kind_of(value) == "PyCapsule"


def _is_pointer(ctype: Any) -> bool:
    return isinstance(ctype, type) and issubclass(ctype, ctypes.c_void_p | ctypes._Pointer)


def _from_ctypes(function: Any) -> int:
    arguments, result = function.argtypes, function.restype
    if result is ctypes.c_int and not hasattr(type(function), "_argtypes_"):
        result = None  # a library's function, whose result nobody has declared
    fits = arguments is None or (len(arguments) == 2 and all(map(_is_pointer, arguments)))
    if result is not None or not fits:
        names = ", ".join(each.__name__ for each in arguments or ())
        raise _wrong_type(f"{getattr(result, '__name__', 'void')} ({names})")
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _from_cffi(ffi: Any, function: Any) -> int:
    ctype = ffi.typeof(function)
    if not (
        ctype.kind == "function"
        and ctype.result.kind == "void"
        and [each.kind for each in ctype.args] == ["pointer", "pointer"]
        and not ctype.ellipsis
    ):
        raise _wrong_type(ctype.cname)
    return int(ffi.cast("uintptr_t", function))


def _from_capsule(capsule: object) -> int:
    """Cython and scipy name a capsule after its function's type. Other names say nothing."""
    name = _capsule_name(capsule)
    declared = re.fullmatch(r"([^(]*)\((.*)\)\s*", (name or b"").decode(errors="replace"))
    if declared:
        arguments = declared[2].split(",")
        if declared[1].strip() != "void" or ["*" in each for each in arguments] != [True, True]:
            raise _wrong_type(declared[0])
    return _checked_as_code(_capsule_pointer(capsule, name))


def _checked_as_code(address: int) -> int:
    if address == 0:
        return 0
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            extent, permissions, _ = line.split(maxsplit=2)
            start, end = (int(limit, 16) for limit in extent.split(b"-"))
            if start <= address < end and b"x" in permissions:
                return address
    raise ArgumentValueError(f"{address:#x} is not a function: no code is mapped there")


def _function_address(function: Any) -> int:
    if hasattr(function, "native_name"):  # numba's cfunc
        function = function.ctypes
    if function is None:
        address = 0
    elif isinstance(function, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        address = _from_ctypes(function)
    elif isinstance(function, ctypes.c_void_p):
        address = _checked_as_code(function.value or 0)
    elif _is_capsule(function):
        address = _from_capsule(function)
    elif ffi := _cffi(function):
        address = _from_cffi(ffi, function)
    else:
        wanted = "a CHandler takes a ctypes, cffi or numba function, a capsule or an address"
        address = _checked_as_code(as_integer(function, wanted))
    if address == 0:
        raise ArgumentValueError("the C function is null")
    return address


def _data_address(data: Any) -> int:
    if data is None:
        return 0
    if isinstance(data, _BYREF | ctypes.c_void_p | ctypes.c_char_p | ctypes._Pointer):
        return ctypes.cast(data, ctypes.c_void_p).value or 0
    if isinstance(data, _CDATA):
        return ctypes.addressof(data)  # type: ignore[arg-type]
    if _is_capsule(data):
        return int(_capsule_pointer(data, _capsule_name(data)))
    if ffi := _cffi(data):
        return int(ffi.cast("uintptr_t", data))
    address = as_integer(data, "user_data must be an address, a ctypes or cffi object or a capsule")
    if not 0 <= address < 2**64:
        raise ArgumentValueError(f"user_data {address} is not an address")
    return address


@attrs.frozen
class CHandler:
    """A C function `void (const sb_event *, void *user)`. It runs without touching the GIL.

    Both arguments are kept alive for as long as the function can be called. Two with the same
    addresses are the same handler.
    """

    function: object = attrs.field(eq=False)
    user_data: object = attrs.field(default=None, eq=False)
    address: int = attrs.field(
        init=False,
        repr=hex,
        default=attrs.Factory(lambda self: _function_address(self.function), takes_self=True),
    )
    _user_address: int = attrs.field(
        init=False,
        repr=False,
        default=attrs.Factory(lambda self: _data_address(self.user_data), takes_self=True),
    )
