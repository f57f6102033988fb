"""The made-up accelerator's library, as a program would use it."""

import ctypes
import os

import numpy as np

library = ctypes.CDLL(os.environ["TOY_LIBRARY"])
BASE, SIZE = 0x1000, 256


class Vector:
    def __init__(self, first, values):
        self.address, self.size = BASE + 4 * first, len(values)
        content = np.array(values, np.float32).tobytes()
        library.toy_write(ctypes.c_uint64(self.address), content, ctypes.c_size_t(len(content)))

    def scale(self, factor, count=None):
        count = self.size if count is None else count
        return library.toy_scale(ctypes.c_uint64(self.address), count, ctypes.c_float(factor))
