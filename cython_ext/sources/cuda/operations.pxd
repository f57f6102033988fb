from libc.stdint cimport uint32_t
from switchboard_api cimport (
    sb_device_copy, sb_device_fill, sb_device_launch, sb_device_memory, sb_device_sync, sb_span,
)

from .declarations cimport sb_cuda_resource, sb_cupti_call


cdef enum:
    MAX_IDS = 4096


cdef union Payload:
    sb_device_launch launch
    sb_device_copy copy
    sb_device_fill fill
    sb_device_memory memory
    sb_device_sync sync


cdef struct Operation:  # a driver call in progress, as `device` sees it
    sb_span span
    Payload payload


cdef char is_operation[MAX_IDS]  # by the driver's callback id

cdef void begin(uint32_t id, const sb_cupti_call *call, Operation *operation) noexcept nogil
cdef void end(uint32_t id, const sb_cupti_call *call, Operation *operation) noexcept nogil
cdef void report_resource(uint32_t id, const sb_cuda_resource *resource) noexcept nogil
