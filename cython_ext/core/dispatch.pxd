from cpython.ref cimport PyObject
from switchboard_api cimport sb_origin

from .structs cimport Cell, OpenSpan


# For fast_path.pyx, which has dealt with cells that nobody listens to.
cdef int emit(Cell *cell, const void *data, const sb_origin *origin) noexcept nogil
cdef int enter(Cell *cell, const void *data, OpenSpan *span, const sb_origin *origin) noexcept nogil
cdef int leave(OpenSpan *span, const void *result, const sb_origin *origin) noexcept nogil

cdef void abandon_native(OpenSpan *span) noexcept nogil
cdef bint would_be_echo(Cell *cell) noexcept nogil

# For Python emitters, which hold the objects until the exit.
cdef int emit_object(Cell *cell, PyObject *data) except -1
cdef int enter_object(Cell *cell, PyObject *data, OpenSpan *span) except -1
cdef int leave_object(OpenSpan *span, PyObject *result, PyObject *error) except -1
cdef int abandon(OpenSpan *span) except -1
