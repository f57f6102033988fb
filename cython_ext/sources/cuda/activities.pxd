from libc.stdint cimport uint32_t, uint64_t


cdef uint32_t enabled  # atomic

cdef void remember_external_id(uint32_t correlation, uint64_t id) noexcept nogil
