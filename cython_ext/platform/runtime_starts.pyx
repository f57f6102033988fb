"""This module takes a call of `sb_runtime_starts`, of switchboard_source.h, into Python.

The runtime is in the middle of its start, and may hold a lock. If Python ran there beside other
Python threads, one of them could take the GIL and then wait for that lock, and both would hang. So
unless the caller is alone, another thread attaches, and the caller waits only while that is safe.
"""

from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc
from libc.string cimport strcmp, strdup

from .machine cimport load32, load_pointer, replace32, replace_pointer, store32
from .threads cimport after_seconds, holds_gil, init_thread, poll, spawn


cdef extern from * nogil:
    """
    #include <dlfcn.h>

    static void (*sb_on_start)(const char *);

    __attribute__((visibility("default"))) void sb_runtime_starts_v1(const char *source) {
        sb_on_start(source);
    }

    /* Libraries that are loaded from now on find that function. */
    static void sb_publish(void (*on_start)(const char *)) {
        Dl_info own;
        sb_on_start = on_start;
        if (dladdr(&sb_on_start, &own)) dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
    }

    static int sb_is_only_python_thread(void) {
        PyThreadState *own = PyGILState_GetThisThreadState();
        return own != NULL && own->prev == NULL && own->next == NULL;
    }
    """
    void publish "sb_publish"(void (*)(const char *) noexcept nogil)
    bint is_only_python_thread "sb_is_only_python_thread"()
    bint Py_IsInitialized()
    void *RTLD_DEFAULT
    void *dlsym(void *, const char *)


cdef extern from "Python.h":
    int Py_AddPendingCall(int (*)(void *) except -1, void *) nogil


cdef enum:
    WAITING, ATTACHING, LATE, DONE

cdef double TIMEOUT_SECONDS = 5


cdef struct Wait:  # never freed
    char *source
    PyObject *attach
    PyObject *resume
    uint32_t state, has_attached  # atomic
    Wait *next


cdef void *waits = NULL  # atomic; grows at the front


cdef int raise_later(void *error) except -1:
    owned = <object>error
    Py_DECREF(owned)
    raise owned


cdef void attach(Wait *wait) noexcept nogil:
    with gil:
        try:
            (<object>wait.attach)()
        except BaseException as error:  # an interrupt, which cannot rise through the runtime
            Py_INCREF(error)
            Py_AddPendingCall(raise_later, <void *>error)
    replace32(&wait.state, ATTACHING, DONE)
    store32(&wait.has_attached, 1)


cdef void *attach_on_own_thread(void *wait) noexcept nogil:
    init_thread("sb-attach")
    attach(<Wait *>wait)
    return NULL


cdef bint has_attached(const void *wait) noexcept nogil:
    return load32(&(<Wait *>wait).has_attached)


cdef int await_attach(void *wait) except -1:
    with nogil:
        poll(has_attached, wait, after_seconds(TIMEOUT_SECONDS))
    if (resume := <object>(<Wait *>wait).resume) is not None:
        resume()
    return 0


cdef void hand_over(Wait *wait) noexcept nogil:
    """Have the source attached on a thread of ours.

    A caller that has the GIL might never get it back, so it cannot wait inside the runtime.

    The main thread then waits at its next line of Python.
    """
    if spawn(attach_on_own_thread, wait):
        if holds_gil():
            Py_AddPendingCall(await_attach, wait)
        else:
            poll(has_attached, wait, after_seconds(TIMEOUT_SECONDS))
    replace32(&wait.state, ATTACHING, LATE)


cdef void on_start(const char *source) noexcept nogil:
    cdef Wait *wait = <Wait *>load_pointer(&waits)
    while wait != NULL and Py_IsInitialized():
        if strcmp(wait.source, source) == 0 and replace32(&wait.state, WAITING, ATTACHING):
            if is_only_python_thread():
                attach(wait)
            else:
                hand_over(wait)
        wait = wait.next


cdef class RuntimeStart:
    """It calls `attach()` when that source's runtime starts, unless it is cancelled first.

    If the main thread has had to wait for that at its next line, it then calls `resume()`.
    """

    cdef Wait *wait

    def __cinit__(self, str source not None, attach, resume=None):
        self.wait = <Wait *>calloc(1, sizeof(Wait))
        if self.wait == NULL:
            raise MemoryError
        self.wait.source = strdup(source.encode())
        if self.wait.source == NULL:
            raise MemoryError
        if load_pointer(&waits) == NULL:
            publish(on_start)
        Py_INCREF(attach)
        Py_INCREF(resume)
        self.wait.attach, self.wait.resume = <PyObject *>attach, <PyObject *>resume
        while True:
            self.wait.next = <Wait *>load_pointer(&waits)
            if replace_pointer(&waits, self.wait.next, self.wait):
                return

    def cancel(self):
        replace32(&self.wait.state, WAITING, DONE)

    def is_late(self):
        """Return whether the runtime has gone on without waiting for `attach`."""
        return load32(&self.wait.state) == LATE


def has_private_python():
    """Return whether libswitchboard.so has started a Python in this process."""
    return dlsym(RTLD_DEFAULT, "QX_IsInitialized") != NULL


def has_programs_python():
    """Return, in that private Python, whether the program has a Python of its own too."""
    return dlsym(RTLD_DEFAULT, "Py_IsInitialized") != NULL
