# A subscriber's operations, shared by the Python and the C API. Each is one write.
from libc.stdint cimport uint64_t

from .service cimport Deadline
from .structs cimport Binding, Board, Identity, Registration, Selector


cdef int open_subscriber(Board *board, const char *name, uint64_t *subscriber) noexcept nogil
cdef int close_subscriber(uint64_t subscriber, Deadline deadline) noexcept nogil
cdef int register(Registration *wanted, const Selector *selector,
                  Registration **outcome) noexcept nogil
cdef int unregister(uint64_t subscriber, const Selector *selector, Identity identity,
                    Deadline deadline, bint *was_registered) noexcept nogil
cdef int flush_subscriber(uint64_t subscriber, Deadline deadline) noexcept nogil
cdef int finalize_subscriber(uint64_t subscriber, Deadline deadline) noexcept nogil
cdef int reenable_subscriber(uint64_t subscriber) noexcept nogil
cdef int remove(uint64_t registration, Deadline deadline) noexcept nogil
cdef void forget(uint64_t registration) noexcept nogil
cdef int set_enabled(uint64_t subscriber, const Selector *selector, bint enabled) noexcept nogil
cdef int is_enabled(uint64_t subscriber, const Selector *selector) noexcept nogil

cdef bint claim_once(Binding *binding) noexcept nogil
cdef void finish_once(Binding *binding) noexcept nogil
