from libc.stdint cimport uint32_t
from switchboard_api cimport sb_span

from .cl cimport sb_cl_call


cdef uint32_t *ask_for_count(sb_cl_call *call, uint32_t *room) noexcept nogil
cdef void exit_call(sb_cl_call *call, sb_span *span, uint32_t *count, bint is_ours) noexcept nogil
