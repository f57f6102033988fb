"""This module writes a program's object as short JSON, in a time that its size does not affect.

Nothing that the program wrote is called: no `repr`, `__getattr__`, property or overridden method.
No bytecode runs at all, so no signal handler does. What cannot be read that way is named by its
type. The spelling is that of `json.dumps`.
"""

cimport cython
from cpython.dict cimport PyDict_Next
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from cpython.unicode cimport PyUnicode_GET_LENGTH, PyUnicode_ReadChar
from libc.math cimport isfinite
from libc.stdio cimport snprintf
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strcmp, strlen, strrchr

from ...platform.deferred cimport value_of

import sys


cdef extern from "Python.h":
    """
    #define sb_is_member(object) Py_IS_TYPE(object, &PyMemberDescr_Type)
    #define sb_is_getter(object) Py_IS_TYPE(object, &PyGetSetDescr_Type)
    #define sb_read(descriptor, object) \\
        Py_TYPE(descriptor)->tp_descr_get(descriptor, object, (PyObject *)Py_TYPE(object))
    #define sb_has_dict(object) (Py_TYPE(object)->tp_dictoffset != 0 || \\
        PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_MANAGED_DICT))
    #define sb_mro(object) Py_TYPE(object)->tp_mro
    """
    bint is_member "sb_is_member"(PyObject *)
    bint is_getter "sb_is_getter"(PyObject *)
    object read_descriptor "sb_read"(PyObject *descriptor, object)
    bint has_dict "sb_has_dict"(object)
    PyObject *mro_of "sb_mro"(object)
    PyObject *class_attribute "_PyType_Lookup"(PyTypeObject *, object name)
    object PyObject_GenericGetDict(object, void *)
    bint PyAnySet_Check(object)


cdef enum:
    ITEMS = 16
    LEVELS = 3
    CHARACTERS = 200
    BYTES = 30
    ATTRIBUTES = 256  # of an instance, that are looked through for a name

cdef object ABSENT = object()
# Their `repr` is their library's C code, and is short. A subclass does not count.
cdef frozenset PRINTABLE = frozenset([
    b"complex", b"ellipsis", b"datetime.date", b"datetime.timedelta",
    b"torch.dtype", b"torch.device", b"torch.layout", b"torch.memory_format",
])


# ---- Writing

cdef void put_bytes(Json *json, const char *text, size_t size) noexcept:
    if json.size + size < MAX_JSON:
        memcpy(json.text + json.size, text, size)
        json.size += size
    else:
        json.size = MAX_JSON


cdef void put_raw(Json *json, const char *text) noexcept:
    put_bytes(json, text, strlen(text))


cdef void put_character(Json *json, unsigned int code) noexcept:
    cdef char text[8]
    if code > 0xFFFF:
        put_character(json, 0xD800 | (code - 0x10000) >> 10)
        put_character(json, 0xDC00 | code & 0x3FF)
    elif code == c'"' or code == c"\\":
        put_bytes(json, text, snprintf(text, sizeof(text), "\\%c", code))
    elif 32 <= code < 127:
        text[0] = code
        put_bytes(json, text, 1)
    else:
        put_bytes(json, text, snprintf(text, sizeof(text), "\\u%04x", code))


cdef int put_string(Json *json, text) except -1:
    cdef Py_ssize_t i
    json.is_abridged |= PyUnicode_GET_LENGTH(text) > CHARACTERS
    put_raw(json, '"')
    for i in range(min(PyUnicode_GET_LENGTH(text), CHARACTERS)):
        put_character(json, PyUnicode_ReadChar(text, i))
    put_raw(json, '"')
    return 0


cdef str type_name(value):
    cdef const char *name = Py_TYPE(value).tp_name
    cdef const char *dot = strrchr(name, c".")
    return (dot + 1 if dot != NULL else name).decode(errors="replace")


cdef void put_type_name(Json *json, value) noexcept:
    put_string(json, type_name(value))


# ---- Reading without calling

cdef list first_items(mapping, Py_ssize_t most):
    cdef Py_ssize_t position = 0
    cdef PyObject *key
    cdef PyObject *item
    items = []
    with cython.critical_section(mapping):
        while len(items) < most and PyDict_Next(mapping, &position, &key, &item):
            items.append((<object>key, <object>item))
    return items


