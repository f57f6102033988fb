"""This module maps a queue's memory, keeps it small, and drops it in a forked child."""

from posix.mman cimport (
    MADV_NOHUGEPAGE, MAP_ANONYMOUS, MAP_FAILED, MAP_NORESERVE, MAP_PRIVATE, PROT_READ, PROT_WRITE,
    madvise, mmap, munmap,
)

from .machine cimport now, relax, store64


cdef enum:
    MAPPED = CAPACITY + MAX_RECORD
    REWIND_AFTER = 256 << 10
    HUGE_PAGE = 2 << 20
    GIVE_WAY_NS = 3000


cdef bint map_ring(Ring *ring) noexcept nogil:
    cdef void *memory
    if ring.memory == NULL:
        memory = mmap(NULL, MAPPED, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
        if memory == MAP_FAILED:
            return False
        madvise(memory, HUGE_PAGE, MADV_NOHUGEPAGE)  # or one event could make a huge page resident
        ring.memory = <char *>memory
    return True


cdef void forget_ring(Ring *ring, bint unmap) noexcept nogil:
    """In a forked child, leave it empty and without memory."""
    if unmap and ring.memory != NULL:
        munmap(ring.memory, MAPPED)
    ring.memory = NULL
    ring.head += CAPACITY - ring.head % CAPACITY
    ring.tail = ring.delivered = ring.head
    ring.promised = ring.limit = 0


cdef void back_off() noexcept nogil:
    """Give way to an emitter that has just won the head.

    Passing its cache line to and fro for every event costs both of them more than taking turns of
    many events does.
    """
    cdef uint64_t end = now() + GIVE_WAY_NS
    while now() < end:
        relax()


cdef void rewind_ring(Ring *ring) noexcept nogil:
    """Go back to the start if the ring is empty, so that only a backlog makes pages resident.

    The head skips a whole lap more, which puts it further from the tail than records could. An
    emitter that sees that moves the tail itself, and so never takes the ring for full.
    """
    cdef uint64_t position = ring.delivered
    cdef uint64_t start = position - position % CAPACITY + 2 * CAPACITY
    if position % CAPACITY >= REWIND_AFTER and replace64(&ring.head, position, start):
        store64(&ring.tail, start)
        store64(&ring.delivered, start)
