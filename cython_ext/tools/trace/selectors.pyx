"""This module finds the domains that a selector's domain stands for."""

from switchboard_api cimport sb_import

from ...core.lock cimport lock_table, unlock_table
from ...core.structs cimport Board, Domain
from ...core.table cimport domain_named, names_domain


def selected_domains(board, str pattern not None):
    """Return the names of the board's domains that a name, a glob or "@zones" selects."""
    cdef Board *native = <Board *>sb_import().board_of(<void *>board)
    if native == NULL:
        raise TypeError(f"domains are selected on a Switchboard, not {type(board).__name__}")
    return [
        domain.name for domain in board.domains
        if is_selected(native, domain.name.encode(), pattern.encode())
    ]


cdef bint is_selected(Board *board, const char *name, const char *pattern) noexcept nogil:
    lock_table()
    cdef Domain *domain = domain_named(board, name)
    cdef bint found = domain != NULL and names_domain(pattern, domain)
    unlock_table()
    return found
