from libc.stdint cimport uint64_t


cdef struct Failure:  # switchboard.sources.collective.Failure
    const char *group
    uint64_t sequence
    const char *operation
    uint64_t peer


cdef struct Ticket


cdef Ticket *begin_ticket(const Failure *call) noexcept nogil
cdef void end_enqueue(Ticket *ticket, const char *work) noexcept nogil
cdef bint is_pair(const char *name) noexcept nogil
cdef Ticket *take_ticket(const char *name) noexcept nogil
cdef bint report_if_failed(Ticket *ticket, bint is_in_catch) noexcept nogil
cdef void release_ticket(Ticket *ticket) noexcept nogil
