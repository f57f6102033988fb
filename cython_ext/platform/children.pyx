"""Letting the processes that our threads start take signals.

A process inherits the signal mask of the thread that starts it, and ours block everything. A
forked child is seen to in threads.pyx, but CPython's other ways to start a process run no fork
hook. So their entries in its method tables are wrapped, which changes no object that a program can
see. On our threads, and on those that they start, the mask is open for the length of that call.
"""

from cpython.ref cimport PyObject

from .machine cimport load_pointer, replace_pointer, store_pointer
from .threads cimport has_our_mask

import posix
import sys


cdef extern from * nogil:
    """
    #include <signal.h>

    /* No calling convention of CPython's has more arguments, and spare ones are ignored. */
    typedef PyObject *(*sb_method)(void *, void *, void *, void *);

    #define sb_method_of(function) ((sb_method *)&((PyCFunctionObject *)(function))->m_ml->ml_meth)

    /* A signal that is pending stays blocked, since the program means to wait for it. */
    static PyObject *sb_call_unmasked(sb_method method, void *a, void *b, void *c, void *d) {
        sigset_t pending, before;
        sigpending(&pending);
        pthread_sigmask(SIG_SETMASK, &pending, &before);
        PyObject *result = method(a, b, c, d);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        return result;
    }
    """
    ctypedef PyObject *(*Method "sb_method")(void *, void *, void *, void *) noexcept nogil
    Method *method_of "sb_method_of"(PyObject *function)
    PyObject *call_unmasked "sb_call_unmasked"(Method, void *, void *, void *, void *)
    bint PyCFunction_Check(PyObject *)


cdef enum:
    FORK_EXEC, SPAWN, SPAWN_FROM_PATH, SYSTEM, WAYS

cdef Method originals[WAYS]
cdef bint is_done = False


cdef PyObject *call(int way, void *a, void *b, void *c, void *d) noexcept nogil:
    if has_our_mask():
        return call_unmasked(originals[way], a, b, c, d)
    return originals[way](a, b, c, d)


cdef PyObject *fork_exec(void *a, void *b, void *c, void *d) noexcept nogil:
    return call(FORK_EXEC, a, b, c, d)


cdef PyObject *spawn(void *a, void *b, void *c, void *d) noexcept nogil:
    return call(SPAWN, a, b, c, d)


cdef PyObject *spawn_from_path(void *a, void *b, void *c, void *d) noexcept nogil:
    return call(SPAWN_FROM_PATH, a, b, c, d)


cdef PyObject *system(void *a, void *b, void *c, void *d) noexcept nogil:
    return call(SYSTEM, a, b, c, d)


cdef void wrap(function, int way, Method wrapper) noexcept:
    """Two threads may do this at once, and neither may take the wrapper for the original."""
    if not PyCFunction_Check(<PyObject *>function):
        return
    cdef void **method = <void **>method_of(<PyObject *>function)
    replace_pointer(<void **>&originals[way], NULL, load_pointer(method))
    store_pointer(method, <void *>wrapper)


def let_children_take_signals():
    """Call this before a thread of ours runs a user's Python."""
    global is_done
    if is_done:
        return
    was_loaded = "_posixsubprocess" in sys.modules
    import _posixsubprocess

    if not was_loaded:
        sys.modules.pop("_posixsubprocess", None)  # a later import uses the same table
    wrap(_posixsubprocess.fork_exec, FORK_EXEC, fork_exec)
    wrap(posix.posix_spawn, SPAWN, spawn)
    wrap(posix.posix_spawnp, SPAWN_FROM_PATH, spawn_from_path)
    wrap(posix.system, SYSTEM, system)
    is_done = True  # Only now, or another thread could start a child too soon.
