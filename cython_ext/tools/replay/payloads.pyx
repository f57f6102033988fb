"""This module rebuilds a payload from a trace's JSON, as a C structure or as Python objects."""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport UINT64_MAX, int64_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memchr, memcmp, memcpy, memset
from switchboard_api cimport (
    SB_BOOL, SB_CHAR, SB_DOUBLE, SB_FLOAT, SB_INDIRECT, SB_INT64, SB_NUMBER, SB_OPTIONAL, SB_STRING,
    SB_STRUCT, SB_UINT64,
)

from ...core.layout cimport element_count
from ...platform.memory cimport padded
from ..columns.buffers cimport equals, literal, slice_of
from ..columns.json_text cimport (
    MAX_LEVELS, Members, as_unsigned, is_number, is_string, members_of, next_member, read_integer,
    skip_value, unescape,
)

import re


cdef enum:
    BLOCK = 256
    MAX_BYTES = 16 << 20  # of one event, which is far more than the recorder keeps

cdef object ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Arena:
    """An arena holds one event's structures, and all that they point to."""

    def __dealloc__(self):
        cdef void *block
        while self.blocks != NULL:
            block, self.blocks = self.blocks, (<void **>self.blocks)[0]
            free(block)

    cdef char *take(self, size_t size) except NULL:
        """Return that many zeroed bytes. The eight bytes before them hold their count."""
        cdef size_t needed = 8 + padded(size)
        cdef void **block
        self.size += needed
        if size > MAX_BYTES or self.size > MAX_BYTES:
            raise ValueError("a payload is larger than any that is recorded")
        if needed > self.left:
            block = <void **>calloc(1, 8 + max(needed, <size_t>BLOCK))
            if block == NULL:
                raise MemoryError
            block[0], self.blocks = self.blocks, block
            self.at, self.left = <char *>(block + 1), max(needed, <size_t>BLOCK)
        (<uint64_t *>self.at)[0] = size
        self.at += needed
        self.left -= needed
        return self.at - needed + 8


cdef bint next_item(Slice array, Slice *item) noexcept:
    """Step through a checked array without white space. `item` starts as its opening bracket."""
    cdef const char *end = array.at + array.size
    cdef const char *at = item.at + item.size + (item.at != array.at)
    cdef const char *after = skip_value(at, end, MAX_LEVELS) if at < end else NULL
    item[0] = Slice(at, after - at if after != NULL else 0)
    return after != NULL


cdef bytes unescaped(Slice quoted):
    cdef Buffer plain = Buffer()
    unescape(plain, quoted)
    return plain.take()


# ---- Structures

cdef object as_byte(found):
    return bytes([int(found[1], 16)])


cdef int put_text(Arena arena, const Field *field, char *at, Slice value) except -1:
    """Store a string. A byte that was not UTF-8 is in the trace as its escape."""
    cdef Slice text = Slice(value.at + 1, value.size - 2)
    cdef char *copy
    if memchr(text.at, c"\\", text.size) != NULL:
        plain = ESCAPED_BYTE.sub(as_byte, unescaped(text))
        text = slice_of(plain)
    if field.type == SB_CHAR and not field.flags & SB_INDIRECT:
        memcpy(at, text.at, min(text.size, max(field.length, 1u)))
        return 0
    copy = arena.take(text.size + 1)
    memcpy(copy, text.at, text.size)
    memcpy(at, &copy, sizeof(copy))
    return 0


cdef inline uint64_t as_bits(Slice value) noexcept:
    if value.at[0] == c"-":
        return -as_unsigned(Slice(value.at + 1, value.size - 1))
    return as_unsigned(value) if value.at[0] != c"t" else 1


cdef double as_real(Slice value) except? -1:
    """Return the value as a float. Infinities and NaN are strings in a trace."""
    cdef bint quotes = is_string(value)
    return float(value.at[quotes:value.size - quotes])


cdef inline bint is_whole(Slice value) noexcept:
    cdef size_t i
    for i in range(value.size):
        if value.at[i] in b'.eE"':
            return False
    return True


cdef int put_element(Arena arena, const Field *field, char *at, Slice value) except -1:
    """Store one element. In a union, a NaN or a bool keeps bytes that already say the same."""
    cdef uint64_t bits = 0, mask = UINT64_MAX, wanted
    cdef uint32_t kind
    cdef double real
    cdef float single
    if equals(value, "null"):
        if field.flags & SB_OPTIONAL:
            memset(at, 0xFF, field.size)
    elif field.type == SB_STRUCT:
        fill(arena, field.layout, None, at, value, NULL)
    elif field.type in (SB_STRING, SB_CHAR):
        if is_string(value):
            put_text(arena, field, at, value)
    elif field.type == SB_NUMBER:
        kind = SB_INT64 if value.at[0] == c"-" or not as_bits(value) >> 63 else SB_UINT64
        bits = as_bits(value)
        if not is_whole(value):
            kind, real = SB_DOUBLE, as_real(value)
            memcpy(&bits, &real, 8)
        memcpy(at, &kind, 4)
        memcpy(at + 8, &bits, 8)
    elif field.type == SB_DOUBLE:
        memcpy(&real, at, 8)
        real = real if isnan(real) and is_string(value) else as_real(value)
        memcpy(at, &real, 8)
    elif field.type == SB_FLOAT:
        memcpy(&single, at, 4)
        single = single if isnan(single) and is_string(value) else <float>as_real(value)
        memcpy(at, &single, 4)
    else:
        memcpy(&bits, at, field.size)
        wanted = as_bits(value)
        if field.bit_width:
            mask = UINT64_MAX >> 64 - field.bit_width << field.bit_offset
            wanted <<= field.bit_offset
        if not (field.type == SB_BOOL and wanted and bits & mask):
            bits = bits & ~mask | wanted & mask
            memcpy(at, &bits, field.size)
    return 0


