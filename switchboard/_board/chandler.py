"""`CHandler` makes a handler of a C function."""

from __future__ import annotations

import os
import sys

from .._base.arguments import as_integer, kind_of
from .._base.errors import ArgumentTypeError, ArgumentValueError
from .._native.api.capi import open_capsule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each kind's type, and which of its arguments are pointers. The others are 32-bit integers.
_SIGNATURES = {
    "switchboard": ("void (const sb_event *, void *)", "pp"),
    "cupti": ("void (void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *)", "piip"),
    "kineto": ("void (CUpti_CallbackDomain, CUpti_CallbackId, const void *)", "iip"),
}

# What the adapters get as user data. One for each function and argument, so that equal
# handlers are the same handler.
_foreign_callbacks: dict[tuple[int, int], Any] = {}


class _Function:
    def __init__(self, address: int, shape: str | None = None, spelling: str = "") -> None:
        self.address = address
        self.shape = shape  # as in _SIGNATURES; None if it declares none
        self.spelling = spelling


def _ctypes() -> Any:
    """Return ctypes if it is loaded. A tool makes handlers before its program's first line, so
    this module imports nothing that is slow.
    """
    return sys.modules.get("ctypes")


def _cffi(value: object) -> Any:
    """Return an FFI if `value` comes from cffi, which we never import ourselves."""
    backend = sys.modules.get("_cffi_backend")
    if backend is None:
        return None
    ffi = backend.FFI()
    from_library = isinstance(getattr(value, "__self__", None), ffi.CData | backend.Lib)
    return ffi if from_library or isinstance(value, ffi.CData) else None


def _is_capsule(value: object) -> bool:
    return kind_of(value) == "PyCapsule"


def _ctypes_shape(ctype: Any) -> str:
    ctypes = _ctypes()
    if not isinstance(ctype, type):
        return "?"
    if issubclass(ctype, ctypes.c_void_p | ctypes._Pointer):
        return "p"
    return "i" if issubclass(ctype, ctypes.c_int | ctypes.c_uint) else "?"


def _from_ctypes(function: Any) -> _Function:
    ctypes = _ctypes()
    address = ctypes.cast(function, ctypes.c_void_p).value or 0
    arguments, result = function.argtypes, function.restype
    if result is ctypes.c_int and not hasattr(type(function), "_argtypes_"):
        result = None  # a library's function, whose result nobody has declared
    if arguments is None and result is None:
        return _Function(address)
    names = ", ".join(each.__name__ for each in arguments or ())
    shape = "".join(map(_ctypes_shape, arguments)) if result is None else "?"
    return _Function(address, shape, f"{getattr(result, '__name__', 'void')} ({names})")


def _from_cffi(ffi: Any, function: Any) -> _Function:
    ctype = ffi.typeof(function)
    if ctype.kind != "function" or ctype.result.kind != "void" or ctype.ellipsis:
        return _Function(0, "?", ctype.cname)
    shape = "".join(
        "p" if each.kind == "pointer"
        else "i" if ffi.sizeof(each) == 4 and each.kind != "struct" and each.cname != "float"
        else "?"
        for each in ctype.args
    )  # fmt: skip
    return _Function(int(ffi.cast("uintptr_t", function)), shape, ctype.cname)


def _from_capsule(capsule: object) -> _Function:
    """Return the capsule's function. Cython and scipy name a capsule after its type."""
    import re

    name, address = open_capsule(capsule)
    declared = re.fullmatch(r"([^(]*)\((.*)\)\s*", name.decode(errors="replace"))
    if not declared:
        return _Function(_checked_as_code(address))
    shape = "".join("p" if "*" in each else "i" for each in declared[2].split(","))
    return _Function(address, shape if declared[1].strip() == "void" else "?", declared[0])


def _checked_as_code(address: int) -> int:
    """Return the address if code is mapped there. Only /proc knows of JIT-compiled code."""
    if address == 0 or not os.access("/proc/self/maps", os.R_OK):
        return address
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            extent, permissions, _ = line.split(maxsplit=2)
            start, end = (int(limit, 16) for limit in extent.split(b"-"))
            if start <= address < end and b"x" in permissions:
                return address
    raise ArgumentValueError(f"{address:#x} is not a function: no code is mapped there")


