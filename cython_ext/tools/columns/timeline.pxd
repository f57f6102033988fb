cimport cython
from libc.stdint cimport uint32_t, uint8_t

from .batch cimport Batch
from .buffers cimport Buffer


cdef struct Known:
    uint32_t domain  # plus 1
    uint8_t kind


@cython.final
cdef class Kinds:
    cdef object classify
    cdef Batch batch
    cdef Buffer memory
    cdef Known *known
    cdef int ask(self, size_t row) except -1


cdef inline int kind_of(Kinds kinds, size_t row) except -1:
    cdef const Known *known = &kinds.known[kinds.batch.rows.name[row]]
    return known.kind if known.domain == kinds.batch.rows.domain[row] + 1 else kinds.ask(row)
