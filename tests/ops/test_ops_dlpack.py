"""These tests read DLPack's flags and keywords from the capsules themselves."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest

from switchboard import ArgumentValueError

READ_ONLY, IS_COPIED, PADDED = 1, 2, 4
UINT, FLOAT6, FLOAT4 = 1, 15, 17

pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Versioned(ctypes.Structure):
    _fields_ = [
        *[("version", c_uint32 * 2), ("manager", c_void_p), ("deleter", c_void_p)],
        *[("flags", c_uint64), ("data", c_void_p), ("device", c_int32 * 2), ("ndim", c_int32)],
        *[("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)],
        *[("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64)],
    ]


def fields_of(capsule):
    fields = Versioned.from_address(pointer_in(capsule, b"dltensor_versioned"))
    fields.capsule = capsule
    return fields


class Producer:
    """This exports an array with some of the fields replaced."""

    def __init__(self, array, **changes):
        self.array, self.changes = array, changes

    def __dlpack__(self, **options):
        fields = fields_of(self.array.__dlpack__(**options))
        for name, value in self.changes.items():
            setattr(fields, name, value)
        return fields.capsule


@pytest.mark.parametrize(
    "layout",
    [
        lambda x: x,
        lambda x: x.transpose(2, 0, 1),
        lambda x: x[::-1, 1:, ::-2],
        lambda x: np.broadcast_to(x[0, 0], (3, 4)),
        lambda x: x[1, 2, 3, ...],
        lambda x: x[:, :0],
    ],
    ids=["contiguous", "transposed", "reversed", "broadcast", "scalar", "empty"],
)
@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_a_copy_has_the_values_and_memory_of_its_own(demo, xp, layout, dtype):
    x = layout(np.arange(24).astype(dtype).reshape(2, 3, 4))
    before = x.tolist()
    copy = xp.from_dlpack(demo["demo::rebuild"](Producer(x)), copy=True)
    assert (copy.tolist(), tuple(copy.shape)) == (before, x.shape)
    copy += 1
    assert x.tolist() == before


@pytest.mark.parametrize(("copy", "flags"), [(None, READ_ONLY), (False, READ_ONLY), (1, IS_COPIED)])
def test_the_flags_of_an_export(demo, copy, flags):
    tensor = demo["demo::own"](read_only=True)
    fields = fields_of(tensor.__dlpack__(max_version=(1, 0), dl_device=(1, 0), copy=copy))
    assert fields.flags == flags
    assert (fields.data == demo["demo::address"](tensor)) == (not copy)


def test_an_old_consumer_may_have_a_copy_of_read_only_memory(demo):
    capsule = demo["demo::own"](read_only=True).__dlpack__(copy=True)
    assert demo["demo::live"]() == (0, 0)
    old = type("Old", (), {"__dlpack__": lambda *_, **__: capsule})()
    assert np.asarray(demo["demo::scale"](old)).tolist() == [2, 4, 6]


def test_nothing_is_copied_to_or_on_another_device(demo):
    with pytest.raises(BufferError, match="cannot be copied to another device"):
        demo["demo::own"]().__dlpack__(dl_device=(2, 0))
    with pytest.raises(BufferError, match="not on the CPU"):
        demo["demo::own"](device=2).__dlpack__(copy=True)


@pytest.mark.parametrize(
    ("code", "bits", "lanes"), [(UINT, 1, 1), (FLOAT4, 4, 1), (FLOAT4, 4, 2), (FLOAT6, 6, 3)]
)
@pytest.mark.parametrize("strides", [(5, 1), (1, 3), (-7, -1), (0, 2)])
def test_a_copy_of_packed_elements(demo, code, bits, lanes, strides):
    memory = np.random.default_rng(0).integers(256, size=128, dtype="uint8")
    number, width = int.from_bytes(memory, "little"), bits * lanes
    starts = [8 * 64 + width * (i * strides[0] + j * strides[1]) for i, j in np.ndindex(3, 5)]
    expected = sum((number >> at) % 2**width << width * i for i, at in enumerate(starts))
    layout = {"ndim": 2, "shape": (c_int64 * 2)(3, 5), "strides": (c_int64 * 2)(*strides)}
    packed = Producer(memory, code=code, bits=bits, lanes=lanes, byte_offset=64, **layout)
    copy = fields_of(demo["demo::rebuild"](packed).__dlpack__(max_version=(1, 1), copy=True))
    assert (copy.strides[:2], copy.data % 256) == ([5, 1], 0)
    assert int.from_bytes(ctypes.string_at(copy.data, (15 * width + 7) // 8), "little") == expected


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"flags": PADDED, "code": FLOAT4, "bits": 4}, "padded"),
        ({"flags": IS_COPIED}, "made a copy"),
        ({"flags": 1 << 40}, "flags .* 0x10000000000"),
        ({"code": FLOAT4}, "code 17 cannot have 8 bits"),
        ({"code": FLOAT6, "bits": 4}, "code 15 cannot have 4 bits"),
    ],
)
def test_what_c_would_misread_is_refused(demo, changes, cause):
    with pytest.raises(ArgumentValueError, match=cause):
        demo["demo::address"](Producer(np.zeros(4, "uint8"), **changes))


def test_padding_means_nothing_for_whole_bytes(demo):
    x = Producer(np.ones(2, "float32"), flags=PADDED)
    assert np.asarray(demo["demo::scale"](x)).tolist() == [2, 2]
