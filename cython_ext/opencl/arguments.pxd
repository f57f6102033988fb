from libc.stdint cimport uint64_t

from .cl cimport sb_cl_call


cdef void set_argument(sb_cl_call *call) noexcept nogil
cdef void copy_arguments(uint64_t original, uint64_t clone) noexcept nogil
cdef void forget_arguments(uint64_t kernel) noexcept nogil
