"""A Python emitter has two handles: one for a cell of the table, and one for a span on it."""

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport INT64_MAX, UINT32_MAX, uint32_t, uint64_t
from switchboard_api cimport sb_stamp

from ..core.boards cimport let_go_of_domain
from ..core.dispatch cimport (
    abandon, emit_object, emit_object_at, enter_object, enter_object_at, leave_object,
    leave_object_at,
)
from ..core.event cimport label_of
from ..core.interpreter cimport release_deferred
from ..core.lock cimport lock_table, unlock_table
from ..core.structs cimport OpenSpan, is_live
from ..platform.machine cimport replace32, store32

from switchboard._base.errors import ArgumentTypeError, ArgumentValueError, StateError


cdef extern from "Python.h":
    """
    #if defined(Py_GIL_DISABLED) && PY_VERSION_HEX >= 0x030E0000
    #define sb_share(object) ((void)PyUnstable_Object_EnableDeferredRefcount(object))
    #else
    #define sb_share(object) ((void)(object))
    #endif
    """
    # Free-threaded, threads that use the object then do not contend for its reference count.
    # The price is that only the garbage collector frees it.
    void share "sb_share"(object)


cdef enum:
    IDLE, CHANGING, OPEN


cdef uint64_t checked(value, str name, uint64_t least, uint64_t most) except? 0:
    cdef uint64_t number
    if type(value) is not int and (type(value) is bool or not hasattr(value, "__index__")):
        raise ArgumentTypeError(f"{name} must be an int, not {type(value).__name__}")
    try:
        number = value
    except OverflowError:
        pass
    else:
        if least <= number <= most:
            return number
    raise ArgumentValueError(f"{name} must be {least} to {most}, not {value}")


@cython.final
cdef class Callback:
    """A callback is one kind of event, from `domain[name]`.

    It does nothing once its domain is removed.
    """

    def __cinit__(self):
        self.label = Label.__new__(Label)

    def __init__(self):
        raise TypeError("callbacks come from a domain: use domain[name]")

    def __dealloc__(self):
        if self.cell != NULL:
            let_go_of_domain(self.cell.domain)
            release_deferred()  # the labels of a removed domain

    @property
    def domain(self):
        """This is the name of its domain."""
        return self.label.domain

    @property
    def name(self):
        """This is its name, which is unique in its domain."""
        return self.label.name

    @property
    def id(self):
        """This is its number, which is unique in its domain."""
        return self.label.id

    @property
    def active(self):
        """This says whether anyone listens, so that an emitter can skip building its payload."""
        return is_live(self.cell)

    @property
    def address(self):
        """This is its `sb_callback *`, for a source's C code. That stays valid for good."""
        if self.cell != NULL:
            store32(&self.cell.domain.exposed, 1)
        return <size_t>self.cell

    def emit(self, data=None):
        """Send one instant event, with `data` as its payload."""
        if is_live(self.cell):
            emit_object(self.cell, <PyObject *>data)

    def emit_at(self, time_ns, data=None, *, end_ns=None, result=None, thread=None, task=0):
        """Send `data` as an event that happened at `time_ns`, on `time.monotonic_ns()`'s clock.

        With `end_ns` it is a whole span, whose exit has `result`. Handlers see the given `thread`,
        by default the calling one, and the given `task`.
        """
        cdef OpenSpan span
        cdef sb_stamp stamp = sb_stamp(
            checked(time_ns, "time_ns", 1, INT64_MAX), checked(task, "task", 0, INT64_MAX),
            checked(thread, "thread", 1, UINT32_MAX) if thread is not None else 0,
        )
        if end_ns is None:
            if result is not None:
                raise ArgumentValueError("only a span has a result: give its end_ns too")
            emit_object_at(self.cell, <PyObject *>data, NULL, &stamp)
            return
        cdef uint64_t end = checked(end_ns, "end_ns", stamp.time_ns, INT64_MAX)
        try:
            enter_object_at(self.cell, <PyObject *>data, &span, NULL, &stamp)
        finally:
            stamp.time_ns = end
            leave_object_at(&span, <PyObject *>result, <PyObject *>None, &stamp)

    def span(self, data=None):
        """Return a context manager that sends an enter and an exit, with `data` as their payload.

        It also decorates a function, sync or async, whose return value is then the result.
        """
        cdef Span span = Span.__new__(Span)
        span.callback = self
        span.data = data
        return span

    def __repr__(self):
        return f"<Callback {self.domain}.{self.name} id={self.id}>"


cdef Callback new_callback(Cell *cell, object table):
    """Return a new handle for the cell. The caller holds the cell's domain."""
    cdef Callback callback = Callback.__new__(Callback)
    callback.label = label_of(cell)
    callback.table = table
    lock_table()
    cell.domain.references += 1
    unlock_table()
    callback.cell = cell
    share(callback)
    return callback


@cython.final
cdef class Span:
    """`Callback.span` returns this context manager.

    Set `result` inside the block, and handlers get it at the exit.
    """

    cdef Callback callback
    cdef object data
    cdef public object result
    """Handlers get this as `event.result` at the exit."""
    cdef uint32_t stage  # atomic
    cdef OpenSpan state

    def __init__(self):
        raise TypeError("spans come from a callback: use callback.span(data)")

    def __enter__(self):
        if self.callback is None or not replace32(&self.stage, IDLE, CHANGING):
            raise StateError("this span is already open: call span() again for another")
        try:
            if is_live(self.callback.cell):
                enter_object(self.callback.cell, <PyObject *>self.data, &self.state)
        except BaseException as error:
            self.leave(error)  # the block will not run, but the handlers are owed their exits
            raise
        store32(&self.stage, OPEN)
        return self

    def __exit__(self, kind, error, traceback):
        if replace32(&self.stage, OPEN, CHANGING):
            self.leave(error)

    def __call__(self, function):
        """Return `function`, sync or async, with a span like this one around each call."""
        from switchboard._base.functions import with_span

        return with_span(function, self.callback.span, self.data)

    def __del__(self):
        if self.state.cell != NULL:
            abandon(&self.state)

    cdef int leave(self, error) except -1:
        result = self.result  # a handler may assign to the attribute
        try:
            if self.state.cell != NULL:
                leave_object(&self.state, <PyObject *>result, <PyObject *>error)
        finally:
            store32(&self.stage, IDLE if self.state.cell == NULL else OPEN)
        return 0
