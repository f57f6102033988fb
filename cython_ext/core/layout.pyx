"""This module checks a payload's layout, and copies a payload with what it points to."""

from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, strcmp, strdup, strlen
from switchboard_api cimport (
    SB_BOOL, SB_INDIRECT, SB_INT64, SB_INT8, SB_INVALID, SB_LIMIT, SB_MAX_NAME, SB_NUMBER, SB_OK,
    SB_OPTIONAL, SB_OUTPUT, SB_STRING, SB_STRUCT, SB_UINT64, sb_field,
)

from ..platform.memory cimport strnlen
from ..platform.status cimport fail, out_of_memory


cdef enum:
    MAX_DEPTH = 8
    MAX_FIELDS = 4096  # with those of nested structures
    MAX_SIZE = 1 << 20
    MAX_ELEMENTS = 1 << 30  # keeps a garbage counter from overflowing a size

cdef uint32_t[17] SIZES = [0, 1, 2, 4, 8, 1, 2, 4, 8, 1, 4, 8, 8, 8, 1, 0, 16]  # by type


cdef bint is_integer(uint32_t type) noexcept nogil:
    return SB_INT8 <= type <= SB_UINT64


cdef int compile_field(const sb_field *declared, Field *field, int depth,
                       size_t *budget) noexcept nogil:
    cdef const char *name = declared.name
    cdef int status
    if name == NULL or not 0 < strnlen(name, SB_MAX_NAME + 1) <= SB_MAX_NAME:
        return fail(SB_INVALID, "a field needs a name of 1 to %u bytes", SB_MAX_NAME)
    if not SB_INT8 <= declared.type <= SB_NUMBER:
        return fail(SB_INVALID, "field '%s' has the unknown type %u", name, declared.type)
    if declared.flags == SB_OPTIONAL:
        if declared.type != SB_UINT64 or declared.length or declared.bit_width:
            return fail(SB_INVALID, "field '%s' is optional, so it must be one uint64_t", name)
    elif declared.flags not in (0, SB_INDIRECT, SB_INDIRECT | SB_OUTPUT):
        return fail(SB_INVALID, "field '%s' has the invalid flags %u", name, declared.flags)
    field[0] = Field(
        strdup(name), declared.type, declared.offset, declared.flags, declared.length,
        SIZES[declared.type], declared.bit_offset, declared.bit_width, NULL, NULL,
    )
    if field.name == NULL:
        return out_of_memory()
    if field.bit_width and (
        field.type > SB_BOOL or field.bit_offset + field.bit_width > 8 * field.size
    ):
        return fail(SB_INVALID, "bit field '%s' does not lie inside an integer", name)
    if field.type == SB_STRUCT:
        if declared.layout == NULL:
            return fail(SB_INVALID, "field '%s' is a structure without a layout", name)
        status = compile_nested(declared.layout, &field.layout, depth + 1, budget)
        if status != SB_OK:
            return status
        field.size = field.layout.size
    return SB_OK


cdef uint64_t extent(const Field *field) noexcept nogil:
    """Return where the field ends in its structure."""
    if field.flags & SB_INDIRECT:
        return <uint64_t>field.offset + sizeof(void *)
    return field.offset + <uint64_t>field.size * max(field.length, 1u)


cdef bint leads_further(const Field *field) noexcept nogil:
    """Return whether an element holds pointers that a copy follows."""
    return field.type == SB_STRING or field.layout != NULL and field.layout.deep


cdef int link_field(Layout *layout, Field *field, const char *counter) noexcept nogil:
    """Check a field against its structure and its neighbours."""
    cdef Field *other
    cdef uint32_t i
    cdef bint followed = field.flags & SB_INDIRECT or leads_further(field)
    if extent(field) > layout.size:
        return fail(SB_INVALID, "field '%s' ends past its structure's %u bytes",
                    field.name, layout.size)
    for i in range(layout.count):
        other = &layout.fields[i]
        if other != field and strcmp(other.name, field.name) == 0:
            return fail(SB_INVALID, "two fields are named '%s'", field.name)
        if (followed and other != field
                and other.offset < extent(field) and field.offset < extent(other)):
            return fail(SB_INVALID, "field '%s' overlaps '%s', so it cannot be followed",
                        field.name, other.name)
        if counter != NULL and strcmp(other.name, counter) == 0:
            if is_integer(other.type) and other.flags == 0 and other.length == 0:
                field.counter = other
    if counter != NULL and (field.counter == NULL or not field.flags & SB_INDIRECT):
        return fail(SB_INVALID, "field '%s' must be a pointer, and its counter '%.255s' an "
                    "integer field of the same structure", field.name, counter)
    layout.deep |= followed
    layout.has_optional |= field.flags == SB_OPTIONAL
    return SB_OK


cdef int compile_nested(const sb_layout *declared, Layout **compiled, int depth,
                        size_t *budget) noexcept nogil:
    """Compile one level of a layout. On failure `compiled` holds what there is to free."""
    cdef uint32_t i
    cdef int status = SB_OK
    if depth > MAX_DEPTH or declared.field_count > budget[0] or declared.size > MAX_SIZE:
        return fail(SB_LIMIT, "a layout may have %d bytes, %d fields and %d levels at most",
                    MAX_SIZE, MAX_FIELDS, MAX_DEPTH)
    if declared.fields == NULL and declared.field_count:
        return fail(SB_INVALID, "a layout's fields are NULL")
    budget[0] -= declared.field_count
    cdef Layout *layout = <Layout *>calloc(1, sizeof(Layout) + declared.field_count * sizeof(Field))
    if layout == NULL:
        return out_of_memory()
    compiled[0] = layout
    layout.size = declared.size
    layout.count = declared.field_count
    layout.fields = <Field *>(layout + 1)
    for i in range(layout.count):
        if status == SB_OK:
            status = compile_field(&declared.fields[i], &layout.fields[i], depth, budget)
    for i in range(layout.count):
        if status == SB_OK:
            status = link_field(layout, &layout.fields[i], declared.fields[i].counter)
    return status


