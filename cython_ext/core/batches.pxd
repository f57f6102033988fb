from libc.stdint cimport uint64_t

from .lock cimport Frame
from .structs cimport Binding, Record


cdef void add_to_batch(Binding *binding, const Record *record, Frame *frame) noexcept
cdef size_t add_run(Binding *binding, uint64_t position, uint64_t end, size_t *count) noexcept
cdef bint has_batches() noexcept
cdef void deliver_batches(Frame *frame) noexcept
cdef void forget_batches() noexcept
