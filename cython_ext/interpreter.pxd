from cpython.ref cimport PyObject

from .lock cimport Reader


cdef extern from "Python.h" nogil:
    """
    /* Not PyGILState_Check, which says yes to everybody once a subinterpreter has existed. */
    static inline int sb_holds_gil(void) {
        PyThreadState *own = PyGILState_GetThisThreadState();
    #if PY_VERSION_HEX >= 0x030D0000
        return own != NULL && own == PyThreadState_GetUnchecked();
    #else
        return own != NULL && own == _PyThreadState_UncheckedGet();
    #endif
    }
    """
    bint holds_gil "sb_holds_gil"()


cdef struct Visit:  # one stay in Python, from native code
    Reader *reader
    int gil_state
    int saved_errno
    PyObject *pending[3]  # the exception that was in flight when the runtime called us


ctypedef void (*Disposal)(void *) noexcept

cdef Reader *hold_interpreter() noexcept nogil
cdef void release_interpreter(Reader *reader) noexcept nogil
cdef bint enter_python(Visit *visit) noexcept nogil
cdef void leave_python(Visit *visit) noexcept nogil
cdef bint python_is_closed() noexcept nogil
cdef void close_python(double timeout) noexcept nogil

cdef void bury(Disposal dispose, void *remains) noexcept nogil
cdef void bury_reference(PyObject *reference) noexcept nogil
cdef bint has_remains() noexcept nogil
cdef void sweep() noexcept
cdef void end_thread_state(Reader *reader) noexcept nogil
