"""This module reads what follows a record: the values that the decoder needs, and the JSON to keep.

A payload is its structure, then what its pointers lead to, in the order of layout.pyx's
`copy_pointees` and each padded to 8 bytes. Only whether a pointer is null still means anything.
"""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport UINT64_MAX, uint16_t
from libc.string cimport memcmp, memcpy
from switchboard_api cimport (
    SB_BOOL, SB_CHAR, SB_DOUBLE, SB_FLOAT, SB_INDIRECT, SB_INT64, SB_INT8, SB_NUMBER, SB_OPTIONAL,
    SB_OUTPUT, SB_STRING, SB_STRUCT, SB_UINT64,
)

from ...platform.frames cimport Copied, Text, size_of
from ...platform.memory cimport padded, strnlen
from ..trace.records cimport DATA, JSON, RESULT
from .buffers cimport contents, equals, literal, put_signed, put_unsigned, room, slice_of, written
from .json_text cimport (
    Members, add_normal, add_string, is_number, members_of, next_member, put_code_point, put_plain,
)

MEANINGS = (
    "unread", "title", "status", "error", "value", "runtime", "stream", "index", "graph", "start",
    "end", "fill", "address", "bytes", "total", "node", "backward", "text", "thread", "device",
    "captured",
)


cdef int damaged() except -1:
    raise ValueError("a record is damaged")


cdef const char *skip(Reader *reader, size_t size) except NULL:
    """Move past that many bytes, and return where they begin."""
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
    """Return the field's value, with its sign extended."""
    cdef int unused = 64 - (field.bit_width or 8 * field.size) & 63
    cdef uint64_t bits = read_bits(reader, at, field.size) >> (field.bit_offset & 63) << unused
    return <uint64_t>(<int64_t>bits >> unused) if field.type <= SB_INT64 else bits >> unused


cdef Slice as_utf8(Slice text, Buffer scratch) except *:
    """Return a runtime's string if it is valid, or else a valid spelling of it in `scratch`."""
    cdef size_t i
    for i in range(text.size):
        if text.at[i] & 128:
            valid = text.at[:text.size].decode("utf-8", "backslashreplace").encode()
            scratch.size = 0
            scratch.put(slice_of(valid))
            return contents(scratch)
    return text


cdef int put_integer(Buffer out, const char *key, int64_t number) except -1:
    out.put(literal(key))
    written(out, put_signed(room(out, 32), number))
    return 0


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


cdef inline Value text_value(int type, Slice text) noexcept:
    cdef Value value
    value.type, value.bits, value.text = type, 0, text
    return value


