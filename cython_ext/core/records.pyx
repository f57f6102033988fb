"""An emitter picks an event's queued recipients here, and writes the records that it becomes."""

from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from switchboard_api cimport SB_ENTER, SB_EXIT, SB_INSTANT, SB_OK, SB_PYOBJECT, SB_STAMPED, sb_event

from ..platform.clock cimport read_clock
from ..platform.machine cimport (
    add64, likely, load32, load64, opaque, store32, store_pointer, unlikely,
)
from ..platform.memory cimport Cursor, padded, take
from ..platform.ring cimport MAX_RECORD, reserve, reserve_promised
from .interpreter cimport copy_stack, measure_stack
from .layout cimport copy_payload, copy_pointees, measure, measure_filled
from .lock cimport FAST_PATH_STRIDE, OwnFrames, admit, next_own_frame, running_in
from .queues cimport commit_record, queues, task_of
from .service cimport request_service
from .structs cimport (
    ALL_SITES, ALWAYS, CANCELLED, FROM_SOURCE, HAS_TASK, ONCE, SOURCED, TASK, Entry, Identity, Lane,
    Layout, Queue, Record, record_size,
)
from .subscribers cimport claim_once
from .tasks cimport current_task


cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """


ctypedef void (*InEachLane)(const HandlerList *, Call *, Reader *, Frame *,
                            OpenSpan *) noexcept nogil
ctypedef void (*ExitInEachLane)(OpenSpan *, Call *, Reader *, Frame *, bint) noexcept nogil


cdef bint is_echo(Reader *reader, const Cell *cell) noexcept nogil:
    """Return whether this is a runtime call made inside a handler of a source's event."""
    cdef OwnFrames walk = OwnFrames(reader, 0)
    cdef const Binding *running
    cdef Frame *frame
    if cell.flags & (SOURCED | ALWAYS) != SOURCED:
        return False
    while True:
        frame = next_own_frame(&walk)
        if frame == NULL:
            return False
        running = running_in(frame)
        if running != NULL and running.flags & FROM_SOURCE:
            return True


cdef bint is_running(Identity identity, Reader *reader, const Frame *own) noexcept nogil:
    cdef OwnFrames walk = OwnFrames(reader, 0)
    cdef const Binding *running
    cdef Frame *frame
    while True:
        frame = next_own_frame(&walk)
        if frame == NULL:
            return False
        running = running_in(frame)
        if (running != NULL and frame != own and running.origin.identity.code == identity.code
                and running.origin.identity.context == identity.context):
            return True


cdef bint takes_part(Binding *binding, int site, Reader *reader, const Frame *frame) noexcept nogil:
    """Return whether an admitted binding takes part in an instant, or in a span that begins."""
    cdef uint32_t sites = SB_ENTER | SB_EXIT if site == SB_ENTER else site
    if binding.flags & sites == sites:
        return False
    if binding.cell.flags & ALWAYS and is_running(binding.origin.identity, reader, frame):
        return False
    return not binding.flags & ONCE or claim_once(binding)


# ---- Writing one record for each subscriber with queued handlers.

cdef extern from "Python.h" nogil:
    void keep "Py_XINCREF"(const void *)  # an emitter of Python objects holds the GIL


cdef void count_dropped(const Binding *binding, int events) noexcept nogil:
    add64(&binding.origin.board.counts.dropped, events)
    if add64(&binding.origin.owner.counts.dropped, events) == 0:
        request_service()  # which warns


cdef void count_dropped_in_lane(const Lane *lane, const Entry *entries, Frame *frame,
                                bint is_span) noexcept nogil:
    cdef uint32_t sites = SB_ENTER | SB_EXIT if is_span else SB_INSTANT, i
    cdef Binding *binding
    for i in range(lane.count):
        binding = admit(frame, &entries[i])
        if binding != NULL and binding.flags & sites != sites:
            count_dropped(binding, 1 + is_span)
            return


cdef inline uint64_t time_of(const Call *call, Reader *reader) noexcept nogil:
    if unlikely(call.event.flags & SB_STAMPED):
        return call.stamp.time_ns
    return read_clock(&reader.clock)


cdef inline void describe(Record *record, int site, uint64_t correlation, uint32_t thread,
                          uint64_t time_ns) noexcept nogil:
    """Fill in the record's head.

    The other fields start as zero, as all free room in the ring does.
    """
    record.thread = thread
    record.site = site
    record.correlation = correlation
    record.time_ns = time_ns


cdef inline size_t measure_extras(const Call *call, uint16_t stack, uint16_t flags) noexcept nogil:
    """Return the room for the stack and the task, for handlers that ask for those."""
    cdef size_t size = sizeof(uint64_t) if flags & TASK else 0
    return size + (measure_stack(stack) if stack and not call.event.flags & SB_STAMPED else 0)


