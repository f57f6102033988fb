"""A program for CUDA's driver API. It runs on a GPU, and on the stand-in in native/cupti.c."""

import ctypes
import importlib
import struct
import subprocess
import sys
from contextlib import contextmanager
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

import numpy as np

import switchboard
from switchboard import Site

SYMBOL = "_Z5scalePfi"
SKIPPED = 77  # an exit status
PIECE = 2 << 20  # the granularity of mappings
PTX = """.version 8.0
.target sm_75
.address_size 64
.file 1 "scale.cu"
.visible .global .u32 factor_{factor};
.visible .entry {symbol}(.param .u64 x, .param .u32 n{more})
{{
    .reg .pred %p; .reg .b32 %r<5>; .reg .b64 %a<3>; .reg .f32 %f;
    .loc 1 7 1
    {first}
    ld.param.u64 %a0, [x]; ld.param.u32 %r0, [n];
    mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mov.u32 %r3, %tid.x;
    mad.lo.s32 %r4, %r1, %r2, %r3;
    setp.ge.s32 %p, %r4, %r0; @%p ret;
    mul.wide.s32 %a1, %r4, 4; add.s64 %a2, %a0, %a1;
    ld.global.f32 %f, [%a2]; mul.f32 %f, %f, {factor}.0; st.global.f32 [%a2], %f;
    ret;
}}
"""
# For `first`: 16 KiB of static shared memory, and a tenth of a second's wait.
STATIC_SHARED = """.shared .align 4 .b8 tile[16384];
    mov.u32 %r0, tile; mov.u32 %r1, %tid.x; mad.lo.s32 %r0, %r1, 4, %r0;
    st.volatile.shared.u32 [%r0], %r1;"""
SLOW = """mov.u64 %a0, %globaltimer; add.u64 %a0, %a0, 100000000;
    again: mov.u64 %a1, %globaltimer; setp.lt.u64 %p, %a1, %a0; @%p bra again;"""
SPIN = SLOW.replace("100000000", "30000000000")  # On the stand-in, a kernel named so never ends.


def ptx(factor, symbol=SYMBOL, more="", first=""):
    """scale(float *x, int n), which multiplies."""
    return PTX.format(factor=factor, symbol=symbol, more=more, first=first)


def assemble(ptxas, folder, factor):
    source, cubin = (folder / f"times{factor}.{suffix}" for suffix in ("ptx", "cubin"))
    source.write_text(ptx(factor))
    subprocess.run([ptxas, "-arch=sm_80", "-lineinfo", source, "-o", cubin], check=True)


def skip(reason):
    """Ends a scenario that this machine cannot run."""
    print(reason)
    sys.exit(SKIPPED)


