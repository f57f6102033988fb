"""This module calls OpenCL from Python. Every call releases the GIL."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from ctypes import byref, c_int32, c_size_t, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from typing import Any

from switchboard import SourceError

from ..._native.sources.opencl import hook
from ._layouts import runtime_layouts

LAYOUTS = runtime_layouts()
NAMES = list(LAYOUTS)


class CL(IntEnum):
    """Tests hold these constants to the Khronos headers."""

    COMPLETE = 0
    DEVICE_TYPE_ALL = 0xFFFFFFFF
    PLATFORM_NAME = 0x0902
    DEVICE_NAME = 0x102B
    DRIVER_VERSION = 0x102D
    DEVICE_PLATFORM = 0x1031
    CONTEXT_DEVICES = 0x1081
    QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1
    QUEUE_PROFILING_ENABLE = 2
    QUEUE_CONTEXT = 0x1090
    QUEUE_DEVICE = 0x1091
    QUEUE_PROPERTIES = 0x1093
    MEM_READ_WRITE = 1
    MEM_HOST_WRITE_ONLY = 1 << 7
    MEM_HOST_NO_ACCESS = 1 << 9
    MEM_OBJECT_BUFFER = 0x10F0
    MEM_TYPE = 0x1100
    MEM_FLAGS = 0x1101
    MEM_SIZE = 0x1102
    MEM_HOST_PTR = 0x1103
    MEM_ASSOCIATED_MEMOBJECT = 0x1107
    MEM_OFFSET = 0x1108
    PROGRAM_DEVICES = 0x1163
    PROGRAM_SOURCE = 0x1164
    PROGRAM_BINARY_SIZES = 0x1165
    PROGRAM_BINARIES = 0x1166
    PROGRAM_KERNEL_NAMES = 0x1168
    PROGRAM_BUILD_OPTIONS = 0x1182
    PROGRAM_BUILD_LOG = 0x1183
    KERNEL_NUM_ARGS = 0x1191
    KERNEL_PROGRAM = 0x1194
    KERNEL_ARG_ADDRESS_QUALIFIER = 0x1196
    KERNEL_ARG_ACCESS_QUALIFIER = 0x1197
    KERNEL_ARG_TYPE_NAME = 0x1198
    KERNEL_ARG_TYPE_QUALIFIER = 0x1199
    KERNEL_ARG_TYPE_PIPE = 1 << 3
    KERNEL_ARG_NAME = 0x119A
    KERNEL_ARG_ADDRESS_LOCAL = 0x119C
    KERNEL_ARG_ADDRESS_PRIVATE = 0x119E
    KERNEL_ARG_ACCESS_NONE = 0x11A3
    KERNEL_EXEC_INFO_SVM_PTRS = 0x11B6
    EVENT_COMMAND_EXECUTION_STATUS = 0x11D3
    BUFFER_CREATE_TYPE_REGION = 0x1220
    PROFILING_COMMAND_START = 0x1282
    PROFILING_COMMAND_END = 0x1283


class Status(IntEnum):
    """A tool's own calls can meet these statuses."""

    MEM_OBJECT_ALLOCATION_FAILURE = -4
    OUT_OF_RESOURCES = -5
    OUT_OF_HOST_MEMORY = -6
    BUILD_PROGRAM_FAILURE = -11
    MISALIGNED_SUB_BUFFER_OFFSET = -13
    INVALID_VALUE = -30
    INVALID_MEM_OBJECT = -38
    INVALID_BINARY = -42
    INVALID_BUILD_OPTIONS = -43
    INVALID_PROGRAM_EXECUTABLE = -45
    INVALID_KERNEL_NAME = -46
    INVALID_ARG_INDEX = -49
    INVALID_ARG_VALUE = -50
    INVALID_ARG_SIZE = -51
    INVALID_KERNEL_ARGS = -52
    INVALID_WORK_DIMENSION = -53
    INVALID_WORK_GROUP_SIZE = -54
    INVALID_WORK_ITEM_SIZE = -55
    INVALID_EVENT_WAIT_LIST = -57
    INVALID_OPERATION = -59
    INVALID_BUFFER_SIZE = -61
    INVALID_GLOBAL_WORK_SIZE = -63


