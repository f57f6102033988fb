"""The emitter's half of queued delivery: one record for an event and all its queued handlers."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from switchboard_api cimport SB_ENTER, SB_EXIT, SB_INSTANT, SB_OK, SB_PYOBJECT, sb_event
from .layout cimport Cursor, copy_payload, copy_pointees, measure, measure_filled, padded, take
from .lock cimport EXPRESS_STRIDE, admit
from .machine cimport add64, likely, load32, load64, now, store32, store_pointer, unlikely
from .ring cimport (
    CANCELLED, MAX_RECORD, Record, commit_record, record_size, reserve, reserve_promised, ring,
)
from .screening cimport screen
from .service cimport request_service
from .stacks cimport copy_stack, measure_stack
from .structs cimport ALL_SITES, ONCE, Entry, Layout


cdef extern from "Python.h" nogil:
    void keep "Py_XINCREF"(const void *)  # an emitter of Python objects holds the GIL


cdef void count_dropped(Cell *cell, int events) noexcept nogil:
    if add64(&cell.domain.board.dropped, events) == 0:
        request_service()  # which warns


cdef inline void stamp(Record *record, int site, uint64_t correlation, const Reader *reader,
                       uint64_t time_ns) noexcept nogil:
    """The other fields start as zero, as all free room in the ring does."""
    record.thread = reader.thread
    record.site = site
    record.correlation = correlation
    record.time_ns = time_ns


cdef inline void note_queued(Binding *binding) noexcept nogil:
    if unlikely(not load32(&binding.was_queued)):
        store32(&binding.was_queued, 1)


cdef inline void keep_objects(Record *record, const Call *call) noexcept nogil:
    record.flags |= SB_PYOBJECT
    record.data = <void *>call.event.data
    keep(<PyObject *>record.data)
    if call.event.site == SB_EXIT:
        record.result = <void *>call.event.result
        record.error = call.error
        keep(<PyObject *>record.result)
        keep(record.error)


cdef inline Cursor payload_room(Record *record, size_t recipients, size_t size) noexcept nogil:
    return Cursor(<char *>record + record_size(recipients, 0), <char *>record + size)


cdef void enqueue(const HandlerList *handlers, Call *call, Reader *reader, Frame *frame,
                  OpenSpan *span) noexcept nogil:
    """Queue an instant, or an enter along with a promise of room for its exit."""
    cdef const Layout *layout = NULL if call.event.flags & SB_PYOBJECT else call.cell.layout
    cdef size_t count = handlers.queued_count, promised = 0, size, i
    cdef uint64_t time_ns = now()
    cdef Record *record = NULL
    cdef size_t stack = measure_stack(handlers.queued_stack) if handlers.queued_stack else 0
    if span == NULL:
        size = record_size(count, measure_filled(layout, call.event.data) + stack)
    else:
        size = promised = record_size(count, measure(layout, call.event.data) + stack)
        if layout != NULL and layout.result != NULL:
            promised += padded(layout.result.size)
        add64(&ring.promised, promised)
    if likely(promised <= MAX_RECORD):
        record = reserve(size)
    if unlikely(record == NULL):
        add64(&ring.promised, -<int64_t>promised)
        count_dropped(call.cell, 1 if span == NULL else 2)
        return

    cdef const Entry *entries = handlers.entries + handlers.inline_count
    cdef bint nested = frame != &reader.frames[0]
    cdef uint32_t recipients = 0
    cdef Binding *binding
    for i in range(count):
        binding = admit(frame, &entries[i])
        if binding == NULL:
            continue
        if unlikely(binding.flags & (ALL_SITES | ONCE) or nested):
            if not screen(binding, call.event.site, reader, frame):
                continue
        note_queued(binding)
        if not binding.flags & call.event.site:
            record.recipients[recipients] = binding
            recipients += 1
        if span != NULL and not binding.flags & SB_EXIT:
            recipients_of(span)[span.count] = Recipient(entries[i], 0, binding.flags)
            span.count += 1
    store_pointer(&frame.calling, NULL)

    stamp(record, call.event.site, call.event.correlation, reader, time_ns)
    record.count = recipients
    cdef Cursor cursor = payload_room(record, count, size)
    if call.event.flags & SB_PYOBJECT:
        keep_objects(record, call)
    elif layout != NULL:
        record.data = copy_payload(layout, call.event.data, call.event.site != SB_ENTER, &cursor)
    if stack:
        record.stack = copy_stack(handlers.queued_stack, &cursor)
    commit_record(record, size)
    if span != NULL and span.count:
        span.queued_count = span.count
        span.queued_stack = handlers.queued_stack
        span.promised = promised
        span.forks = ring.forks
    elif span != NULL:
        add64(&ring.promised, -<int64_t>promised)


cdef int enqueue_solo(Cell *cell, const void *data, Reader *reader,
                      Binding *binding) noexcept nogil:
    """End an express emit: queue an instant for the binding that it has pinned, and unpin that."""
    cdef size_t size = record_size(1, measure_filled(cell.layout, data))
    cdef uint64_t time_ns = now()
    cdef Record *record = reserve(size)
    cdef Cursor cursor
    if unlikely(record == NULL):
        count_dropped(cell, 1)
    else:
        reader.instant.correlation += EXPRESS_STRIDE
        stamp(record, SB_INSTANT, reader.instant.correlation, reader, time_ns)
        record.count = 1
        record.recipients[0] = binding
        note_queued(binding)
        cursor = payload_room(record, 1, size)
        record.data = copy_payload(cell.layout, data, True, &cursor)
        commit_record(record, size)
    store_pointer(&reader.frames[0].pinned, NULL)
    return SB_OK


cdef void copy_exit(Record *record, const Layout *layout, const sb_event *event,
                    Cursor *cursor) noexcept nogil:
    """The two structures come first: room was promised for them, but not for longer strings."""
    if event.data != NULL:
        record.data = take(cursor, event.data, layout.size)
    if event.result != NULL and layout.result != NULL:
        record.result = take(cursor, event.result, layout.result.size)
    if record.data != NULL and layout.deep:
        copy_pointees(layout, <char *>record.data, True, cursor)
    if record.result != NULL and layout.result.deep:
        copy_pointees(layout.result, <char *>record.result, True, cursor)


cdef void enqueue_exit(OpenSpan *span, Call *call, Reader *reader, Frame *frame,
                       bint abandoned) noexcept nogil:
    """Always finds room. A cancelled exit is queued too, to release what the enter left."""
    cdef const Layout *layout = NULL if call.event.flags & SB_PYOBJECT else call.cell.layout
    cdef size_t count = span.queued_count, size = record_size(count, 0), i
    cdef uint64_t time_ns = now()
    if span.forks != ring.forks:
        return  # the enter went to the parent's queue
    if layout != NULL and not abandoned:
        size += measure_filled(layout, call.event.data)
        size += measure_filled(layout.result, call.event.result)
    if span.queued_stack:
        size += measure_stack(span.queued_stack)
    cdef Record *record = reserve(size) if unlikely(size > span.promised) else NULL
    if record == NULL:
        size = min(size, <size_t>span.promised)
        record = reserve_promised(size)
    add64(&ring.promised, -<int64_t>span.promised)

    stamp(record, call.event.site, call.event.correlation, reader, time_ns)
    for i in reversed(range(count)):
        if admit(frame, &recipients_of(span)[i].entry) != NULL:
            record.recipients[record.count] = recipients_of(span)[i].entry.binding
            record.count += 1
    cdef Cursor cursor = payload_room(record, count, size)
    if abandoned or load64(&call.cell.domain.board.epoch) != span.epoch:
        record.flags = CANCELLED
    elif call.event.flags & SB_PYOBJECT:
        keep_objects(record, call)
    elif layout != NULL:
        copy_exit(record, layout, &call.event, &cursor)
    if span.queued_stack:
        record.stack = copy_stack(span.queued_stack, &cursor)
    commit_record(record, size)


cdef bint enqueue_release(PyObject *reference) noexcept nogil:
    """Have the delivery thread drop a reference. False if there is no room."""
    cdef size_t size = record_size(1, 0)
    cdef Record *record = reserve(size)
    if record == NULL:
        return False
    record.flags = SB_PYOBJECT
    record.data = reference
    commit_record(record, size)
    return True
