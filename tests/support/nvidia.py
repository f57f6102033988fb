"""NVIDIA's headers, and driving the stand-in for libcupti."""

import ctypes
import sysconfig
from pathlib import Path

import pytest

from support import compile_library

WHEELS = Path(sysconfig.get_paths()["purelib"]) / "nvidia"
FOLDERS = {12: ["cuda_cupti", "cuda_runtime", "cuda_nvcc"], 13: ["cu13"]}
DRIVER, RUNTIME, RESOURCE, SYNC, STATE = 1, 2, 3, 4, 6


def header_folders(major):
    folders = [WHEELS / name / "include" for name in FOLDERS[major]]
    if not (folders[0] / "cupti.h").exists():
        pytest.skip("needs NVIDIA's headers (the extra cuda-headers)")
    return folders


def includes(major):
    return [f"-isystem{folder}" for folder in header_folders(major)]


def build_stand_in(folder, major=13, *flags):
    """Its soname makes it the driver too."""
    flags = "-O0", *includes(major), "-Wl,-soname,libcuda.so.1", *flags
    return compile_library("cupti.c", folder / f"libcupti.so.{major}", *flags)


class StandIn:
    def __init__(self, path):
        self.path = path
        self.lib, self.held = ctypes.CDLL(str(path)), ctypes.PyDLL(str(path))
        self._ignore = ctypes.CDLL(None).getpid

    def __getitem__(self, name):
        return ctypes.c_int.in_dll(self.lib, name).value

    def __setitem__(self, name, value):
        ctypes.c_int.in_dll(self.lib, name).value = value

    def enabled(self):
        pairs = ((domain, id) for domain in range(7) for id in range(2048))
        return {pair for pair in pairs if self.lib.is_enabled(*pair)}

    def launch(self, count=1):
        self.lib.launch(ctypes.c_long(count))

    def subscribe_as(self, name, shared=False):
        """Another tool's subscription, or None if it is refused."""
        handle = ctypes.c_void_p()
        params = (ctypes.c_char_p * 5)(40 if shared else 32, name.encode(), None, None, +shared)
        status = self.lib.cuptiSubscribe_v2(ctypes.byref(handle), self._ignore, None, params)
        return None if status else handle

    def take_records(self, handle=None):
        """As another tool, through V2 if it has a handle. Gives a list of its buffers' sizes."""
        sizes, room = [], ctypes.create_string_buffer(1 << 16)
        words = ctypes.POINTER(ctypes.c_size_t)

        @ctypes.CFUNCTYPE(None, words, words)
        def request(buffer, size):
            buffer[0], size[0] = ctypes.addressof(room), len(room)

        @ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * (3 if handle else 5))
        def complete(*arguments):
            sizes.append(arguments[-1])

        self._callbacks = request, complete
        if handle:
            assert self.lib.cuptiActivityRegisterCallbacks_v2(handle, request, complete) == 0
        else:
            assert self.lib.cuptiActivityRegisterCallbacks(request, complete) == 0
        return sizes
