# Everything here needs the table mutex, and leaves it to the caller to publish.
from libc.stdint cimport uint32_t, uint64_t

from .structs cimport (
    Binding, Board, Cell, Cells, Domain, Identity, Member, Registration, Selector, Subscriber,
)


cdef Subscriber *subscriber_numbered(uint64_t id) noexcept nogil
cdef Registration *registration_numbered(uint64_t id) noexcept nogil
cdef uint64_t next_number() noexcept nogil

cdef Subscriber *add_subscriber(Board *board, const char *name) noexcept nogil
cdef void drop_subscriber(Subscriber *subscriber) noexcept nogil
cdef void set_finalized(Subscriber *subscriber, bint finalized) noexcept nogil
cdef Registration *add_registration(const Registration *wanted) noexcept nogil
cdef void drop_registration(Registration *registration) noexcept nogil
cdef void review(Registration *registration) noexcept nogil
cdef bint is_awaited(const Domain *domain) noexcept nogil
cdef bint listens_to(const Subscriber *subscriber, const Domain *domain) noexcept nogil
cdef bint bind_newcomers(Cell **cells, size_t count) noexcept nogil

cdef bint same_handler(const Registration *registration, uint64_t subscriber,
                       Identity identity) noexcept nogil
cdef Member *next_duplicate(Cell *cell, Member *after, uint64_t subscriber,
                            Identity identity) noexcept nogil
cdef uint32_t binding_flags(const Registration *registration, const Domain *domain) noexcept nogil
cdef bint bind(Registration *registration, Cell *cell) noexcept nogil
cdef void unbind(Binding *binding, bint hand_over) noexcept nogil
cdef void mark_spent(Binding *binding) noexcept nogil

cdef bint is_muted(uint64_t subscriber, const Cell *cell) noexcept nogil
cdef int set_muted(uint64_t subscriber, Domain *domain, const Selector *selector,
                   const Cells *cells, bint muted) noexcept nogil
cdef void forget_mutes(Domain *domain, uint64_t subscriber) noexcept nogil

cdef void touch_board(Board *board) noexcept nogil
cdef int publish() noexcept nogil