def _inspect(function: Any) -> _Function:
    if hasattr(function, "native_name"):  # numba's cfunc
        function = function.ctypes
    ctypes = _ctypes()
    if ctypes and isinstance(function, ctypes._CFuncPtr):
        return _from_ctypes(function)
    if function is None or (ctypes and isinstance(function, ctypes.c_void_p)):
        return _Function(_checked_as_code(getattr(function, "value", None) or 0))
    if _is_capsule(function):
        return _from_capsule(function)
    if ffi := _cffi(function):
        return _from_cffi(ffi, function)
    wanted = "a CHandler takes a ctypes, cffi or numba function, a capsule or an address"
    return _Function(_checked_as_code(as_integer(function, wanted)))


def _kind_of_function(function: _Function, signature: str | None) -> str:
    if signature is not None and signature not in _SIGNATURES:
        raise ArgumentValueError(f"signature must be one of {list(_SIGNATURES)}, not {signature!r}")
    for name, (_, shape) in _SIGNATURES.items():
        if signature in (None, name) and function.shape in (None, shape):
            return name
    wanted = _SIGNATURES[signature or "switchboard"][0]
    raise ArgumentTypeError(f"a C handler must have the type {wanted}, not {function.spelling}")


def _data_address(data: Any) -> int:
    if data is None:
        return 0
    if ctypes := _ctypes():
        by_reference = type(ctypes.byref(ctypes.c_int()))
        if isinstance(data, by_reference | ctypes.c_void_p | ctypes.c_char_p | ctypes._Pointer):
            return int(ctypes.cast(data, ctypes.c_void_p).value or 0)
        if isinstance(data, ctypes.c_int.__mro__[-2]):  # the base of all its data types
            return int(ctypes.addressof(data))
    if _is_capsule(data):
        return open_capsule(data)[1]
    if ffi := _cffi(data):
        return int(ffi.cast("uintptr_t", data))
    address = as_integer(data, "user_data must be an address, a ctypes or cffi object or a capsule")
    if not 0 <= address < 2**64:
        raise ArgumentValueError(f"user_data {address} is not an address")
    return address


class CHandler:
    """This wraps a C function `void (const sb_event *, void *user)`, which runs without the GIL.

    It gets `user_data` as `user`. With `signature="cupti"` or `"kineto"` it is a callback written
    for those, and is called for the `cuda` domains. A function that declares its type needs no
    `signature`.

    Both arguments are kept alive for as long as the function can be called. Two with the same
    addresses are the same handler.
    """

    __slots__ = ("__weakref__", "_function", "_identity", "_signature", "_user_data")

    def __init__(
        self, function: object, user_data: object = None, *, signature: str | None = None
    ) -> None:
        inspected = _inspect(function)
        signature = _kind_of_function(inspected, signature)
        if inspected.address == 0:
            raise ArgumentValueError("the C function is null")
        identity = inspected.address, _data_address(user_data)
        if signature != "switchboard":
            import ctypes

            from .._native.api.capi import ADAPTERS

            kept = _foreign_callbacks.setdefault(identity, (ctypes.c_void_p * 2)(*identity))
            identity = ADAPTERS[signature], ctypes.addressof(kept)
        self._function, self._user_data = function, user_data
        self._signature, self._identity = signature, identity

    @property
    def function(self) -> object:
        """This is the function as given: a ctypes, cffi or numba one, a capsule or an address."""
        return self._function

    @property
    def user_data(self) -> object:
        """The function gets this as `user`: an address, a ctypes or cffi object, or a capsule."""
        return self._user_data

    @property
    def signature(self) -> str:
        """This says how the function is called: "switchboard", "cupti" or "kineto"."""
        return self._signature

    def __eq__(self, other: object) -> bool:
        return self._identity == other._identity if isinstance(other, CHandler) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return (
            f"CHandler(function={self.function!r}, user_data={self.user_data!r}, "
            f"signature={self.signature!r})"
        )

    def _check_domain(self, domain: str) -> None:
        if self.signature != "switchboard" and not domain.startswith("cuda."):
            raise ArgumentValueError(
                f"a callback written for CUPTI or Kineto needs a cuda domain, not {domain!r}"
            )
