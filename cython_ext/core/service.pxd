from libc.stdint cimport uint64_t

from .reclamation cimport Scope
from .structs cimport Board, Cells


cdef void set_board_work(void (*work)() noexcept) noexcept nogil
cdef void request_service() noexcept nogil
cdef void request_release() noexcept nogil


# Bounded waits. Each gives SB_OK or SB_UNFINISHED, and never waits inside a handler.
# None may be called with the table mutex. The GIL, if held, is released while sleeping.
cdef enum:
    NO_LIMIT = 1_000_000_000  # seconds, for calls that take no timeout
    INTERRUPTED = -100  # a status: a signal handler raised, and its exception is set


cdef struct Deadline:
    uint64_t at
    bint interruptible  # the caller is Python


cdef int check_timeout(double timeout) noexcept nogil
cdef Deadline deadline_in(double timeout, bint interruptible) noexcept nogil
cdef double seconds_left(Deadline deadline) noexcept nogil
cdef int wait_for_removal(const Scope *scope, Deadline deadline) noexcept nogil
cdef int wait_for_dispatches(Board *board, Deadline deadline) noexcept nogil
cdef int wait_for_service(Deadline deadline) noexcept nogil
cdef int wait_for_queues(const Board *board, uint64_t subscriber, Deadline deadline) noexcept nogil


cdef inline int worst(int a, int b) noexcept nogil:
    """Return the worse status: an error comes before SB_UNFINISHED, and that before SB_OK."""
    return min(a, b) if a < 0 or b < 0 else max(a, b)


# Only defer_sources and touched_source may be called with the table mutex.
cdef enum Request:
    WIDEN  # deliver these cells too
    ANNOUNCE  # the board is about to fall silent
    COLLECT_COMPLETED  # fetch the `device.completed` events that are due
    FORCE_COMPLETED  # and also those that are held back
    RECONCILE  # follow the table, and log a refusal
    RECONNECT  # the same, but report a refusal


ctypedef int (*SourcesCall)(Board *board, Request request, const Cells *cells,
                            double timeout) noexcept

cdef void set_sources_call(SourcesCall call_sources) noexcept nogil
cdef int ask_sources(Board *board, Request request, const Cells *cells,
                     double timeout) noexcept nogil
cdef void defer_sources(Board *board) noexcept nogil
cdef bint touched_source() noexcept nogil
cdef int settle_sources(Board *board, double timeout) noexcept nogil
