"""Native background threads that start when first woken, which needs no GIL."""

from .machine cimport (
    futex_wait, futex_wake, load32, pthread_create, pthread_detach, pthread_self,
    pthread_setname_np, pthread_t, replace32, store32, swap32,
)


cdef void *start(void *worker) noexcept nogil:
    pthread_setname_np(pthread_self(), (<Worker *>worker).name)
    (<Worker *>worker).run()
    return NULL


cdef void wake(Worker *worker) noexcept nogil:
    cdef pthread_t thread
    if load32(&worker.started) or not replace32(&worker.started, 0, 1):
        if swap32(&worker.signalled, 1) == 0:
            futex_wake(&worker.signalled)
    elif pthread_create(&thread, NULL, start, worker) == 0:
        pthread_detach(thread)
    else:
        store32(&worker.started, 0)  # the next wake tries again


cdef void nap(Worker *worker, uint64_t ns) noexcept nogil:
    """Sleep until woken, or for `ns` if that is not 0."""
    futex_wait(&worker.signalled, ns)
    swap32(&worker.signalled, 0)
