"""This module turns Python objects into tagged values, and back."""

from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport uint32_t, uintptr_t

from ...core.interpreter cimport is_interrupt
from ...platform.machine cimport load_pointer, replace_pointer
from .abi cimport (
    SBO_BOOL, SBO_DTYPE, SBO_FAILURE, SBO_FLOAT, SBO_INSTANCE, SBO_INT, SBO_KEEP_GIL, SBO_LIST,
    SBO_MEMORY_ERROR, SBO_NONE, SBO_READ_ONLY, SBO_STR, SBO_TENSOR, SBO_TUPLE, SBO_TYPE_ERROR,
    SBO_VALUE_ERROR, sbo_bool, sbo_dtype, sbo_dtype_value, sbo_float, sbo_int, sbo_none, sbo_tensor,
)
from .scopes cimport Held, allocate, hold_object, value_of, wrap_tensor
from .signatures cimport (
    Check, as_int64, if_written, is_plain_number, is_plain_sequence, plain_number, snapshot, spend,
)
from .tables cimport NativeInstance, OperatorTable
from .tensors cimport Description, Tensor, borrow, framework_for, is_tensor, tensor_like

from switchboard._base.errors import ArgumentTypeError, ArgumentValueError, LimitError

from .dtypes import dtype_numbered
from .errors import ConversionError, OperatorError, OutOfMemoryError, add_note
from .frameworks import dtype_of, framework_of
from .tables import PythonInstance

cdef object PYTHON_INSTANCE = PythonInstance
cdef dict ERRORS = {
    SBO_TYPE_ERROR: ArgumentTypeError,
    SBO_VALUE_ERROR: ArgumentValueError,
    SBO_MEMORY_ERROR: OutOfMemoryError,
}


cdef int descend(Walk *walk, size_t items) except -1:
    if walk.depth == MAX_DEPTH:
        raise ConversionError(LimitError, f"is nested past the limit of {MAX_DEPTH} levels")
    spend(&walk.budget, items)
    walk.depth += 1
    return 0


cdef inline void choose_framework(Scope *scope, framework) noexcept:
    if scope.framework == NULL and framework is not None:
        scope.framework = <PyObject *>framework


cdef inline bint is_instance(value) noexcept:
    if is_plain_number(value) or type(value) is str or is_plain_sequence(value):
        return False
    return (isinstance(value, NativeInstance)
            or PyObject_TypeCheck(value, <PyTypeObject *>PYTHON_INSTANCE))


cdef int to_c(Walk *walk, value, sbo_value *out) except -1:
    """Convert a value for C.

    The caller keeps `value` alive for as long as the scope. This may raise a ConversionError.
    """
    if value is None:
        out[0] = sbo_none()
    elif value is True or value is False:
        out[0] = sbo_bool(value is True)
    elif is_instance(value):  # first: a registered class may derive from any of the rest
        instance_to_c(walk.scope, value, out)
    elif isinstance(value, int):
        out[0] = sbo_int(as_int64(value))
    elif isinstance(value, str):
        str_to_c(value, out)
    elif isinstance(value, (list, tuple)):
        items_to_c(walk, value, out)
    elif isinstance(value, float):
        out[0] = sbo_float(PyFloat_AS_DOUBLE(value))
    elif is_tensor(value):
        tensor_to_c(walk, value, out)
    else:
        other_to_c(walk, value, out)
    return 0


cdef int str_to_c(value, sbo_value *out) except -1:
    cdef Py_ssize_t size
    out[0] = sbo_none()
    out.type = SBO_STR
    try:
        out.str.data = PyUnicode_AsUTF8AndSize(value, &size)
    except UnicodeEncodeError as error:
        raise ConversionError(
            ArgumentValueError, f"cannot be encoded as UTF-8: {error.reason}"
        ) from None
    out.str.size = size
    return 0


cdef bint count(sequence, Py_ssize_t *budget, int levels) except -1:
    """Refuse too many items before any memory is spent on them.

    False if it stopped at the limit of nesting, whose cause the conversion will name.
    """
    cdef tuple items = snapshot(sequence)
    if levels == 0:
        return False
    spend(budget, len(items))
    for item in items:
        if is_plain_sequence(item) and not count(item, budget, levels - 1):
            return False
    return True


