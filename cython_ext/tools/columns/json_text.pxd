from libc.stdint cimport int64_t, uint64_t

from .buffers cimport Buffer, Slice


cdef struct Members:  # a walk through an object
    const char *at
    const char *end
    Slice key  # between its quotes
    Slice value


cdef const char *skip_space(const char *at, const char *end) noexcept
cdef const char *skip_value(const char *at, const char *end, int levels) noexcept
cdef Members members_of(Slice text) noexcept
cdef int next_member(Members *walk) noexcept
cdef Slice member(Slice text, const char *key) noexcept

cdef bint is_string(Slice value) noexcept
cdef bint is_number(Slice value) noexcept
cdef bint read_integer(Slice value, int64_t *number) noexcept
cdef uint64_t as_unsigned(Slice value) noexcept
cdef int unescape(Buffer out, Slice quoted) except -1
cdef int put_plain(Buffer out, Slice value) except -1

cdef char *put_string(char *at, Slice text) noexcept
cdef int add_string(Buffer out, Slice text) except -1
cdef int add_normal(Buffer out, Slice value) except -1


cdef enum:
    MAX_LEVELS = 1000
    ESCAPED = 6  # the most bytes that `put_string` makes of one


cdef inline char *put_code_point(char *at, unsigned int code) noexcept:
    """Write the code point as UTF-8, and return its end."""
    cdef int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    at[0] = (0xFF80 >> more if more else 0) | code >> 6 * more
    while more:
        more -= 1
        at += 1
        at[0] = 0x80 | code >> 6 * more & 63
    return at + 1
