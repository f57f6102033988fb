"""This module gives each zone of switchboard.hpp its cell.

Nobody declares zones in advance, and two libraries may choose the same names. So a name that is
taken for something else is no error here: the newcomer gets a numbered one.
"""

from libc.stdint cimport uint32_t
from libc.stdio cimport snprintf
from libc.string cimport strcmp, strcpy
from switchboard_api cimport SB_NEXT_ID, SB_OK, SB_ZONES, sb_declaration

from ..platform.machine cimport store32
from ..platform.status cimport out_of_memory
from .layout cimport compile_layout, free_layout, same_layout
from .lock cimport lock_table, unlock_table
from .service cimport worst
from .structs cimport GROWS, QUEUES, SOURCED, UNSILENCED, ZONE, Domain, Layout, Registration
from .subscriptions cimport bind, bind_newcomers, publish
from .table cimport (
    add_cell, cell_named, check_name, domain_named, link_domain, new_domain, release_domain,
    rules_say,
)


cdef enum:
    NAME_SIZE = 256  # SB_MAX_NAME and a terminator


cdef void number_name(char *numbered, const char *name, unsigned int number) noexcept nogil:
    snprintf(numbered, NAME_SIZE, "%.244s#%u", name, number)


cdef bint is_for_sources(Board *board, const char *name) noexcept nogil:
    """Return whether the name is kept for a source's domain.

    The sources share three domains. Those are added late, and handlers cast their payloads.
    """
    cdef Domain *domain = domain_named(board, name)
    return (domain != NULL and domain.flags & (SOURCED | UNSILENCED) or strcmp(name, "device") == 0
            or strcmp(name, "collective") == 0 or strcmp(name, "source") == 0)


cdef int find_or_add_domain(Board *board, const char *name, Domain **domain) noexcept nogil:
    cdef char chosen[NAME_SIZE]
    cdef unsigned int number = 1
    strcpy(chosen, name)
    while is_for_sources(board, chosen):
        number += 1
        number_name(chosen, name, number)
    domain[0] = domain_named(board, chosen)
    if domain[0] != NULL:
        return SB_OK
    domain[0] = new_domain(board, chosen, QUEUES | GROWS)
    if domain[0] == NULL:
        return out_of_memory()
    cdef int status = link_domain(domain[0])
    if status != SB_OK:
        release_domain(domain[0])
    return status


cdef bint admit_zones(Domain *domain) noexcept nogil:
    """Give the cells that it has to those who listen to all zones.

    Return False if memory ran out.
    """
    cdef Registration *registration = domain.board.first_open
    cdef bint bound = True
    cdef size_t i
    domain.flags |= ZONE
    store32(&domain.exposed, 1)
    while registration != NULL:
        for i in range(domain.cells.count if strcmp(registration.domain, SB_ZONES) == 0 else 0):
            if rules_say(&registration.future, domain.cells.items[i], False):
                bound &= bind(registration, domain.cells.items[i])
        registration = registration.next_open
    return bound


cdef int find_or_add_cell(Domain *domain, const char *name, const sb_layout *declared,
                          const Layout *layout, Cell **cell) noexcept nogil:
    cdef char chosen[NAME_SIZE]
    cdef unsigned int number = 1
    strcpy(chosen, name)
    cell[0] = cell_named(domain, chosen)
    while cell[0] != NULL and not same_layout(cell[0].layout, layout):
        number += 1
        number_name(chosen, name, number)
        cell[0] = cell_named(domain, chosen)
    if cell[0] != NULL:
        return SB_OK
    cdef sb_declaration declaration = sb_declaration(&chosen[0], <uint32_t>SB_NEXT_ID, declared)
    cdef int status = add_cell(domain, &declaration)
    if status != SB_OK:
        return status
    cell[0] = domain.cells.items[domain.cells.count - 1]
    return SB_OK if bind_newcomers(cell, 1) else out_of_memory()


cdef int declare(Board *board, const char *domain, const char *name, const sb_layout *layout,
                 Cell **cell) noexcept nogil:
    """Find or add the cell. No source can be concerned, so this never needs the GIL."""
    cdef Layout *compiled = NULL
    cdef Domain *found
    cdef int status = (
        check_name("domain", domain) or check_name("zone", name)
        or compile_layout(layout, &compiled))
    if status != SB_OK:
        return status
    lock_table()
    status = find_or_add_domain(board, domain, &found)
    if status == SB_OK and not found.flags & ZONE and not admit_zones(found):
        status = out_of_memory()
    if status == SB_OK:
        status = find_or_add_cell(found, name, layout, compiled, cell)
    status = worst(status, publish())
    unlock_table()
    free_layout(compiled)
    return status
