from libc.stdint cimport uint32_t, uint64_t


cdef uint32_t enabled  # atomic
cdef uint32_t has_moved  # atomic: work has been submitted or has finished, since the flusher looked

cdef void remember_external_id(uint32_t correlation, uint64_t id) noexcept nogil
cdef bint has_lent() noexcept nogil
cdef bint flush_if_enabled(bint forced) noexcept nogil
