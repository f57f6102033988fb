"""This module keeps track of the program's CUDA modules, and of those that a tool loads."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_uint32, c_uint64
from functools import lru_cache
from itertools import count

from switchboard import CHandler, Event, SourceError, Subscriber
from switchboard.sources.device import Code, Geometry, Kernel, Parameter

from ..._native.sources.cuda import handlers, maps
from . import _driver as driver
from ._driver import CU, Status

_MOST_SHARED = CU.FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
_LARGE_CLUSTERS = CU.FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED

_followers: set[int] = set()
_lives: dict[int, object] = {}  # by context: a token that is replaced when the context is
_retired: dict[int, list[int]] = {}  # by context: modules to unload


def follow(tool: Subscriber) -> None:
    modules = ["module_loaded", "module_unload_starting"]
    tool.register("cuda.resource", modules, CHandler(handlers.ON_MODULE))
    tool.register("cuda.driver", "cuModuleLoad*", CHandler(handlers.ON_LOAD_CALL))
    tool.register("cuda.resource", "context_destroy_starting", _context_ends, queued=False)
    _followers.add(id(tool))


def stop_following(tool: Subscriber) -> None:
    for context in list(_retired):
        with driver.inside(context):
            _unload_retired(context)
    _followers.discard(id(tool))
    if not _followers:  # what is no longer followed would go stale
        handlers.forget()
        _search.cache_clear()


def _context_ends(event: Event) -> None:
    _lives.pop(event.data.context, None)
    _retired.pop(event.data.context, None)


def _unload_retired(context: int) -> None:
    """Unload the retired modules, unless the wait for their context would spoil a capture."""
    if not maps.is_anything_capturing():
        for module in _retired.pop(context, ()):
            driver.raw("cuModuleUnload", module)


def as_function(handle: int) -> int:
    """Return the CUfunction of a launch's handle, which may be a CUkernel."""
    if driver.raw("cuFuncGetModule", byref(c_uint64()), handle) == 0:
        return handle
    return driver.get("cuKernelGetFunction", handle)


def module_of(context: int, function: int, symbol: str) -> int | None:
    """Return CUPTI's id of the module."""
    return _search(context, function, symbol, handlers.count_unloaded())


@lru_cache(maxsize=1 << 14)
def _search(context: int, function: int, symbol: str, unloaded: int) -> int | None:
    """Search every cubin. `unloaded` is in the key because an unload frees handles for reuse.

    An autotuner's variants share a name, and are told apart by their handles.
    """
    found = handlers.holding(context, f".text.{symbol}\0".encode())
    if len(found) > 1:
        handle = driver.get("cuFuncGetModule", function)
        found = [each for each in found if each[1] == handle] or found
    is_one = len(found) == 1 or len({handlers.image(id) for id, _ in found}) == 1
    return found[0][0] if is_one else None


def allows_large_clusters(function: int) -> bool:
    answer = c_uint32()  # it stays 0 where the device has no clusters
    driver.raw("cuFuncGetAttribute", byref(answer), _LARGE_CLUSTERS, function)
    return bool(answer)


def layout_of(function: int) -> list[tuple[int, int]]:
    """Return each parameter's offset and size."""
    layout: list[tuple[int, int]] = []
    for at in count():
        offset, size = c_uint64(), c_uint64()
        status = driver.raw("cuFuncGetParamInfo", function, at, byref(offset), byref(size))
        if status == Status.INVALID_VALUE:
            break
        driver.check("cuFuncGetParamInfo", status)
        layout.append((offset.value, size.value))
    return layout


class LoadedKernel(Kernel):
    """This kernel is loaded into the current context, from a cubin, PTX or a fatbin."""

    def __init__(self, context: int, code: Code, symbol: str) -> None:
        _unload_retired(context)
        self.captured_at: list[int] = []  # the times at which it went into a graph
        self._context = context
        self._life = _lives.setdefault(context, object())
        self._module = _load(code)
        function = c_uint64()
        status = driver.raw("cuModuleGetFunction", byref(function), self._module, symbol.encode())
        if status:
            self.release()
        if status == Status.NOT_FOUND:
            raise SourceError(
                f"it has no kernel {symbol!r}"
                + "; a C++ name changes with its parameter list" * symbol.startswith("_Z")
            )
        driver.check("cuModuleGetFunction", status)
        self.handle = function.value
        self.parameters = [Parameter(size=size) for _, size in layout_of(self.handle)]

    def allow(self, geometry: Geometry) -> None:
        """A kernel's own static shared memory lowers what a launch may ask for by default."""
        if geometry.shared > driver.get("cuFuncGetAttribute", _MOST_SHARED, self.handle):
            driver.call("cuFuncSetAttribute", self.handle, _MOST_SHARED, geometry.shared)
        if geometry.details.get("large_clusters"):
            driver.call("cuFuncSetAttribute", self.handle, _LARGE_CLUSTERS, 1)

    def unload(self) -> None:
        driver.raw("cuModuleUnload", self._module)

    def release(self) -> None:
        """The driver may be unloading another module, so this one goes at the next chance.

        One that a graph has stays for the context's life, since the graph may outlast the tool.
        """
        if _lives.get(self._context) is self._life and not self.captured_at:
            _retired.setdefault(self._context, []).append(self._module)


def _load(code: Code) -> int:
    image = code.binary or code.source
    if not image:
        raise SourceError("it is empty")
    log = ctypes.create_string_buffer(16384)
    options = (c_uint32 * 2)(CU.JIT_ERROR_LOG_BUFFER, CU.JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
    values = (c_uint64 * 2)(ctypes.addressof(log), len(log))
    try:
        return driver.get("cuModuleLoadDataEx", image, 2, options, values)
    except SourceError as error:
        detail = log.value.decode(errors="replace").strip()
        raise SourceError(
            f"it does not load as a cubin, PTX or fatbin: {error}\n{detail}"
        ) from None