cdef inline Cursor begin_record(Record *record, size_t size, size_t recipients, const Call *call,
                                uint16_t flags, const Reader *reader, uint64_t time_ns,
                                bint is_usual) noexcept nogil:
    """Return the room that is left for the payload and the stack."""
    cdef bint is_stamped = not is_usual and call.event.flags & SB_STAMPED
    cdef Cursor cursor = payload_room(record, recipients, size)
    describe(record, call.event.site, call.event.correlation,
             call.stamp.thread if unlikely(is_stamped) else reader.thread, time_ns)
    if not is_usual and flags & TASK:
        record.flags = HAS_TASK
        task_of(record, size)[0] = call.stamp.task if is_stamped else current_task()
        cursor.end -= sizeof(uint64_t)
    return cursor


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


cdef inline uint32_t choose_recipients(Record *record, const Lane *lane, const Entry *entries,
                                       const Call *call, Reader *reader, Frame *frame,
                                       OpenSpan *span, size_t promised) noexcept nogil:
    """Return how many of them are owed an exit."""
    cdef bint nested = frame != &reader.frames[0]
    cdef uint32_t count = 0, owed = 0, i
    cdef Binding *binding
    for i in range(lane.count):
        binding = admit(frame, &entries[i])
        if binding == NULL:
            continue
        if unlikely(binding.flags & (ALL_SITES | ONCE) or nested):
            if not takes_part(binding, call.event.site, reader, frame):
                continue
        note_queued(binding)
        if not binding.flags & call.event.site:
            record.recipients[count] = binding
            count += 1
        if span != NULL and not binding.flags & SB_EXIT:
            recipients_of(span)[span.count + owed] = Recipient(
                entries[i], <uint64_t>lane.queue, lane.flags, lane.stack, promised)
            owed += 1
    record.count = count
    return owed


cdef inline void enqueue_in_lane(const Lane *lane, const Entry *entries, Call *call, Reader *reader,
                                 Frame *frame, OpenSpan *span, uint64_t time_ns,
                                 bint is_usual) noexcept nogil:
    """Queue the event for one subscriber.

    `is_usual` is a constant: no handler asks for extras, and the event has no stamp.
    """
    cdef const Layout *layout = NULL if call.event.flags & SB_PYOBJECT else call.cell.layout
    cdef Queue *queue = lane.queue
    cdef Record *record = NULL
    cdef size_t size = record_size(lane.count, 0), promised = 0
    if not is_usual:
        size += measure_extras(call, lane.stack, lane.flags)
    if span == NULL:
        size += measure_filled(layout, call.event.data)
    else:
        size += measure(layout, call.event.data)
        promised = size
        if layout != NULL and layout.result != NULL:
            promised += padded(layout.result.size)
        add64(&queue.ring.promised, promised)
    if likely(promised <= MAX_RECORD):
        record = <Record *>reserve(&queue.ring, size)
    if unlikely(record == NULL):
        add64(&queue.ring.promised, -<int64_t>promised)
        count_dropped_in_lane(lane, entries, frame, span != NULL)
        return

    cdef uint32_t owed = choose_recipients(
        record, lane, entries, call, reader, frame, span, promised)
    cdef Cursor cursor = begin_record(
        record, size, lane.count, call, lane.flags, reader, time_ns, is_usual)
    if call.event.flags & SB_PYOBJECT:
        keep_objects(record, call)
    elif layout != NULL:
        record.data = copy_payload(layout, call.event.data, call.event.site != SB_ENTER, &cursor)
    if not is_usual and lane.stack and not call.event.flags & SB_STAMPED:
        record.stack = copy_stack(lane.stack, &cursor)
    commit_record(queue, record, size)
    if span != NULL and owed:
        span.count += owed
        span.queued_count = span.count
        span.began = queues.forks
    elif span != NULL:
        add64(&queue.ring.promised, -<int64_t>promised)


cdef void enqueue_in_each_lane(const HandlerList *handlers, Call *call, Reader *reader,
                               Frame *frame, OpenSpan *span) noexcept nogil:
    cdef const Entry *entries = handlers.entries + handlers.inline_count
    cdef uint64_t time_ns = time_of(call, reader)
    cdef uint32_t i
    for i in range(handlers.lane_count):
        enqueue_in_lane(&handlers.lanes[i], entries, call, reader, frame, span, time_ns, False)
        entries += handlers.lanes[i].count


cdef void enqueue(const HandlerList *handlers, Call *call, Reader *reader, Frame *frame,
                  OpenSpan *span) noexcept nogil:
    """Queue an instant, or an enter along with a promise of room for its exit."""
    cdef const Entry *entries = handlers.entries + handlers.inline_count
    cdef const Lane *lane = handlers.lanes
    if unlikely(handlers.lane_count != 1 or lane.stack | lane.flags
                or call.event.flags & SB_STAMPED):
        # Not inlined, or the usual case would pay for its registers.
        (<InEachLane>opaque(<void *>enqueue_in_each_lane))(handlers, call, reader, frame, span)
    elif span == NULL:
        enqueue_in_lane(lane, entries, call, reader, frame, NULL, read_clock(&reader.clock), True)
    else:
        enqueue_in_lane(lane, entries, call, reader, frame, span, read_clock(&reader.clock), True)
    store_pointer(&frame.calling, NULL)


