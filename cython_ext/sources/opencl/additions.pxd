from .cl cimport sb_cl_call


cdef void create_queue(sb_cl_call *call, bint with_profiling) noexcept nogil
cdef bint hide_additions(sb_cl_call *call) noexcept nogil
