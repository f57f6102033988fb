"""This module lets the processes that our threads start take signals.

A process inherits the signal mask of the thread that starts it, and ours block everything. A
forked child is seen to in threads.pyx, but CPython's other ways to start a process run no fork
hook. So their entries in its method tables are wrapped, which changes no object that a program can
see. On our threads, and on those that they start, the mask is open for the length of that call.
`os.system` lasts as long as its child does, so there only the child gets an open mask.
"""

from cpython.ref cimport PyObject

from .machine cimport load_pointer, replace_pointer, store_pointer
from .threads cimport has_our_mask

import posix
import sys


cdef extern from * nogil:
    """
    #include <signal.h>
    #include <spawn.h>
    #include <sys/wait.h>
    #include <unistd.h>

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

    /* Returns what system() would, but starts the shell with no signal blocked. */
    static int sb_run_shell(char *command) {
        char *words[] = {"sh", "-c", command, NULL};
        posix_spawnattr_t attributes;
        sigset_t none;
        pid_t child;
        int status;
        sigemptyset(&none);
        posix_spawnattr_init(&attributes);
        posix_spawnattr_setsigmask(&attributes, &none);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
        int error = posix_spawn(&child, "/bin/sh", NULL, &attributes, words, environ);
        posix_spawnattr_destroy(&attributes);
        if (error) return 127 << 8;
        while (waitpid(child, &status, 0) < 0)
            if (errno != EINTR) return -1;
        return status;
    }

    /* Any other arguments are an error, which the original reports. */
    static int sb_is_one_command(size_t count, PyObject *keywords) {
        if (keywords == NULL || PyTuple_GET_SIZE(keywords) == 0) return count == 1;
        return count == 0 && PyTuple_GET_SIZE(keywords) == 1 &&
               PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), "command") == 0;
    }

    /* This is os.system, given its one argument. */
    static PyObject *sb_system(PyObject *argument) {
        PyObject *command, *result = NULL;
        if (!PyUnicode_FSConverter(argument, &command)) return NULL;
        if (PySys_Audit("os.system", "(O)", command) == 0) {
            PyThreadState *state = PyEval_SaveThread();
            int status = sb_run_shell(PyBytes_AS_STRING(command));
            PyEval_RestoreThread(state);
            result = PyLong_FromLong(status);
        }
        Py_DECREF(command);
        return result;
    }
    """
    bint is_one_command "sb_is_one_command"(size_t count, PyObject *keywords)
    PyObject *system_unmasked "sb_system"(PyObject *command)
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


cdef PyObject *system(void *module, void *arguments, void *count, void *keywords) noexcept nogil:
    if has_our_mask() and is_one_command(<size_t>count, <PyObject *>keywords):
        return system_unmasked((<PyObject **>arguments)[0])
    return call(SYSTEM, module, arguments, count, keywords)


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
