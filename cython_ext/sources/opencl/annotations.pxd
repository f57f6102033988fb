from libc.stdint cimport uint64_t


cdef struct Bytes:
    char *start  # NULL if there are none
    size_t size


cdef void annotate(uint64_t handle, const void *start, size_t size) noexcept nogil
cdef void forget(uint64_t handle) noexcept nogil
cdef bint is_annotated(uint64_t handle) noexcept nogil
cdef bint append_annotation(uint64_t handle, Bytes *to) noexcept nogil
cdef bint append(Bytes *to, const void *start, size_t size) noexcept nogil
