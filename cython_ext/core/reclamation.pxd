from libc.stdint cimport uint64_t

from .structs cimport Binding, Board, Domain, HandlerList, Registration, Subscriber


cdef struct Scope:  # the removed handlers that a caller waits for. A zero field matches any.
    uint64_t subscriber, registration
    const void *code
    const void *context
    Domain *domain


# These need the table mutex.
cdef Binding *allocate_binding() noexcept nogil
cdef void retire_binding(Binding *binding) noexcept nogil
cdef void retire_list(HandlerList *handlers) noexcept nogil
cdef bint awaits_barrier() noexcept nogil
cdef void passed_barrier() noexcept nogil
cdef void reclaim() noexcept nogil
cdef void release_subscriber(Subscriber *subscriber) noexcept nogil
cdef void release_registration(Registration *registration) noexcept nogil

# These take it.
cdef void collect() noexcept nogil
cdef uint64_t latest_write() noexcept nogil
cdef bint is_quiet(const Scope *scope, uint64_t write) noexcept nogil
cdef bint is_dispatching(Board *board) noexcept nogil
