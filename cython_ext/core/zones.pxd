from switchboard_api cimport sb_layout

from .structs cimport Board, Cell


cdef int declare(Board *board, const char *domain, const char *name, const sb_layout *layout,
                 Cell **cell) noexcept nogil
