from libc.stdint cimport uint64_t

from .lock cimport Frame
from .structs cimport Binding, Queue, Record


cdef void add_to_batch(Binding *binding, const Record *record, Frame *frame) noexcept
cdef size_t add_run(Binding *binding, uint64_t position, uint64_t end, size_t *count) noexcept
cdef bint has_batches(const Queue *queue) noexcept
cdef size_t count_waiting_rows(const Queue *queue) noexcept
cdef void deliver_batches(Queue *queue, Frame *frame) noexcept
cdef void forget_batches(Queue *queue) noexcept