cdef int put_field(Arena arena, const Field *field, char *at, Slice value) except -1:
    cdef bint is_array = value.at[0] == c"["
    cdef size_t count = max(field.length, 1u), i
    cdef Slice item = Slice(value.at, 1)
    cdef char *elements = NULL
    if field.flags & SB_INDIRECT and not (field.type == SB_CHAR and is_string(value)):
        count = not is_array
        while is_array and next_item(value, &item):
            count += 1
        if not equals(value, "null") and field.type != SB_CHAR:
            elements = arena.take(count * field.size)
        memcpy(at, &elements, sizeof(elements))
        if elements == NULL:
            return 0
        at = elements
    if not is_array:
        return put_element(arena, field, at, value)
    item = Slice(value.at, 1)
    for i in range(count if field.type != SB_CHAR else 0):
        if next_item(value, &item):
            put_element(arena, field, at + i * field.size, item)
        else:
            break
    return 0


cdef int lengthen(Arena arena, const Field *field, char *structure) except -1:
    """Give a pointee all the elements that its counter promises, as text may lack some."""
    cdef size_t size = element_count(field, structure) * field.size
    cdef char *elements
    cdef char *longer
    memcpy(&elements, structure + field.offset, sizeof(elements))
    if elements != NULL and (<uint64_t *>elements)[-1] < size:
        longer = arena.take(size)
        memcpy(longer, elements, (<uint64_t *>elements)[-1])
        memcpy(structure + field.offset, &longer, sizeof(longer))
    return 0


cdef inline bint is_named(const Layout *layout, list keys, uint32_t index, Slice key) except -1:
    cdef Slice name = slice_of(keys[index]) if keys is not None else literal(
        layout.fields[index].name)
    return name.size == key.size and memcmp(name.at, key.at, key.size) == 0


cdef bint fill(Arena arena, const Layout *layout, list keys, char *structure, Slice members,
               Rest *rest) except -1:
    """Set the fields that an object has, and return whether there were any.

    `keys` has their names there, or is None if those are their own. With no layout, this only
    finds the rest.
    """
    cdef Members walk = members_of(members)
    cdef uint32_t count = layout.count if layout != NULL else 0, index = 0, _
    cdef bint has_fields = False
    cdef Slice key
    while next_member(&walk) > 0:
        key = walk.key
        if memchr(key.at, c"\\", key.size) != NULL:
            plain = unescaped(key)
            key = slice_of(plain)
        for _ in range(count):  # from the one after the last, since they come in order
            index = index if index < count else 0
            index += 1
            if is_named(layout, keys, index - 1, key):
                put_field(arena, &layout.fields[index - 1],
                          structure + layout.fields[index - 1].offset, walk.value)
                has_fields = True
                break
        else:
            if rest == NULL:
                continue
            if equals(key, "result"):
                rest.result = walk.value
            elif equals(key, "at enter"):
                rest.at_enter = walk.value
            elif equals(key, "data"):
                rest.data = walk.value
            elif equals(key, "error"):
                rest.error = walk.value
    for index in range(count if layout != NULL and layout.deep else 0):
        if layout.fields[index].flags & SB_INDIRECT:
            lengthen(arena, &layout.fields[index], structure)
    return has_fields


cdef int put_result(Arena arena, const Layout *layout, char *structure, Slice value) except -1:
    """Store a result, whose layout has one field."""
    put_field(arena, layout.fields, structure + layout.fields.offset, value)
    return lengthen(arena, layout.fields, structure) if layout.fields.flags & SB_INDIRECT else 0


# ---- Objects

cdef str as_str(Slice quoted):
    if memchr(quoted.at, c"\\", quoted.size) != NULL:
        return unescaped(quoted).decode("utf-8", "surrogatepass")
    return quoted.at[:quoted.size].decode("utf-8", "surrogatepass")


cdef object as_object(Slice value, type mapping):
    """Return what a JSON value without white space stands for, and None for nothing."""
    cdef Members walk = members_of(value)
    cdef Slice item = Slice(value.at, 1)
    cdef int64_t number
    if not value.size or value.at[0] == c"n":
        return None
    if is_string(value):
        return as_str(Slice(value.at + 1, value.size - 2))
    if read_integer(value, &number):
        return number
    if is_number(value):
        return int(value.at[:value.size]) if is_whole(value) else as_real(value)
    if value.at[0] == c"[":
        items = []
        while next_item(value, &item):
            items.append(as_object(item, mapping))
        return items
    if value.at[0] != c"{":
        return value.at[0] == c"t"
    pairs = mapping()
    while next_member(&walk) > 0:
        pairs[as_str(walk.key)] = as_object(walk.value, mapping)
    return pairs
