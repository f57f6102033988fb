from libc.stdint cimport uint64_t


cdef struct Failure:  # switchboard.sources.collective.Failure
    const char *group
    uint64_t sequence
    const char *operation
    uint64_t peer


cdef struct Watch


cdef Watch *begin_watch(const Failure *call) noexcept nogil
cdef void end_enqueue(Watch *watch, const char *work) noexcept nogil
cdef bint is_pair(const char *name) noexcept nogil
cdef Watch *take_watch(const char *name) noexcept nogil
cdef bint report_if_failed(Watch *watch, bint is_in_catch) noexcept nogil
cdef void release_watch(Watch *watch) noexcept nogil
