# Only defer_sources and touched_source may be called with the table mutex.
from .structs cimport Board, Cells


cdef enum Request:
    WIDEN  # deliver these cells too
    ANNOUNCE  # the board is about to fall silent
    RECONCILE  # follow the table, and log a refusal
    RECONNECT  # the same, but report a refusal


ctypedef int (*Steer)(Board *board, Request request, const Cells *cells, double timeout) noexcept

cdef void set_steer(Steer steer) noexcept nogil
cdef int ask_sources(Board *board, Request request, const Cells *cells,
                     double timeout) noexcept nogil
cdef void defer_sources(Board *board) noexcept nogil
cdef bint touched_source() noexcept nogil
cdef int settle_sources(Board *board, double timeout) noexcept nogil
