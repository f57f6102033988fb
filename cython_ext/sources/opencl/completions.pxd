from libc.stdint cimport uint64_t

from .cl cimport sb_cl_call


cdef bint completions_wanted() noexcept nogil
cdef void create_queue(sb_cl_call *call) noexcept nogil
cdef void forward_and_time(sb_cl_call *call, const char *kernel, uint64_t size,
                           uint64_t correlation) noexcept nogil
