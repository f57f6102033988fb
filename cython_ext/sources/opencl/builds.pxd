from .cl cimport sb_cl_call


cdef bint follow_build(sb_cl_call *call) noexcept nogil