cdef object stored(value, str name):
    """Return an attribute that is in a slot or in the instance's dict, or else ABSENT."""
    cdef PyObject *descriptor = class_attribute(Py_TYPE(value), name)
    if descriptor != NULL and is_member(descriptor):
        try:
            return read_descriptor(descriptor, value)
        except AttributeError:
            return ABSENT
    if has_dict(value) and not isinstance(value, type):
        for key, item in first_items(PyObject_GenericGetDict(value, NULL), ATTRIBUTES):
            if type(key) is str and key == name:
                return item
    return ABSENT


cdef PyTypeObject *base_named(value, const char *name) noexcept:
    for base in <tuple>mro_of(value):
        if strcmp((<PyTypeObject *>base).tp_name, name) == 0:
            return <PyTypeObject *>base
    return NULL


cdef object computed(value, PyTypeObject *base, str name):
    """Return what that C class itself gives for the attribute, whatever a subclass would."""
    cdef PyObject *descriptor = class_attribute(base, name)
    if descriptor == NULL or not (is_getter(descriptor) or is_member(descriptor)):
        raise AttributeError(name)
    return read_descriptor(descriptor, value)


cdef list field_names(value):
    """Return the names of the fields of an attrs class or a dataclass, or else None."""
    cdef PyObject *fields = class_attribute(Py_TYPE(value), "__attrs_attrs__")
    if fields != NULL and isinstance(<object>fields, tuple):
        return [stored(field, "name") for field in first_of(<object>fields)]
    fields = class_attribute(Py_TYPE(value), "__dataclass_fields__")
    if fields != NULL and type(<object>fields) is dict:
        return [name for name, _ in first_items(<object>fields, ITEMS)]
    return None


cdef list first_of(items):
    kind = list if isinstance(items, list) else tuple if isinstance(items, tuple) else (
        set if isinstance(items, set) else frozenset
    )
    return [item for _, item in zip(range(ITEMS), kind.__iter__(items))]


# ---- Arrays: the type and the shape. The values may be on a device.

cdef str dtype_name(dtype):
    cdef PyTypeObject *base = base_named(dtype, "numpy.dtype")
    if base != NULL:
        scalar = computed(dtype, base, "type")
        return (<PyTypeObject *>scalar).tp_name.decode().rpartition(".")[2]
    return repr(dtype) if <bytes>Py_TYPE(dtype).tp_name == b"torch.dtype" else None


cdef str array_text(dtype, shape):
    name = dtype_name(dtype)
    if name is None or not isinstance(shape, tuple):
        return None
    sizes = [int.__repr__(size) if is_small_integer(size) else "?" for size in first_of(shape)]
    return f"{name}[{', '.join(sizes)}]"


cdef str tensor_text(value, PyTypeObject *base):
    """Return a tensor's type and shape, or None for a subclass that may work them out in Python."""
    plain = sys.modules["torch._tensor"].Tensor
    cdef PyObject *dispatch = class_attribute(Py_TYPE(value), "__torch_dispatch__")
    if dispatch != class_attribute(<PyTypeObject *>plain, "__torch_dispatch__"):
        return None
    with sys.modules["torch._C"].DisableTorchFunction():
        return array_text(computed(value, base, "dtype"), computed(value, base, "shape"))


cdef str as_array(value):
    cdef PyTypeObject *base = base_named(value, "torch._C.TensorBase")
    if base != NULL:
        return tensor_text(value, base)
    base = base_named(value, "numpy.ndarray")
    if base == NULL:
        base = base_named(value, "numpy.generic")
    if base != NULL:
        return array_text(computed(value, base, "dtype"), computed(value, base, "shape"))
    shape = stored(value, "shape")
    return None if shape is ABSENT else array_text(stored(value, "dtype"), shape)


# ---- Any object

cdef bint is_small_integer(value):
    return isinstance(value, int) and int.bit_length(value) <= 64


cdef str as_text(value):
    """Return the text for a value that is no number and holds no items."""
    if isinstance(value, bytes):
        start = bytes.__getitem__(value, slice(BYTES))
        return repr(start) + "..." * (bytes.__len__(value) > BYTES)
    if <bytes>Py_TYPE(value).tp_name in PRINTABLE and not has_dict(value):
        return repr(value)
    try:
        text = as_array(value)
    except (AttributeError, KeyError, RuntimeError):  # such as a nested tensor, which has no shape
        text = None
    if text is not None:
        return text
    for attribute in ("_name_", "__name__"):  # of an enum's member, or of an operator
        name = stored(value, attribute)
        if type(name) is str:
            return f"<{type_name(value)} {name[:CHARACTERS]}>"
    return f"<{type_name(value)}>"


