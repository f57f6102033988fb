"""A build is reported when it has ended, with its outcome, and before its callback's calls."""

import ctypes
from ctypes import byref, c_char_p, c_void_p

import pytest
from support.opencl import Device, loader

pytestmark = pytest.mark.pyopencl

GOOD, BAD = b"kernel void idle() {}", b"kernel void idle() { nonsense; }"
Notify = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)


class Builder:
    def __init__(self):
        self.device, self.api = Device(), loader()
        self.context, self.notified = c_void_p(self.device.context.int_ptr), []
        for name in ("clCreateProgramWithSource", "clLinkProgram", "clCreateKernel"):
            getattr(self.api, name).restype = c_void_p
        self.notify = Notify(self.use)

    def use(self, program, user):
        self.notified.append(user)
        self.api.clCreateKernel(c_void_p(program), b"idle", None)

    def program(self, source):
        text = byref(c_char_p(source))
        return c_void_p(self.api.clCreateProgramWithSource(self.context, 1, text, None, None))


@pytest.fixture
def builder(board, pocl):
    return Builder()


@pytest.mark.parametrize("notifies", [False, True])
@pytest.mark.parametrize("code", [GOOD, BAD])
def test_a_build(builder, listen, code, notifies):
    program, heard = (
        builder.program(code),
        listen("opencl.resource", context=builder.device.context),
    )
    callback = (builder.notify, c_void_p(7)) if notifies else (None, None)
    status = builder.api.clBuildProgram(program, 0, None, None, *callback)
    built = ["program_built", *["kernel_created"] * notifies]
    assert [event.name for event in heard()] == (built if code == GOOD else ["program_failed"])
    assert (status == 0, builder.notified) == (code == GOOD, [7] * notifies)


def test_a_link(builder, listen):
    unit, heard = builder.program(GOOD), listen("opencl.resource", context=builder.device.context)
    assert builder.api.clCompileProgram(unit, 0, None, None, 0, None, None, None, None) == 0
    assert heard() == []
    callback = builder.notify, c_void_p(7)
    linked = builder.api.clLinkProgram(
        builder.context, 0, None, None, 1, byref(unit), *callback, None
    )
    events = heard()
    assert [each.name for each in events] == ["program_created", "program_built", "kernel_created"]
    assert events[0].data.handle == linked and builder.notified == [7]


def test_a_compile_that_fails(builder, listen):
    unit, heard = builder.program(BAD), listen("opencl.resource", context=builder.device.context)
    assert builder.api.clCompileProgram(unit, 0, None, None, 0, None, None, None, None) != 0
    assert [event.name for event in heard()] == ["program_failed"]
