"""Which greenlet a dispatch belongs to."""

from .interpreter cimport hold_interpreter, release_interpreter
from .interrupts cimport postpone
from .lock cimport lock


cdef extern from "Python.h" nogil:
    """
    static int sb_has_chunk(void *wanted) {
        PyThreadState *state = PyGILState_GetThisThreadState();
        _PyStackChunk *chunk = state != NULL ? state->datastack_chunk : NULL;
        while (chunk != NULL && chunk != wanted) chunk = chunk->previous;
        return chunk != NULL;
    }
    """
    bint has_chunk "sb_has_chunk"(void *chunk)


cdef object python_function = eval("lambda: None", {})  # what Cython compiles has no frame


cdef void *first_chunk() noexcept nogil:
    """For a greenlet that has not yet run any Python. Its first chunk lasts as long as it does."""
    with gil:
        try:
            python_function()
        except BaseException as error:  # a signal handler's
            postpone(error)
    return newest_chunk()


cdef bint is_current_task(Reader *reader, void *task) noexcept nogil:
    if hold_interpreter() == NULL:  # finalization frees a daemon thread's chunks
        return True
    cdef bint found = has_chunk(task)
    release_interpreter(reader)
    return found


lock.is_current_task = is_current_task