cdef int compile_layout(const sb_layout *declared, Layout **layout) noexcept nogil:
    """Check and copy a declaration. NULL gives NULL."""
    cdef size_t budget = MAX_FIELDS
    cdef sb_field result
    cdef sb_layout wrapper = sb_layout(MAX_SIZE, 1, &result, NULL)
    layout[0] = NULL
    if declared == NULL:
        return SB_OK
    cdef int status = compile_nested(declared, layout, 1, &budget)
    if status == SB_OK and declared.result != NULL:
        result = declared.result[0]
        result.name = "result"
        status = compile_nested(&wrapper, &layout[0].result, 0, &budget)
        if status == SB_OK:
            layout[0].result.size = extent(layout[0].result.fields)
    if status != SB_OK:
        free_layout(layout[0])
        layout[0] = NULL
    return status


cdef void free_layout(Layout *layout) noexcept nogil:
    cdef uint32_t i
    if layout == NULL:
        return
    for i in range(layout.count):
        free(layout.fields[i].name)
        free_layout(layout.fields[i].layout)
    free_layout(layout.result)
    free(layout)


cdef bint same_field(const Field *a, const Field *b) noexcept nogil:
    if (a.counter == NULL) != (b.counter == NULL):
        return False
    return (
        strcmp(a.name, b.name) == 0 and a.type == b.type and a.offset == b.offset
        and a.flags == b.flags and a.length == b.length
        and a.bit_offset == b.bit_offset and a.bit_width == b.bit_width
        and (a.counter == NULL or strcmp(a.counter.name, b.counter.name) == 0)
        and same_layout(a.layout, b.layout)
    )


cdef bint same_layout(const Layout *a, const Layout *b) noexcept nogil:
    cdef uint32_t i
    if a == NULL or b == NULL:
        return a == b
    if a.size != b.size or a.count != b.count:
        return False
    for i in range(a.count):
        if not same_field(&a.fields[i], &b.fields[i]):
            return False
    return same_layout(a.result, b.result)


cdef uint64_t read_integer(const Field *field, const char *at) noexcept nogil:
    """Read a little-endian, unaligned integer, and extend its sign if the type is signed."""
    cdef uint64_t value = 0
    cdef uint32_t unused = 64 - (field.bit_width if field.bit_width else 8 * field.size)
    memcpy(&value, at, field.size)
    value = value >> (field.bit_offset if field.bit_width else 0) << unused
    if field.type <= SB_INT64:
        return <uint64_t>(<int64_t>value >> unused)
    return value >> unused


cdef size_t element_count(const Field *field, const char *structure) noexcept nogil:
    if field.counter == NULL:
        return max(field.length, 1u)
    cdef uint64_t count = read_integer(field.counter, structure + field.counter.offset)
    if field.counter.type <= SB_INT64 and <int64_t>count < 0:
        return 0
    return min(count, <uint64_t>(field.length if field.length else MAX_ELEMENTS))


cdef inline char *pointer_at(const char *at) noexcept nogil:
    cdef char *pointer
    memcpy(&pointer, at, sizeof(pointer))  # a packed structure does not align it
    return pointer


cdef inline char *move_pointee(char *at, size_t size, Cursor *cursor) noexcept nogil:
    cdef void *copy = take(cursor, pointer_at(at), size)
    memcpy(at, &copy, sizeof(copy))
    return <char *>copy


cdef size_t measure_pointees(const Layout *layout, const char *source, bint outputs) noexcept nogil:
    cdef size_t total = 0, count, i, j
    cdef const Field *field
    cdef const char *at
    for i in range(layout.count):
        field = &layout.fields[i]
        at = source + field.offset
        count = element_count(field, source)
        if field.flags & SB_INDIRECT:
            at = pointer_at(at)
            if at == NULL:
                continue
            total += padded(count * field.size)
        if not leads_further(field) or field.flags & SB_OUTPUT and not outputs:
            continue
        for j in range(count):
            if field.layout != NULL:
                total += measure_pointees(field.layout, at + j * field.size, outputs)
            elif pointer_at(at + j * field.size) != NULL:
                total += padded(strlen(pointer_at(at + j * field.size)) + 1)
    return total


cdef void copy_pointees(const Layout *layout, char *copy, bint outputs,
                        Cursor *cursor) noexcept nogil:
    """Turn a shallow copy into a deep one."""
    cdef size_t count, i, _
    cdef const Field *field
    cdef char *at
    cdef char *nothing = NULL
    for i in range(layout.count):
        field = &layout.fields[i]
        at = copy + field.offset
        count = element_count(field, copy)
        if field.flags & SB_OUTPUT and (not outputs or pointer_at(at) == <char *>&unwritten):
            memcpy(at, &nothing, sizeof(nothing))
        if field.flags & SB_INDIRECT:
            at = move_pointee(at, count * field.size, cursor) if pointer_at(at) != NULL else NULL
        if at == NULL or not leads_further(field):
            continue
        for _ in range(count):
            if field.layout != NULL:
                copy_pointees(field.layout, at, outputs, cursor)
            elif pointer_at(at) != NULL:
                move_pointee(at, strlen(pointer_at(at)) + 1, cursor)
            at += field.size
