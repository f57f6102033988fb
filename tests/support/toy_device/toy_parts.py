"""The made-up accelerator's source. It offers memory and synchronization, but no more."""

import ctypes
import os
import struct

import numpy as np
import toy

from switchboard import Source, SourceStatus
from switchboard.sources import device

MEMORY = device.Memory("toy", context=0, handle=toy.BASE, size=toy.SIZE, addressed=True)


class Arguments(ctypes.Structure):
    _fields_ = [("x", ctypes.c_uint64), ("n", ctypes.c_int32), ("factor", ctypes.c_float)]
    _result_ = ctypes.c_int32


class ToySource(Source):
    name = "toy"

    def open(self):
        api = self.add_domain("toy.api", ["toyScale"], layouts={0: Arguments})
        shared = self.add_device_domain()
        callbacks = shared["launch"], shared["completed"], api[0]
        install = ctypes.PyDLL(os.environ["TOY_LIBRARY"]).toy_install
        install(*(ctypes.c_void_p(each.address) for each in callbacks))

    def connect(self):
        ctypes.c_int.in_dll(toy.library, "toy_connected").value = 1

    def disconnect(self):
        ctypes.c_int.in_dll(toy.library, "toy_connected").value = 0

    def collect_completed(self, seconds):
        toy.library.toy_wait()

    def describe(self):
        return SourceStatus(version="Toy 1")


class ToyLaunch(device.Launch):
    def arguments(self, parameters=()):
        given = Arguments.in_dll(toy.library, "toy_arguments")
        region = self.runtime.region_at(given.x, toy.BASE + toy.SIZE - given.x)
        return [
            device.Argument("buffer", 8, struct.pack("Q", given.x), {0: region}),
            device.Argument("value", 4, struct.pack("i", given.n)),
            device.Argument("value", 4, struct.pack("f", given.factor)),
        ]


class ToyRuntime(device.Runtime):
    def launch(self, data):
        return ToyLaunch(self, data)

    def region_at(self, address, size):
        is_ours = toy.BASE <= address < toy.BASE + toy.SIZE
        return device.Region(MEMORY, address - toy.BASE, size) if is_ours else None

    def read(self, region):
        toy.library.toy_wait()
        content = np.empty(region.size, np.uint8)
        places = content.ctypes.data, toy.BASE + region.offset, region.size
        toy.library.toy_peek(*map(ctypes.c_uint64, places))
        return content

    def synchronize(self, context):
        toy.library.toy_wait()


def array_of(target):
    if not isinstance(target, toy.Vector):
        return None
    storage = device.Extent(device.ADDRESSES, target.address, 4 * target.size)
    layout = {"shape": (target.size,), "strides": (4,), "itemsize": 4}
    return device.Array(storage=storage, dtype=np.dtype("f4"), runtime="toy", **layout)
