# Everything here needs the table mutex.
from .structs cimport Board, Cell


cdef void touch(Cell *cell) noexcept nogil
cdef void touch_board(Board *board) noexcept nogil
cdef int publish() noexcept nogil
