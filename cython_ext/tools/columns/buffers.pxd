cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, strlen


cdef struct Slice:
    const char *at
    size_t size


@cython.final
cdef class Buffer:
    cdef char *data
    cdef size_t size, capacity
    cdef int grow(self, size_t more) except -1
    cdef int put(self, Slice part) except -1
    cdef bytes take(self)


@cython.final
cdef class Keys:
    cdef Buffer text
    cdef Buffer ends  # a uint32_t for each key
    cdef uint32_t *slots
    cdef uint32_t count, mask
    cdef uint32_t *slot_of(self, Slice key) noexcept
    cdef int index(self) except -1
    cdef int64_t add(self, Slice key) except -1
    cdef int64_t append(self, Slice key) except -1


cdef char *put_unsigned(char *at, uint64_t number) noexcept
cdef char *put_signed(char *at, int64_t number) noexcept


cdef inline char *room(Buffer buffer, size_t size) except NULL:
    """Return where that much more can be written. `written` then says how much was."""
    if buffer.size + size >= buffer.capacity:
        buffer.grow(size)
    return buffer.data + buffer.size


cdef inline void written(Buffer buffer, const char *end) noexcept:
    buffer.size = end - buffer.data


cdef inline Slice contents(Buffer buffer) noexcept:
    return Slice(buffer.data, buffer.size)


cdef inline Slice key_of(Keys keys, uint32_t id) noexcept:
    """Return the key with that id, which is valid until the next `add`."""
    cdef const uint32_t *ends = <const uint32_t *>keys.ends.data
    cdef uint32_t start = ends[id - 1] if id else 0
    return Slice(keys.text.data + start, ends[id] - start)


cdef inline Slice literal(const char *text) noexcept:
    return Slice(text, strlen(text))


cdef inline Slice slice_of(bytes text) noexcept:
    return Slice(<const char *>text, len(text))


cdef inline bint equals(Slice text, const char *other) noexcept:
    return text.size == strlen(other) and memcmp(text.at, other, text.size) == 0


cdef inline char *put_slice(char *at, Slice part) noexcept:
    memcpy(at, part.at, part.size)
    return at + part.size


cdef inline char *put_literal(char *at, const char *text) noexcept:
    return put_slice(at, literal(text))
