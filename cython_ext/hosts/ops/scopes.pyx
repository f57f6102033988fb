"""A scope owns the values that C makes in it, which needs no GIL."""

from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport INT64_MAX, uintptr_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset, strlen

from ...core.interpreter cimport enter_python, leave_python
from ...platform.machine cimport load64, store64, thread_pointer
from .abi cimport (
    CODE_FLOAT4, CODE_FLOAT6_E2M3, CODE_FLOAT6_E3M2, MAX_DIMENSIONS, MAX_ITEMS, SBO_CPU,
    SBO_FAILURE, SBO_INSTANCE, SBO_LIST, SBO_MEMORY_ERROR, SBO_READ_ONLY, SBO_RUNTIME_ERROR,
    SBO_STR, SBO_TENSOR, SBO_TUPLE, SBO_VALUE_ERROR, TENSOR_ALIGNMENT, sbo_fail, sbo_none,
)

import atexit


cdef extern from * nogil:
    bint product_overflows "__builtin_mul_overflow"(int64_t, int64_t, int64_t *)


cdef enum:
    BLOCK_SIZE = 1000  # small enough for malloc's per-thread cache


cdef void *allocate_in_new_block(Scope *scope, size_t size) noexcept nogil:
    cdef Block *block = <Block *>malloc(sizeof(Block) + max(size, <size_t>BLOCK_SIZE))
    if block == NULL:
        return NULL
    block.next = scope.blocks
    scope.blocks = block
    if size < BLOCK_SIZE:
        scope.at = <char *>(block + 1) + size
        scope.end = <char *>(block + 1) + BLOCK_SIZE
    return block + 1


cdef Held *hold(Scope *scope, uint32_t type) noexcept nogil:
    cdef Held *held = <Held *>allocate(scope, sizeof(Held))
    if held != NULL:
        memset(held, 0, sizeof(Held))
        held.type = type
        held.next = scope.held
        scope.held = held
    return held


cdef Held *hold_object(Scope *scope, uint32_t type, value) except NULL:
    cdef Held *held = hold(scope, type)
    if held == NULL:
        raise MemoryError
    Py_INCREF(value)
    held.object = <PyObject *>value
    return held


cdef void clear(Scope *scope) noexcept:
    cdef Held *held = scope.held
    while held != NULL:
        if held.object == NULL and held.release != NULL:
            with nogil:  # a destructor may wait for a thread that is calling an operator
                held.release(held.context)
            held.release = NULL
        Py_XDECREF(held.keeper)
        Py_XDECREF(held.object)
        held = held.next
    scope.held = NULL
    clear_without_python(scope)


cdef void clear_without_python(Scope *scope) noexcept nogil:
    """Clear a scope that has no Python objects, or one in an exiting process, which leaks them."""
    cdef Held *held = scope.held
    cdef Block *block
    while held != NULL:
        if held.object == NULL and held.release != NULL:
            held.release(held.context)
        held = held.next
    while scope.blocks != NULL:
        block = scope.blocks
        scope.blocks = block.next
        free(block)


cdef sbo_value value_of(Held *held) noexcept nogil:
    """Return the value of a tensor or an instance."""
    cdef sbo_value value = sbo_none()
    value.type = held.type
    value.flags = held.flags
    value.owner = held
    if held.type == SBO_TENSOR:
        value.tensor = &held.tensor
    else:
        value.instance.cls = held.cls
        value.instance.state = held.context
    return value


cdef sbo_value out_of_memory() noexcept nogil:
    cdef sbo_value value = sbo_none()
    value.type = SBO_FAILURE
    value.flags = SBO_MEMORY_ERROR
    value.str.data = "out of memory"
    value.str.size = strlen(value.str.data)
    return value


cdef sbo_value fail(sbo_scope *face, uint32_t kind, const char *message) noexcept nogil:
    cdef sbo_value value = new_str(face, message, strlen(message) if message != NULL else 0)
    if value.type == SBO_STR:
        value.type = SBO_FAILURE
        value.flags = kind
    return value


