"""This module makes the calls into CUPTI.

Each returns its status, and releases the GIL: CUPTI may wait for a callback on another thread, and
that for the GIL. The caller makes one at a time.
"""

from libc.stdint cimport uint8_t, uintptr_t
from libc.string cimport memset
from posix.dlfcn cimport RTLD_LAZY, dlclose, dlerror, dlopen, dlsym

from ...platform.machine cimport (
    load32, load_pointer, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t,
    pthread_mutex_unlock, replace32, store32, store_pointer,
)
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
    int (*unsubscribe)(void *) noexcept nogil
    int (*enable_callback)(uint32_t, void *, uint32_t, uint32_t) noexcept nogil
    int (*enable_domain)(uint32_t, void *, uint32_t) noexcept nogil
    int (*get_callback_state)(uint32_t *, void *, uint32_t, uint32_t) noexcept nogil
    int (*finalize)() noexcept nogil
    int (*get_device_id)(uint64_t context, uint32_t *) noexcept nogil
    int (*get_context_id)(uint64_t context, uint32_t *) noexcept nogil
    # From 13.0 and from 13.3 on
    int (*subscribe_v2)(void **, Callback, void *, sb_cupti_subscriber_params *) noexcept nogil
    int (*is_running)(uint8_t *) noexcept nogil


ctypedef int (*GetCurrentContext)(void **) noexcept nogil

cdef enum:
    FIRST_WITH_V2 = 130300
    SHORT_PARAMS = 32  # bytes

cdef Functions cupti
cdef void *library = NULL
cdef pthread_mutex_t mutex  # protects the next two, and `teardown` from RUNNING on
cdef int finalizers = 0  # threads inside cuptiFinalize
cdef int finalize_status = 0


cdef int look_up(void *table, list names, bint required) except -1:
    """Fill a table with CUPTI's functions of those names."""
    cdef int at
    for at in range(len(names)):
        name = names[at]
        (<void **>table)[at] = dlsym(library, name)
        if required and (<void **>table)[at] == NULL:
            raise OSError(f"it has no {name.decode()}")
    return 0


def load(bytes path):
    """Load CUPTI. It is never unloaded, since CUDA may keep pointers into it."""
    global has_v2, library
    library = dlopen(path, RTLD_LAZY | RTLD_NODELETE)
    if library == NULL:
        raise OSError(dlerror().decode(errors="replace"))
    look_up(&cupti, [  # in the order of Functions
        b"cuptiGetVersion", b"cuptiGetResultString", b"cuptiSubscribe", b"cuptiUnsubscribe",
        b"cuptiEnableCallback", b"cuptiEnableDomain", b"cuptiGetCallbackState", b"cuptiFinalize",
        b"cuptiGetDeviceId", b"cuptiGetContextId",
    ], True)
    has_v2 = version() >= FIRST_WITH_V2
    look_up(&cupti.subscribe_v2, [b"cuptiSubscribe_v2", b"cuptiIsTracingSessionRunning"], has_v2)


def can_share():
    return has_v2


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


def subscribe(bint shared):
    """Return the status, and the holder's name if CUPTI gives it."""
    global is_shared
    cdef char holder[256]
    cdef sb_cupti_subscriber_params params
    cdef void *fresh = NULL
    cdef int status
    holder[0] = holder[255] = 0
    memset(&params, 0, sizeof(params))
    params.size = sizeof(params) if has_v2 else <size_t>SHORT_PARAMS
    params.shared = shared
    params.name = "switchboard"
    params.holder = holder
    params.holder_size = sizeof(holder) - 1
    with nogil:
        if cupti.subscribe_v2 != NULL:
            status = cupti.subscribe_v2(&fresh, callback, NULL, &params)
        else:
            status = cupti.subscribe(&fresh, callback, NULL)
    if status == 0:
        is_shared = shared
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


cdef bint identify(uint64_t context, uint32_t *device, uint32_t *id) noexcept nogil:
    return cupti.get_device_id(context, device) == 0 and cupti.get_context_id(context, id) == 0


cdef void *driver_function(const char *name) noexcept nogil:
    """Return the driver's function of that name, or NULL unless the program has loaded it."""
    cdef void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)
    if driver == NULL:
        return NULL
    cdef void *found = dlsym(driver, name)
    dlclose(driver)
    return found


cdef bint ask_driver() noexcept nogil:
    """Return whether the driver has started. If so, this harmless call has an exit callback."""
    cdef GetCurrentContext call = <GetCurrentContext>driver_function("cuCtxGetCurrent")
    cdef void *context
    return call != NULL and call(&context) != SB_CUDA_NOT_INITIALIZED


def has_driver_started():
    cdef bint answer
    with nogil:
        answer = ask_driver()
    return answer


cdef bint is_running() noexcept nogil:
    """Return whether CUPTI still runs after a finalize, without starting it.

    A finalize does nothing beside another subscriber.
    """
    cdef uint8_t answer = 0
    return has_v2 and cupti.is_running(&answer) == 0 and answer


def has_ended():
    """Return whether the last finalize has made CUPTI give up all that it had."""
    return finalize_status == 0 and not is_running()


def finalize_now():
    """Finalize CUPTI for a takeover, when no subscription of ours could get an exit callback."""
    cdef int status
    with nogil:
        status = cupti.finalize()
    return status


cdef void finalize_at_exit() noexcept nogil:
    """Join a pending finalize from an API exit callback, as NVIDIA asks of every running thread.

    We stay subscribed until they are all back. Otherwise CUPTI would end under another subscriber.
    """
    global finalize_status, finalizers
    pthread_mutex_lock(&mutex)
    cdef bint joins = replace32(&teardown, PENDING, RUNNING) or load32(&teardown) == RUNNING
    finalizers += joins
    pthread_mutex_unlock(&mutex)
    if not joins:
        return
    cdef int status = cupti.finalize()
    pthread_mutex_lock(&mutex)
    if replace32(&teardown, RUNNING, ENDING):
        finalize_status = status
    finalizers -= 1
    cdef bint is_last = finalizers == 0
    pthread_mutex_unlock(&mutex)
    if is_last:
        if finalize_status or is_running():
            cupti.unsubscribe(subscriber)
        store_pointer(&subscriber, NULL)
        store32(&teardown, NOT_ASKED)


cdef bint has_begun(const void *_) noexcept nogil:
    return load32(&teardown) != PENDING


cdef bint is_at_rest(const void *_) noexcept nogil:
    return load32(&teardown) in (NOT_ASKED, PENDING)


def finalize(double seconds):
    """Finalize CUPTI, to which we must be subscribed.

    Return the status, or None if the finalize is left to the program's next call.
    """
    with nogil:
        # From `PENDING` on, any thread may invalidate the handle, so enable first.
        cupti.enable_domain(True, subscriber, SB_DRIVER)
        cupti.enable_domain(True, subscriber, SB_RUNTIME)
        store32(&teardown, PENDING)
        if not ask_driver():
            finalize_at_exit()
        poll(has_begun, NULL, after_seconds(seconds))
        poll(is_at_rest, NULL, after_seconds(10 * seconds))
    return finalize_status if load32(&teardown) == NOT_ASKED else None


def cancel_finalize(double seconds):
    """Cancel a pending finalize. Return False if one is under way, and has not ended in time."""
    with nogil:
        if not replace32(&teardown, PENDING, NOT_ASKED):
            poll(is_at_rest, NULL, after_seconds(seconds))
    return load32(&teardown) == NOT_ASKED


pthread_mutex_init(&mutex, NULL)
