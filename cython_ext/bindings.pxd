# Everything here needs the table mutex, and leaves it to the caller to publish.
from libc.stdint cimport uint32_t, uint64_t

from .structs cimport Binding, Cell, Domain, Identity, Member, Registration


cdef bint same_handler(const Registration *registration, uint64_t subscriber,
                       Identity identity) noexcept nogil
cdef Member *next_twin(Cell *cell, Member *after, uint64_t subscriber,
                       Identity identity) noexcept nogil
cdef uint32_t binding_flags(const Registration *registration, const Domain *domain) noexcept nogil
cdef bint bind(Registration *registration, Cell *cell) noexcept nogil
cdef void unbind(Binding *binding, bint hand_over) noexcept nogil
cdef void mark_spent(Binding *binding) noexcept nogil