cdef object as_scalar(value):
    """Return a number's, a boolean's or None's JSON as bytes, a text as a str, and else None."""
    if isinstance(value, str):
        return value
    if value is None or value is True or value is False:
        return b"null" if value is None else b"true" if value is True else b"false"
    if is_small_integer(value):
        return int.__repr__(value).encode()
    if isinstance(value, float):
        text = float.__repr__(value)
        return text.encode() if isfinite(<double>value) else text
    return None


cdef int put_pairs(Json *json, list pairs, int levels) except -1:
    cdef const char *separator = ""
    put_raw(json, "{")
    for key, item in pairs:
        put_raw(json, separator)
        separator = ", "
        name = as_scalar(key)
        json.is_abridged |= type(key) is not str
        put_string(json, as_text(key) if name is None else name.decode() if type(name) is bytes
                   else name)
        put_raw(json, ": ")
        put_value(json, item, levels - 1)
    put_raw(json, "}")
    return 0


cdef int put_items(Json *json, list items, int levels) except -1:
    cdef const char *separator = ""
    put_raw(json, "[")
    for item in items:
        put_raw(json, separator)
        separator = ", "
        put_value(json, item, levels - 1)
    put_raw(json, "]")
    return 0


cdef bint is_kept_whole(value, int levels) except -1:
    """Return whether JSON keeps all of the value, leaving aside its items and a text's length."""
    kind = type(value)
    if kind is list or kind is dict:
        return levels > 0 and len(value) <= ITEMS
    if kind is int:
        return is_small_integer(value)
    if kind is float:
        return isfinite(<double>value)
    return kind is str or kind is bool or value is None


cdef int put_value(Json *json, value, int levels) except -1:
    if json.size == MAX_JSON:
        return 0
    json.is_abridged |= not is_kept_whole(value, levels)
    scalar = as_scalar(value)
    if type(scalar) is bytes:
        put_raw(json, <bytes>scalar)
        return 0
    if scalar is not None:
        return put_string(json, scalar)
    cdef bint has_items = isinstance(value, (list, tuple)) or PyAnySet_Check(value)
    names = None if has_items or isinstance(value, dict) else field_names(value)
    if not (has_items or isinstance(value, dict) or names is not None):
        return put_string(json, as_text(value))
    if levels == 0:
        return put_string(json, "...")
    if has_items:
        return put_items(json, first_of(value), levels)
    if names is None:
        return put_pairs(json, first_items(value, ITEMS), levels)
    fields = [(name, stored(value, name)) for name in names if type(name) is str]
    return put_pairs(json, [field for field in fields if field[1] is not ABSENT], levels)


cdef void put_object(Json *json, value) noexcept:
    cdef size_t start = json.size
    try:
        put_value(json, value_of(value), LEVELS)
    except Exception:  # memory has run out, or another thread has changed a set
        json.size, json.is_abridged = start, True
        put_raw(json, '"..."')


cdef object field_of(value, str name):
    """Return a dict's item, a named tuple's field or a stored attribute; or ABSENT."""
    cdef PyObject *descriptor = class_attribute(Py_TYPE(value), name)
    if isinstance(value, dict):
        for key, item in first_items(value, ATTRIBUTES):
            if type(key) is str and key == name:
                return item
    if descriptor != NULL and type_name(<object>descriptor) == "_tuplegetter":
        return read_descriptor(descriptor, value) if isinstance(value, tuple) else ABSENT
    return stored(value, name)


cdef void put_field(Json *json, value, str name) noexcept:
    """Add one field of the object, or null if it has none of that name."""
    try:
        field = field_of(value_of(value), name)
    except Exception:
        field = ABSENT
    put_object(json, None if field is ABSENT else field)


def describe(value):
    """Return the value's JSON."""
    cdef Json *json = <Json *>malloc(sizeof(Json))
    if json == NULL:
        raise MemoryError
    json.size, json.is_abridged = 0, False
    put_object(json, value)
    try:
        return json.text[:json.size].decode() if json.size < MAX_JSON else '"..."'
    finally:
        free(json)
