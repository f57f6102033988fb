cimport cython

from ..core.structs cimport Board


@cython.final
cdef class Table:
    cdef Board *board
    cdef set targets
    cdef object sources
    cdef object __weakref__
