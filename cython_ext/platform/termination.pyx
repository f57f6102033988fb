"""A worker waits on this thread for word that it is about to be terminated.

It has no Python thread state while it waits, so the worker still counts as having one thread.
"""

from cpython.ref cimport Py_INCREF, PyObject
from libc.stdlib cimport malloc
from libc.string cimport strdup
from posix.fcntl cimport O_CLOEXEC, O_RDONLY, open
from posix.unistd cimport close

from .threads cimport init_thread, spawn


cdef extern from * nogil:
    """
    #include <dlfcn.h>
    #include <signal.h>

    /* A handler in Python may let the worker go on. PyTorch's, which is in C, ends it. */
    static int sb_sigterm_ends_us(void) {
        struct sigaction action;
        Dl_info handler, python;
        sigaction(SIGTERM, NULL, &action);
        if (action.sa_handler == SIG_DFL) return 1;
        return dladdr((void *)action.sa_handler, &handler)
            && dladdr((void *)Py_IsInitialized, &python) && handler.dli_fbase != python.dli_fbase;
    }
    """
    bint sigterm_ends_us "sb_sigterm_ends_us"()
    bint Py_IsInitialized()


cdef struct Waiter:  # never freed
    char *path
    PyObject *function


cdef void *wait_for_word(void *argument) noexcept nogil:
    cdef Waiter *waiter = <Waiter *>argument
    init_thread("sb-finish")
    cdef int fifo = open(waiter.path, O_RDONLY | O_CLOEXEC)
    if fifo < 0:
        return NULL
    if sigterm_ends_us() and Py_IsInitialized():
        with gil:
            (<object>waiter.function)()
    close(fifo)
    return NULL


def call_before_termination(bytes path not None, function):
    """Call `function` when that FIFO is opened for writing, unless we would survive a SIGTERM."""
    cdef Waiter *waiter = <Waiter *>malloc(sizeof(Waiter))
    if waiter == NULL:
        raise MemoryError
    waiter.path = strdup(path)
    if waiter.path == NULL:
        raise MemoryError
    Py_INCREF(function)
    waiter.function = <PyObject *>function
    spawn(wait_for_word, waiter)
