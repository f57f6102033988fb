"""Getting into Python from any thread, and putting off what needs the GIL until someone has it."""

from cpython.pystate cimport PyInterpreterState, PyThreadState
from cpython.ref cimport Py_XDECREF
from libc cimport errno
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from posix.unistd cimport usleep

from .forks cimport hold_forks, release_forks
from .interrupts cimport schedule_postponed
from .lock cimport lock, this_reader
from .machine cimport (
    fence, load32, load_pointer, now, pthread_atfork, replace_pointer, store32, swap_pointer,
)


ctypedef void (*PutOff)(PyObject *) noexcept nogil


cdef extern from "thread_states.h" nogil:
    const bint FREE_THREADED "SB_FREE_THREADED"
    void delete_foreign_state "sb_delete_foreign_state"(PyThreadState *, PutOff)
    bint delete_own_state "sb_delete_own_state"(PyThreadState *, PutOff)


cdef extern from "Python.h" nogil:
    int PyGILState_Ensure()
    void release_gil_state "PyGILState_Release"(int)
    PyThreadState *PyGILState_GetThisThreadState()
    PyObject *PyErr_Occurred()
    void PyErr_Fetch(PyObject **, PyObject **, PyObject **)
    void PyErr_Restore(PyObject *, PyObject *, PyObject *)
    PyThreadState *PyThreadState_New(PyInterpreterState *)
    PyInterpreterState *PyInterpreterState_Main()
    bint Py_IsInitialized()


cdef struct Grave:
    Disposal dispose
    void *remains
    Grave *next


cdef uint32_t closed = 0
cdef void *graves = NULL  # atomic


cdef Reader *hold_interpreter() noexcept nogil:
    """Put off the interpreter's finalization. NULL once it is exiting."""
    cdef Reader *reader = this_reader()
    return reader if reader != NULL and hold_through(reader) else NULL


cdef inline bint hold_through(Reader *reader) noexcept nogil:
    store32(&reader.in_python, reader.in_python + 1)
    # Pairs with the fence in close_python. Without it this thread could ask for the GIL during
    # finalization, where CPython ends or parks it inside its runtime's callback.
    fence()
    if python_is_closed():
        release_interpreter(reader)
        return False
    return True


cdef void release_interpreter(Reader *reader) noexcept nogil:
    store32(&reader.in_python, reader.in_python - 1)


cdef bint enter_python(Visit *visit) noexcept nogil:
    """Take the GIL, whether or not this thread has it. False once the interpreter is exiting."""
    cdef Reader *reader = hold_interpreter()
    if reader == NULL:
        return False
    visit.reader = reader
    visit.saved_errno = errno.errno
    cdef bint is_new = reader.thread_state == NULL and PyGILState_GetThisThreadState() == NULL
    if is_new:
        # Making a thread state costs a hundred times the call, so the thread keeps it.
        hold_forks()
        reader.thread_state = PyThreadState_New(PyInterpreterState_Main())
        release_forks()
    visit.gil_state = PyGILState_Ensure()
    visit.pending[0] = NULL
    if PyErr_Occurred() != NULL:
        PyErr_Fetch(&visit.pending[0], &visit.pending[1], &visit.pending[2])
    if is_new:
        with gil:
            sweep()  # or threads could come faster than the service thread clears up after them
    return True


cdef void leave_python(Visit *visit) noexcept nogil:
    if visit.pending[0] != NULL:
        PyErr_Restore(visit.pending[0], visit.pending[1], visit.pending[2])
    release_gil_state(visit.gil_state)
    release_interpreter(visit.reader)
    if visit.reader.interrupt != NULL:
        schedule_postponed(visit.reader)
    errno.errno = visit.saved_errno


cdef bint python_is_closed() noexcept nogil:
    # The second test serves a process that has dropped its atexit functions.
    return load32(&closed) or not Py_IsInitialized()


cdef void close_python(double timeout) noexcept nogil:
    """Keep native threads out from now on, and wait for those that are in. Without the GIL."""
    store32(&closed, 1)
    fence()
    cdef uint64_t deadline = now() + <uint64_t>(timeout * 1e9)
    cdef Reader *own = this_reader()
    cdef Reader *reader = <Reader *>load_pointer(<void **>&lock.readers)
    while reader != NULL:
        while reader != own and load32(&reader.in_python) and now() < deadline:
            usleep(200)
        reader = reader.next


cdef void bury(Disposal dispose, void *remains) noexcept nogil:
    """Have the next `sweep` call `dispose`. The caller sweeps, or asks the service thread to."""
    cdef Grave *grave = <Grave *>malloc(sizeof(Grave))
    if grave == NULL:
        return
    grave.dispose = dispose
    grave.remains = remains
    while True:
        grave.next = <Grave *>load_pointer(&graves)
        if replace_pointer(&graves, grave.next, grave):
            return


cdef void drop_reference(void *reference) noexcept:
    Py_XDECREF(<PyObject *>reference)


cdef void bury_reference(PyObject *reference) noexcept nogil:
    bury(drop_reference, reference)


cdef bint has_remains() noexcept nogil:
    return load_pointer(&graves) != NULL


cdef void sweep() noexcept:
    if not has_remains():
        return
    cdef Grave *grave = <Grave *>swap_pointer(&graves, NULL)
    cdef Grave buried
    while grave != NULL:
        buried = grave[0]
        free(grave)
        if buried.dispose != NULL:
            buried.dispose(buried.remains)
        grave = buried.next


cdef void drop_thread_state(void *state) noexcept:
    if not python_is_closed():  # finalization deletes them all
        delete_foreign_state(<PyThreadState *>state, bury_reference)
        sweep()


cdef void end_thread_state(Reader *reader) noexcept nogil:
    """For a native thread that is ending. The caller asks the service thread to sweep."""
    cdef bint deleted = False
    if FREE_THREADED and hold_through(reader):
        hold_forks()
        deleted = delete_own_state(<PyThreadState *>reader.thread_state, bury_reference)
        release_forks()
        release_interpreter(reader)
    if not deleted:
        bury(drop_thread_state, reader.thread_state)


cdef void after_fork_in_child() noexcept nogil:
    """CPython deletes the other threads' states itself."""
    cdef Grave *grave = <Grave *>graves
    while grave != NULL:
        if grave.dispose == drop_thread_state:
            grave.dispose = NULL
        grave = grave.next


pthread_atfork(NULL, NULL, after_fork_in_child)
