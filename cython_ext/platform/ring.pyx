"""The queue's memory: mapping it, keeping it small, and dropping it in a forked child."""

from libc.stdint cimport uint64_t
from posix.mman cimport (
    MAP_ANONYMOUS, MAP_FAILED, MAP_NORESERVE, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap,
)

from .machine cimport load32, now, pthread_atfork, relax, store64, thread_pointer
from .threads cimport wake


cdef enum:
    MAPPED = CAPACITY + MAX_RECORD
    REWIND_AFTER = 8 << 20
    GIVE_WAY_NS = 3000


cdef bint map_ring() noexcept nogil:
    """Called under the table mutex before a queued handler is published."""
    cdef void *memory
    if ring.memory == NULL:
        memory = mmap(NULL, MAPPED, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
        if memory == MAP_FAILED:
            return False
        ring.memory = <char *>memory
    return True


cdef void give_way() noexcept nogil:
    """To an emitter that has just won the head. Passing its cache line to and fro for every event
    costs both of them more than taking turns of many events does.
    """
    cdef uint64_t end = now() + GIVE_WAY_NS
    while now() < end:
        relax()


cdef void wake_delivery() noexcept nogil:
    store32(&ring.asleep, 0)
    wake(&ring.worker)
    if not load32(&ring.worker.started):
        store32(&ring.asleep, 1)


cdef void rewind_ring() noexcept nogil:
    """Go back to the start if the ring is empty, so that only a backlog makes pages resident.

    Until the tail follows, emitters count the skipped part as used. The threshold leaves them
    room for any record meanwhile.
    """
    cdef uint64_t position = ring.delivered
    cdef uint64_t next_lap = position - position % CAPACITY + CAPACITY
    if position % CAPACITY >= REWIND_AFTER + load64(&ring.promised):
        if replace64(&ring.head, position, next_lap):
            store64(&ring.tail, next_lap)
            store64(&ring.delivered, next_lap)


cdef void after_fork_in_child() noexcept nogil:
    """The parent delivers what was queued."""
    cdef char *inherited = ring.memory
    ring.forks += 1
    ring.head += CAPACITY - ring.head % CAPACITY
    ring.tail = ring.delivered = ring.head
    ring.promised = 0
    ring.worker.started = 0
    ring.asleep = 1
    if inherited != NULL:
        if ring.reader_thread != thread_pointer():  # else a handler here is still reading it
            munmap(inherited, MAPPED)
        ring.memory = NULL
        if not map_ring():
            ring.limit = 0
    ring.reader_thread = 0


ring.limit = CAPACITY
ring.asleep = 1
pthread_atfork(NULL, NULL, after_fork_in_child)