cdef sbo_value new_str(sbo_scope *face, const char *data, size_t size) noexcept nogil:
    if data == NULL and size:
        return fail(face, SBO_RUNTIME_ERROR, "the text of a str is NULL")
    cdef char *copy = <char *>allocate(<Scope *>face, size + 1) if size < INT64_MAX else NULL
    if copy == NULL:
        return out_of_memory()
    if size:
        memcpy(copy, data, size)
    copy[size] = 0
    cdef sbo_value value = sbo_none()
    value.type = SBO_STR
    value.str.data = copy
    value.str.size = size
    return value


cdef sbo_value new_sequence(sbo_scope *face, uint32_t type, const sbo_value *items,
                            size_t count) noexcept nogil:
    if count > MAX_ITEMS:
        return sbo_fail(face, SBO_VALUE_ERROR, "a list of %zu items is past the limit of %d",
                        count, MAX_ITEMS)
    cdef sbo_value value = sbo_none()
    value.type = SBO_TUPLE if type == SBO_TUPLE else SBO_LIST
    value.list.count = count
    value.list.items = <sbo_value *>allocate(<Scope *>face, count * sizeof(sbo_value))
    if value.list.items == NULL:
        return out_of_memory()
    if items != NULL:
        memcpy(value.list.items, items, count * sizeof(sbo_value))
    else:
        memset(value.list.items, 0, count * sizeof(sbo_value))
    return value


cdef sbo_value describe(sbo_scope *face, const sbo_tensor *tensor, uint32_t flags) noexcept nogil:
    """Return a tensor that owns nothing yet, with a checked copy of the description."""
    if tensor == NULL or (tensor.ndim > 0 and tensor.shape == NULL):
        return fail(face, SBO_RUNTIME_ERROR, "a tensor's description or shape is NULL")
    if not 0 <= tensor.ndim <= MAX_DIMENSIONS:
        return sbo_fail(face, SBO_VALUE_ERROR, "a tensor has %d dimensions; the limit is 0 to %d",
                        tensor.ndim, MAX_DIMENSIONS)
    if tensor.dtype.bits == 0 or tensor.dtype.lanes == 0 or tensor.device_type <= 0:
        return fail(face, SBO_VALUE_ERROR, "a tensor's bits, lanes or device_type is not set")
    if (tensor.dtype.code in (CODE_FLOAT6_E2M3, CODE_FLOAT6_E3M2) and tensor.dtype.bits != 6
            or tensor.dtype.code == CODE_FLOAT4 and tensor.dtype.bits != 4):
        return sbo_fail(face, SBO_VALUE_ERROR, "DLPack's type code %d cannot have %d bits",
                        tensor.dtype.code, tensor.dtype.bits)
    cdef int32_t axis, ndim = tensor.ndim
    cdef int64_t *sizes = <int64_t *>allocate(<Scope *>face, 2 * ndim * sizeof(int64_t))
    cdef int64_t step = 1, bits
    if sizes == NULL:
        return out_of_memory()
    for axis in reversed(range(ndim)):
        sizes[axis] = tensor.shape[axis]
        sizes[ndim + axis] = tensor.strides[axis] if tensor.strides != NULL else step
        if sizes[axis] < 0:
            return sbo_fail(face, SBO_VALUE_ERROR, "a tensor has the size %lld on axis %d",
                            <long long>sizes[axis], axis)
        if (product_overflows(step, max(sizes[axis], 1), &step)
                or product_overflows(step, tensor.dtype.bits * tensor.dtype.lanes, &bits)):
            return fail(face, SBO_VALUE_ERROR, "a tensor's size does not fit in 64 bits")
    cdef Held *held = hold(<Scope *>face, SBO_TENSOR)
    if held == NULL:
        return out_of_memory()
    held.flags = flags & SBO_READ_ONLY
    held.tensor = tensor[0]
    held.tensor.shape = sizes
    held.tensor.strides = sizes + ndim
    if tensor.device_type == SBO_CPU:  # elsewhere `data` may be a handle
        held.tensor.data = <void *>(<uintptr_t>tensor.data + tensor.byte_offset)
        held.tensor.byte_offset = 0
    return value_of(held)


