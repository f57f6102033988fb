from libc.stdint cimport uint32_t

from .buffers cimport Buffer, Slice


cdef struct Field:  # tools/trace/_definitions.py makes a table of these
    uint32_t type, offset, flags, length, size, bit_offset, bit_width
    uint32_t counter  # the index of the field that counts this one, or 0
    uint32_t first, count  # a structure's fields
    uint32_t key, key_size  # where in the table its name is, as JSON with the colon


cdef struct Reader:  # the rest of a record
    const char *at
    const char *end


cdef int damaged() except -1
cdef const char *skip(Reader *reader, size_t size) except NULL
cdef int add_members(Buffer out, const Field *table, const Field *root, Reader *reader) except -1
cdef tuple read_frame(Reader *reader, Buffer scratch)
