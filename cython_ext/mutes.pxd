# Everything here needs the table mutex.
from libc.stdint cimport uint64_t

from .structs cimport Cell, Cells, Domain, Selector


cdef bint is_muted(uint64_t subscriber, const Cell *cell) noexcept nogil
cdef bint mutes_all_later(uint64_t subscriber, const Domain *domain) noexcept nogil
cdef int set_muted(uint64_t subscriber, Domain *domain, const Selector *selector,
                   const Cells *cells, bint muted) noexcept nogil
cdef void forget_mutes(Domain *domain, uint64_t subscriber) noexcept nogil
