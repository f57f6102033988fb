"""Recognizing an interrupt, and carrying one past native code, through which nothing can rise."""

from cpython.function cimport PyFunction_Check
from cpython.method cimport PyMethod_Check
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.stdint cimport uint32_t
from posix.unistd cimport getpid

from .lock cimport this_reader
from .machine cimport load32, replace32, store32, thread_id

from _signal import NSIG, getsignal


cdef extern from "Python.h":
    enum:
        CO_VARARGS
    int Py_AddPendingCall(int (*)(void *) except -1, void *) nogil
    PyObject *PyException_GetTraceback(object)


cdef uint32_t scheduled = 0  # atomic


cpdef bint is_interrupt(error) noexcept:
    """Whether it is no `Exception`, like Ctrl-C or a greenlet's kill, or is a signal handler's."""
    return not isinstance(error, Exception) or is_from_signal_handler(error)


cdef bint is_main_thread() noexcept nogil:
    return thread_id() == getpid()


cdef bint is_from_signal_handler(error) noexcept:
    """Python runs those wherever the main thread is, so only the traceback shows it."""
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
    """The code of each."""
    handlers = [getsignal(number) for number in range(1, NSIG)]
    functions = [each.__func__ if PyMethod_Check(each) else each for each in handlers]
    return [each.__code__ for each in functions if PyFunction_Check(each)]


cdef bint has_signal_arguments(frame):
    """A number, and the frame that it interrupted. A handler may have uninstalled itself."""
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
    """Not yet while native code is further up the stack: it would break off another handler."""
    cdef Reader *reader = this_reader()
    if reader == NULL or reader.interrupt == NULL or load32(&reader.in_python):
        return 0
    error = <object>reader.interrupt
    reader.interrupt = NULL
    Py_DECREF(error)
    raise error
