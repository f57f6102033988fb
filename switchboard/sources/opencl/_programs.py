"""This module gets code out of a program, and builds our own."""

from __future__ import annotations

import ctypes
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from ctypes import byref, c_char_p, c_int32, c_uint64

from switchboard import SourceError
from switchboard.sources.device import Argument, Code, Kernel, Kind, Parameter

from ..._native.sources.opencl.annotations import annotation_of
from ._api import CL, Api, Status, as_text, check, quiet, words

_ARGUMENT_INFO = "-cl-kernel-arg-info"
_ONLY_FOR_LINKING = re.compile(r"(?<!\S)-(create-library|enable-link-options)(?!\S)")


def without_scratch_names(text: str) -> str:
    """Take out the name of the copy that PoCL compiles, which its messages and lines have."""
    return re.sub(r"\S*/tempfile_\w+\.cl", "<source>", text)


def _units_of(program: int) -> list[tuple[bytes, bytes]]:
    """Return the options and source of each unit that was linked into a program."""
    texts = (annotation_of(program) or b"").split(b"\0")
    return list(zip(texts[::2], texts[1::2], strict=False))


def options_of(program: int, device: int, kernel: str) -> str:
    """Return the options that would build the kernel in one step."""
    last = quiet().text("clGetProgramBuildInfo", program, device, CL.PROGRAM_BUILD_OPTIONS)
    name = re.escape(kernel.encode())
    signs = rb"kernel\b[^;{}]*\b%s\s*\([^;{}]*\{" % name, rb"\b%s\b" % name, b""
    units = _units_of(program)
    own = next((options for sign in signs for options, text in units if re.search(sign, text)), b"")
    return f"{as_text(own)} {_ONLY_FOR_LINKING.sub('', last)}".strip()


def source_of(program: int) -> bytes | None:
    """Return a program's source, or None if it has several, since one alone would not build."""
    if units := _units_of(program):
        return units[0][1] or None if len(units) == 1 else None
    with suppress(SourceError):  # some runtimes refuse where there is none
        return quiet().info("clGetProgramInfo", program, CL.PROGRAM_SOURCE).rstrip(b"\0") or None
    return None


def binary_of(program: int, device: int) -> bytes | None:
    api = quiet()
    devices = api.numbers("clGetProgramInfo", program, CL.PROGRAM_DEVICES)
    sizes = (c_uint64 * len(devices))()
    api.call("clGetProgramInfo", program, CL.PROGRAM_BINARY_SIZES, 8 * len(sizes), sizes, None)
    binaries = [ctypes.create_string_buffer(size) for size in sizes]
    places = words([ctypes.addressof(binary) for binary in binaries])
    api.call("clGetProgramInfo", program, CL.PROGRAM_BINARIES, 8 * len(sizes), places, None)
    return binaries[devices.index(device) if device in devices else 0].raw or None


def parameters_of(api: Api, kernel: int) -> list[Parameter]:
    """Return a kernel's parameters, which are blank unless the program was built to tell."""
    count = api.number("clGetKernelInfo", kernel, CL.KERNEL_NUM_ARGS)
    try:
        return [_parameter(api, kernel, at) for at in range(count)]
    except SourceError:
        return [Parameter()] * count


def _parameter(api: Api, kernel: int, at: int) -> Parameter:
    def ask(what: CL) -> int:
        return api.number("clGetKernelArgInfo", kernel, at, what)

    space = ask(CL.KERNEL_ARG_ADDRESS_QUALIFIER)
    type = api.text("clGetKernelArgInfo", kernel, at, CL.KERNEL_ARG_TYPE_NAME)
    kind: Kind = "buffer"
    if (
        ask(CL.KERNEL_ARG_ACCESS_QUALIFIER) != CL.KERNEL_ARG_ACCESS_NONE  # an image
        or ask(CL.KERNEL_ARG_TYPE_QUALIFIER) & CL.KERNEL_ARG_TYPE_PIPE
        or type in ("sampler_t", "queue_t")  # reserved. Under a typedef, the value tells.
    ):
        kind = "opaque"
    elif space == CL.KERNEL_ARG_ADDRESS_LOCAL:
        kind = "local"
    elif space == CL.KERNEL_ARG_ADDRESS_PRIVATE:
        kind = "value"
    name = api.text("clGetKernelArgInfo", kernel, at, CL.KERNEL_ARG_NAME)
    return Parameter(name, kind, type.removesuffix("*").strip())


class BuiltKernel(Kernel):
    """This kernel is built from the code's binary if it has one, and otherwise from source."""

    def __init__(self, api: Api, context: int, device: int, code: Code, name: str) -> None:
        self._api = api
        self.lock = threading.RLock()  # from setting its arguments until it is enqueued
        program = _create(api, context, device, code)
        try:
            options = f"{code.options} {_ARGUMENT_INFO}".encode()
            if status := api.raw(
                "clBuildProgram", program, 1, words([device]), options, None, None
            ):
                log = api.text("clGetProgramBuildInfo", program, device, CL.PROGRAM_BUILD_LOG)
                raise SourceError(
                    f"it does not build (status {status}):\n{without_scratch_names(log.strip())}"
                )
            names = api.text("clGetProgramInfo", program, CL.PROGRAM_KERNEL_NAMES).split(";")
            if name not in names:
                raise SourceError(
                    f"it has no kernel {name!r}; it has: {', '.join(names) or 'none'}"
                )
            self.handle = api.create("clCreateKernel", program, name.encode())
        finally:
            api.raw("clReleaseProgram", program)
        self.parameters = parameters_of(api, self.handle)

    def set_arguments(self, arguments: Sequence[Argument]) -> None:
        """Set the kernel's arguments. The value of a buffer is its handle."""
        indirect = [
            region.memory.handle
            for argument in arguments
            if argument.kind == "value"
            for region in argument.pointers.values()
        ]
        if indirect:
            what = CL.KERNEL_EXEC_INFO_SVM_PTRS, 8 * len(indirect), words(indirect)
            self._api.call("clSetKernelExecInfo", self.handle, *what)
        for at, argument in enumerate(arguments):
            region = argument.pointers.get(0) if argument.kind == "buffer" else None
            try:
                if region is not None and region.memory.addressed:
                    address = int.from_bytes(argument.value, "little")
                    self._api.call("clSetKernelArgSVMPointer", self.handle, at, address)
                else:
                    value = argument.value or None
                    self._api.call("clSetKernelArg", self.handle, at, argument.size, value)
            except SourceError as error:
                raise SourceError(f"its parameter {at} is different: {error}") from None

    def release(self) -> None:
        self._api.raw("clReleaseKernel", self.handle)


def _create(api: Api, context: int, device: int, code: Code) -> int:
    content = code.binary or code.source
    if not content:
        raise SourceError("it is empty")
    size, start = words([len(content)]), (c_char_p * 1)(content)
    if not code.binary:
        return api.create("clCreateProgramWithSource", context, 1, start, size)
    status = c_int32()
    program: int = api.raw(
        "clCreateProgramWithBinary", context, 1, words([device]), size, start, None, byref(status)
    )
    if status.value == Status.INVALID_BINARY:
        raise SourceError(
            "it is not a binary for this device. A source file's name must end in .cl"
        )
    check("clCreateProgramWithBinary", status.value)
    return program
