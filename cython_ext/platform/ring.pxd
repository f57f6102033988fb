# The queue's memory: one ring for the process, written by any thread and read by one.
# Reserving is one compare-and-swap, which also fixes the order of delivery across threads.
# A record begins with its size, in 32 bits, which is 0 until it is complete.
from libc.stdint cimport int64_t, uint32_t, uint64_t

from .machine cimport add64, load64, load_seq_cst32, prefetch_write, replace64, store32, unlikely
from .threads cimport Worker


cdef enum:
    CAPACITY = 64 << 20
    # This much is mapped past the end, so that a record never has to wrap.
    MAX_RECORD = 4 << 20


cdef struct Ring:
    # Positions only grow. Each group of fields has cache lines to itself.
    char *memory
    uint64_t limit  # atomic: CAPACITY, or 0 once nothing can be delivered any more
    uint32_t asleep  # atomic: the delivery thread must be woken
    uint32_t forks
    char gap1[128]
    uint64_t head  # atomic: the end of what is reserved
    uint64_t promised  # atomic: room kept for the exits of open spans
    char gap2[128]
    uint64_t tail  # atomic: `delivered`, updated less often, because emitters read it
    char gap3[128]
    uint64_t delivered  # atomic
    uint64_t reader_thread  # atomic: a thread pointer
    Worker worker


cdef Ring ring

cdef bint map_ring() noexcept nogil
cdef void give_way() noexcept nogil
cdef void wake_delivery() noexcept nogil
cdef void rewind_ring() noexcept nogil


cdef inline void *record_at(uint64_t position) noexcept nogil:
    return ring.memory + position % CAPACITY


cdef inline void *reserve(size_t size) noexcept nogil:
    """Room for a record that leaves what is promised alone, or NULL."""
    cdef uint64_t head
    cdef int64_t needed
    if unlikely(size > MAX_RECORD):
        return NULL
    while True:
        head = load64(&ring.head)
        needed = <int64_t>(head + size + load64(&ring.promised) - load64(&ring.tail))
        if unlikely(needed > <int64_t>load64(&ring.limit)):
            return NULL
        if replace64(&ring.head, head, head + size):
            # The next reservation waits for this record's stores, so they had better hit.
            prefetch_write(<char *>record_at(head) + 512)
            prefetch_write(<char *>record_at(head) + 576)
            return record_at(head)
        give_way()


cdef inline void *reserve_promised(size_t size) noexcept nogil:
    return record_at(add64(&ring.head, size))


cdef inline void commit_record(void *record, size_t size) noexcept nogil:
    store32(<uint32_t *>record, size)
    # With the reservation, this pairs with the fence before the reader's sleep.
    if unlikely(load_seq_cst32(&ring.asleep)):
        wake_delivery()
