"""This module copies the emitting thread's Python frames.

A copy has the names' characters, not their objects: without the GIL we could not keep those.
"""

from .memory cimport take


cdef extern from "platform/frames.h" nogil:
    void *sb_innermost_frame()
    bint sb_next_frame(sb_frame_walk *)
    uint64_t sb_frame_mark(const sb_frame_walk *)
    int PyUnicode_KIND(PyObject *)
    void *PyUnicode_DATA(PyObject *)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject *)


cdef enum:
    # The forms of a location table's entry that we tell apart. See CPython's InternalDocs.
    ONE_LINE = 10  # to 12: the line grows by 0 to 2
    NO_COLUMNS = 13
    LONG = 14
    NO_LOCATION = 15


cdef int line_of(const sb_frame_walk *walk) noexcept nogil:
    """Return the frame's line, or 0. PyCode_Addr2Line would take a lock in free-threaded builds."""
    cdef const unsigned char *at = walk.lines
    cdef int line = walk.first_line, instruction = 0, form
    cdef unsigned int change, shift
    while at < walk.lines_end:
        form = at[0] >> 3 & 15
        instruction += (at[0] & 7) + 1
        at += 1
        if form == NO_COLUMNS or form == LONG:  # a signed number, in groups of six bits
            change = shift = 0
            while at < walk.lines_end and shift < 32:
                change |= <unsigned int>(at[0] & 63) << shift
                shift += 6
                at += 1
                if not at[-1] & 64:
                    break
            line += -<int>(change >> 1) if change & 1 else <int>(change >> 1)
        elif ONE_LINE <= form < NO_COLUMNS:
            line += form - ONE_LINE
        if instruction > walk.instruction:
            return 0 if form == NO_LOCATION else line
        while at < walk.lines_end and not at[0] & 128:  # only an entry's first byte has this bit
            at += 1
    return 0


cdef inline Text text_of(PyObject *string) noexcept nogil:
    return Text(PyUnicode_KIND(string), PyUnicode_GET_LENGTH(string))


cdef size_t measure_frames(unsigned int depth) noexcept nogil:
    cdef sb_frame_walk walk
    cdef size_t size = sizeof(size_t)
    walk.next = sb_innermost_frame()
    while depth and sb_next_frame(&walk):
        size += copied_size(text_of(walk.file), text_of(walk.function))
        depth -= 1
    return size


cdef bint copy_frame(const sb_frame_walk *walk, Cursor *cursor) noexcept nogil:
    cdef Copied frame = Copied(text_of(walk.file), text_of(walk.function), line_of(walk), 0)
    return (take(cursor, &frame, sizeof(frame)) != NULL
            and take(cursor, PyUnicode_DATA(walk.file), size_of(frame.file)) != NULL
            and take(cursor, PyUnicode_DATA(walk.function), size_of(frame.function)) != NULL)


cdef void *copy_frames(unsigned int depth, Cursor *cursor) noexcept nogil:
    """Copy a count, then as many of the innermost frames as fit."""
    cdef size_t none = 0
    cdef size_t *count = <size_t *>take(cursor, &none, sizeof(none))
    cdef sb_frame_walk walk
    walk.next = sb_innermost_frame()
    while count != NULL and count[0] < depth and sb_next_frame(&walk) and copy_frame(&walk, cursor):
        count[0] += 1
    return count


cdef unsigned int see_frames(Seen *frames, unsigned int depth, size_t room) noexcept nogil:
    """Note the frames from the innermost on, while their copies would fit, and return how many."""
    cdef unsigned int count = 0
    cdef sb_frame_walk walk
    cdef size_t size
    walk.next = sb_innermost_frame()
    while count < depth and sb_next_frame(&walk):
        size = copied_size(text_of(walk.file), text_of(walk.function))
        if size > room:
            break
        room -= size
        frames[count] = Seen(walk, sb_frame_mark(&walk), size)
        count += 1
    return count
