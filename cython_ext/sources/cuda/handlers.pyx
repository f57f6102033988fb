"""The C handlers that the kernel tools need on CUDA.

Most keep copies of the modules that are loaded. CUPTI shows a cubin only while it is being loaded,
which may be inside any launch.
"""

from libc.stdint cimport int32_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from switchboard_api cimport SB_ENTER, sb_event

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


cdef pthread_mutex_t mutex  # protects the list; never held while waiting for the GIL
cdef Cubin *cubins = NULL  # the latest first


cdef void drop(uint64_t id, bint everything) noexcept nogil:
    cdef Cubin **link = &cubins
    cdef Cubin *cubin
    pthread_mutex_lock(&mutex)
    while link[0] != NULL:
        cubin = link[0]
        if everything or cubin.id == id:
            link[0] = cubin.next
            free(cubin)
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
    """Around a cuModuleLoad*, whose first argument gets the handle of what is loaded inside it."""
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
    """The id and the handle of each of a context's modules that has this text."""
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


def forget():
    drop(0, True)


pthread_mutex_init(&mutex, NULL)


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
    """Of cuDriverGetVersion, to which the handler listens. Not for a thread inside a callback."""
    global redirected
    redirected = 0
    with nogil:
        (<GetVersion>get_version)(&asked)
    return redirected != 0
