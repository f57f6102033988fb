# Everything here needs the table mutex, and leaves it to the caller to publish.
from libc.stdint cimport uint64_t

from .structs cimport Board, Cell, Domain, Registration, Subscriber


cdef Subscriber *subscriber_numbered(uint64_t id) noexcept nogil
cdef Registration *registration_numbered(uint64_t id) noexcept nogil
cdef uint64_t next_number() noexcept nogil

cdef Subscriber *add_subscriber(Board *board, const char *name) noexcept nogil
cdef void drop_subscriber(Subscriber *subscriber) noexcept nogil
cdef Registration *add_registration(const Registration *wanted) noexcept nogil
cdef void drop_registration(Registration *registration) noexcept nogil
cdef void review(Registration *registration) noexcept nogil
cdef bint is_awaited(const Domain *domain) noexcept nogil
cdef bint bind_newcomers(Cell **cells, size_t count) noexcept nogil
