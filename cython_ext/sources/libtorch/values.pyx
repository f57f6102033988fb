"""This module keeps, reads and converts operators' arguments and results (c10::IValues)."""

from cpython.ref cimport Py_DECREF
from libc.math cimport isfinite
from libc.stdint cimport uint16_t, uint8_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from ...platform.machine cimport add64, load64
from .abi cimport SB_INLINE_SIZES, SB_TENSOR_TAG, sb_torch_list, sb_torch_sizes
from .entry cimport keys, swap_warning_handler, this_thread


cdef enum:  # tests/sources/pytorch/print_layout.cpp holds these to PyTorch's headers
    DOUBLE_TAG = 3
    INT_TAG = 5
    # Offsets: in any counted object, in a TensorImpl, from its sizes, and in a StorageImpl.
    COUNTS = 8
    STORAGE = 16
    OBJECT = -8
    FIRST_ELEMENT = 88
    ELEMENTS = 96
    TYPE = 104
    FLAGS = 109
    KEYS = 112
    DATA = 16
    BYTES = 48
    # Bits of the flags.
    PACKED = 0x40
    NUMBER = 0x80
    # Places among the virtual methods of a counted object, and of at::impl::VariableHooksInterface.
    DELETE = 1
    RELEASE_RESOURCES = 2
    RELEASE_OBJECT = 4
    VARIABLE_DATA = 3
    # Some of c10::ScalarType.
    INT64 = 4
    FLOAT64 = 7
    COMPLEX128 = 10
    BOOL = 11
    UINT64 = 29
    MAX_TYPES = 64
    SAMPLES = 4


cdef struct Returned:  # too large for registers, so C returns it as C++ does a smart pointer
    void *pointer
    void *unused[3]


ctypedef void (*Method)(void *self) noexcept nogil
ctypedef Returned (*ToObject)(sb_torch_value *value) noexcept
ctypedef Returned (*VariableData)(void *hooks, const void *tensor) noexcept nogil
ctypedef void *(*GetHooks)() noexcept nogil

cdef int64_t WEAK = <int64_t>1 << 32  # the counts are one word, with the strong count below
cdef size_t sizes_offset
cdef uint32_t list_tag, counted_tags, convertible_tags
cdef const char *undefined = NULL
cdef ToObject to_object
cdef void *hooks = NULL
cdef uint8_t itemsizes[MAX_TYPES]


# ---- Counting references, as c10::intrusive_ptr does

cdef inline void call_method(const char *target, int place) noexcept nogil:
    (<Method>(<void ***>target)[0][place])(<void *>target)


cdef inline bint is_counted(const sb_torch_value *value) noexcept nogil:
    return counted_tags >> value.tag & 1 and value.payload != undefined


cdef void retain(const sb_torch_value *value) noexcept nogil:
    """Add a reference. There is one already, so a Python object has been told that it is shared."""
    if is_counted(value):
        add64(<uint64_t *>(value.payload + <int>COUNTS), 1)


cdef void release(const sb_torch_value *value) noexcept nogil:
    if not is_counted(value):
        return
    cdef uint64_t counts = add64(<uint64_t *>(value.payload + <int>COUNTS), -1) - 1
    if <uint32_t>counts == 0:
        call_method(value.payload, RELEASE_RESOURCES)
        release_weakly(<char *>value.payload)  # the strong references share a weak one
    elif <uint32_t>counts == 1 and counts >> 63:  # only its Python object is left
        call_method(value.payload, RELEASE_OBJECT)


cdef void retain_weakly(char *target) noexcept nogil:
    """Add a weak reference, which keeps the address from being used again, but keeps no memory."""
    add64(<uint64_t *>(target + <int>COUNTS), WEAK)


cdef void release_weakly(char *target) noexcept nogil:
    if add64(<uint64_t *>(target + <int>COUNTS), -WEAK) << 1 >> 33 == 1:
        call_method(target, DELETE)


cdef bint is_alive(char *target) noexcept nogil:
    return <uint32_t>load64(<uint64_t *>(target + <int>COUNTS)) != 0


# ---- Reading

cdef inline int64_t word_at(const char *at) noexcept nogil:
    return (<const int64_t *>at)[0]


cdef inline uint64_t keys_of(const char *identity) noexcept nogil:
    return word_at(identity + sizes_offset + <int>KEYS)


