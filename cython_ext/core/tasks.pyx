"""This module tells which asyncio task or greenlet is running. Asking needs no GIL.

A task's number is an address that it owns: that of its coroutine, or one byte into a greenlet's
frames, so that a greenlet's is odd.
"""

from cpython.pystate cimport PyThreadState

from ..platform.machine cimport compiler_barrier, fence, likely, load64, store32, unlikely
from ..platform.threads cimport holds_gil
from .interpreter cimport python_is_closed, release_interpreter
from .lock cimport FENCED, Reader, lock, this_reader

import sys


cdef extern from "platform/tasks.h" nogil:
    PyThreadState *PyGILState_GetThisThreadState()
    void *running_coroutine "sb_running_coroutine"(PyThreadState *)
    void *oldest_chunk "sb_oldest_chunk"(PyThreadState *)
    void *context_of "sb_context_of"(PyThreadState *)
    uint64_t state_number "sb_state_number"(PyThreadState *)


cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """


ctypedef bint (*AssumingGil)() noexcept nogil

cdef object modules = sys.modules


cdef object current_greenlet():
    """Return the running greenlet, or None if it is the thread's main one."""
    getcurrent = getattr(modules.get("greenlet"), "getcurrent", None)
    current = getcurrent() if getcurrent is not None else None
    return current if current is not None and current.parent is not None else None


cdef bint is_main_greenlet() noexcept:
    return current_greenlet() is None


cdef inline uint64_t greenlet_number(PyThreadState *state, Reader *reader) noexcept nogil:
    """Return the running greenlet's number, or 0 for the main one.

    Only the greenlet package knows which one is main, and asking it needs the GIL. Without that,
    the first that is seen on a thread counts as its main one.
    """
    cdef void *chunk = oldest_chunk(state)
    if unlikely(reader.main_state != state_number(state)) and chunk != NULL:
        reader.main_state = state_number(state)
        reader.main_chunk = chunk
        if holds_gil() and not (<AssumingGil><void *>is_main_greenlet)():
            reader.main_chunk = NULL
    return 0 if likely(chunk == reader.main_chunk) else <uint64_t>chunk + (chunk != NULL)


cdef inline Running look() noexcept nogil:
    cdef Running found = Running(0, False, NULL)
    cdef PyThreadState *state = PyGILState_GetThisThreadState()
    cdef Reader *reader = this_reader() if state != NULL else NULL
    if reader == NULL:
        return found
    # This is `hold_interpreter` without its fence, since finalization frees a daemon thread's
    # state. It pairs with the barrier in close_python.
    store32(&reader.in_python, reader.in_python + 1)
    compiler_barrier()
    if unlikely(load64(&lock.gate) & FENCED):
        fence()
    if likely(not python_is_closed()) or holds_gil():
        found.task = <uint64_t>running_coroutine(state)
        found.is_coroutine = found.task != 0
        found.context = context_of(state)
        if not found.is_coroutine:
            found.task = greenlet_number(state, reader)
    release_interpreter(reader)
    return found


cdef Running running() noexcept nogil:
    return look()


cdef uint64_t current_task() noexcept nogil:
    return look().task


current_task()  # with the GIL, so that this thread's main greenlet is known
