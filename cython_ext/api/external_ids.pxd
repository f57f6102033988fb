from libc.stdint cimport uint64_t


cdef int push(uint64_t id) noexcept nogil
cdef uint64_t pop() noexcept nogil
cdef uint64_t top() noexcept nogil
