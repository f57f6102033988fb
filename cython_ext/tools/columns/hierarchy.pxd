cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from .batch cimport Batch
from .buffers cimport Buffer, Keys


cdef struct Track:  # a line of the viewer. A counter's name follows it in a key.
    int32_t pid, tid
    uint32_t lane


@cython.final
cdef class Tracks:
    cdef Keys keys
    cdef Buffer scratch
    cdef Track last
    cdef uint32_t last_id
    cdef int64_t find(self, Track track) except -1
    cdef int64_t of_row(self, Batch batch, size_t at) except -1
