"""These are our own questions to the runtime. They go below the layer, so they raise no events."""

from libc.stdlib cimport calloc, free

from .cl cimport SB_OPENCL_FUNCTIONS

assert <int>RUNTIME_CALLBACKS == <int>SB_OPENCL_FUNCTIONS

RUNTIME = "opencl"


cdef uint64_t ask(void **runtime, uint32_t function, uint64_t handle, uint32_t what) noexcept nogil:
    """Return a size or a handle from a clGet...Info function, or 0 if it refuses."""
    cdef uint64_t answer = 0
    if (<GetInfo>runtime[function])(<void *>handle, what, sizeof(answer), &answer, NULL) != 0:
        return 0
    return answer


cdef void *ask_many(void **runtime, uint32_t function, uint64_t handle,
                    uint32_t what) noexcept nogil:
    """Return a string or an array that ends in a zero, for the caller to free, or else NULL."""
    cdef size_t size = 0
    if (<GetInfo>runtime[function])(<void *>handle, what, 0, NULL, &size) != 0:
        return NULL
    cdef void *answer = calloc(1, size + sizeof(void *))
    if answer != NULL and (<GetInfo>runtime[function])(<void *>handle, what, size, answer, NULL):
        free(answer)
        return NULL
    return answer