def imported(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        skip(f"needs {name}")


def listen(domain, callbacks):
    """Gives a function that returns the exits and instants since it was last called."""
    board, seen = switchboard.default(), []
    board.attach("cuda")
    board.register(domain, callbacks, seen.append)

    def taken():
        assert board.flush()
        events, seen[:] = [event for event in seen if event.site is not Site.ENTER], []
        return events

    return taken


def finalize_while_stalled(owner):
    """Only the wait for the device is cut short, so that the rest has all the time it needs."""
    from switchboard._board import attachment

    usual, attachment._DRAIN_SECONDS = attachment._DRAIN_SECONDS, 0.1
    assert owner.finalize(60)
    attachment._DRAIN_SECONDS = usual


class Program:
    """One allocation of 256 floats, all ones. Its device's context becomes the current one."""

    def __init__(self, device=0):
        self.driver, self.device = ctypes.CDLL("libcuda.so.1"), device
        self.call("cuInit", 0)
        self.context = self.get("cuDevicePrimaryCtxRetain", device)
        self.call("cuCtxPushCurrent_v2", self.context)
        self.address = self.get("cuMemAlloc_v2", 1024)
        self.write(np.ones(256, np.float32))

    def status(self, name, *arguments):
        words = [c_uint64(each) if isinstance(each, int) else each for each in arguments]
        return self.driver[name](*words)

    def call(self, name, *arguments):
        status = self.status(name, *arguments)
        assert status == 0, f"{name} gave {status}"

    def get(self, name, *arguments):
        """For the functions whose first argument is their answer."""
        answer = c_uint64()
        self.call(name, byref(answer), *arguments)
        return answer.value

    @contextmanager
    def current(self):
        self.call("cuCtxPushCurrent_v2", self.context)
        yield
        self.get("cuCtxPopCurrent_v2")

    def load(self, path):
        with open(path, "rb") as file:
            return self.compile(file.read())

    def compile(self, image, symbol=SYMBOL):
        """A CUfunction."""
        image = image.encode() if isinstance(image, str) else image
        self.module = c_void_p(self.get("cuModuleLoadDataEx", image, 0, None, None))
        return self.get("cuModuleGetFunction", self.module, symbol.encode())

    def kernel(self, text):
        """A CUkernel, which is what CUDA's runtime launches."""
        self._text = text.encode()  # the driver may read it when it first needs the code
        library = self.get("cuLibraryLoadData", self._text, None, None, 0, None, None, 0)
        return self.get("cuLibraryGetKernel", library, SYMBOL.encode())

    def scale(self, function, first, count, stream=None, packed=False, shared=0, at=None):
        """Gives the status."""
        values = (c_uint64 * 2)((at or self.address) + 4 * first, count)
        start, size = ctypes.addressof(values), c_size_t(12)
        arguments = (c_void_p * 2)(start, start + 8), None
        if packed:
            arguments = None, (c_void_p * 5)(1, start, 2, ctypes.addressof(size), 0)
        shape = 8, 1, 1, 32, 1, 1, shared
        return self.status("cuLaunchKernel", function, *shape, stream, *arguments)

    def scale_in_cluster(self, function, blocks):
        values = (c_uint64 * 2)(self.address, 1)
        places = (c_void_p * 2)(start := ctypes.addressof(values), start + 8)
        cluster = (ctypes.c_uint32 * 18)(4, 0, blocks, 1, 1)  # a CUlaunchAttribute
        config = struct.pack("7IQQI4x", blocks, 1, 1, 32, 1, 1, 0, 0, ctypes.addressof(cluster), 1)
        return self.status("cuLaunchKernelEx", config, function, places, None)

    def stream(self):
        return self.get("cuStreamCreate", 1)  # which waits for no other

    @contextmanager
    def capturing(self):
        """Gives the stream. Afterwards `graph` can be launched."""
        stream, graph = self.stream(), c_uint64()
        self.call("cuStreamBeginCapture_v2", stream, 0)
        yield stream
        self.call("cuStreamEndCapture", stream, byref(graph))
        self.template = graph.value
        self.graph = self.get("cuGraphInstantiateWithFlags", graph.value, 0)

    def reserve(self, size, pieces):
        """Addresses of which only those pieces are mapped, as in an expandable segment."""
        start = self.get("cuMemAddressReserve", size, 0, 0, 0)
        properties = struct.pack("4i16x", 1, 0, 1, self.device)  # pinned, on this device
        for at in (start + PIECE * piece for piece in pieces):
            self.call("cuMemMap", at, PIECE, 0, self.get("cuMemCreate", PIECE, properties, 0), 0)
            self.call("cuMemSetAccess", at, PIECE, struct.pack("3i", 1, self.device, 3), 1)
        return start

    def write(self, host, at=None):
        self.call("cuMemcpyHtoDAsync_v2", at or self.address, host.ctypes.data, host.nbytes, None)
        self.call("cuCtxSynchronize")

    def read(self):
        host = np.empty(256, np.float32)
        self.call("cuCtxSynchronize")
        self.call("cuMemcpyDtoHAsync_v2", host.ctypes.data, self.address, host.nbytes, None)
        self.call("cuCtxSynchronize")
        return host

    def counter(self, name):
        """Of the stand-in."""
        return c_int.in_dll(self.driver, name)
