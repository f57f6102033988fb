from .abi cimport sb_torch_values


cdef enum:
    MAX_SHAPES = 1024  # bytes of text


cdef bint describe_tensors(const sb_torch_values *inputs, char *text) noexcept nogil
