"""This module runs Python inside a RecordFunction callback, and takes its errors to the program.

PyTorch swallows what a callback throws. But it hands an operator's warnings to Python as the
program's call returns, and the call raises whatever that raises. So an error travels as a warning,
which a filter of ours turns back into the error. Where a call collects no warnings, as one through
`torch.ops` before PyTorch 2.16, the error becomes the thread's asynchronous exception instead.
"""

cimport cython
from cpython.ref cimport Py_XDECREF, PyObject
from libc.stdint cimport int64_t, uint16_t, uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport strcmp
from posix.dlfcn cimport dlsym
from posix.unistd cimport usleep

from ...platform.machine cimport (
    add64, load64, load_seq_cst64, pthread_atfork, pthread_getspecific, pthread_key_create,
    pthread_key_t, pthread_setspecific, store64, thread_pointer,
)

import atexit
import itertools
import warnings


cdef extern from "Python.h" nogil:
    """
    #define sb_take_asynchronous() \\
        __atomic_exchange_n(&PyThreadState_Get()->async_exc, NULL, __ATOMIC_ACQ_REL)
    """
    PyObject *take_asynchronous "sb_take_asynchronous"()
    int PyThreadState_SetAsyncExc(unsigned long thread, PyObject *kind)
    unsigned long PyThread_get_thread_ident()
    void PyErr_Fetch(PyObject **, PyObject **, PyObject **)
    void PyErr_Restore(PyObject *, PyObject *, PyObject *)
    int PyGILState_Ensure()
    void release_gil_state "PyGILState_Release"(int)
    bint Py_IsInitialized()


cdef struct Location:  # c10::SourceLocation
    const char *function
    const char *file
    uint32_t line


ctypedef void (*AssumingGil)(Errand, void *) noexcept nogil
ctypedef void (*MakeWarning)(void *, uint16_t kind, Location, const char *, bint) noexcept nogil
ctypedef void (*Warn)(void *warning) noexcept nogil
ctypedef const char ****(*GetHandler)() noexcept nogil
ctypedef unsigned char (*IsRecording)() noexcept nogil
ctypedef void (*SetRecording)(bint) noexcept nogil

cdef MakeWarning make_warning
cdef Warn warn
cdef GetHandler warning_handler
cdef Warn set_warning_handler
cdef void *deaf_methods[3]  # two destructors, and the one that is given a warning
cdef void **deaf_handler = deaf_methods
cdef IsRecording is_recording
cdef SetRecording set_recording
cdef void *library = NULL
cdef pthread_key_t key
cdef uint64_t holders = 0, closer = 0  # atomic
cdef object set_eval_frame, get_tracing, set_tracing, no_functions
cdef object numbers = itertools.count()


cdef Thread *this_thread() noexcept nogil:
    """Return this thread's state, or NULL if memory has run out."""
    cdef Thread *thread = <Thread *>pthread_getspecific(key)
    if thread == NULL:
        thread = <Thread *>calloc(1, sizeof(Thread))
        if thread != NULL:
            thread.keys = <uint64_t *>dlsym(library, "_ZN3c104impl26raw_local_dispatch_key_setE")
            pthread_setspecific(key, thread)
    return thread


# ---- The interpreter's end, which frees a daemon thread's frames, and parks one that wants the GIL

cdef bint hold_interpreter() noexcept nogil:
    add64(&holders, 1)  # pairs with `close`, which writes `closer` and then reads this
    cdef uint64_t only = load_seq_cst64(&closer)
    if only == 0 or only == thread_pointer() and Py_IsInitialized():
        return True
    release_interpreter()
    return False


cdef void release_interpreter() noexcept nogil:
    add64(&holders, -1)


@atexit.register
def close():
    """Keep all other threads out of Python from now on, and wait a while for those that are in."""
    cdef int waits = 0
    store64(&closer, thread_pointer())
    with nogil:
        while <int64_t>add64(&holders, 0) > 0 and waits < 2000:
            usleep(1000)
            waits += 1


cdef void after_fork_in_child() noexcept nogil:
    store64(&holders, 0)
    if load64(&closer):
        store64(&closer, thread_pointer())


# ---- Hiding our own operators

