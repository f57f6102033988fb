from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, uint32_t, uint64_t

from .memory cimport Cursor, padded


cdef extern from * nogil:
    """
    typedef struct {
        void *next; /* the frame to look at */
        PyObject *file, *function;
        const unsigned char *lines, *lines_end; /* the code's location table */
        int first_line, instruction;
    } sb_frame_walk;
    """
    ctypedef struct sb_frame_walk:
        void *next
        PyObject *file
        PyObject *function
        const unsigned char *lines
        const unsigned char *lines_end
        int first_line, instruction


cdef struct Text:
    uint32_t kind, length  # the bytes of a character, and the characters


cdef struct Copied:  # one frame; the two texts follow it, each padded
    Text file, function
    int32_t line
    int32_t unused


cdef struct Seen:  # one frame. Once it may have returned, it can only be compared.
    sb_frame_walk walk
    uint64_t mark
    size_t size  # of its copy


# Of the calling thread, which need not have the GIL. The interpreter must not be finalizing.
cdef size_t measure_frames(unsigned int depth) noexcept nogil
cdef void *copy_frames(unsigned int depth, Cursor *cursor) noexcept nogil
cdef unsigned int see_frames(Seen *frames, unsigned int depth, size_t room) noexcept nogil
cdef bint copy_frame(const sb_frame_walk *walk, Cursor *cursor) noexcept nogil


cdef inline size_t size_of(Text text) noexcept nogil:
    return <size_t>text.kind * text.length


cdef inline size_t copied_size(Text file, Text function) noexcept nogil:
    return sizeof(Copied) + padded(size_of(file)) + padded(size_of(function))


cdef inline bint is_same_frame(const Seen *a, const Seen *b) noexcept nogil:
    return (a.walk.instruction == b.walk.instruction and a.walk.lines == b.walk.lines
            and a.mark == b.mark and a.walk.function == b.walk.function
            and a.walk.file == b.walk.file and a.walk.first_line == b.walk.first_line)
