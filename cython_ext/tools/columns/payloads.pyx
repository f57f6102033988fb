"""What follows a journal's record, as members of a JSON object, each with a comma before it.

A payload is its structure, then what its pointers lead to, in the order of layout.pyx's
`copy_pointees` and each padded to 8 bytes. Only whether a pointer is null still means anything.
"""

from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint16_t, uint64_t, uint8_t
from libc.string cimport memcpy
from switchboard_api cimport (
    SB_BOOL, SB_CHAR, SB_DOUBLE, SB_FLOAT, SB_INDIRECT, SB_INT64, SB_INT8, SB_NUMBER, SB_STRING,
    SB_STRUCT, SB_UINT64,
)

from ...platform.frames cimport Copied, Text, size_of
from ...platform.memory cimport padded, strnlen
from .buffers cimport contents, literal, put_signed, put_unsigned, room, slice_of, written
from .json_text cimport add_string, put_code_point


cdef int damaged() except -1:
    raise ValueError("a record is damaged")


cdef const char *skip(Reader *reader, size_t size) except NULL:
    """Gives where the skipped bytes begin."""
    if size > <size_t>(reader.end - reader.at):
        damaged()
    reader.at += padded(size)  # a record's size is padded too
    return reader.at - padded(size)


cdef uint64_t read_bits(const Reader *reader, const char *at, size_t size) except? 1:
    cdef uint64_t bits = 0
    if size > 8 or at + size > reader.end:
        damaged()
    memcpy(&bits, at, size)
    return bits


cdef uint64_t read_integer(const Reader *reader, const Field *field, const char *at) except? 1:
    """With its sign extended."""
    cdef int unused = 64 - (field.bit_width or 8 * field.size) & 63
    cdef uint64_t bits = read_bits(reader, at, field.size) >> (field.bit_offset & 63) << unused
    return <uint64_t>(<int64_t>bits >> unused) if field.type <= SB_INT64 else bits >> unused


cdef int add_text(Buffer out, Slice text) except -1:
    """A runtime's string need not be UTF-8."""
    cdef size_t i
    for i in range(text.size):
        if text.at[i] & 128:
            valid = text.at[:text.size].decode("utf-8", "backslashreplace").encode()
            return add_string(out, slice_of(valid))
    return add_string(out, text)


cdef int add_number(Buffer out, int type, uint64_t bits) except -1:
    cdef double real
    cdef float short_real
    if type == SB_DOUBLE or type == SB_FLOAT:
        memcpy(&real, &bits, 8)
        memcpy(&short_real, &bits, 4)
        real = real if type == SB_DOUBLE else short_real
        text = repr(real).encode()
        return out.put(slice_of(text)) if isfinite(real) else add_string(out, slice_of(text))
    if type == SB_BOOL:
        return out.put(literal("true" if bits else "false"))
    cdef char *at = room(out, 32)
    written(out, put_signed(at, bits) if SB_INT8 <= type <= SB_INT64 else put_unsigned(at, bits))
    return 0


cdef int add_element(Buffer out, const Field *table, const Field *field, Reader *reader,
                     const char *at) except -1:
    cdef size_t size = out.size
    cdef int type
    if field.type == SB_STRUCT:
        add_fields(out, table, field, reader, at)
        out.put(literal("}" if out.size > size else ",}"))
        out.data[size] = c"{"
        return 0
    if field.type == SB_STRING:
        if not read_bits(reader, at, 8):
            return out.put(literal("null"))
        size = strnlen(reader.at, reader.end - reader.at)
        return add_text(out, Slice(skip(reader, size + 1), size))
    if field.type != SB_NUMBER:
        return add_number(out, field.type, read_integer(reader, field, at))
    type = read_bits(reader, at, 4)
    if type not in (SB_INT64, SB_UINT64, SB_DOUBLE):
        return out.put(literal("null"))
    return add_number(out, type, read_bits(reader, at + 8, 8))


cdef int add_fields(Buffer out, const Field *table, const Field *parent, Reader *reader,
                    const char *start) except -1:
    cdef const Field *field
    cdef const Field *counter
    cdef const char *at
    cdef int64_t count, i
    cdef uint32_t index
    for index in range(parent.first, parent.first + parent.count):
        field = &table[index]
        out.put(Slice(<const char *>table + field.key, field.key_size))
        at = start + field.offset
        count = field.length or 1
        if field.counter:
            counter = &table[field.counter]
            count = max(0, <int64_t>read_integer(reader, counter, start + counter.offset))
            count = min(count, field.length or 1 << 30)
        if field.flags & SB_INDIRECT:
            if not read_bits(reader, at, 8):
                out.put(literal("null"))
                continue
            at = skip(reader, count * field.size)
        if at + count * max(field.size, 1) > reader.end:
            damaged()
        if field.type == SB_CHAR:
            add_text(out, Slice(at, strnlen(at, count)))
        elif field.length or field.counter:
            for i in range(count):
                out.put(literal("," if i else "["))
                add_element(out, table, field, reader, at + i * field.size)
            out.put(literal("]" if count else "[]"))
        else:
            add_element(out, table, field, reader, at)
    return 0


cdef int add_members(Buffer out, const Field *table, const Field *root, Reader *reader) except -1:
    return add_fields(out, table, root, reader, skip(reader, root.size))


cdef int add_name(Buffer out, Reader *reader, Text text) except -1:
    cdef const char *given = skip(reader, size_of(text))
    cdef char *at = room(out, 4 * <size_t>text.length)
    cdef uint32_t i
    if text.kind not in (1, 2, 4):
        damaged()
    for i in range(text.length):
        at = put_code_point(at, (<const uint8_t *>given)[i] if text.kind == 1
                            else (<const uint16_t *>given)[i] if text.kind == 2
                            else (<const uint32_t *>given)[i] & 0x1FFFFF)
    written(out, at)
    return 0


cdef tuple read_frame(Reader *reader, Buffer scratch):
    """Its file's name; and as JSON, its place and then that with its function."""
    cdef const Copied *frame = <const Copied *>skip(reader, sizeof(Copied))
    cdef Buffer out = Buffer()
    scratch.size = 0
    add_name(scratch, reader, frame.file)
    file = scratch.data[:scratch.size]
    scratch.put(literal(":"))
    written(scratch, put_signed(room(scratch, 32), frame.line))
    add_string(out, contents(scratch))
    line = out.take()
    scratch.put(literal(" "))
    add_name(scratch, reader, frame.function)
    add_string(out, contents(scratch))
    return file, line, out.take()