cdef int enqueue_solo(Cell *cell, const void *data, Reader *reader,
                      Binding *binding) noexcept nogil:
    """End a fast-path emit: queue an instant for the binding that it has pinned, and unpin that."""
    cdef size_t size = record_size(1, measure_filled(cell.layout, data))
    cdef uint64_t time_ns = read_clock(&reader.clock)
    cdef Queue *queue = binding.queue
    cdef Record *record = <Record *>reserve(&queue.ring, size)
    cdef Cursor cursor
    if unlikely(record == NULL):
        count_dropped(binding, 1)
    else:
        reader.instant.correlation += FAST_PATH_STRIDE
        describe(record, SB_INSTANT, reader.instant.correlation, reader.thread, time_ns)
        record.count = 1
        record.recipients[0] = binding
        note_queued(binding)
        cursor = payload_room(record, 1, size)
        record.data = copy_payload(cell.layout, data, True, &cursor)
        commit_record(queue, record, size)
    store_pointer(&reader.frames[0].pinned, NULL)
    return SB_OK


cdef void copy_exit(Record *record, const Layout *layout, const sb_event *event,
                    Cursor *cursor) noexcept nogil:
    """Copy an exit's payload and result.

    The two structures come first: room was promised for them, but not for longer strings.
    """
    if event.data != NULL:
        record.data = take(cursor, event.data, layout.size)
    if event.result != NULL and layout.result != NULL:
        record.result = take(cursor, event.result, layout.result.size)
    if record.data != NULL and layout.deep:
        copy_pointees(layout, <char *>record.data, True, cursor)
    if record.result != NULL and layout.result.deep:
        copy_pointees(layout.result, <char *>record.result, True, cursor)


cdef inline void enqueue_exit_in_lane(const Recipient *lane, size_t count, Call *call,
                                      Reader *reader, Frame *frame, bint abandoned, uint64_t epoch,
                                      uint64_t time_ns, bint is_usual) noexcept nogil:
    cdef const Layout *layout = NULL if call.event.flags & SB_PYOBJECT else call.cell.layout
    cdef Queue *queue = <Queue *>lane.slot
    cdef size_t size = record_size(count, 0), i
    cdef Record *record = NULL
    if layout != NULL and not abandoned:
        size += measure_filled(layout, call.event.data)
        size += measure_filled(layout.result, call.event.result)
    if not is_usual:
        size += measure_extras(call, lane.stack, lane.flags)
    if unlikely(size > lane.promised):
        record = <Record *>reserve(&queue.ring, size)
    if record == NULL:
        size = min(size, <size_t>lane.promised)
        record = <Record *>reserve_promised(&queue.ring, size)
    add64(&queue.ring.promised, -<int64_t>lane.promised)

    cdef Cursor cursor = begin_record(
        record, size, count, call, lane.flags, reader, time_ns, is_usual)
    for i in reversed(range(count)):
        if admit(frame, &lane[i].entry) != NULL:
            record.recipients[record.count] = lane[i].entry.binding
            record.count += 1
    if abandoned or load64(&call.cell.domain.board.epoch) != epoch:
        record.flags = CANCELLED
    elif call.event.flags & SB_PYOBJECT:
        keep_objects(record, call)
    elif layout != NULL:
        copy_exit(record, layout, &call.event, &cursor)
    if not is_usual and lane.stack and not call.event.flags & SB_STAMPED:
        record.stack = copy_stack(lane.stack, &cursor)
    commit_record(queue, record, size)


cdef void enqueue_exit_in_each_lane(OpenSpan *span, Call *call, Reader *reader, Frame *frame,
                                    bint abandoned) noexcept nogil:
    cdef const Recipient *lane = recipients_of(span)
    cdef const Recipient *end = lane + span.queued_count
    cdef uint64_t time_ns = time_of(call, reader)
    cdef size_t count
    while lane != end:
        count = 1
        while lane + count != end and lane[count].slot == lane.slot:
            count += 1
        enqueue_exit_in_lane(
            lane, count, call, reader, frame, abandoned, span.epoch, time_ns, False)
        lane += count


cdef void enqueue_exit(OpenSpan *span, Call *call, Reader *reader, Frame *frame,
                       bint abandoned) noexcept nogil:
    """Queue an exit, which always finds room.

    A cancelled exit is queued too, to release what the enter left.
    """
    cdef const Recipient *lane = recipients_of(span)
    cdef size_t count = span.queued_count
    if unlikely(span.began != queues.forks):
        return  # the enter went to the parent's queues
    if unlikely(lane[count - 1].slot != lane.slot or lane.stack | lane.flags
                or call.event.flags & SB_STAMPED or abandoned):
        (<ExitInEachLane>opaque(<void *>enqueue_exit_in_each_lane))(
            span, call, reader, frame, abandoned)
    elif likely(count == 1):
        enqueue_exit_in_lane(
            lane, 1, call, reader, frame, False, span.epoch, read_clock(&reader.clock), True)
    else:
        enqueue_exit_in_lane(
            lane, count, call, reader, frame, False, span.epoch, read_clock(&reader.clock), True)
