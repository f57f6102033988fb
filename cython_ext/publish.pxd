# Everything here needs the table mutex.
from .structs cimport Board, Cell, Domain


cdef void touch(Cell *cell) noexcept nogil
cdef void touch_board(Board *board) noexcept nogil
cdef void touch_future(const Domain *domain) noexcept nogil
cdef int publish() noexcept nogil
