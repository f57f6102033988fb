"""The tensors' device chooses the implementation, and work is ordered on CUDA's streams."""

import ctypes
import sys

import numpy as np
import pytest
from support import compile_library, run_python
from test_ops_dlpack import fields_of

from switchboard import ArgumentValueError
from switchboard._native.hosts.ops import streams
from switchboard.ops import NoImplementationError

CPU, CUDA, PINNED, ROCM, MANAGED, ONEAPI = 1, 2, 3, 10, 13, 14


class OnDevice:
    """This is a library's tensor on a device, by the array API's rules.

    Its memory is never read.
    """

    def __init__(self, kind, index=0):
        self.device, self.streams = (kind, index), []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None, **options):
        self.streams.append(stream)
        fields = fields_of(np.ones(4, np.float32).__dlpack__(**options))
        fields.device[:] = self.device
        return fields.capsule


def implement(ops, *keys):
    for key in keys:
        ops.impl("a::f", lambda *_, key=key, **__: key, key=key)
    return ops["a::f"]


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        (CPU, "CPU"),
        (PINNED, "CPU"),
        (CUDA, "CUDA"),
        (MANAGED, "CUDA"),
        (ROCM, "HIP"),
        (9, "CatchAll"),
    ],
)
def test_the_device_chooses_wherever_the_tensor_is(ops, kind, key):
    operator, x = implement(ops, "CatchAll", "CPU", "CUDA", "HIP"), OnDevice(kind)
    assert operator(x) == operator(1, y=x) == operator([2.0, (None, [x])], x) == key


def test_real_libraries_choose_too(ops, xp):
    operator = implement(ops, "CUDA", "CPU", "Meta")
    assert operator(xp.ones(2), np.ones(2)) == "CPU"
    if xp is not np:
        assert operator(xp.ones(2, device="meta")) == "Meta"


@pytest.mark.parametrize(
    ("keys", "kind", "device"), [(["CPU"], CUDA, "CUDA"), (["CUDA"], CPU, "CPU")]
)
def test_a_missing_key_is_refused(ops, keys, kind, device):
    with pytest.raises(NoImplementationError, match=f"for {device}, where .* keys are: {keys[0]}"):
        implement(ops, *keys)(OnDevice(kind))


def test_c_for_the_cpu_never_gets_a_device_pointer(ops, small_library):
    ops.load_library(small_library('sbo_impl(library, "small::host", "CPU", one, 0)'))
    assert ops["small::host"](np.ones(1)) == 1
    with pytest.raises(NoImplementationError, match="for XPU"):
        ops["small::host"](OnDevice(ONEAPI))


@pytest.mark.parametrize(("other", "name"), [(np.ones(1), "CPU"), (OnDevice(CUDA, 1), "CUDA:1")])
def test_a_mix_is_refused_unless_the_key_is_given(ops, other, name):
    operator = implement(ops, "CPU", "CUDA")
    with pytest.raises(ArgumentValueError, match=f"a::f: .* two devices, CUDA:0 and {name}"):
        operator(OnDevice(CUDA), [other])
    assert operator.for_key("CUDA")(OnDevice(CUDA), other) == "CUDA"


def test_an_operator_without_a_devices_key_takes_any_tensors(ops):
    assert implement(ops, "CatchAll")(OnDevice(CUDA), np.ones(1)) == "CatchAll"


def test_a_list_that_contains_itself_is_searched_once(ops):
    items = [OnDevice(CUDA)]
    items += [items, items]
    assert implement(ops, "CPU", "CUDA")(items) == "CUDA"


def test_the_span_shows_the_chosen_key(ops, board):
    operator, keys = implement(ops, "CPU", "CUDA"), []
    board.register("ops", "a::f", lambda event: keys.append(event.data.key))
    operator(OnDevice(CUDA))
    assert keys == ["CUDA", "CUDA"]


@pytest.mark.parametrize(("kind", "stream"), [(CUDA, 1), (MANAGED, 1), (ROCM, 0), (CPU, None)])
def test_a_library_is_asked_to_order_its_work_before_the_default_stream(
    ops, small_library, kind, stream, monkeypatch
):
    # As in a process without CUDA's driver, whichever stand-in an earlier test has loaded.
    monkeypatch.setattr(streams, "_DRIVER", "libabsent.so")
    ops.load_library(small_library())
    ops["small::one"](x := OnDevice(kind))
    assert x.streams == [stream]


# A stand-in for the driver, whose streams belong to the current context.
DRIVER = """
#include <stdint.h>
static intptr_t current;
int waits[4], references;
int cuDeviceGet(int *device, int index) { return *device = index, index < 4 ? 0 : 101; }
int cuDevicePrimaryCtxRetain(intptr_t *context, int device) {
    return references++, *context = device + 1, 0;
}
int cuDevicePrimaryCtxRelease_v2(int device) { return (void)device, references--, 0; }
int cuCtxPushCurrent_v2(intptr_t context) { return references++, current = context, 0; }
int cuCtxPopCurrent_v2(intptr_t *context) { return references--, *context = current, current = 0; }
int cuStreamSynchronize(intptr_t stream) {
    return current ? waits[current - 1] += stream == 1, 0 : 201;
}
"""
current_stream = ctypes.c_void_p()


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_void_p))
def tell_stream(kind, index, stream):
    stream[0] = current_stream
    return 0


class TellingItsStream(OnDevice):
    """Its library has DLPack's table of C functions, whose last entry gives the current stream."""

    table = (ctypes.c_void_p * 7)(1, *[None] * 5, ctypes.cast(tell_stream, ctypes.c_void_p))
    name = b"dlpack_exchange_api"
    __dlpack_c_exchange_api__ = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
        ("PyCapsule_New", ctypes.pythonapi)
    )(table, name, None)


def check_waits(driver_path, library):
    from switchboard.ops import OperatorError, Registry

    driver, ops = ctypes.CDLL(driver_path), Registry()
    waits = (ctypes.c_int * 4).in_dll(driver, "waits")
    ops.load_library(library)
    call = ops["demo::own"]

    call(OnDevice(CUDA, 2))
    assert list(waits) == [0, 0, 1, 0]
    call(TellingItsStream(CUDA, 1))
    assert list(waits) == [0, 0, 1, 0]
    current_stream.value = 0x5000
    call(TellingItsStream(CUDA, 1))
    assert list(waits) == [0, 1, 1, 0]

    result = call(device=CUDA)
    for stream in (None, -1, 1):
        result.__dlpack__(stream=stream)
    assert list(waits) == [0, 1, 1, 0]
    result.__dlpack__(stream=0x5000)
    assert list(waits) == [1, 1, 1, 0]

    with pytest.raises(OperatorError, match="CUDA:7: cuDeviceGet gave the error 101"):
        call(OnDevice(CUDA, 7))
    assert ctypes.c_int.in_dll(driver, "references").value == 0


def test_the_callers_stream_never_overtakes_the_operators_work(demo_library, tmp_path):
    (tmp_path / "driver.c").write_text(DRIVER)
    driver = compile_library(
        tmp_path / "driver.c", tmp_path / "driver.so", "-Wl,-soname,libcuda.so.1"
    )
    run_python(f"""
        import sys
        sys.path[:] = {sys.path!r}
        from test_ops_devices import check_waits
        check_waits({str(driver)!r}, {str(demo_library)!r})
    """)
