"""This module runs Python on behalf of native code.

It gets in from any thread, puts off what needs the GIL, carries interrupts back out, and tells
greenlets apart.
"""

from cpython.function cimport PyFunction_Check
from cpython.method cimport PyMethod_Check
from cpython.pystate cimport PyInterpreterState, PyThreadState
from cpython.ref cimport Py_DECREF, Py_INCREF, Py_XDECREF
from libc cimport errno
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from posix.unistd cimport getpid

from ..platform.forks cimport hold_forks, release_forks
from ..platform.frames cimport copy_frames, measure_frames
from ..platform.machine cimport (
    fence, load32, load_pointer, pthread_atfork, replace32, replace_pointer, store32, swap_pointer,
    thread_id,
)
from ..platform.threads cimport after_seconds, poll
from .lock cimport barrier_for_readers, lock, lock_table, this_reader, unlock_table

from _signal import NSIG, getsignal


ctypedef void (*PutOff)(PyObject *) noexcept nogil


cdef extern from "platform/thread_states.h" nogil:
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


cdef struct Deferred:
    Disposal dispose
    void *item
    Deferred *next


cdef uint32_t closed = 0
cdef void *deferred = NULL  # atomic


cdef Reader *hold_interpreter() noexcept nogil:
    """Put off the interpreter's finalization. Return NULL once it is exiting."""
    cdef Reader *reader = this_reader()
    return reader if reader != NULL and hold_through(reader) else NULL


cdef inline bint hold_through(Reader *reader) noexcept nogil:
    store32(&reader.in_python, reader.in_python + 1)
    # Pairs with the barrier in close_python. Without it this thread could ask for the GIL during
    # finalization, where CPython ends or parks it inside its runtime's callback.
    fence()
    if python_is_closed():
        release_interpreter(reader)
        return False
    return True


cdef void release_interpreter(Reader *reader) noexcept nogil:
    store32(&reader.in_python, reader.in_python - 1)


cdef bint enter_python(PythonEntry *entry) noexcept nogil:
    """Take the GIL, whether or not this thread has it.

    Return False once the interpreter is exiting.
    """
    cdef Reader *reader = hold_interpreter()
    if reader == NULL:
        return False
    entry.reader = reader
    entry.saved_errno = errno.errno
    cdef bint is_new = reader.thread_state == NULL and PyGILState_GetThisThreadState() == NULL
    if is_new:
        # Making a thread state costs a hundred times the call, so the thread keeps it.
        hold_forks()
        reader.thread_state = PyThreadState_New(PyInterpreterState_Main())
        release_forks()
    entry.gil_state = PyGILState_Ensure()
    entry.pending[0] = NULL
    if PyErr_Occurred() != NULL:
        PyErr_Fetch(&entry.pending[0], &entry.pending[1], &entry.pending[2])
    if is_new:
        with gil:
            release_deferred()  # or threads could come faster than the service thread clears up
    return True


cdef void leave_python(PythonEntry *entry) noexcept nogil:
    if entry.pending[0] != NULL:
        PyErr_Restore(entry.pending[0], entry.pending[1], entry.pending[2])
    release_gil_state(entry.gil_state)
    release_interpreter(entry.reader)
    if entry.reader.interrupt != NULL:
        schedule_postponed(entry.reader)
    errno.errno = entry.saved_errno


cdef bint python_is_closed() noexcept nogil:
    # The second test serves a process that has dropped its atexit functions.
    return load32(&closed) or not Py_IsInitialized()


cdef bint has_left_python(const void *reader) noexcept nogil:
    return load32(&(<Reader *>reader).in_python) == 0


cdef void close_python(double timeout) noexcept nogil:
    """Keep native threads out from now on, and wait for those that are in.

    The caller must not have the GIL.
    """
    store32(&closed, 1)
    lock_table()
    barrier_for_readers()
    unlock_table()
    cdef uint64_t deadline = after_seconds(timeout)
    cdef Reader *own = this_reader()
    cdef Reader *reader = <Reader *>load_pointer(<void **>&lock.readers)
    while reader != NULL:
        if reader != own:
            poll(has_left_python, reader, deadline)
        reader = reader.next


cdef size_t measure_stack(unsigned int depth) noexcept nogil:
    cdef Reader *reader = hold_interpreter()  # finalization frees a daemon thread's frames
    if reader == NULL:
        return 0
    cdef size_t size = measure_frames(depth)
    release_interpreter(reader)
    return size


cdef void *copy_stack(unsigned int depth, Cursor *cursor) noexcept nogil:
    cdef Reader *reader = hold_interpreter()
    if reader == NULL:
        return NULL
    cdef void *copy = copy_frames(depth, cursor)
    release_interpreter(reader)
    return copy


cdef void defer_release(Disposal dispose, void *item) noexcept nogil:
    """Leave the item to the next `release_deferred`.

    The caller runs that, or asks the service thread for it.
    """
    cdef Deferred *entry = <Deferred *>malloc(sizeof(Deferred))
    if entry == NULL:
        return
    entry.dispose = dispose
    entry.item = item
    while True:
        entry.next = <Deferred *>load_pointer(&deferred)
        if replace_pointer(&deferred, entry.next, entry):
            return


cdef void drop_reference(void *reference) noexcept:
    Py_XDECREF(<PyObject *>reference)


cdef void defer_decref(PyObject *reference) noexcept nogil:
    defer_release(drop_reference, reference)


