# Where the layer's events go, and the questions that we put to the runtime ourselves.
from libc.stdint cimport int32_t, uint32_t, uint64_t
from switchboard_api cimport sb_callback

from ...platform.machine cimport load32
from .cl cimport sb_cl_call


cdef enum:
    RUNTIME_CALLBACKS = 150
    RESOURCE_CALLBACKS = 12
    DEVICE_CALLBACKS = 11

    CL_PLATFORM_VERSION = 0x0901
    CL_DEVICE_PLATFORM = 0x1031
    CL_CONTEXT_DEVICES = 0x1081
    CL_QUEUE_CONTEXT = 0x1090
    CL_QUEUE_DEVICE = 0x1091
    CL_QUEUE_PROPERTIES = 0x1093
    CL_QUEUE_PROFILING_ENABLE = 2
    CL_MEM_SIZE = 0x1102
    CL_MEM_CONTEXT = 0x1106
    CL_MEM_ASSOCIATED_MEMOBJECT = 0x1107
    CL_IMAGE_ELEMENT_SIZE = 0x1111
    CL_KERNEL_FUNCTION_NAME = 0x1190
    CL_KERNEL_PROGRAM = 0x1194
    CL_KERNEL_LOCAL_MEM_SIZE = 0x11B2


cdef struct State:
    uint32_t connected  # atomic
    uint32_t inert  # atomic: this process was forked from one that had initialized OpenCL
    sb_callback *functions[RUNTIME_CALLBACKS]
    uint32_t event_offsets[RUNTIME_CALLBACKS]
    sb_callback *resources[RESOURCE_CALLBACKS]
    sb_callback *device[DEVICE_CALLBACKS]


ctypedef int32_t (*GetInfo)(void *, uint32_t, size_t, void *, size_t *) noexcept nogil

cdef State state
cdef const char *RUNTIME

cdef uint64_t ask(void **runtime, uint32_t function, uint64_t handle, uint32_t what) noexcept nogil
cdef void *ask_many(void **runtime, uint32_t function, uint64_t handle,
                    uint32_t what) noexcept nogil


cdef inline sb_callback *if_connected(sb_callback *cell) noexcept nogil:
    return cell if load32(&state.connected) else NULL


cdef inline uint64_t first_argument(const sb_cl_call *call) noexcept nogil:
    """Return the handle that most functions start with: a queue, a context, or their subject."""
    return (<const uint64_t *>call.args)[0]


cdef inline uint64_t returned_handle(const sb_cl_call *call) noexcept nogil:
    return (<const uint64_t *>call.result)[0]


cdef inline int32_t returned_status(const sb_cl_call *call) noexcept nogil:
    return (<const int32_t *>call.result)[0]


cdef inline int32_t forward_for_status(sb_cl_call *call, int32_t **errcode_ret) noexcept nogil:
    """Make the call and learn its status, even if the program did not ask for that."""
    cdef int32_t *given = errcode_ret[0]
    cdef int32_t status = 0
    if given == NULL:
        errcode_ret[0] = &status
    call.forward(call)
    errcode_ret[0] = given
    return status if given == NULL else given[0]
