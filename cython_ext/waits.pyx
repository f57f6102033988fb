"""Bounded waits. They poll, so that the paths they wait for need not signal anything."""

from cpython.pystate cimport PyThreadState
from posix.unistd cimport usleep

from switchboard_api cimport SB_INVALID, SB_OK, SB_UNFINISHED
from .interpreter cimport holds_gil, python_is_closed
from .lock cimport inside_handler
from .machine cimport load64, now
from .reclaim cimport is_dispatching, is_quiet, latest_write
from .ring cimport ring, wake_delivery
from .service cimport has_served, service_requests
from .status cimport fail


cdef extern from "Python.h" nogil:
    PyThreadState *PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState *)
    int PyErr_CheckSignals()


ctypedef bint (*Condition)(const void *subject, uint64_t mark) noexcept nogil

cdef enum:
    FIRST_SLEEP_US = 20
    LONGEST_SLEEP_US = 1000
    SIGNAL_CHECK_NS = 50_000_000

cdef double FOREVER = 1e9  # seconds


cdef int check_timeout(double timeout) noexcept nogil:
    if not timeout >= 0:
        return fail(SB_INVALID, "a timeout must be 0 or more seconds, not %g", timeout)
    return SB_OK


cdef Deadline deadline_in(double timeout, bint interruptible) noexcept nogil:
    return Deadline(now() + <uint64_t>(min(timeout, FOREVER) * 1e9), interruptible)


cdef double seconds_left(Deadline deadline) noexcept nogil:
    cdef uint64_t time = now()
    return (deadline.at - time) / 1e9 if time < deadline.at else 0.0


cdef bint poll(Condition holds, const void *subject, uint64_t mark, uint64_t until) noexcept nogil:
    cdef PyThreadState *state = PyEval_SaveThread() if holds_gil() else NULL
    cdef unsigned int sleep = FIRST_SLEEP_US
    cdef bint done = False
    while not done and now() < until:
        usleep(sleep)
        sleep = min(2 * sleep, <unsigned int>LONGEST_SLEEP_US)
        done = holds(subject, mark)
    if state != NULL:
        PyEval_RestoreThread(state)
    return done


cdef int wait_until(Condition holds, const void *subject, uint64_t mark,
                    Deadline deadline) noexcept nogil:
    if holds(subject, mark):
        return SB_OK
    if inside_handler():
        return SB_UNFINISHED
    while now() < deadline.at:
        if poll(holds, subject, mark, min(deadline.at, now() + SIGNAL_CHECK_NS)):
            return SB_OK
        if deadline.interruptible and PyErr_CheckSignals() < 0:
            return INTERRUPTED
    return SB_UNFINISHED


cdef bint removal_finished(const void *scope, uint64_t write) noexcept nogil:
    return is_quiet(<const Scope *>scope, write)


cdef bint dispatches_finished(const void *board, uint64_t _) noexcept nogil:
    return not is_dispatching(<Board *>board)


cdef bint queue_reached(const void *_, uint64_t position) noexcept nogil:
    if load64(&ring.delivered) >= position:
        return True
    wake_delivery()
    return False


cdef bint service_reached(const void *_, uint64_t requests) noexcept nogil:
    return python_is_closed() or has_served(requests)


cdef int wait_for_removal(const Scope *scope, Deadline deadline) noexcept nogil:
    return wait_until(removal_finished, scope, latest_write(), deadline)


cdef int wait_for_dispatches(Board *board, Deadline deadline) noexcept nogil:
    return wait_until(dispatches_finished, board, 0, deadline)


cdef int wait_for_service(Deadline deadline) noexcept nogil:
    return wait_until(service_reached, NULL, service_requests(), deadline)


cdef int wait_for_queue(Deadline deadline) noexcept nogil:
    """Wait for the events queued so far, then for the work that handlers have put off."""
    if python_is_closed():
        deadline.at = 0
    cdef int status = wait_until(queue_reached, NULL, load64(&ring.head), deadline)
    return wait_for_service(deadline) if status == SB_OK else status