cdef void read_tensor(const char *identity, Tensor *tensor) noexcept nogil:
    cdef const char *fields = identity + sizes_offset
    cdef const sb_torch_sizes *sizes = <const sb_torch_sizes *>fields
    cdef uint64_t own = keys_of(identity)
    cdef bint is_inline = sizes.count <= SB_INLINE_SIZES
    cdef size_t at, start, size, last = 0
    tensor.identity, tensor.memory = identity, NO_VALUES
    tensor.type = (<const uint16_t *>(fields + <int>TYPE))[0]
    tensor.itemsize = itemsizes[tensor.type] if tensor.type < MAX_TYPES else 0
    tensor.storage = <char *>word_at(identity + <int>STORAGE)
    if own & (keys.wrappers | keys.meta):
        return
    if not own & keys.dense or tensor.itemsize == 0:
        tensor.memory = NO_VALUES if own & keys.python else IN_PARTS
        return
    if word_at(fields + <int>ELEMENTS) == 0:
        return
    if tensor.storage == NULL or word_at(tensor.storage + <int>DATA) == 0:
        if not own & (keys.cpu | keys.cuda | keys.python):  # such as XLA's, which have no address
            tensor.memory = IN_PARTS
        return
    tensor.dimensions = sizes.count
    tensor.sizes = <int64_t *>sizes.inside if is_inline else <int64_t *>sizes.outside
    tensor.strides = tensor.sizes + (<size_t>SB_INLINE_SIZES if is_inline else sizes.count)
    for at in range(sizes.count):
        last += (tensor.sizes[at] - 1) * tensor.strides[at]
    start = word_at(fields + <int>FIRST_ELEMENT) * tensor.itemsize
    size = word_at(tensor.storage + <int>BYTES)
    tensor.data = <const char *>word_at(tensor.storage + <int>DATA) + start
    tensor.reach = (last + 1) * tensor.itemsize
    tensor.is_packed = fields[<int>FLAGS] & PACKED != 0
    tensor.is_whole = tensor.is_packed and tensor.reach == size
    if start + tensor.reach <= size:
        tensor.memory = ON_HOST if own & keys.cpu else ON_DEVICE


