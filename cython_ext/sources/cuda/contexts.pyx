"""This module lists the contexts that have been given work, and waits for them.

CUDA's wait has no timeout, so a thread of ours makes it. It would spoil a capture, so that thread
stands back from one, and a capture that is about to begin lets it end first.
"""

from libc.stdlib cimport calloc

from ...platform.machine cimport (
    fence, load32, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock,
    replace32, store32, store64, store_pointer, thread_pointer,
)
from ...platform.threads cimport after_seconds, init_thread, poll, spawn
from .cupti cimport driver_function, identify
from .maps cimport may_be_capturing


ctypedef int (*Push)(uint64_t context) noexcept nogil
ctypedef int (*Pop)(uint64_t *context) noexcept nogil
ctypedef int (*Synchronize)() noexcept nogil

cdef enum:
    IDLE, WAITING, SKIPPED  # the last: it is idle, and a capture kept it from waiting

cdef uint64_t FORGOTTEN = 1ull << 32
cdef double YIELD_SECONDS = 1  # far longer than our thread takes to get into its call

cdef pthread_mutex_t mutex  # for adding; nothing nests inside it
cdef uint32_t state = IDLE  # atomic
cdef uint64_t waiting_thread = 0  # atomic


cdef uint32_t add(uint64_t handle) noexcept nogil:
    """Add a context, and return its device. Two threads may both add it, which does no harm."""
    cdef uint32_t device = 0, id = 0
    if handle == 0 or not identify(handle, &device, &id):
        return 0
    pthread_mutex_lock(&mutex)
    cdef Context *context = <Context *>known
    while context != NULL and not (
        context.id == FORGOTTEN and context.handle == handle and context.device == device
    ):
        context = context.next
    if context == NULL:
        context = <Context *>calloc(1, sizeof(Context))
        if context != NULL:
            context[0] = Context(<Context *>known, handle, 0, FORGOTTEN, device)
            store_pointer(&known, context)
    if context != NULL:
        store64(&context.id, id)
        store64(&context.live_handle, handle)
    pthread_mutex_unlock(&mutex)
    return device


cdef void remove(uint64_t handle) noexcept nogil:
    cdef Context *context = <Context *>load_pointer(&known)
    while context != NULL:
        if context.handle == handle:
            store64(&context.live_handle, 0)
        context = context.next
    let_wait_end()


cdef uint64_t handle_of(uint32_t id) noexcept nogil:
    cdef Context *context = <Context *>load_pointer(&known)
    while context != NULL and load64(&context.id) != id:
        context = context.next
    return context.handle if context != NULL else 0


def forget():
    """Forget all contexts: we no longer hear which end, and CUPTI may number them anew."""
    pthread_mutex_lock(&mutex)
    cdef Context *context = <Context *>known
    while context != NULL:
        store64(&context.live_handle, 0)
        store64(&context.id, FORGOTTEN)
        context = context.next
    pthread_mutex_unlock(&mutex)


cdef bint is_waiting_thread() noexcept nogil:
    return load64(&waiting_thread) == thread_pointer()


cdef bint is_idle(const void *_) noexcept nogil:
    return load32(&state) != WAITING


cdef void let_wait_end() noexcept nogil:
    fence()  # pairs with the fence in `synchronize`: one side sees what the other has stored
    poll(is_idle, NULL, after_seconds(YIELD_SECONDS))


cdef void *wait_for_each(void *_) noexcept nogil:
    cdef Push push = <Push>driver_function("cuCtxPushCurrent_v2")
    cdef Pop pop = <Pop>driver_function("cuCtxPopCurrent_v2")
    cdef Synchronize wait = <Synchronize>driver_function("cuCtxSynchronize")
    cdef Context *context = <Context *>load_pointer(&known)
    cdef uint64_t handle
    init_thread("sb-drain")
    store64(&waiting_thread, thread_pointer())
    while context != NULL and wait != NULL and not may_be_capturing():
        handle = load64(&context.live_handle)
        if handle and push(handle) == 0:
            wait()  # an error is the work's, and the program's next call meets it too
            pop(&handle)
        context = context.next
    store64(&waiting_thread, 0)
    store32(&state, IDLE if context == NULL else SKIPPED)
    return NULL


def synchronize(double seconds):
    """Return whether the work that was submitted until now has ended in time."""
    cdef uint64_t deadline = after_seconds(seconds)
    cdef bint has_ended = load_pointer(&known) == NULL
    with nogil:
        while not has_ended and poll(is_idle, NULL, deadline):
            if replace32(&state, IDLE, WAITING) or replace32(&state, SKIPPED, WAITING):
                fence()  # pairs with that in `let_wait_end`
                if not spawn(wait_for_each, NULL):
                    store32(&state, SKIPPED)
                has_ended = poll(is_idle, NULL, deadline) and load32(&state) != SKIPPED
                break
    return has_ended


pthread_mutex_init(&mutex, NULL)
