from libc.stdint cimport uint64_t

from .cl cimport sb_cl_call


cdef void add_memory(sb_cl_call *call, bint allocated) noexcept nogil
cdef void add_shared_memory(uint64_t address, uint64_t size, uint64_t context) noexcept nogil
cdef bint track(sb_cl_call *call) noexcept nogil
cdef void created(int kind, uint64_t handle, uint64_t context, uint64_t parent) noexcept nogil
cdef void built(uint64_t handle) noexcept nogil
cdef void failed(uint64_t handle) noexcept nogil
