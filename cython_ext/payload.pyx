"""Native payloads as Python sees them: fields by name, for as long as the memory is there."""

cimport cython
from cpython.object cimport PyObject_GenericGetAttr
from cpython.ref cimport Py_INCREF
from cpython.unicode cimport PyUnicode_AsUTF8, PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strcmp, strlen

from switchboard_api cimport (
    SB_BOOL, SB_CHAR, SB_DOUBLE, SB_FLOAT, SB_INDIRECT, SB_INT64, SB_NUMBER, SB_OUTPUT, SB_STRING,
    SB_STRUCT, SB_UINT64, sb_number,
)
from .layout cimport (
    Cursor, copy_payload, element_count, free_layout, measure, measure_filled, read_integer,
)
from .machine cimport load_pointer, replace_pointer, strnlen
from .structs cimport Field

from .errors import ExpiredEventError


@cython.final
@cython.no_gc
cdef class Label:
    """What events need of a cell. It may outlive the cell."""

    def __dealloc__(self):
        free_layout(self.layout)


cdef str text(const char *start, size_t size):
    return PyUnicode_DecodeUTF8(start, size, "backslashreplace")


cdef Label label_of(Cell *cell):
    cdef Label label
    if load_pointer(<void **>&cell.label) == NULL:
        label = Label.__new__(Label)
        label.domain = text(cell.domain.name, strlen(cell.domain.name))
        label.name = text(cell.name, strlen(cell.name))
        label.id = cell.id
        label.layout = cell.layout
        if replace_pointer(<void **>&cell.label, NULL, <void *>label):
            Py_INCREF(label)
        else:
            label.layout = NULL
    return <Label>load_pointer(<void **>&cell.label)


cdef int raise_expired(Label label) except -1:
    raise ExpiredEventError(
        f"the native payload of {label.domain}.{label.name} is gone, because its callback has "
        "returned: keep event.copy() instead of the event"
    )


@cython.final
@cython.no_gc
cdef class Memory:
    """What one event's views read: the emitter's memory until it expires, or a copy."""

    def __dealloc__(self):
        free(self.copy)

    cdef object view(self, const void *data):
        if data == NULL:
            return None
        if self.label.layout == NULL:
            return <size_t>data
        return new_view(self, self.label.layout, <const char *>data)

    cdef object result(self, const void *result):
        if result == NULL:
            return None
        if self.label.layout == NULL or self.label.layout.result == NULL:
            return <size_t>result
        return read_field(self, self.label.layout.result.fields, <const char *>result)

    cdef tuple own(self, const void *data, const void *result):
        """Copy the payload and the result, and return them as Python sees them."""
        cdef const Layout *layout = self.label.layout
        if layout == NULL:
            return None, None
        cdef size_t size = measure_filled(layout.result, result) + (
            measure(layout, data) if self.at_enter else measure_filled(layout, data)
        )
        self.copy = malloc(size + 1)
        if self.copy == NULL:
            raise MemoryError
        cdef Cursor cursor = Cursor(<char *>self.copy, <char *>self.copy + size)
        return (
            self.view(copy_payload(layout, data, not self.at_enter, &cursor)),
            self.result(copy_payload(layout.result, result, True, &cursor)),
        )

    cdef void expire(self) noexcept:
        with cython.critical_section(self):
            self.expired = True


cdef object read_element(Memory memory, const Field *field, const char *at):
    cdef sb_number number
    cdef float single
    cdef double real
    cdef const char *string
    if memory.expired:  # the garbage collector may have let the callback's thread run
        raise_expired(memory.label)
    if field.type == SB_STRUCT:
        return new_view(memory, field.layout, at)
    if field.type == SB_STRING:
        memcpy(&string, at, sizeof(string))
        return text(string, strlen(string)) if string != NULL else None
    if field.type == SB_NUMBER:
        memcpy(&number, at, sizeof(number))
        if number.type == SB_DOUBLE:
            return number.real
        if number.type == SB_INT64:
            return number.int64
        return <object>number.uint64 if number.type == SB_UINT64 else None
    if field.type == SB_FLOAT:
        memcpy(&single, at, sizeof(single))
        return single
    if field.type == SB_DOUBLE:
        memcpy(&real, at, sizeof(real))
        return real
    if field.type == SB_BOOL:
        return read_integer(field, at) != 0
    if field.type <= SB_INT64:
        return <int64_t>read_integer(field, at)
    return read_integer(field, at)


cdef object read_field(Memory memory, const Field *field, const char *structure):
    cdef const char *at = structure + field.offset
    cdef size_t count, i
    if memory.expired:
        raise_expired(memory.label)
    if field.flags & SB_INDIRECT:
        memcpy(&at, at, sizeof(at))
        if at == NULL or field.flags & SB_OUTPUT and memory.at_enter:
            return None
    count = element_count(field, structure)
    if field.type == SB_CHAR:
        return text(at, strnlen(at, count))
    if field.length == 0 and field.counter == NULL:
        return read_element(memory, field, at)
    return tuple([read_element(memory, field, at + i * field.size) for i in range(count)])


cdef object plain(value):
    if type(value) is Payload:
        return value._asdict()
    if type(value) is tuple:
        return tuple([plain(item) for item in value])
    return value


@cython.final
@cython.no_gc
cdef class Payload:
    """A native structure, with its fields as read-only attributes."""

    cdef Memory memory
    cdef const Layout *layout
    cdef const char *address

    def __init__(self):
        raise TypeError("payloads come from events")

    cdef const Field *field(self, str name) except? NULL:
        cdef const char *wanted = PyUnicode_AsUTF8(name)
        cdef uint32_t i
        for i in range(self.layout.count if self.layout != NULL else 0):
            if strcmp(self.layout.fields[i].name, wanted) == 0:
                return &self.layout.fields[i]
        return NULL

    cdef list names(self):
        cdef uint32_t i
        return [
            self.layout.fields[i].name.decode()
            for i in range(self.layout.count if self.layout != NULL else 0)
        ]

    def __getattribute__(self, name):
        cdef const Field *field = self.field(name)
        if field != NULL:
            with cython.critical_section(self.memory):
                return read_field(self.memory, field, self.address)
        if name.startswith("_"):
            return PyObject_GenericGetAttr(self, name)
        raise AttributeError(
            f"the payload has no field {name!r}; it has: {', '.join(self.names())}"
        )

    def __dir__(self):
        return [*self.names(), "_asdict"]

    def _asdict(self):
        """All the fields, as plain Python values."""
        return {name: plain(getattr(self, name)) for name in self.names()}

    def __repr__(self):
        if self.memory is None or self.memory.expired:
            return "Payload(<expired>)"
        fields = [f"{name}={getattr(self, name)!r}" for name in self.names()]
        return f"Payload({', '.join(fields)})"


cdef Payload new_view(Memory memory, const Layout *layout, const char *address):
    cdef Payload view = Payload.__new__(Payload)
    view.memory = memory
    view.layout = layout
    view.address = address
    return view
