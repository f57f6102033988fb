"""Calls into CUPTI. Each returns its status, and releases the GIL: CUPTI may wait for a callback
on another thread, and that for the GIL. The caller makes one at a time.
"""

from libc.stdint cimport uintptr_t
from posix.dlfcn cimport RTLD_LAZY, dlclose, dlerror, dlopen, dlsym

from ...platform.machine cimport load32, load_pointer, replace32, store32, store_pointer
from ...platform.threads cimport after_seconds, poll
from .declarations cimport (
    SB_CU_CTX_GET_CURRENT, SB_CUDA_NOT_INITIALIZED, SB_DRIVER, SB_RUNTIME,
    sb_cupti_subscriber_params,
)


cdef extern from "<dlfcn.h>":
    enum:
        RTLD_NODELETE, RTLD_NOLOAD


cdef struct Functions:
    int (*get_version)(uint32_t *) noexcept nogil
    int (*get_result_string)(int, const char **) noexcept nogil
    int (*subscribe)(void **, Callback, void *) noexcept nogil
    int (*subscribe_v2)(void **, Callback, void *, sb_cupti_subscriber_params *) noexcept nogil
    int (*unsubscribe)(void *) noexcept nogil
    int (*enable_callback)(uint32_t, void *, uint32_t, uint32_t) noexcept nogil
    int (*enable_domain)(uint32_t, void *, uint32_t) noexcept nogil
    int (*get_callback_state)(uint32_t *, void *, uint32_t, uint32_t) noexcept nogil
    int (*finalize)() noexcept nogil


ctypedef int (*GetCurrentContext)(void **) noexcept nogil

cdef Functions cupti
cdef void *subscriber = NULL  # atomic
cdef int finalize_status = 0


def load(bytes path):
    """The library is never unloaded: CUDA may keep pointers into it."""
    global cupti
    cdef void *library = dlopen(path, RTLD_LAZY | RTLD_NODELETE)
    if library == NULL:
        raise OSError(dlerror().decode(errors="replace"))
    cdef Functions found
    for at, name in enumerate([  # in the order of Functions
        b"cuptiGetVersion", b"cuptiGetResultString", b"cuptiSubscribe", b"cuptiSubscribe_v2",
        b"cuptiUnsubscribe", b"cuptiEnableCallback", b"cuptiEnableDomain",
        b"cuptiGetCallbackState", b"cuptiFinalize",
    ]):
        (<void **>&found)[<int>at] = dlsym(library, name)
        if (<void **>&found)[<int>at] == NULL and name != b"cuptiSubscribe_v2":
            raise OSError(f"it has no {name.decode()}")
    cupti = found


def version():
    cdef uint32_t number = 0
    cupti.get_version(&number)
    return number


def status_name(int status):
    cdef const char *name = NULL
    cupti.get_result_string(status, &name)
    return name.decode() if name != NULL else "an unknown status"


def handle():
    return <uintptr_t>load_pointer(&subscriber)


def subscribe():
    """The status, and the holder's name if CUPTI gives it. A refusal leaves our handle alone."""
    cdef char holder[256]
    cdef sb_cupti_subscriber_params params
    cdef void *fresh = NULL
    cdef int status
    holder[0] = holder[255] = 0
    params.size = sizeof(params)
    params.name = "switchboard"
    params.holder = holder
    params.holder_size = sizeof(holder) - 1
    with nogil:
        if cupti.subscribe_v2 != NULL:
            status = cupti.subscribe_v2(&fresh, callback, NULL, &params)
        else:
            status = cupti.subscribe(&fresh, callback, NULL)
    if status == 0:
        store_pointer(&subscriber, fresh)
    return status, holder.decode(errors="replace")


def accepts_handle():
    cdef uint32_t enabled
    cdef int status
    with nogil:
        status = cupti.get_callback_state(&enabled, subscriber, SB_DRIVER, SB_CU_CTX_GET_CURRENT)
    return status == 0


def forget_handle():
    store_pointer(&subscriber, NULL)


def unsubscribe():
    cdef int status
    with nogil:
        status = cupti.unsubscribe(subscriber)
    forget_handle()
    return status


def enable(bint on, uint32_t domain, uint32_t id):
    cdef int status
    with nogil:
        status = cupti.enable_callback(on, subscriber, domain, id)
    return status


def enable_domain(bint on, uint32_t domain):
    cdef int status
    with nogil:
        status = cupti.enable_domain(on, subscriber, domain)
    return status


def finalize_now():
    """For taking over, when there is no subscription of ours to get an exit callback through."""
    cdef int status
    with nogil:
        status = cupti.finalize()
    return status


cdef void finalize_at_exit() noexcept nogil:
    """In an API exit callback, which is where CUPTI allows this beside running threads."""
    global finalize_status
    if replace32(&teardown, PENDING, RUNNING):
        cupti.unsubscribe(subscriber)
        finalize_status = cupti.finalize()
        store_pointer(&subscriber, NULL)
        store32(&teardown, NOT_ASKED)


cdef bint driver_is_running() noexcept nogil:
    """Finds out with a harmless call, whose exit callback is also the one that we need."""
    cdef void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)
    cdef void *context
    if driver == NULL:
        return False
    cdef GetCurrentContext call = <GetCurrentContext>dlsym(driver, "cuCtxGetCurrent")
    cdef bint running = call == NULL or call(&context) != SB_CUDA_NOT_INITIALIZED
    dlclose(driver)
    return running


cdef bint has_left(const void *state) noexcept nogil:
    return load32(&teardown) != <size_t>state


cdef void wait_while(size_t state, double seconds) noexcept nogil:
    poll(has_left, <void *>state, after_seconds(seconds))


def finalize(double seconds):
    """Needs our subscription. The status; or None if it is left to the program's next call."""
    with nogil:
        # From `PENDING` on, any thread may invalidate the handle, so enable first.
        cupti.enable_domain(True, subscriber, SB_DRIVER)
        cupti.enable_domain(True, subscriber, SB_RUNTIME)
        store32(&teardown, PENDING)
        if not driver_is_running():
            finalize_at_exit()
        wait_while(PENDING, seconds)
        wait_while(RUNNING, 10 * seconds)
    return finalize_status if load32(&teardown) == NOT_ASKED else None


def cancel_finalize(double seconds):
    """False if one is under way on another thread, and has not ended in time."""
    with nogil:
        if not replace32(&teardown, PENDING, NOT_ASKED):
            wait_while(RUNNING, seconds)
    return load32(&teardown) == NOT_ASKED