cdef int items_to_c(Walk *walk, value, sbo_value *out) except -1:
    cdef Py_ssize_t i = 0, trial = walk.budget
    if walk.depth == 0:
        count(value, &trial, MAX_DEPTH)
    for i in range(walk.depth):
        if walk.open[i] == <PyObject *>value:
            raise ConversionError(
                ArgumentValueError, f"is a {type(value).__name__} that contains itself"
            )
    cdef tuple items = snapshot(value)
    descend(walk, len(items))
    walk.open[walk.depth - 1] = <PyObject *>value
    if items is not value:
        hold_object(walk.scope, SBO_LIST, items)
    out[0] = sbo_none()
    out.type = SBO_TUPLE if items is value else SBO_LIST
    out.list.count = len(items)
    out.list.items = <sbo_value *>allocate(walk.scope, len(items) * sizeof(sbo_value))
    if out.list.items == NULL:
        raise MemoryError
    cdef PyObject *written = walk.written
    try:
        for i in range(len(items)):
            if written != NULL:
                walk.written = if_written((<Check>written).item(i))
            to_c(walk, items[i], &out.list.items[i])
    except ConversionError as problem:
        problem.path.append(i)
        raise
    walk.depth -= 1
    return 0


cdef int instance_to_c(Scope *scope, value, sbo_value *out) except -1:
    cdef Held *held = hold_object(scope, SBO_INSTANCE, value)
    if isinstance(value, NativeInstance):
        held.cls = (<NativeInstance>value).cls
        held.context = (<NativeInstance>value).state
        if held.cls == NULL:
            raise ConversionError(ArgumentValueError, "was not made by its class's constructor")
    out[0] = value_of(held)
    return 0


cdef int tensor_to_c(Walk *walk, value, sbo_value *out) except -1:
    cdef Description room
    cdef const sbo_tensor *tensor
    cdef uint32_t flags
    try:
        framework = framework_for(value)
        keeper = borrow(value, framework, &room, &tensor, &flags)
    except Exception as error:
        if is_interrupt(error):
            raise
        raise ConversionError(
            ArgumentValueError, f"cannot be shared through DLPack: {error}"
        ) from error
    if walk.written != NULL and flags & SBO_READ_ONLY:
        raise ConversionError(ArgumentValueError, "is read-only, and the operator writes to it")
    out[0] = wrap_tensor(&walk.scope.face, tensor, flags, NULL, NULL)
    if out.type == SBO_FAILURE:
        raise ConversionError(
            ERRORS.get(out.flags, OperatorError), f"cannot be shared: {message_of(out)}"
        )
    cdef Held *held = <Held *>out.owner
    Py_INCREF(value)
    Py_INCREF(keeper)
    held.object = <PyObject *>value
    held.keeper = <PyObject *>keeper
    choose_framework(walk.scope, framework)
    return 0


cdef int other_to_c(Walk *walk, value, sbo_value *out) except -1:
    dtype = dtype_of(value)
    if dtype is not None:
        out[0] = sbo_dtype_value(sbo_dtype(dtype.code, dtype.bits, dtype.lanes))
        choose_framework(walk.scope, framework_of(value))
        return 0
    number = plain_number(value)
    if number is None:
        raise ConversionError(
            ArgumentTypeError,
            f"has the type {type(value).__name__}, which C cannot be given: it takes None, bool, "
            "int, float, str, a dtype, a tensor, an instance of a registered class, and lists "
            "and tuples of those",
        )
    return to_c(walk, number, out)


cdef object to_python(Walk *walk, const sbo_value *value):
    """Convert a value, or raise a ConversionError or what a failure stands for."""
    cdef uint32_t kind = value.type
    if kind == SBO_NONE:
        return None
    if kind == SBO_INT:
        return value.integer
    if kind == SBO_FLOAT:
        return value.real
    if kind == SBO_BOOL:
        return value.integer != 0
    if kind == SBO_STR:
        return str_to_python(value)
    if kind == SBO_LIST or kind == SBO_TUPLE:
        return items_to_python(walk, value)
    if kind == SBO_TENSOR or kind == SBO_INSTANCE:
        return held_to_python(walk, value)
    if kind == SBO_DTYPE:
        dtype = dtype_numbered(value.dtype.code, value.dtype.bits, value.dtype.lanes)
        if walk.for_c or walk.scope.framework == NULL:
            return dtype
        return (<object>walk.scope.framework).dtype(dtype)
    if kind == SBO_FAILURE:
        raise error_of(walk, value)
    raise ConversionError(OperatorError, f"has the unknown tag {kind}")


