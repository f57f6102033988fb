# Everything here needs the table mutex.
from libc.stdint cimport uint64_t

from .structs cimport Cell, Cells, Domain, Rules, Selector, Term


cdef int check_selector(const Selector *selector) noexcept nogil
cdef int select(Domain *domain, const Selector *selector, bint lenient,
                Cells *cells) noexcept nogil
cdef bint is_open_ended(Domain *domain, const Term *term) noexcept nogil
cdef uint64_t signature(Domain *domain, const Selector *selector) noexcept nogil

cdef bint add_rule(Rules *rules, const Term *term, bint on) noexcept nogil
cdef bint has_rule(const Rules *rules, const Term *term) noexcept nogil
cdef bint rules_say(const Rules *rules, const Cell *cell, bint otherwise) noexcept nogil
cdef bint any_rule_on(const Rules *rules) noexcept nogil
cdef bint all_rules_on(const Rules *rules) noexcept nogil
cdef void clear_rules(Rules *rules) noexcept nogil


cdef inline uint64_t mix(uint64_t state, uint64_t value) noexcept nogil:
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 29)
