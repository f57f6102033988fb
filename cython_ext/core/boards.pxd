# Operations on a whole board, shared by the Python and the C API.
from libc.stdint cimport uint32_t
from switchboard_api cimport sb_declaration

from .service cimport Deadline
from .structs cimport Board, Domain


cdef Board *new_board(bint raises) noexcept nogil
cdef void clear_board(Board *board) noexcept nogil

cdef int add_domain(Board *board, const char *name, const sb_declaration *callbacks, size_t count,
                    uint32_t flags, const char *always) noexcept nogil
cdef int add_callback(Board *board, const char *domain,
                      const sb_declaration *callback) noexcept nogil
cdef int remove_domain(Board *board, const char *name, bint even_sourced,
                       Deadline deadline) noexcept nogil
cdef Domain *hold_domain(Board *board, const char *name, uint32_t id) noexcept nogil
cdef void let_go_of_domain(Domain *domain) noexcept nogil

cdef int finalize(Board *board, bint suspend, Deadline deadline) noexcept nogil
cdef int reenable(Board *board, bint resume) noexcept nogil
