"""The steps of the `openmp` source. They may run inside the runtime's start, under its lock."""

import ctypes
import os
from ctypes import c_char_p, c_uint32, c_void_p

from switchboard import Source, SourceError, SourceStatus

from . import GCC, LLVM, TOOL, VARIABLE, check, loaded, offer_tool

_NO_OMPT = "GCC's runtime has no OMPT: put LLVM's in its place, with LD_PRELOAD=libomp.so.5"

_tool = ctypes.PyDLL(TOOL)  # which keeps the GIL, for sb_import
_tool.tool_connect.argtypes = [c_void_p, c_void_p]
_tool.tool_runtime_version.restype = c_char_p


class Region(ctypes.Structure):  # region_data in tool.c
    _fields_ = [("name", c_char_p), ("requested_threads", c_uint32)]


class Work(ctypes.Structure):  # work_data in tool.c
    _fields_ = [("name", c_char_p), ("thread_num", c_uint32), ("num_threads", c_uint32)]


def _has_started() -> bool:
    return _tool.tool_runtime_version() is not None


def _start(runtime: str) -> None:
    ctypes.CDLL(runtime).omp_get_max_threads()


class OpenMPSource(Source):
    """The tool asks the table at every region, so there is no `update` step."""

    name = "openmp"
    inline_steps = True

    def open(self) -> None:
        if not _has_started():
            self._join_runtime()
        _tool.tool_import()
        self._region = self.add_domain("openmp.region", ["region"], layouts={0: Region})[0]
        self._work = self.add_domain("openmp.work", ["work"], layouts={0: Work})[0]

    def _join_runtime(self) -> None:
        check()
        llvm, gcc = loaded(LLVM), loaded(GCC)
        if gcc and not llvm:
            raise SourceError(f"the program uses {gcc[0]}, and {_NO_OMPT}")
        was_offered = bool(os.environ.get(VARIABLE))
        offer_tool()
        if llvm and not was_offered:
            _start(llvm[0])  # OpenMP has no other way to tell whether it had started already
            if not _has_started():
                del os.environ[VARIABLE]
                raise SourceError(
                    f"it is too late, since {llvm[0]} has started without this tool: attach "
                    f"before the first OpenMP call, or start the program with {VARIABLE}={TOOL}"
                )

    def connect(self) -> None:
        _tool.tool_connect(self._region.address, self._work.address)

    def disconnect(self) -> None:
        _tool.tool_connect(None, None)

    def probe_runtime(self) -> None:
        from ctypes.util import find_library

        if runtime := find_library("omp"):
            _start(runtime)

    def describe(self) -> SourceStatus:
        if not _has_started():
            return SourceStatus()
        version = _tool.tool_runtime_version().decode()
        return SourceStatus(version=version, library=", ".join(loaded(LLVM)))

    def take_gaps(self) -> list[str]:
        is_replaced = hasattr(ctypes.CDLL(None), "__kmpc_fork_call")  # as by LD_PRELOAD
        gaps = [f"any regions on {path}, as {_NO_OMPT}" for path in loaded(GCC) if not is_replaced]
        if not _has_started():
            cause = "it was never called, or another OMPT tool came first"
            gaps += [f"any regions on {path}: {cause}" for path in loaded(LLVM)]
        return gaps
