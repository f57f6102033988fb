cimport cython

from .structs cimport Cell, Layout


@cython.final
@cython.no_gc
cdef class Label:
    cdef str domain, name
    cdef object id
    cdef Layout *layout


@cython.final
@cython.no_gc
cdef class Memory:
    cdef Label label
    cdef void *copy
    cdef bint at_enter, expired

    cdef object view(self, const void *data)
    cdef object result(self, const void *result)
    cdef tuple own(self, const void *data, const void *result)
    cdef void expire(self) noexcept


cdef Label label_of(Cell *cell)
cdef int raise_expired(Label label) except -1
