# The entry points for native emitters. A NULL cell is one that nobody listens to.
from .structs cimport Cell, Foreign, OpenSpan


cdef int emit(Cell *cell, const void *data) noexcept nogil
cdef int enter(Cell *cell, const void *data, OpenSpan *span) noexcept nogil
cdef int leave(OpenSpan *span, const void *result) noexcept nogil
cdef int enter_foreign(Cell *cell, const void *data, OpenSpan *span,
                       const Foreign *foreign) noexcept nogil
cdef int leave_foreign(OpenSpan *span, const void *result, const Foreign *foreign) noexcept nogil
