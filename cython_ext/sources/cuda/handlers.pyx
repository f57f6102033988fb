"""These are the C handlers that the kernel tools need on CUDA.

Most keep copies of the modules that are loaded. CUPTI shows a cubin only while it is being loaded,
which may be inside any launch.
"""

cimport cython
from libc.stdint cimport int32_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strcmp
from switchboard_api cimport (
    SB_DEVICE_COMPLETED, SB_ENTER, SB_PYOBJECT, sb_device_completed, sb_event,
)

from ...platform.machine cimport (
    pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock, thread_pointer,
)
from .declarations cimport SB_MODULE_LOADED, sb_cuda_resource


cdef extern from "<string.h>" nogil:
    void *memmem(const void *text, size_t text_size, const void *part, size_t part_size)


cdef struct Cubin:  # followed by its bytes
    Cubin *next
    uint64_t id, context, size
    uint64_t handle  # the CUmodule, if the program loaded it itself
    uint64_t loader  # the thread, until it has been given the handle


cdef pthread_mutex_t mutex  # protects all that follows; never held while waiting for the GIL
cdef Cubin *cubins = NULL  # the latest first
cdef uint64_t drops = 0


cdef void drop(uint64_t id, bint everything) noexcept nogil:
    global drops
    cdef Cubin **link = &cubins
    cdef Cubin *cubin
    pthread_mutex_lock(&mutex)
    while link[0] != NULL:
        cubin = link[0]
        if everything or cubin.id == id:
            link[0] = cubin.next
            free(cubin)
            drops += 1
        else:
            link = &cubin.next
    pthread_mutex_unlock(&mutex)


cdef void on_module(const sb_event *event, void *_) noexcept nogil:
    global cubins
    cdef const sb_cuda_resource *module = <const sb_cuda_resource *>event.data
    cdef Cubin *cubin = NULL
    drop(module.module, False)
    if event.callback == SB_MODULE_LOADED and module.cubin:
        cubin = <Cubin *>malloc(sizeof(Cubin) + module.cubin_bytes)
    if cubin != NULL:
        memcpy(cubin + 1, <const void *>module.cubin, module.cubin_bytes)
        pthread_mutex_lock(&mutex)
        cubin[0] = Cubin(
            cubins, module.module, module.context, module.cubin_bytes, 0, thread_pointer()
        )
        cubins = cubin
        pthread_mutex_unlock(&mutex)


cdef void on_load_call(const sb_event *event, void *_) noexcept nogil:
    """Give the handle that a cuModuleLoad* returns to the cubins that were loaded inside it."""
    cdef bint succeeded = event.result != NULL and (<const int32_t *>event.result)[0] == 0
    pthread_mutex_lock(&mutex)
    cdef Cubin *cubin = cubins
    while cubin != NULL:
        if cubin.loader == thread_pointer():
            cubin.loader = 0
            cubin.handle = (<const uint64_t **>event.data)[0][0] if succeeded else 0
        cubin = cubin.next
    pthread_mutex_unlock(&mutex)


ON_MODULE = <uintptr_t>on_module
ON_LOAD_CALL = <uintptr_t>on_load_call


def holding(uint64_t context, bytes text):
    """Return the id and the handle of each of a context's modules that has this text."""
    cdef uint64_t found[256][2]
    cdef int count = 0, i
    pthread_mutex_lock(&mutex)
    cdef Cubin *cubin = cubins
    while cubin != NULL and count < 256:
        if cubin.context == context and memmem(cubin + 1, cubin.size, <char *>text, len(text)):
            found[count][0], found[count][1] = cubin.id, cubin.handle
            count += 1
        cubin = cubin.next
    pthread_mutex_unlock(&mutex)
    return [(found[i][0], found[i][1]) for i in range(count)]


def image(uint64_t id):
    pthread_mutex_lock(&mutex)
    cdef Cubin *cubin = cubins
    try:
        while cubin != NULL and cubin.id != id:
            cubin = cubin.next
        return (<char *>(cubin + 1))[:cubin.size] if cubin != NULL else None
    finally:
        pthread_mutex_unlock(&mutex)


def count_unloaded():
    pthread_mutex_lock(&mutex)
    cdef uint64_t count = drops
    pthread_mutex_unlock(&mutex)
    return count


def forget():
    drop(0, True)


pthread_mutex_init(&mutex, NULL)


# ---- Timing one launch by its activity record.

cdef struct Timing:
    Timing *next
    uint64_t thread  # until it has made the launch
    uint64_t correlation
    long ns  # -1 until the record has come


cdef Timing *timings = NULL


cdef void on_work(const sb_event *event, void *_) noexcept nogil:
    """Handle a launch's enter, or `completed`. Both payloads begin with the runtime."""
    cdef const sb_device_completed *work = <const sb_device_completed *>event.data
    if event.flags & SB_PYOBJECT or strcmp(work.runtime, "cuda") != 0:
        return
    pthread_mutex_lock(&mutex)
    cdef Timing *timing = timings
    while timing != NULL:
        if event.site == SB_ENTER and timing.thread == thread_pointer():
            timing.thread, timing.correlation = 0, event.correlation
        elif event.callback == SB_DEVICE_COMPLETED and work.kernel != NULL:
            if timing.thread == 0 and timing.correlation == event.correlation:
                timing.ns = work.end_ns - work.start_ns
        timing = timing.next
    pthread_mutex_unlock(&mutex)


ON_WORK = <uintptr_t>on_work


@cython.final
cdef class Timer:
    """A timer measures the next launch of this thread whose enter reaches ON_WORK."""

    cdef Timing timing

    def __cinit__(self):
        global timings
        pthread_mutex_lock(&mutex)
        self.timing = Timing(timings, thread_pointer(), 0, -1)
        timings = &self.timing
        pthread_mutex_unlock(&mutex)

    def __dealloc__(self):
        cdef Timing **link = &timings
        pthread_mutex_lock(&mutex)
        while link[0] != &self.timing:
            link = &link[0].next
        link[0] = self.timing.next
        pthread_mutex_unlock(&mutex)

    def read(self):
        pthread_mutex_lock(&mutex)
        cdef long ns = self.timing.ns
        pthread_mutex_unlock(&mutex)
        return ns if ns >= 0 else None


# ---- Finding out whether the driver obeys a callback that changes a call's arguments.
#
# NVIDIA does not promise it, and where it did not, a replaced kernel would run as the original.

ctypedef int (*GetVersion)(int *) noexcept nogil

cdef int asked, redirected


cdef void on_get_version(const sb_event *event, void *_) noexcept nogil:
    cdef int **answer = <int **>event.data
    if event.site == SB_ENTER and answer[0] == &asked:
        answer[0] = &redirected


ON_GET_VERSION = <uintptr_t>on_get_version


def are_obeyed(uintptr_t get_version):
    """Return whether the driver obeys ON_GET_VERSION's change to a call of cuDriverGetVersion.

    The calling thread must not be inside a callback.
    """
    global redirected
    redirected = 0
    with nogil:
        (<GetVersion>get_version)(&asked)
    return redirected != 0
