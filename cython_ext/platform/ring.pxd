# A queue's memory: a ring that is written by any thread, and read by one at a time.
# Reserving is one compare-and-swap, which also fixes the order of delivery across threads.
# A record begins with its size, in 32 bits, which is 0 until it is complete.
from libc.stdint cimport int64_t, uint64_t

from .machine cimport add64, load64, prefetch_write, replace64, unlikely


cdef enum:
    CAPACITY = 64 << 20
    # This much is mapped past the end, so that a record never has to wrap.
    MAX_RECORD = 4 << 20


cdef struct Ring:
    # Positions only grow. Each group of fields has cache lines to itself.
    char *memory
    uint64_t limit  # atomic: CAPACITY, or 0 if it takes no more records
    char gap1[128]
    uint64_t head  # atomic: the end of what is reserved
    uint64_t promised  # atomic: room kept for the exits of open spans
    char gap2[128]
    uint64_t tail  # atomic: `delivered`, updated less often, because emitters read it
    char gap3[128]
    uint64_t delivered  # atomic


cdef bint map_ring(Ring *ring) noexcept nogil
cdef void forget_ring(Ring *ring, bint unmap) noexcept nogil
cdef void back_off() noexcept nogil
cdef void rewind_ring(Ring *ring) noexcept nogil


cdef inline bint is_before(uint64_t position, uint64_t other) noexcept nogil:
    return <int64_t>(position - other) < 0


cdef inline bint is_empty(Ring *ring) noexcept nogil:
    return load64(&ring.head) == load64(&ring.delivered)


cdef inline void *record_at(const Ring *ring, uint64_t position) noexcept nogil:
    return ring.memory + position % CAPACITY


cdef inline void *reserve(Ring *ring, size_t size) noexcept nogil:
    """Return room for a record that leaves what is promised alone, or NULL."""
    cdef uint64_t head, promised, tail
    if unlikely(size > MAX_RECORD):
        return NULL
    while True:
        head = load64(&ring.head)
        promised = load64(&ring.promised)
        tail = load64(&ring.tail)
        if unlikely(<int64_t>(head + size + promised - tail) > <int64_t>load64(&ring.limit)):
            if <int64_t>(head - tail) <= CAPACITY:
                return NULL
            replace64(&ring.tail, tail, head - head % CAPACITY)  # finishes `rewind_ring`
        elif replace64(&ring.head, head, head + size):
            # The next reservation waits for this record's stores, so they had better hit.
            prefetch_write(<char *>record_at(ring, head) + 512)
            prefetch_write(<char *>record_at(ring, head) + 576)
            return record_at(ring, head)
        else:
            back_off()


cdef inline void *reserve_promised(Ring *ring, size_t size) noexcept nogil:
    return record_at(ring, add64(&ring.head, size))