def check(function: str, status: int) -> None:
    if status:
        name = next((f"CL_{each.name}" for each in Status if each == status), "status")
        raise SourceError(f"{function} failed with {name} {status}")


def words(values: Sequence[int] | None) -> ctypes.Array[c_uint64] | None:
    """Return a C array of handles or sizes, or None if there are none."""
    return (c_uint64 * len(values))(*values) if values else None


def as_text(answer: bytes) -> str:
    return answer.rstrip(b"\0").decode(errors="replace")


class Api:
    def __init__(self, address_of: Callable[[str], int]) -> None:
        self._address_of = address_of
        self._functions: dict[str, Any] = {}

    def raw(self, name: str, *arguments: Any) -> Any:
        if name not in self._functions:
            layout: Any = LAYOUTS[name]
            types = [
                c_void_p if issubclass(ctype, ctypes._Pointer) else ctype
                for _, ctype in layout._fields_
            ]
            if not (address := self._address_of(name)):
                raise SourceError(f"this OpenCL loader has no {name}")
            self._functions[name] = ctypes.CFUNCTYPE(layout._result_, *types)(address)
        return self._functions[name](*arguments)

    def call(self, name: str, *arguments: Any) -> None:
        check(name, self.raw(name, *arguments))

    def create(self, name: str, *arguments: Any) -> int:
        status = c_int32()
        handle: int = self.raw(name, *arguments, byref(status))
        check(name, status.value)
        return handle

    def enqueue(self, name: str, *arguments: Any, after: Sequence[int] = ()) -> int:
        """Enqueue a command, and return its event for the caller to release."""
        event = c_uint64()
        self.call(name, *arguments, len(after), words(after), byref(event))
        return event.value

    def info(self, name: str, *subject: int) -> bytes:
        size = c_size_t()
        self.call(name, *subject, 0, None, byref(size))
        answer = ctypes.create_string_buffer(size.value)
        if size.value:
            self.call(name, *subject, size, answer, None)
        return answer.raw

    def number(self, name: str, *subject: int) -> int:
        return int.from_bytes(self.info(name, *subject), "little")

    def numbers(self, name: str, *subject: int) -> list[int]:
        return memoryview(self.info(name, *subject)).cast("Q").tolist()

    def text(self, name: str, *subject: int) -> str:
        return as_text(self.info(name, *subject))

    def status_of(self, event: int) -> int:
        """Return an event's status, which is positive until it ends, and then 0 or an error."""
        answer = self.info("clGetEventInfo", event, CL.EVENT_COMMAND_EXECUTION_STATUS)
        return int.from_bytes(answer, "little", signed=True)

    def duration_of(self, event: int) -> int:
        start, end = (
            self.number("clGetEventProfilingInfo", event, what)
            for what in (CL.PROFILING_COMMAND_START, CL.PROFILING_COMMAND_END)
        )
        return end - start

    def describe(self, device: int) -> dict[str, str]:
        platform = self.number("clGetDeviceInfo", device, CL.DEVICE_PLATFORM)
        return {
            "name": self.text("clGetDeviceInfo", device, CL.DEVICE_NAME),
            "platform": self.text("clGetPlatformInfo", platform, CL.PLATFORM_NAME),
            "driver": self.text("clGetDeviceInfo", device, CL.DRIVER_VERSION),
        }


@cache
def quiet() -> Api:
    """Return the API below the layer, which nobody hears. Some loader must have started."""
    table = (c_uint64 * len(NAMES)).from_address(hook.table_below(0))
    return Api(lambda name: table[NAMES.index(name)])
