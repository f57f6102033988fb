from libc.stdint cimport uint32_t, uint64_t

from ..platform.machine cimport load_seq_cst32, store32, unlikely
from .structs cimport Queue, Record, Subscriber


cdef struct Queues:
    Queue *first  # atomic: all that were ever made. It grows at the front, under the table mutex.
    uint32_t forks  # tells a child from its parent, whose queues it has dropped
    uint32_t is_closed  # atomic: they take no more events
    uint32_t is_stopped  # atomic: they deliver no more
    # Delivers some records, and gives their number; or -1 if Python is closed.
    int (*take_turn)(Queue *queue) noexcept nogil


cdef enum:
    TURN = 65536  # records. Handlers written in C never offer the GIL, so a turn has to end.


cdef Queues queues

# These need the table mutex.
cdef bint open_queue(Subscriber *subscriber) noexcept nogil
cdef void release_queue(Queue *queue) noexcept nogil
cdef void close_queues() noexcept nogil

cdef void wake_queue(Queue *queue) noexcept nogil


cdef inline void commit_record(Queue *queue, Record *record, size_t size) noexcept nogil:
    store32(&record.size, size)
    # With the reservation, this pairs with the fence in `leave_queue`.
    if unlikely(load_seq_cst32(&queue.asleep)):
        wake_queue(queue)


cdef inline uint64_t *task_of(const Record *record, size_t size) noexcept nogil:
    """Return where a record that HAS_TASK has it."""
    return <uint64_t *>(<char *>record + size) - 1
