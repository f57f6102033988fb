from cpython.ref cimport PyObject

from ..platform.machine cimport unlikely
from ..platform.memory cimport Cursor
from .lock cimport Frame, OwnFrames, Reader, next_own_frame


cdef struct PythonEntry:  # one stay in Python, from native code
    Reader *reader
    int gil_state
    int saved_errno
    PyObject *pending[3]  # the exception that was in flight when the runtime called us


ctypedef void (*Disposal)(void *) noexcept

cdef bint enter_python(PythonEntry *entry) noexcept nogil
cdef void leave_python(PythonEntry *entry) noexcept nogil
cdef bint python_is_closed() noexcept nogil
cdef void close_python(double timeout) noexcept nogil

cdef Reader *hold_interpreter() noexcept nogil
cdef void release_interpreter(Reader *reader) noexcept nogil
cdef size_t measure_stack(unsigned int depth) noexcept nogil
cdef void *copy_stack(unsigned int depth, Cursor *cursor) noexcept nogil

cdef void defer_release(Disposal dispose, void *item) noexcept nogil
cdef void defer_decref(PyObject *reference) noexcept nogil
cdef bint has_deferred() noexcept nogil
cdef void release_deferred() noexcept
cdef void end_thread_state(Reader *reader) noexcept nogil


# An interrupt is an exception that is the program's affair, wherever in our code it is raised.
cpdef bint is_interrupt(error) noexcept
cdef bint is_from_signal_handler(error) noexcept
cdef bint is_main_thread() noexcept nogil

cdef void postpone(error) noexcept
cdef int raise_postponed() except -1


# Telling apart the greenlets of one thread, without importing greenlet or needing the GIL.
#
# CPython keeps Python frames in a list of chunks, and each greenlet has a list of its own. The
# chunk that is newest when a dispatch begins stays in that list until it ends, so it names a task.
cdef extern from "Python.h" nogil:
    """
    #define sb_newest_chunk() ((void *)PyThreadState_Get()->datastack_chunk)
    """
    void *newest_chunk "sb_newest_chunk"()


cdef void *first_chunk() noexcept nogil


cdef inline void claim_frame(Frame *frame, Reader *reader) noexcept nogil:
    """Note whose frame this is, with the GIL, before Python handlers run.

    Afterwards set `frame.task` back to NULL.
    """
    cdef void *task = newest_chunk()
    cdef OwnFrames walk
    if unlikely(frame != &reader.frames[0]) and not reader.interleaved:
        walk = OwnFrames(reader, 0)
        next_own_frame(&walk)  # which notices if the first frame is another greenlet's
    frame.task = first_chunk() if unlikely(task == NULL) else task
