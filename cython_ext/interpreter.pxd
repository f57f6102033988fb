from cpython.ref cimport PyObject

from .lock cimport Reader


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
