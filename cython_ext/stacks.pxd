from .layout cimport Cursor


# These two need no GIL, and never wait for it. A stack is 0 bytes, or NULL, if it cannot be had.
cdef size_t measure_stack(unsigned int depth) noexcept nogil
cdef void *copy_stack(unsigned int depth, Cursor *cursor) noexcept nogil

cdef tuple read_stack(const void *copy, unsigned int depth)
cdef tuple current_stack(unsigned int depth)
