"""A Python emitter's handles: one cell of the table, and a span on it."""

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport uint32_t

from ..core.boards cimport let_go_of_domain
from ..core.dispatch cimport abandon, emit_object, enter_object, leave_object
from ..core.event cimport label_of
from ..core.interpreter cimport release_deferred
from ..core.lock cimport lock_table, unlock_table
from ..core.structs cimport OpenSpan, is_live
from ..platform.machine cimport replace32, store32

from switchboard._base.errors import StateError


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


@cython.final
cdef class Callback:
    """One cell of the table, from `domain[name]`. It does nothing once its domain is removed."""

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
        return self.label.domain

    @property
    def name(self):
        return self.label.name

    @property
    def id(self):
        return self.label.id

    @property
    def active(self):
        """Whether anyone listens, so that an emitter can skip building its payload."""
        return is_live(self.cell)

    @property
    def address(self):
        """Its `sb_callback *`, for a source's C code. That stays valid for good."""
        if self.cell != NULL:
            store32(&self.cell.domain.exposed, 1)
        return <size_t>self.cell

    def emit(self, data=None):
        """Send one instant event."""
        if is_live(self.cell):
            emit_object(self.cell, <PyObject *>data)

    def span(self, data=None):
        """A context manager that sends an enter and an exit."""
        cdef Span span = Span.__new__(Span)
        span.callback = self
        span.data = data
        return span

    def __repr__(self):
        return f"<Callback {self.domain}.{self.name} id={self.id}>"


cdef Callback new_callback(Cell *cell, object table):
    """The caller holds the cell's domain."""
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
    """From `Callback.span`. Set `result` inside the block, and handlers get it at the exit."""

    cdef Callback callback
    cdef object data
    cdef public object result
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
