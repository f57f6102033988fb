from libc.stdint cimport int32_t, uint32_t

from .memory cimport Cursor


cdef struct Text:
    uint32_t kind, length  # the bytes of a character, and the characters


cdef struct Copied:  # one frame; the two texts follow it, each padded
    Text file, function
    int32_t line
    int32_t unused


# Of the calling thread, which need not have the GIL. The interpreter must not be finalizing.
cdef size_t measure_frames(unsigned int depth) noexcept nogil
cdef void *copy_frames(unsigned int depth, Cursor *cursor) noexcept nogil


cdef inline size_t size_of(Text text) noexcept nogil:
    return <size_t>text.kind * text.length
