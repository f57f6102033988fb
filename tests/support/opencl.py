"""A small pyopencl program, for the tools to act on."""

import ctypes

import numpy as np
import pyopencl as cl

READ_WRITE = cl.mem_flags.READ_WRITE


def pocl():
    return next((each for each in cl.get_platforms() if "Portable" in each.name), None)


def loader():
    """The module's library finds the functions of pyopencl's loader."""
    return ctypes.CDLL(cl._cl.__file__)


class Device:
    def __init__(self, properties=0):
        self.device = (pocl() or cl.get_platforms()[0]).get_devices()[0]
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context, properties=properties)
        self.alignment = self.device.mem_base_addr_align // 8

    def kernels(self, source, options=""):
        program = cl.Program(self.context, source).build(options, cache_dir=False)
        return {kernel.function_name: kernel for kernel in program.all_kernels()}

    def buffer(self, host, flags=0):
        return cl.Buffer(
            self.context, READ_WRITE | cl.mem_flags.COPY_HOST_PTR | flags, hostbuf=host
        )

    def read(self, buffer, dtype=np.float32):
        host = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
        cl.enqueue_copy(self.queue, host, buffer)
        return host
