# The two-level table. Everything here needs the table mutex, except where it says otherwise.
from libc.stdint cimport uint32_t, uint64_t
from switchboard_api cimport sb_declaration

from ..platform.memory cimport make_room
from .structs cimport Board, Cell, Cells, Domain, Index, Rules, Selector, Term


cdef enum:
    MAX_DOMAINS = 65535

cdef int check_name(const char *kind, const char *name) noexcept nogil
cdef Domain *domain_named(Board *board, const char *name) noexcept nogil
cdef int unknown_domain(const char *name) noexcept nogil
cdef Cell *cell_named(Domain *domain, const char *name) noexcept nogil
cdef Cell *lookup(Board *board, uint32_t domain_id, uint32_t id) noexcept nogil

cdef Domain *new_domain(Board *board, const char *name, uint32_t flags) noexcept nogil
cdef int add_cell(Domain *domain, const sb_declaration *declared) noexcept nogil
cdef int link_domain(Domain *domain) noexcept nogil
cdef void unlink_domain(Domain *domain) noexcept nogil
cdef void release_domain(Domain *domain) noexcept nogil
cdef void release_board(Board *board) noexcept nogil


cdef inline void *at_index(const Index *index, size_t id) noexcept nogil:
    return index.slots[id] if id < index.size else NULL


cdef inline bint append_cell(Cells *cells, Cell *cell) noexcept nogil:
    if not make_room(&cells.items, &cells.capacity, cells.count + 1, sizeof(Cell *)):
        return False
    cells.items[cells.count] = cell
    cells.count += 1
    return True


# Everything here needs the table mutex.
cdef bint is_glob(const char *text) noexcept nogil
cdef bint names_domain(const char *name_or_glob, const Domain *domain) noexcept nogil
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
