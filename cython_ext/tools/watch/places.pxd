from libc.stdint cimport uint32_t, uint64_t

from ...sources.libtorch.calls cimport Node


cdef bint has_frames() noexcept nogil
cdef uint32_t place_here() noexcept nogil
cdef void make_node(Node node) noexcept nogil
cdef uint64_t key_of(Node node) noexcept nogil
cdef uint32_t place_of(uint64_t key) noexcept nogil
