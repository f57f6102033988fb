from .cl cimport sb_cl_call


cdef bint operate(sb_cl_call *call) noexcept nogil
