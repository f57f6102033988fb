from cpython.ref cimport PyObject
from switchboard_api cimport sb_event, sb_origin, sb_stamp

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

# The same with a given time, thread and task. An origin may be NULL, and nobody need be listening.
cdef int emit_at(Cell *cell, const void *data, const sb_origin *origin,
                 const sb_stamp *stamp) noexcept nogil
cdef int enter_at(Cell *cell, const void *data, OpenSpan *span, const sb_origin *origin,
                  const sb_stamp *stamp) noexcept nogil
cdef int leave_at(OpenSpan *span, const void *data, const void *result, const sb_origin *origin,
                  const sb_stamp *stamp) noexcept nogil
cdef int emit_object_at(Cell *cell, PyObject *data, const sb_origin *origin,
                        const sb_stamp *stamp) except -1
cdef int enter_object_at(Cell *cell, PyObject *data, OpenSpan *span, const sb_origin *origin,
                         const sb_stamp *stamp) except -1
cdef int leave_object_at(OpenSpan *span, PyObject *result, PyObject *error,
                         const sb_stamp *stamp) except -1
cdef void read_stamp(const sb_event *event, sb_stamp *stamp) noexcept nogil
