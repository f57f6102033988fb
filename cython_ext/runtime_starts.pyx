"""The far end of `sb_runtime_starts`, in switchboard_source.h: from there into Python.

The runtime is in the middle of its start, and may hold a lock. If Python ran there beside other
Python threads, one of them could take the GIL and then wait for that lock, and both would hang. So
unless the caller is alone, another thread attaches, and the caller waits only while that is safe.
"""

from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport calloc
from libc.string cimport strcmp, strdup
from posix.unistd cimport usleep

from .interpreter cimport Visit, enter_python, holds_gil, leave_python, python_is_closed
from .interrupts cimport postpone
from .machine cimport load32, load_pointer, now, replace32, replace_pointer
from .worker cimport settle_in, spawn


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


cdef enum:
    WAITING, ATTACHING, LATE, DONE

cdef uint64_t PATIENCE_NS = 5_000_000_000


cdef struct Wait:  # never freed
    char *source
    PyObject *attach
    uint32_t state  # atomic
    Wait *next


cdef void *waits = NULL  # atomic; grows at the front


cdef void attach(Wait *wait) noexcept nogil:
    cdef Visit visit
    if enter_python(&visit):
        with gil:
            try:
                (<object>wait.attach)()
            except BaseException as error:
                postpone(error)
        leave_python(&visit)
    replace32(&wait.state, ATTACHING, DONE)


cdef void *attach_on_own_thread(void *wait) noexcept nogil:
    settle_in("sb-attach")
    attach(<Wait *>wait)
    return NULL


cdef void hand_over(Wait *wait) noexcept nogil:
    """A caller that has the GIL does not wait: it might never get it back."""
    cdef uint64_t deadline = now() + PATIENCE_NS
    if spawn(attach_on_own_thread, wait) and not holds_gil():
        while load32(&wait.state) == ATTACHING and now() < deadline:
            usleep(200)
    replace32(&wait.state, ATTACHING, LATE)


cdef void on_start(const char *source) noexcept nogil:
    cdef Wait *wait = <Wait *>load_pointer(&waits)
    while wait != NULL and not python_is_closed():
        if strcmp(wait.source, source) == 0 and replace32(&wait.state, WAITING, ATTACHING):
            if is_only_python_thread():
                attach(wait)
            else:
                hand_over(wait)
        wait = wait.next


cdef class RuntimeStart:
    """Calls `attach()` when that source's runtime starts, unless it is cancelled first."""

    cdef Wait *wait

    def __cinit__(self, str source not None, attach):
        self.wait = <Wait *>calloc(1, sizeof(Wait))
        if self.wait == NULL:
            raise MemoryError
        self.wait.source = strdup(source.encode())
        if self.wait.source == NULL:
            raise MemoryError
        Py_INCREF(attach)
        self.wait.attach = <PyObject *>attach
        while True:
            self.wait.next = <Wait *>load_pointer(&waits)
            if replace_pointer(&waits, self.wait.next, self.wait):
                return

    def cancel(self):
        replace32(&self.wait.state, WAITING, DONE)

    def is_late(self):
        """Whether the runtime has gone on without waiting for `attach`."""
        return load32(&self.wait.state) == LATE


publish(on_start)
