cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t

from .buffers cimport Buffer, Slice


cdef enum:  # what the decoder takes a field for, as in MEANINGS
    UNREAD
    TITLE
    STATUS
    ERROR
    VALUE
    RUNTIME
    STREAM
    INDEX
    GRAPH
    START
    END
    FILL
    ADDRESS
    BYTES
    TOTAL
    NODE
    BACKWARD
    TEXT
    THREAD
    ON_DEVICE
    CAPTURED
    MEANING_COUNT


cdef struct Field:  # _journal/definitions.py makes a table of these
    uint32_t type, offset, flags, length, size, bit_offset, bit_width
    uint32_t counter  # the index of the field that counts this one, or 0
    uint32_t first, count  # a structure's fields
    uint32_t key, key_size  # where in the table its name is, as JSON with the comma and the colon
    uint32_t meaning


cdef struct Reader:  # the rest of a record
    const char *at
    const char *end


cdef struct Value:
    int type  # a layout's; SB_STRING for any text; or 0 for a Python object, whose JSON is `text`
    uint64_t bits
    Slice text


@cython.final
cdef class Payload:
    cdef Buffer text, ends, scratch
    cdef bint writes
    cdef uint32_t found  # a bit for each meaning
    cdef Value values[<int>MEANING_COUNT]
    cdef const Field *table
    cdef Reader *reader

    cdef void clear(self, bint writes) noexcept
    cdef int read(self, bytes table, uint8_t flags, Reader *reader) except -1
    cdef int read_objects(self, Slice given) except -1
    cdef int read_fields(self, const Field *parent, const char *start) except -1
    cdef int read_element(self, const Field *field, const char *at) except -1
    cdef int take(self, uint32_t meaning, Value value) except -1
    cdef int put(self, const char *text) except -1
    cdef Slice plain(self, int meaning) except *
    cdef bytes copy(self, int meaning)
    cdef bint put_number(self, Buffer out, int meaning) except -1
    cdef Slice member(self, size_t index) noexcept
    cdef int put_changes(self, Payload before) except -1


cdef inline bint has(Payload payload, int meaning) noexcept:
    return payload.found >> meaning & 1


cdef inline uint64_t number_of(Payload payload, int meaning) noexcept:
    return payload.values[meaning].bits if has(payload, meaning) else 0


cdef int damaged() except -1
cdef const char *skip(Reader *reader, size_t size) except NULL
cdef int put_integer(Buffer out, const char *key, int64_t number) except -1
cdef tuple read_frame(Reader *reader, Buffer scratch)
