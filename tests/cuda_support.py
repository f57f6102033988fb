"""A program for CUDA's driver API. It runs on a GPU, and on the stand-in in cuda_driver.c."""

import ctypes
import subprocess
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

import numpy as np

PTX = """.version 8.0
.target sm_80
.address_size 64
.file 1 "scale.cu"
.visible .global .u32 factor_{factor};
.visible .entry {symbol}(.param .u64 x, .param .u32 n{more})
{{
    .reg .pred %p; .reg .b32 %r<5>; .reg .b64 %a<3>; .reg .f32 %f;
    .loc 1 7 1
    ld.param.u64 %a0, [x]; ld.param.u32 %r0, [n];
    mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mov.u32 %r3, %tid.x;
    mad.lo.s32 %r4, %r1, %r2, %r3;
    setp.ge.s32 %p, %r4, %r0; @%p ret;
    mul.wide.s32 %a1, %r4, 4; add.s64 %a2, %a0, %a1;
    ld.global.f32 %f, [%a2]; mul.f32 %f, %f, {factor}.0; st.global.f32 [%a2], %f;
    ret;
}}
"""


def ptx(factor, symbol="_Z5scalePfi", more=""):
    """scale(float *x, int n), which multiplies."""
    return PTX.format(factor=factor, symbol=symbol, more=more)


def assemble(ptxas, folder, factor):
    source, cubin = (folder / f"times{factor}.{suffix}" for suffix in ("ptx", "cubin"))
    source.write_text(ptx(factor))
    subprocess.run([ptxas, "-arch=sm_80", "-lineinfo", source, "-o", cubin], check=True)


class Program:
    """One allocation of 256 floats, all ones."""

    def __init__(self):
        self.driver = driver = ctypes.CDLL("libcuda.so.1")
        context, address = c_void_p(), c_uint64()
        assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
        assert driver.cuCtxPushCurrent_v2(context) == 0
        assert driver.cuMemAlloc_v2(byref(address), c_size_t(1024)) == 0
        self.address = address.value
        self.write(np.ones(256, np.float32))

    def load(self, path):
        module, function = c_void_p(), c_void_p()
        with open(path, "rb") as file:
            assert self.driver.cuModuleLoadDataEx(byref(module), file.read(), 0, None, None) == 0
        assert self.driver.cuModuleGetFunction(byref(function), module, b"_Z5scalePfi") == 0
        self.module = module
        return function

    def scale(self, function, first, count, stream=None, packed=False):
        """Gives the status."""
        values = (c_uint64 * 2)(self.address + 4 * first, count)
        start, size = ctypes.addressof(values), c_size_t(12)
        arguments = (c_void_p * 2)(start, start + 8), None
        if packed:
            arguments = None, (c_void_p * 5)(1, start, 2, ctypes.addressof(size), 0)
        return self.driver.cuLaunchKernel(function, 8, 1, 1, 32, 1, 1, 0, stream, *arguments)

    def write(self, host):
        ends = c_uint64(self.address), c_void_p(host.ctypes.data), c_size_t(host.nbytes)
        assert self.driver.cuMemcpyHtoDAsync_v2(*ends, None) == self.driver.cuCtxSynchronize() == 0

    def read(self):
        host = np.empty(256, np.float32)
        ends = c_void_p(host.ctypes.data), c_uint64(self.address), c_size_t(host.nbytes)
        assert self.driver.cuMemcpyDtoHAsync_v2(*ends, None) == self.driver.cuCtxSynchronize() == 0
        return host

    def counter(self, name):
        """Of the stand-in."""
        return c_int.in_dll(self.driver, name)