cdef sbo_value describe_memory(sbo_scope *face, const sbo_tensor *tensor,
                               uint32_t flags) noexcept nogil:
    """Describe a tensor, and refuse one that has elements but no memory.

    PyTorch has tensors with a shape and no storage, and exports them.
    """
    cdef sbo_value value = describe(face, tensor, flags)
    cdef int32_t axis
    if value.type == SBO_FAILURE or tensor.data != NULL:
        return value
    for axis in range(tensor.ndim):
        if tensor.shape[axis] == 0:
            return value
    return fail(face, SBO_VALUE_ERROR, "a tensor has elements, but no memory")


cdef sbo_value new_tensor(sbo_scope *face, sbo_dtype dtype, int32_t ndim,
                          const int64_t *shape) noexcept nogil:
    cdef sbo_tensor tensor
    memset(&tensor, 0, sizeof(tensor))
    tensor.device_type = SBO_CPU
    tensor.dtype = dtype
    tensor.ndim = ndim
    tensor.shape = shape
    cdef sbo_value value = describe(face, &tensor, 0)
    if value.type == SBO_FAILURE:
        return value
    cdef size_t bits = dtype.bits * dtype.lanes
    cdef int32_t axis
    for axis in range(ndim):
        bits *= shape[axis]
    cdef Held *held = <Held *>value.owner
    held.context = calloc(1, (bits + 7) // 8 + TENSOR_ALIGNMENT)
    if held.context == NULL:
        return sbo_fail(face, SBO_MEMORY_ERROR, "no memory for a tensor of %zu bytes", bits // 8)
    held.release = free
    held.tensor.data = <void *>((<uintptr_t>held.context | TENSOR_ALIGNMENT - 1) + 1)
    return value


cdef sbo_value wrap_tensor(sbo_scope *face, const sbo_tensor *tensor, uint32_t flags,
                           sbo_release release, void *context) noexcept nogil:
    cdef sbo_value value = describe_memory(face, tensor, flags)
    if value.type != SBO_FAILURE:
        (<Held *>value.owner).release = release
        (<Held *>value.owner).context = context
    elif release != NULL:
        release(context)
    return value


cdef sbo_value new_view(sbo_scope *face, const sbo_tensor *tensor, uint32_t flags,
                        const sbo_value *base) noexcept nogil:
    if base.type == SBO_FAILURE:
        return base[0]
    if base.type not in (SBO_TENSOR, SBO_INSTANCE) or base.owner == NULL:
        return fail(face, SBO_RUNTIME_ERROR, "a view's base must be a tensor or an instance")
    cdef Held *held = <Held *>base.owner
    cdef sbo_value value = describe_memory(face, tensor, flags | held.flags)
    if value.type != SBO_FAILURE:
        (<Held *>value.owner).base = held.base if held.base != NULL else held
    return value


cdef sbo_value new_instance(sbo_scope *face, const sbo_class *cls, void *state) noexcept nogil:
    if cls == NULL:
        return fail(face, SBO_RUNTIME_ERROR, "an instance's class is NULL")
    cdef Held *held = hold(<Scope *>face, SBO_INSTANCE)
    if held == NULL:
        if cls.destructor != NULL:
            cls.destructor(state)
        return out_of_memory()
    held.cls = cls
    held.release = cls.destructor
    held.context = state
    return value_of(held)


# ---- Taking the GIL on a library's behalf.
#
# The core shuts native threads out when the interpreter begins to exit. The exiting thread itself
# must still get in, because `atexit` functions and finalizers call operators.

cdef extern from "Python.h" nogil:
    int PyGILState_Ensure()
    void release_gil_state "PyGILState_Release"(int)
    void *PyGILState_GetThisThreadState()


cdef uint64_t exiting_thread = 0  # atomic


cdef bint take_gil(PythonEntry *entry) noexcept nogil:
    """Take the GIL, whether or not this thread has it.

    Return False if the thread must stay out of Python.
    """
    if enter_python(entry):
        return True
    if load64(&exiting_thread) != thread_pointer() or PyGILState_GetThisThreadState() == NULL:
        return False
    entry.reader = NULL
    entry.gil_state = PyGILState_Ensure()
    return True


cdef void give_gil_back(PythonEntry *entry) noexcept nogil:
    if entry.reader != NULL:
        leave_python(entry)
    else:
        release_gil_state(entry.gil_state)


@atexit.register
def at_exit():
    """Note the exiting thread. This is registered after the core's function, so it runs before."""
    store64(&exiting_thread, thread_pointer())