cdef bint has_deferred() noexcept nogil:
    return load_pointer(&deferred) != NULL


cdef void release_deferred() noexcept:
    if not has_deferred():
        return
    cdef Deferred *entry = <Deferred *>swap_pointer(&deferred, NULL)
    cdef Deferred taken
    while entry != NULL:
        taken = entry[0]
        free(entry)
        if taken.dispose != NULL:
            taken.dispose(taken.item)
        entry = taken.next


cdef void drop_thread_state(void *state) noexcept:
    if not python_is_closed():  # finalization deletes them all
        delete_foreign_state(<PyThreadState *>state, defer_decref)
        release_deferred()


cdef void end_thread_state(Reader *reader) noexcept nogil:
    """Dispose of the state of a native thread that is ending.

    The caller then asks for a release.
    """
    cdef bint deleted = False
    if FREE_THREADED and hold_through(reader):
        hold_forks()
        deleted = delete_own_state(<PyThreadState *>reader.thread_state, defer_decref)
        release_forks()
        release_interpreter(reader)
    if not deleted:
        defer_release(drop_thread_state, reader.thread_state)


cdef void after_fork_in_child() noexcept nogil:
    """Forget the other threads' states, since CPython deletes those itself."""
    cdef Deferred *entry = <Deferred *>deferred
    while entry != NULL:
        if entry.dispose == drop_thread_state:
            entry.dispose = NULL
        entry = entry.next


pthread_atfork(NULL, NULL, after_fork_in_child)


cdef void close_in_child() noexcept nogil:
    store32(&closed, 1)


def close_in_forks():
    """Close Python in every forked child.

    That is for a Python that the program knows nothing of, and so forks without its leave.
    """
    pthread_atfork(NULL, NULL, close_in_child)


# ---- Recognizing an interrupt, and carrying one past native code, through which nothing can rise.

cdef extern from "Python.h":
    enum:
        CO_VARARGS
    int Py_AddPendingCall(int (*)(void *) except -1, void *) nogil
    PyObject *PyException_GetTraceback(object)


cdef uint32_t scheduled = 0  # atomic


cpdef bint is_interrupt(error) noexcept:
    """Return whether it is no `Exception`, like Ctrl-C, or was raised by a signal handler."""
    return not isinstance(error, Exception) or is_from_signal_handler(error)


cdef bint is_main_thread() noexcept nogil:
    return thread_id() == getpid()


cdef bint is_from_signal_handler(error) noexcept:
    """Return whether a signal handler raised it.

    Python runs those wherever the main thread is, so only the traceback shows it.
    """
    cdef PyObject *first = PyException_GetTraceback(error)
    if first == NULL:
        return False
    traceback = <object>first
    Py_DECREF(traceback)
    if not is_main_thread():
        return False
    installed = installed_handlers()
    while traceback is not None:
        frame = traceback.tb_frame
        if any([frame.f_code is code for code in installed]) or has_signal_arguments(frame):
            return True
        traceback = traceback.tb_next
    return False


cdef list installed_handlers():
    """Return the code of each signal handler that is written in Python."""
    handlers = [getsignal(number) for number in range(1, NSIG)]
    functions = [each.__func__ if PyMethod_Check(each) else each for each in handlers]
    return [each.__code__ for each in functions if PyFunction_Check(each)]


cdef bint has_signal_arguments(frame):
    """Return whether the frame's arguments include a number and the frame that it interrupted.

    That shows a signal handler which has uninstalled itself.
    """
    code = frame.f_code
    cdef bint has_rest = code.co_flags & CO_VARARGS
    if code.co_argcount < 2 and not has_rest or frame.f_back is None:
        return False
    names, variables = code.co_varnames, frame.f_locals
    arguments = [variables.get(name) for name in names[:code.co_argcount]]
    rest = variables.get(names[code.co_argcount + code.co_kwonlyargcount]) if has_rest else None
    if type(rest) is tuple:
        arguments += rest
    for at in range(1, len(arguments)):
        if arguments[at] is frame.f_back and type(arguments[at - 1]) is int:
            return True
    return False


cdef void postpone(error) noexcept:
    """Keep it for `raise_postponed`, which on the main thread also runs by itself."""
    cdef Reader *reader = this_reader()
    if reader != NULL and reader.interrupt == NULL:
        Py_INCREF(error)
        reader.interrupt = <PyObject *>error
        schedule_postponed(reader)


cdef void schedule_postponed(Reader *reader) noexcept nogil:
    if not load32(&reader.in_python) and is_main_thread() and replace32(&scheduled, 0, 1):
        if Py_AddPendingCall(raise_as_scheduled, NULL) != 0:
            store32(&scheduled, 0)


cdef int raise_as_scheduled(void *_) except -1:
    store32(&scheduled, 0)
    return raise_postponed()


cdef int raise_postponed() except -1:
    """Raise the postponed interrupt, if there is one.

    It waits while native code is further up the stack, since it would break off another handler.
    """
    cdef Reader *reader = this_reader()
    if reader == NULL or reader.interrupt == NULL or load32(&reader.in_python):
        return 0
    error = <object>reader.interrupt
    reader.interrupt = NULL
    Py_DECREF(error)
    raise error


# ---- Which greenlet a dispatch belongs to.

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
    """Make the first chunk of a greenlet that has not yet run any Python, and return it.

    That chunk lasts as long as the greenlet does.
    """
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
