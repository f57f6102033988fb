# Bounded waits. Each gives SB_OK or SB_UNFINISHED, and never waits inside a handler.
# None may be called with the table mutex. The GIL, if held, is released while sleeping.
from libc.stdint cimport uint64_t

from .reclaim cimport Scope
from .structs cimport Board


cdef enum:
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
cdef int wait_for_queue(Deadline deadline) noexcept nogil


cdef inline int worst(int a, int b) noexcept nogil:
    """An error before SB_UNFINISHED before SB_OK."""
    return min(a, b) if a < 0 or b < 0 else max(a, b)
