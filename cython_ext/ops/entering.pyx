"""Taking the GIL on a library's behalf.

The core shuts native threads out when the interpreter begins to exit. The exiting thread itself
must still get in, because `atexit` functions and finalizers call operators.
"""

from libc.stdint cimport uint64_t

from ..interpreter cimport enter_python, leave_python
from ..machine cimport load64, store64, thread_pointer

import atexit


cdef extern from "Python.h" nogil:
    int PyGILState_Ensure()
    void release_gil_state "PyGILState_Release"(int)
    void *PyGILState_GetThisThreadState()


cdef uint64_t exiting_thread = 0  # atomic


cdef bint take_gil(Visit *visit) noexcept nogil:
    """Whether or not this thread has it. False if the thread must stay out of Python."""
    if enter_python(visit):
        return True
    if load64(&exiting_thread) != thread_pointer() or PyGILState_GetThisThreadState() == NULL:
        return False
    visit.reader = NULL
    visit.gil_state = PyGILState_Ensure()
    return True


cdef void give_gil_back(Visit *visit) noexcept nogil:
    if visit.reader != NULL:
        leave_python(visit)
    else:
        release_gil_state(visit.gil_state)


@atexit.register
def at_exit():
    """Registered after the core's, so it runs before."""
    store64(&exiting_thread, thread_pointer())
