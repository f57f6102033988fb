from .lock cimport Frame, Reader
from .structs cimport Binding, Call, Cell, HandlerList, OpenSpan, Recipient


# Who gets an event, in the cases that the fast path cannot decide.
cdef bint is_echo(Reader *reader, const Cell *cell) noexcept nogil
cdef bint takes_part(Binding *binding, int site, Reader *reader, const Frame *frame) noexcept nogil


cdef void enqueue(const HandlerList *handlers, Call *call, Reader *reader, Frame *frame,
                  OpenSpan *span) noexcept nogil
cdef int enqueue_solo(Cell *cell, const void *data, Reader *reader, Binding *binding) noexcept nogil
cdef void enqueue_exit(OpenSpan *span, Call *call, Reader *reader, Frame *frame,
                       bint abandoned) noexcept nogil


cdef inline Recipient *recipients_of(OpenSpan *span) noexcept nogil:
    return span.spill if span.spill != NULL else <Recipient *>span.local
