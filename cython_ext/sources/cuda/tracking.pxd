from libc.stdint cimport uint64_t


cdef enum Map:
    ALLOCATIONS  # address: bytes
    STREAMS  # one that is capturing: the stream that began the capture
    EVENTS  # one that was last recorded in a capture: the same
    MAPS


cdef uint64_t map_get(Map map, uint64_t key) noexcept nogil
cdef void map_put(Map map, uint64_t key, uint64_t value) noexcept nogil
cdef void map_erase(Map map, uint64_t value) noexcept nogil
cdef const char *demangled(const char *symbol) noexcept nogil
