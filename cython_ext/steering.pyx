"""The core's line to a board's sources, which are Python objects."""

from switchboard_api cimport SB_OK, SB_UNFINISHED
from .interpreter cimport Visit, enter_python, holds_gil, leave_python
from .lock cimport Reader, inside_handler, this_reader
from .machine cimport load32, store32
from .service cimport request_service


cdef double NO_LIMIT = 1e9
cdef Steer python_steer


cdef void set_steer(Steer steer) noexcept nogil:
    global python_steer
    python_steer = steer


cdef void defer_sources(Board *board) noexcept nogil:
    store32(&board.sources_stale, 1)
    request_service()


cdef int ask_sources(Board *board, Request request, const Cells *cells,
                     double timeout) noexcept nogil:
    """Inside a handler the runtime may hold its own locks, so the service thread asks later."""
    cdef Visit visit
    cdef int status
    if request != WIDEN:
        touched_source()  # this covers it
    if not load32(&board.has_sources):
        return SB_OK
    if inside_handler():
        if request == WIDEN or request == ANNOUNCE:
            return SB_OK
        defer_sources(board)
        return SB_UNFINISHED
    cdef bint entered = enter_python(&visit)
    if not entered and not holds_gil():
        return SB_OK
    with gil:
        # Once the interpreter is exiting, there is no service thread to bound a step with.
        status = python_steer(board, request, cells, timeout if entered else NO_LIMIT)
    if entered:
        leave_python(&visit)
    return status


cdef bint touched_source() noexcept nogil:
    """Whether this thread's latest write concerns a source. It says so once."""
    cdef Reader *reader = this_reader()
    if reader == NULL or not reader.touched_source:
        return False
    reader.touched_source = False
    return True


cdef int settle_sources(Board *board, double timeout) noexcept nogil:
    """`board` may be NULL if nothing was written."""
    if not touched_source() or board == NULL:
        return SB_OK
    return ask_sources(board, RECONCILE, NULL, timeout)
