from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t


cdef extern from "sources/libtorch/abi.h" nogil:
    enum:
        SB_BACKWARD_SCOPE, SB_USER_SCOPE, SB_SCOPES, SB_THREAD_OFFSET, SB_TENSOR_TAG
        SB_INLINE_SIZES

    ctypedef struct sb_torch_callback:
        void *start
        void *end
        double probability
        uint8_t scopes[10]
        uint8_t needs_inputs, needs_outputs

    ctypedef struct sb_torch_value:
        const char *payload
        uint32_t tag

    ctypedef struct sb_torch_values:
        const sb_torch_value *items
        size_t count

    ctypedef struct sb_torch_list:
        const sb_torch_value *begin
        const sb_torch_value *end

    ctypedef struct sb_torch_sizes:
        size_t count
        const int64_t *outside
        int64_t inside[5]

    ctypedef struct sb_torch_data:
        void *data
        void (*deleter)(void *) noexcept nogil
        void *context
