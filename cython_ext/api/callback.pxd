cimport cython

from ..core.event cimport Label
from ..core.structs cimport Cell


@cython.final
cdef class Callback:
    cdef Cell *cell
    cdef Label label
    cdef object table  # keeps the board's handlers alive
    cdef object __weakref__


cdef Callback new_callback(Cell *cell, object table)
