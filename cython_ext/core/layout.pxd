from libc.stdint cimport uint64_t
from switchboard_api cimport sb_layout

from ..platform.memory cimport Cursor, padded, take
from .structs cimport Field, Layout


cdef uint64_t unwritten  # always 0; an output that points here has no value

cdef int compile_layout(const sb_layout *declared, Layout **layout) noexcept nogil
cdef void free_layout(Layout *layout) noexcept nogil
cdef bint same_layout(const Layout *a, const Layout *b) noexcept nogil

cdef uint64_t read_integer(const Field *field, const char *at) noexcept nogil
cdef size_t element_count(const Field *field, const char *structure) noexcept nogil
cdef size_t measure_pointees(const Layout *layout, const char *source, bint outputs) noexcept nogil
cdef void copy_pointees(const Layout *layout, char *copy, bint outputs,
                        Cursor *cursor) noexcept nogil


cdef inline size_t measure(const Layout *layout, const void *source) noexcept nogil:
    """Return the room that `copy_payload` needs at an exit. Outputs are counted but not read."""
    if layout == NULL or source == NULL:
        return 0
    if not layout.deep:
        return padded(layout.size)
    return padded(layout.size) + measure_pointees(layout, <const char *>source, False)


cdef inline size_t measure_filled(const Layout *layout, const void *source) noexcept nogil:
    """Return the room that is needed once the outputs hold values, which may point further."""
    if layout == NULL or source == NULL or not layout.deep:
        return measure(layout, source)
    return padded(layout.size) + measure_pointees(layout, <const char *>source, True)


cdef inline void *copy_payload(const Layout *layout, const void *source, bint outputs,
                               Cursor *cursor) noexcept nogil:
    """Make a deep copy.

    A pointer whose target does not fit, or is an unread output, becomes NULL.
    """
    if layout == NULL or source == NULL:
        return NULL
    cdef void *copy = take(cursor, source, layout.size)
    if layout.deep and copy != NULL:
        copy_pointees(layout, <char *>copy, outputs, cursor)
    return copy
