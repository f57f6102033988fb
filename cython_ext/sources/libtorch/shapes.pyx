"""This module writes an operator's input tensors as text: `float32[8,64], [int64[3], int64[3]]`."""

from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, strlen

from .abi cimport SB_INLINE_SIZES, SB_TENSOR_TAG, sb_torch_list, sb_torch_sizes, sb_torch_value


cdef enum:
    MAX_TYPES = 64
    PIECE = 64  # bytes that are enough for a name or a number, and for the end of the text

cdef size_t sizes_offset, type_offset, policy_offset
cdef uint32_t list_tag, custom_sizes
cdef const char *undefined = NULL
cdef char type_names[MAX_TYPES][32]


cdef inline char *put(char *at, const char *text) noexcept nogil:
    return <char *>memcpy(at, text, strlen(text)) + strlen(text)


cdef inline char *put_size(char *at, uint64_t size) noexcept nogil:
    cdef char digits[20]
    cdef int count = 0
    while size or count == 0:
        digits[count] = c"0" + size % 10
        size //= 10
        count += 1
    while count:
        count -= 1
        at[0] = digits[count]
        at += 1
    return at


cdef char *put_tensor(char *at, const char *end, const char *tensor) noexcept nogil:
    cdef const sb_torch_sizes *sizes = <const sb_torch_sizes *>(tensor + sizes_offset)
    cdef const int64_t *each = (
        <int64_t *>sizes.inside if sizes.count <= SB_INLINE_SIZES else <int64_t *>sizes.outside)
    cdef uint16_t type = (<const uint16_t *>(tensor + type_offset))[0]
    cdef size_t i
    at = put(at, type_names[type]) if type < MAX_TYPES and type_names[type][0] else put(at, "?")
    if tensor[policy_offset] & custom_sizes:  # nested or symbolic: asking could run Python
        return put(at, "[?]")
    at = put(at, "[")
    for i in range(sizes.count):
        if at < end:
            at = put_size(put(at, ",") if i else at, each[i])
    return put(at, "]")


cdef char *put_values(char *at, const char *end, const sb_torch_value *value,
                      const sb_torch_value *last, bint in_list) noexcept nogil:
    cdef char *start = at
    cdef char *inside
    cdef char *after
    cdef const sb_torch_list *items
    while value != last and at < end:
        if value.tag == SB_TENSOR_TAG and value.payload != undefined:
            at = put_tensor(put(at, ", ") if at != start else at, end, value.payload)
        elif value.tag == list_tag and not in_list:
            items = <const sb_torch_list *>value.payload
            inside = put(put(at, ", ") if at != start else at, "[")
            after = put_values(inside, end, items.begin, items.end, True)
            at = put(after, "]") if after != inside else at
        value += 1
    return at


cdef bint describe_tensors(const sb_torch_values *inputs, char *text) noexcept nogil:
    """Write the tensors into `text`, of MAX_SHAPES bytes, and return whether there are any."""
    cdef const char *end = text + MAX_SHAPES - PIECE
    cdef char *at = put_values(text, end, inputs.items, inputs.items + inputs.count, False)
    if at >= end:
        at = put(at, " ...")
    at[0] = 0
    return at != text


def configure(layout, uintptr_t undefined_tensor, list types):
    """Take the layout, and the ScalarTypes' names by number. One that does not fit shows as `?`."""
    global sizes_offset, type_offset, policy_offset, list_tag, custom_sizes, undefined
    sizes_offset, type_offset, policy_offset = layout.sizes, layout.dtype, layout.policy
    list_tag, custom_sizes = layout.list_tag, layout.custom_sizes
    undefined = <const char *>undefined_tensor
    for number, name in enumerate(types[:MAX_TYPES]):
        put(type_names[<int>number], name if len(name) < sizeof(type_names[0]) else b"")
