from libc.stdint cimport int32_t, uint32_t
from switchboard_api cimport sb_active, sb_api, sb_callback


cdef struct CurrentCall:  # the runtime's call behind a launch or a copy
    uint32_t id  # the callback of the function that was called
    void *args
    void **runtime  # OpenCL's table below the layer
    const char *symbol  # a kernel's name as the linker has it, or NULL
    int32_t refusal  # if not 0, the status to fail with instead of making the call


cdef sb_api sb  # the public table, once `import_table` has been called

cdef int import_table() except -1
cdef void *set_current_call(void *call) noexcept nogil


cdef inline sb_callback *address_of(callback) except? NULL:
    return <sb_callback *><size_t>callback.address


cdef inline bint is_heard(sb_callback *callback) noexcept nogil:
    return sb_active(callback) and not sb.is_echo(callback)