@cython.final
cdef class Payload:
    """This holds one event's payload and result.

    `values` has the fields that have a meaning. Only if it `writes`, `text` gets every field as a
    member of a JSON object, with a comma before it, and `ends` where each of those ends.
    """

    def __cinit__(self):
        self.text, self.ends, self.scratch = Buffer(), Buffer(), Buffer()

    cdef void clear(self, bint writes) noexcept:
        self.writes = writes
        self.found = self.text.size = self.ends.size = 0

    cdef int read(self, bytes table, uint8_t flags, Reader *reader) except -1:
        """Add what the flags say that the record has. Its memory must outlast the values."""
        cdef size_t size
        if flags & JSON:
            if not flags & DATA:
                return 0
            size = (<const uint64_t *>skip(reader, 8))[0]
            return self.read_objects(Slice(skip(reader, size), size))
        self.table, self.reader = <const Field *><const char *>table, reader
        if flags & DATA:
            self.read_fields(&self.table[0], skip(reader, self.table[0].size))
        if flags & RESULT:
            self.read_fields(&self.table[1], skip(reader, self.table[1].size))
        return 0

    cdef int read_objects(self, Slice given) except -1:
        """Read the JSON in which the recorder has described a Python emit's objects."""
        cdef Members walk = members_of(given)
        cdef int more = next_member(&walk)
        while more > 0:
            if equals(walk.key, "error"):
                self.found |= 1 << <int>ERROR
            elif equals(walk.key, "data"):
                self.values[<int>VALUE] = text_value(0, walk.value)
                self.found |= 1 << <int>VALUE
            elif equals(walk.key, "title"):
                self.values[<int>TITLE] = text_value(0, walk.value)
                self.found |= 1 << <int>TITLE
            if self.writes and not equals(walk.key, "title"):
                self.text.put(literal(","))
                add_normal(self.text, Slice(walk.key.at - 1, walk.at - walk.key.at + 1))
            more = next_member(&walk)
        return damaged() if more < 0 else 0

    cdef int read_fields(self, const Field *parent, const char *start) except -1:
        cdef const Field *field
        cdef const Field *counter
        cdef const char *at
        cdef int64_t count, i
        cdef uint32_t index
        for index in range(parent.first, parent.first + parent.count):
            field = &self.table[index]
            if self.writes:
                self.text.put(Slice(<const char *>self.table + field.key, field.key_size))
            at = start + field.offset
            count = field.length or 1
            if field.counter:
                counter = &self.table[field.counter]
                count = max(0, <int64_t>read_integer(self.reader, counter, start + counter.offset))
                count = min(count, field.length or 1 << 30)
            if field.flags & SB_INDIRECT and not read_bits(self.reader, at, 8):
                at = NULL
            elif field.flags & SB_INDIRECT:
                at = skip(self.reader, count * field.size)
            if at == NULL:
                self.put("null")
            elif at + count * max(field.size, 1) > self.reader.end:
                damaged()
            elif field.type == SB_CHAR:
                self.take(field.meaning, text_value(SB_STRING, Slice(at, strnlen(at, count))))
            elif field.length or field.counter:
                for i in range(count):
                    self.put("," if i else "[")
                    self.read_element(field, at + i * field.size)
                self.put("]" if count else "[]")
            else:
                self.read_element(field, at)
            if self.writes and parent == self.table:
                self.ends.put(Slice(<const char *>&self.text.size, sizeof(size_t)))
        return 0

    cdef int read_element(self, const Field *field, const char *at) except -1:
        cdef Reader *reader = self.reader
        cdef size_t size = self.text.size
        cdef Value value = text_value(field.type, Slice("", 0))
        if field.type == SB_STRUCT:
            self.read_fields(field, at)
            if self.writes:
                self.put("}" if self.text.size > size else ",}")
                self.text.data[size] = c"{"
            return 0
        if field.type == SB_STRING:
            if not read_bits(reader, at, 8):
                return self.put("null")
            size = strnlen(reader.at, reader.end - reader.at)
            value.text = Slice(skip(reader, size + 1), size)
        elif not (self.writes or field.meaning):
            return 0
        elif field.type == SB_NUMBER:
            value.type, value.bits = read_bits(reader, at, 4), read_bits(reader, at + 8, 8)
            if value.type not in (SB_INT64, SB_UINT64, SB_DOUBLE):
                return self.put("null")
        else:
            value.bits = read_integer(reader, field, at)
            if field.flags & SB_OPTIONAL and value.bits == UINT64_MAX:
                return self.put("null")
        return self.take(field.meaning, value)

    cdef int take(self, uint32_t meaning, Value value) except -1:
        self.values[meaning] = value
        self.found |= 1 << meaning
        if not self.writes:
            return 0
        if value.type == SB_STRING:
            return add_string(self.text, as_utf8(value.text, self.scratch))
        return add_number(self.text, value.type, value.bits)

    cdef int put(self, const char *text) except -1:
        return self.text.put(literal(text)) if self.writes else 0

    cdef Slice plain(self, int meaning) except *:
        """Return the value as text, which is valid until the next call, or nothing."""
        cdef const Value *value = &self.values[meaning]
        if not has(self, meaning):
            return Slice("", 0)
        if value.type == SB_STRING:
            return as_utf8(value.text, self.scratch)
        self.scratch.size = 0
        if value.type:
            add_number(self.scratch, value.type, value.bits)
        elif not equals(value.text, "null"):
            put_plain(self.scratch, value.text)
        return contents(self.scratch)

    cdef bytes copy(self, int meaning):
        """Return the value as text, or None."""
        cdef Slice text = self.plain(meaning)
        return text.at[:text.size] if text.size else None

    cdef bint put_number(self, Buffer out, int meaning) except -1:
        """Add the value as JSON, and return whether it is a finite number."""
        cdef const Value *value = &self.values[meaning]
        cdef size_t start = out.size
        if not has(self, meaning) or value.type == SB_STRING:
            return False
        if value.type:
            add_number(out, value.type, value.bits)
        else:
            out.put(value.text)
        return is_number(Slice(out.data + start, out.size - start))

    cdef Slice member(self, size_t index) noexcept:
        cdef const size_t *ends = <const size_t *>self.ends.data
        cdef size_t start = ends[index - 1] if index else 0
        return Slice(self.text.data + start, ends[index] - start)

    cdef int put_changes(self, Payload before) except -1:
        """Add the fields that had other values at the enter. An output never has one there."""
        cdef size_t index, start = 0
        cdef Slice now, then
        for index in range(min(self.ends.size, before.ends.size) // sizeof(size_t)):
            now, then = self.member(index), before.member(index)
            if self.table[self.table.first + index].flags & SB_OUTPUT or (
                now.size == then.size and memcmp(now.at, then.at, now.size) == 0
            ):
                continue
            if not start:
                self.put(',"at enter":')
                start = self.text.size
            self.text.put(then)
        if start:
            self.text.data[start] = c"{"
            self.put("}")
        return 0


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
    """Return its file's name, its line, and as JSON that with its function."""
    cdef const Copied *frame = <const Copied *>skip(reader, sizeof(Copied))
    cdef Buffer out = Buffer()
    scratch.size = 0
    add_name(scratch, reader, frame.file)
    file = scratch.data[:scratch.size]
    scratch.put(literal(":"))
    written(scratch, put_signed(room(scratch, 32), frame.line))
    line = scratch.data[:scratch.size]
    scratch.put(literal(" "))
    add_name(scratch, reader, frame.function)
    add_string(out, contents(scratch))
    return file, line, out.take()
