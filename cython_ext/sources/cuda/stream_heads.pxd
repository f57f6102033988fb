from libc.stdint cimport uint32_t, uint64_t


cdef void begin_noting() noexcept nogil
cdef void note_unfinished(const char *name, uint64_t stream, uint32_t correlation) noexcept nogil
cdef void show_noted() noexcept nogil
cdef void note_finished(uint64_t stream) noexcept nogil
cdef void note_wait_ended() noexcept nogil
cdef void forget_unfinished() noexcept nogil
cdef void end_spans() noexcept nogil