cdef uint64_t sample_of(const char *storage) noexcept nogil:
    """Return a hash of a few words from all over a storage on the host. It is never 0."""
    cdef const char *data = <const char *>word_at(storage + <int>DATA)
    cdef size_t at, size = word_at(storage + <int>BYTES) if data != NULL else 0
    cdef size_t width = min(size, <size_t>8)
    cdef uint64_t word = 0, hash = 0
    for at in range(SAMPLES if size else 0):
        memcpy(&word, data + (size - width) * at // (SAMPLES - 1), width)
        hash = (hash ^ hash >> 29 ^ word) * 0x9E3779B97F4A7C15U
    return hash ^ hash >> 32 | 1


cdef void visit_tensors(const sb_torch_value *values, size_t count, Visit visit,
                        void *state) noexcept nogil:
    cdef const sb_torch_list *items
    cdef Tensor tensor
    cdef size_t at
    for at in range(count):
        if values[at].tag == SB_TENSOR_TAG and values[at].payload != undefined:
            read_tensor(values[at].payload, &tensor)
            visit(&tensor, state)
        elif values[at].tag == list_tag:
            items = <const sb_torch_list *>values[at].payload
            visit_tensors(items.begin, items.end - items.begin, visit, state)


cdef uint64_t keys_among(const sb_torch_value *values, size_t count) noexcept nogil:
    """Return the dispatch keys that any of their tensors has."""
    cdef const sb_torch_list *items
    cdef uint64_t found = 0
    cdef size_t at
    for at in range(count):
        if values[at].tag == SB_TENSOR_TAG:
            found |= keys_of(values[at].payload)
        elif values[at].tag == list_tag:
            items = <const sb_torch_list *>values[at].payload
            found |= keys_among(items.begin, items.end - items.begin)
    return found


cdef bint is_new_tensor(const sb_torch_value *value) noexcept nogil:
    """Return whether it is a tensor that has no Python object yet."""
    return value.tag == SB_TENSOR_TAG and word_at(value.payload + sizes_offset + <int>OBJECT) == 0


cdef bint is_temporary(const sb_torch_value *value) noexcept nogil:
    """Return whether it is a new tensor whose storage no other tensor has."""
    if not is_new_tensor(value):
        return False
    cdef char *storage = <char *>word_at(value.payload + <int>STORAGE)
    return storage != NULL and <uint32_t>load64(<uint64_t *>(storage + <int>COUNTS)) == 1


cdef bint is_nonfinite_number(const sb_torch_value *value) noexcept nogil:
    return value.tag == DOUBLE_TAG and not isfinite((<const double *>value)[0])


# ---- Converting, with the GIL

cdef object taken_as_object(sb_torch_value value):
    """Convert a value whose reference the caller gives up. PyTorch may move it, or leave it."""
    made = <object>to_object(&value).pointer
    Py_DECREF(made)
    release(&value)
    return made


cdef object alias_of(const sb_torch_value *value):
    """Return another tensor of the same memory, so that this one gets no Python object."""
    cdef uint64_t *excluded = &this_thread().keys[1]
    cdef uint64_t before = excluded[0]
    cdef sb_torch_value alias = value[0]
    cdef void *handler = swap_warning_handler(NULL)  # making a sparse tensor can warn
    excluded[0] |= keys.python  # or a dispatch mode would be asked to make it
    alias.payload = <char *>(<VariableData>(<void ***>hooks)[0][<int>VARIABLE_DATA])(
        hooks, value).pointer
    excluded[0] = before
    swap_warning_handler(handler)
    return taken_as_object(alias)


cdef object number_in(const char *identity):
    """Return the number in a tensor, since PyTorch passes the 1 of `x + 1` as a tensor."""
    cdef Tensor tensor
    read_tensor(identity, &tensor)
    cdef const double *parts = <const double *>tensor.data
    if tensor.memory != ON_HOST:
        return None
    if tensor.type == INT64:
        return word_at(tensor.data)
    if tensor.type == UINT64:
        return <uint64_t>word_at(tensor.data)
    if tensor.type == BOOL:
        return tensor.data[0] != 0
    if tensor.type == COMPLEX128:
        return complex(parts[0], parts[1])
    return parts[0] if tensor.type == FLOAT64 else None


cdef object tensor_as_object(const sb_torch_value *value, dict aliases, bint spare_new):
    cdef const char *fields = value.payload + sizes_offset
    if value.payload == undefined:
        return None
    if fields[<int>FLAGS] & NUMBER:
        return number_in(value.payload)
    cdef uint64_t own = keys_of(value.payload)
    cdef bint is_new = is_new_tensor(value)
    if own & keys.wrappers and (aliases is not None or spare_new and is_new):
        return None  # these cannot be copied
    if aliases is not None and not own & keys.python:
        if <uintptr_t>value.payload not in aliases:
            aliases[<uintptr_t>value.payload] = alias_of(value)
        return aliases[<uintptr_t>value.payload]
    if spare_new and is_new:
        return alias_of(value)
    retain(value)
    return taken_as_object(value[0])


cdef list as_objects(const sb_torch_value *values, size_t count, dict aliases, bint spare_new):
    cdef const sb_torch_value *value
    cdef const sb_torch_list *items
    cdef size_t at
    made = []
    for at in range(count):
        value = &values[at]
        if value.tag == SB_TENSOR_TAG:
            made.append(tensor_as_object(value, aliases, spare_new))
        elif value.tag == list_tag:
            items = <const sb_torch_list *>value.payload
            made.append(as_objects(items.begin, items.end - items.begin, aliases, spare_new))
        elif value.tag == INT_TAG:
            made.append(word_at(<const char *>value))
        elif convertible_tags >> value.tag & 1:
            retain(value)
            made.append(taken_as_object(value[0]))
        else:  # PyTorch could throw, which C cannot catch
            made.append(None)
    return made


cdef class Values(Deferred):
    """This keeps some values alive. They get Python objects only when those are asked for."""

    def __dealloc__(self):
        cdef size_t at
        for at in range(self.count):
            release(&self.items[at])
        free(self.items)

    cdef int keep(self, const sb_torch_value *items, size_t count) except -1:
        self.items = <sb_torch_value *>malloc(count * sizeof(sb_torch_value) + 1)
        if self.items == NULL:
            raise MemoryError
        while self.count < count:
            self.items[self.count] = items[self.count]
            retain(&items[self.count])
            self.count += 1
        return 0

    cdef list as_objects(self, bint spare_new):
        """Return the values. With `spare_new`, one without a Python object comes as an alias."""
        return as_objects(self.items, self.count, None, spare_new)

    def aliases(self, dict made not None):
        """Return the values with an alias for each tensor. `made` has those that exist already."""
        return as_objects(self.items, self.count, made, False)


def configure(layout, symbols, list sizes_of_types):
    global sizes_offset, list_tag, counted_tags, convertible_tags, undefined, to_object, hooks
    sizes_offset, list_tag = layout.sizes, layout.list_tag
    counted_tags, convertible_tags = layout.counted_tags, layout.convertible_tags
    undefined = <const char *><uintptr_t>symbols["undefined_tensor"]
    to_object = <ToObject><uintptr_t>symbols["to_object"]
    hooks = (<GetHooks><uintptr_t>symbols["variable_hooks"])()
    for number, size in enumerate(sizes_of_types[:MAX_TYPES]):
        itemsizes[<int>number] = size
