from libc.stdint cimport int32_t, uint64_t
from switchboard_api cimport sb_device_completed

from .cl cimport sb_cl_call


cdef bint completions_wanted() noexcept nogil
cdef int32_t forward_and_time(sb_cl_call *call, const sb_device_completed *facts,
                              uint64_t correlation) noexcept nogil