cdef str message_of(const sbo_value *failure):
    if failure.str.data == NULL or failure.str.size == 0:
        return "it failed without a message"
    return PyUnicode_DecodeUTF8(failure.str.data, failure.str.size, "backslashreplace")


cdef object error_of(Walk *walk, const sbo_value *failure):
    if failure.owner == NULL:
        return ERRORS.get(failure.flags, OperatorError)(
            f"{<object>walk.name}: {message_of(failure)}"
        )
    error = <object>(<Held *>failure.owner).object
    add_note(error, <object>walk.name)
    return error


cdef str str_to_python(const sbo_value *value):
    if value.str.data == NULL:
        raise ConversionError(OperatorError, "is a str whose text is NULL")
    try:
        return PyUnicode_DecodeUTF8(value.str.data, value.str.size, NULL)
    except UnicodeDecodeError as error:
        raise ConversionError(OperatorError, f"is not UTF-8 at byte {error.start}") from None


cdef object items_to_python(Walk *walk, const sbo_value *value):
    cdef size_t i = 0
    if value.list.items == NULL and value.list.count:
        raise ConversionError(OperatorError, "is a list whose items are NULL")
    descend(walk, value.list.count)
    cdef list items = []
    try:
        for i in range(value.list.count):
            items.append(to_python(walk, &value.list.items[i]))
    except ConversionError as problem:
        problem.path.append(i)
        raise
    walk.depth -= 1
    return tuple(items) if value.type == SBO_TUPLE else items


cdef object held_to_python(Walk *walk, const sbo_value *value):
    cdef Held *held = <Held *>value.owner
    if (held == NULL or held.type != value.type
            or value.type == SBO_TENSOR and value.tensor != &held.tensor):
        raise ConversionError(
            OperatorError,
            "was put together by hand: make tensors and instances with "
            "sbo_new_tensor, sbo_wrap_tensor, sbo_view and sbo_new_instance",
        )
    found = object_of(walk, held)
    if walk.for_c or type(found) is not Tensor:
        return found
    framework = (<Tensor>found).framework
    if walk.scope.framework != NULL:
        framework = <object>walk.scope.framework
    return found if framework is None else framework.tensor(found)


cdef object object_of(Walk *walk, Held *held):
    """Return the one Python object of what C made, which takes over its release."""
    cdef Tensor tensor
    cdef NativeInstance instance
    if load_pointer(<void **>&held.object) != NULL:
        return <object>held.object
    if held.type == SBO_TENSOR:
        base = None
        if held.base != NULL:  # a tuple, so that CPython frees a long chain without recursion
            keeper = <object>held.base.keeper if held.base.keeper != NULL else None
            base = object_of(walk, held.base), keeper
        framework = <object>walk.scope.framework if walk.scope.framework != NULL else None
        tensor = tensor_like(&held.tensor, held.flags, base, framework)
        if adopt(held, tensor):
            tensor.release = held.release
            tensor.context = held.context
        return <object>held.object
    known = (<OperatorTable>walk.table)._native_classes.get(<uintptr_t>held.cls)
    if known is None:
        raise ConversionError(
            OperatorError, "is an instance of a class that this registry has not loaded"
        )
    instance = NativeInstance.__new__(known[0])
    instance.cls = held.cls
    instance.state = held.context
    instance.keeps_gil = known[1] & SBO_KEEP_GIL
    instance.owns = adopt(held, instance)
    return <object>held.object


cdef bint adopt(Held *held, made) noexcept:
    """Make `made` its object, unless it has one.

    Threads with scopes of their own may pass the same value on at once.
    """
    if not replace_pointer(<void **>&held.object, NULL, <void *>made):
        return False
    Py_INCREF(made)
    return True
