from libc.stdint cimport uint32_t, uint64_t

from ..structs cimport OpenSpan
from .operations cimport Operation


cdef struct OpenCall:
    uint32_t state  # atomic
    uint32_t generation
    uint64_t key  # the domain, the id and CUPTI's correlation id
    OpenSpan span
    Operation operation


cdef OpenCall *push_call(uint64_t key) noexcept nogil
cdef void publish_call(OpenCall *call) noexcept nogil
cdef OpenCall *claim_call(uint64_t key) noexcept nogil
cdef void release_call(OpenCall *call) noexcept nogil
