from cpython.ref cimport PyObject

from .lock cimport Frame, Reader
from .structs cimport Binding, Call, Cell, HandlerList, OpenSpan, Recipient


cdef void enqueue(const HandlerList *handlers, Call *call, Reader *reader, Frame *frame,
                  OpenSpan *span) noexcept nogil
cdef int enqueue_solo(Cell *cell, const void *data, Reader *reader, Binding *binding) noexcept nogil
cdef void enqueue_exit(OpenSpan *span, Call *call, Reader *reader, Frame *frame,
                       bint abandoned) noexcept nogil
cdef bint enqueue_release(PyObject *reference) noexcept nogil


cdef inline Recipient *recipients_of(OpenSpan *span) noexcept nogil:
    return span.spill if span.spill != NULL else <Recipient *>span.local
