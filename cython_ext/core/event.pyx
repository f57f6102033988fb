"""A Python handler is shown an event, and a native payload's fields by name."""

cimport cython
from cpython.object cimport PyObject_GenericGetAttr
from cpython.ref cimport Py_INCREF
from cpython.unicode cimport PyUnicode_AsUTF8, PyUnicode_DecodeUTF8, PyUnicode_FromKindAndData
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strcmp, strlen
from switchboard_api cimport (
    SB_BOOL, SB_CHAR, SB_DOUBLE, SB_ENTER, SB_EXIT, SB_FLOAT, SB_INDIRECT, SB_INT64, SB_NOT_KNOWN,
    SB_NUMBER, SB_OPTIONAL, SB_OUTPUT, SB_STRING, SB_STRUCT, SB_UINT64, sb_number,
)

from ..platform.deferred cimport value_of
from ..platform.frames cimport Copied, copy_frames, measure_frames, size_of
from ..platform.machine cimport load_pointer, now, replace_pointer, thread_id
from ..platform.memory cimport Cursor, padded, strnlen
from .layout cimport (
    copy_payload, element_count, free_layout, measure, measure_filled, read_integer, unwritten,
)
from .tasks cimport current_task

from switchboard._base.errors import ExpiredEventError
from switchboard._base.frame import Frame
from switchboard._base.site import Site


@cython.final
@cython.no_gc
cdef class Label:
    """A label holds what events need of a cell. It may outlive the cell."""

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
    """One event's views read this: the emitter's memory until it expires, or a copy."""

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
    if field.flags & SB_OPTIONAL and read_integer(field, at) == SB_NOT_KNOWN:
        return None
    return read_integer(field, at)


cdef object read_field(Memory memory, const Field *field, const char *structure):
    cdef const char *at = structure + field.offset
    cdef size_t count, i
    if memory.expired:
        raise_expired(memory.label)
    if field.flags & SB_INDIRECT:
        memcpy(&at, at, sizeof(at))
        if at == NULL or field.flags & SB_OUTPUT and (memory.at_enter or at == <char *>&unwritten):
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
    """This is a native structure, with its fields as read-only attributes."""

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
        """Return all the fields, as plain Python values."""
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


# ---- The event that Python handlers get.

cdef object ENTER = Site.ENTER, EXIT = Site.EXIT, INSTANT = Site.INSTANT
cdef Label NO_LABEL = Label()


cdef tuple read_stack(const void *copy, unsigned int depth):
    cdef size_t count = (<const size_t *>copy)[0] if copy != NULL else 0
    cdef const char *at = <const char *>copy
    cdef const Copied *frame
    frames = []
    if count:
        at += sizeof(size_t)
    while <size_t>len(frames) < min(count, <size_t>depth):
        frame = <const Copied *>at
        at += sizeof(Copied)
        file = PyUnicode_FromKindAndData(frame.file.kind, at, frame.file.length)
        at += padded(size_of(frame.file))
        function = PyUnicode_FromKindAndData(frame.function.kind, at, frame.function.length)
        at += padded(size_of(frame.function))
        frames.append(Frame(file, frame.line, function))
    return tuple(frames)


cdef tuple current_stack(unsigned int depth):
    cdef size_t size = measure_frames(depth)
    cdef char *room = <char *>malloc(size)
    if room == NULL:
        raise MemoryError
    cdef Cursor cursor = Cursor(room, room + size)
    try:
        return read_stack(copy_frames(depth, &cursor), depth)
    finally:
        free(room)


@cython.final
cdef class Event:
    """An event is one emit, or one end of a span.

    A handler may keep it. Only a native payload that was delivered inline expires.
    """

    def __cinit__(self):
        self.label = NO_LABEL

    def __init__(self):
        raise TypeError("events come from a board")

    @classmethod
    def __class_getitem__(cls, payload):
        return type(list[int])(cls, payload)

    @property
    def domain(self):
        """This is the name of the callback's domain."""
        return self.label.domain

    @property
    def name(self):
        """This is the callback's name."""
        return self.label.name

    @property
    def id(self):
        """This is the callback's id in its domain."""
        return self.label.id

    @property
    def site(self):
        """This is `Site.ENTER` or `Site.EXIT` for the ends of a span, or else `Site.INSTANT`."""
        return ENTER if self._site == SB_ENTER else EXIT if self._site == SB_EXIT else INSTANT

    @property
    def time_ns(self):
        """This is when it was emitted, on the clock of `time.monotonic_ns()`.

        For an inline handler the clock is read when this is first asked for.
        """
        if self._time_ns == 0:
            self._time_ns = now()
        return self._time_ns

    @property
    def task(self):
        """This is the number of the emitter's asyncio task or greenlet, or 0 outside any.

        It is None for a queued handler, unless that was registered with `task=True`.
        """
        if self._task == TASK_UNASKED:
            if self.thread != thread_id():
                return None
            self._task = current_task()
        return self._task if self._task != TASK_UNKNOWN else None

    @property
    def data(self):
        """This is the payload: a Python emitter's object, or a view of a native one's fields."""
        with cython.critical_section(self):
            self.bring_in()
            if self.holding == EMITTERS:
                return self.memory.view(self.native_data)
            if self.holding == EXPIRED and self.native_data != NULL:
                raise_expired(self.label)
            return self._data

    @property
    def result(self):
        """At an exit this is what the emitter gave as the span's result, and otherwise None."""
        with cython.critical_section(self):
            self.bring_in()
            if self.holding == EMITTERS:
                with cython.critical_section(self, self.memory):
                    return self.memory.result(self.native_result)
            if self.holding == EXPIRED and self.native_result != NULL:
                raise_expired(self.label)
            return value_of(self._result)

    def copy(self):
        """Return an event that stays valid. A Python payload is shared, a native one is copied."""
        cdef Event other = Event.__new__(Event)
        cdef Memory memory = self.new_memory()
        other.label = self.label
        other.error = self.error
        other.stack = self.stack
        other.slot = self.slot
        other._site = self._site
        other.thread = self.thread
        other.correlation = self.correlation
        other._time_ns = self.time_ns
        task = self.task
        other._task = <uint64_t>task if task is not None else TASK_UNKNOWN
        with cython.critical_section(self):
            if self.holding == EMITTERS:
                other._data, other._result = memory.own(self.native_data, self.native_result)
                return other
        other._data, other._result = self.data, self.result
        return other

    def __repr__(self):
        return f"<Event {self.domain}.{self.name} {self.site.name} #{self.correlation}>"

    cdef Memory new_memory(self):
        cdef Memory memory = Memory.__new__(Memory)
        memory.label = self.label
        memory.at_enter = self._site == SB_ENTER
        return memory

    cdef int bring_in(self) except -1:
        """Get ready to show a native payload."""
        if self.holding == QUEUES:
            self._data, self._result = self.new_memory().own(self.native_data, self.native_result)
            self.holding = OBJECTS
        elif self.holding == EMITTERS and self.memory is None:
            self.memory = self.new_memory()
        return 0

    cdef void outlive(self) noexcept:
        """Complete an event that its handler has kept, now that the handler has returned."""
        if self._time_ns == 0:
            self._time_ns = now()
        if self._task == TASK_UNASKED:
            self._task = current_task()
        with cython.critical_section(self):
            if self.memory is not None:
                self.memory.expire()
            try:
                if self.holding == QUEUES:
                    self.bring_in()
            finally:
                if self.holding != OBJECTS:
                    self.holding = EXPIRED
