from libc.stdint cimport int64_t

from .buffers cimport Slice


cdef struct Fields:  # the values of an event's members, or nothing
    Slice name, domain, phase, scope, start, duration, pid, tid, thread, correlation, arguments
    Slice more


cdef bint read_nanoseconds(Slice value, int64_t *ns) noexcept
cdef const char *read_fields(const char *at, const char *end, Fields *event) noexcept
