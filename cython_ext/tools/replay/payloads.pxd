cimport cython

from ...core.structs cimport Field, Layout
from ..columns.buffers cimport Buffer, Slice


@cython.final
@cython.no_gc
cdef class Arena:
    cdef void *blocks  # each begins with a pointer to the one before
    cdef char *at
    cdef size_t left
    cdef readonly size_t size
    cdef char *take(self, size_t size) except NULL


cdef struct Rest:  # a row's arguments that are no field of its payload, or nothing
    Slice result, at_enter, data, error


cdef bint fill(Arena arena, const Layout *layout, list keys, char *structure, Slice members,
               Rest *rest) except -1
cdef int put_result(Arena arena, const Layout *layout, char *structure, Slice value) except -1
cdef object as_object(Slice value, type mapping)
