from libc.stdint cimport int32_t, uint32_t


cdef struct Underway:  # the runtime's call behind a launch or a copy
    uint32_t id  # the callback of the function that was called
    void *args
    void **runtime  # OpenCL's table below the layer
    const char *symbol  # a kernel's name as the linker has it, or NULL
    int32_t refusal  # if not 0, the status to fail with instead of making the call


cdef const Underway *current() noexcept nogil
cdef void *show(void *call) noexcept nogil
