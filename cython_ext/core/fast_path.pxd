# The entry points for native emitters. A NULL cell is one that nobody listens to.
from switchboard_api cimport sb_origin

from .structs cimport Cell, OpenSpan


cdef int emit(Cell *cell, const void *data) noexcept nogil
cdef int enter(Cell *cell, const void *data, OpenSpan *span) noexcept nogil
cdef int leave(OpenSpan *span, const void *result) noexcept nogil
cdef int emit_from(Cell *cell, const void *data, const sb_origin *origin) noexcept nogil
cdef int enter_from(Cell *cell, const void *data, OpenSpan *span,
                    const sb_origin *origin) noexcept nogil
cdef int leave_from(OpenSpan *span, const void *data, const void *result,
                    const sb_origin *origin) noexcept nogil
