from libc.stdint cimport uint32_t, uint64_t


cdef uint64_t id_of(uint64_t node) noexcept nogil
cdef void add_node(uint64_t id, uint32_t correlation) noexcept nogil
cdef void clone_node(uint64_t node, uint64_t original) noexcept nogil
cdef void remove_node(uint64_t node) noexcept nogil
