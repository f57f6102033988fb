cimport cython

from .batch cimport Batch, Row
from .buffers cimport Buffer, Slice


@cython.final
cdef class Devices:
    cdef readonly dict streams, allocations
    cdef dict awaited, awaited_before
    cdef object allocated
    cdef bint windowed
    cdef Buffer text
    cdef int launched(self, const Row *launch, Slice arguments, tuple context) except -1
    cdef int completed(self, Batch batch, Row row, Slice arguments) except -1
    cdef int changed_memory(self, Batch batch, const Row *call, Slice arguments,
                            bint is_alloc) except -1
