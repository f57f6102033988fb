from libc.stdint cimport uint64_t


cdef void set_chores(void (*chores)() noexcept) noexcept nogil
cdef void request_service() noexcept nogil
cdef void request_sweep() noexcept nogil
cdef uint64_t service_requests() noexcept nogil
cdef bint has_served(uint64_t requests) noexcept nogil