@cython.final
@cython.freelist(8)
cdef class Aside:
    """This block hides its operators from profilers, tracers, the compiler, autocast and autograd.

    With `plainly`, neither does a mode, a subclass or a function transform.
    """

    cdef uint64_t *excluded
    cdef uint64_t before
    cdef bint plainly, was_recording
    cdef object compiler, tracing, functions

    def __cinit__(self, bint plainly):
        self.plainly = plainly

    cdef int enter(self) except -1:
        cdef Thread *thread = this_thread()
        if thread == NULL:
            raise MemoryError
        self.compiler = set_eval_frame(None)
        if thread.keys[0] & keys.tracer:
            self.tracing = get_tracing()
            set_tracing(None)
        if self.plainly:
            self.functions = no_functions()
            self.functions.__enter__()
        self.excluded, self.before = &thread.keys[1], thread.keys[1]
        self.excluded[0] = self.before & ~keys.autocast | keys.autograd
        if self.plainly:
            self.excluded[0] |= keys.python | keys.transforms
        self.was_recording = is_recording()
        set_recording(False)
        return 0

    cdef int leave(self) except -1:
        set_recording(self.was_recording)
        self.excluded[0] = self.before
        if self.functions is not None:
            self.functions.__exit__(None, None, None)
        if self.tracing is not None:
            set_tracing(self.tracing)
        if self.compiler is not None:
            set_eval_frame(self.compiler)
        return 0

    def __enter__(self):
        self.enter()

    def __exit__(self, _kind, _error, _traceback):
        self.leave()


# ---- Errors

cdef void do_nothing() noexcept nogil:
    pass


cdef void *swap_warning_handler(void *handler) noexcept nogil:
    """Give the thread a handler, or with NULL one that drops its warnings. Return the old one."""
    cdef void *old = <void *>warning_handler()
    set_warning_handler(handler if handler != NULL else <void *>&deaf_handler)
    return old


cdef class Courier:
    """A courier acts as a warning filter's pattern, and raises its error at its own warning."""

    cdef object error
    cdef str text
    cdef list filters

    def match(self, text):
        if text.startswith(self.text):
            self.filters[:] = [each for each in self.filters if each[1] is not self]
            raise self.error


cdef int send_as_warning(error) except -1:
    cdef uint64_t warning[16]  # never destroyed: its text is short enough to lie inside it
    cdef Courier courier = Courier()
    courier.error, courier.text = error, f"stop {next(numbers):x}."
    courier.filters = getattr(warnings, "_get_filters", lambda: warnings.filters)()
    courier.filters.insert(0, ("always", courier, UserWarning, None, 0))
    make_warning(warning, 0, Location("", "", 0), courier.text.encode(), False)
    warn(warning)
    return 0


cdef int raise_in_program(error) except -1:
    # The handler's table of methods follows its type's description, which has the name.
    if strcmp(warning_handler()[0][-1][1], "N3c1014WarningHandlerE") != 0:
        return send_as_warning(error)
    kind = type(error)  # an asynchronous exception has to be a class
    carrier = type(kind.__name__, (kind,), {"__new__": lambda _: error})
    PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), <PyObject *>carrier)
    return 0


cdef void run_with_gil(Errand errand, void *argument) noexcept:
    cdef Aside aside = Aside.__new__(Aside, False)
    try:
        aside.enter()
        try:
            errand(argument)
        finally:
            aside.leave()
    except BaseException as error:
        raise_in_program(error)


cdef void run_python(Errand errand, void *argument) noexcept nogil:
    """Run it with the GIL, unless Python is exiting. The program's call raises what it raises."""
    cdef PyObject *rising[3]
    if not hold_interpreter():
        return
    cdef int state = PyGILState_Ensure()
    cdef PyObject *waiting = take_asynchronous()  # which is for the program, not for a handler
    PyErr_Fetch(&rising[0], &rising[1], &rising[2])
    (<AssumingGil><void *>run_with_gil)(errand, argument)
    if waiting != NULL:
        PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), waiting)
        with gil:
            Py_XDECREF(waiting)
    PyErr_Restore(rising[0], rising[1], rising[2])
    release_gil_state(state)
    release_interpreter()


def configure(torch, uintptr_t handle, symbols, Keys sets):
    global library, keys, make_warning, warn, warning_handler, is_recording, set_recording
    global set_eval_frame, get_tracing, set_tracing, no_functions, set_warning_handler
    library, keys = <void *>handle, sets
    make_warning = <MakeWarning><uintptr_t>symbols["make_warning"]
    warn = <Warn><uintptr_t>symbols["warn"]
    warning_handler = <GetHandler><uintptr_t>symbols["warning_handler"]
    set_warning_handler = <Warn><uintptr_t>symbols["set_warning_handler"]
    is_recording = <IsRecording><uintptr_t>symbols["is_recording"]
    set_recording = <SetRecording><uintptr_t>symbols["set_recording"]
    set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame
    get_tracing, set_tracing = torch._C._get_tracing_state, torch._C._set_tracing_state
    no_functions = torch._C.DisableTorchFunction


deaf_methods[2] = <void *>do_nothing
if pthread_key_create(&key, free) != 0:
    raise ImportError("PyTorch's sources need a pthread key, and this process has none left")
pthread_atfork(NULL, NULL, after_fork_in_child)
