"""Queued delivery: who gets an event, the record that an emitter writes, and the delivery."""

from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset
from switchboard_api cimport SB_ENTER, SB_EXIT, SB_INSTANT, SB_OK, SB_PYOBJECT, SB_STAMPED, sb_event

from ..platform.clock cimport read_clock
from ..platform.machine cimport (
    add64, fence, likely, load32, load64, prefetch_write, store32, store64, store_pointer,
    thread_pointer, unlikely,
)
from ..platform.memory cimport Cursor, padded, take
from ..platform.ring cimport (
    MAX_RECORD, commit_record, record_at, reserve, reserve_promised, rewind_ring, ring,
)
from ..platform.threads cimport after_users_code, before_users_code, sleep_for
from .batches cimport add_run, add_to_batch, deliver_batches, forget_batches, has_batches
from .event cimport QUEUES, TASK_UNKNOWN, Event
from .interpreter cimport (
    PythonEntry, close_python, copy_stack, enter_python, leave_python, measure_stack,
    release_deferred,
)
from .invoke cimport Target, call_python, finish_native, put_event_back, take_event
from .layout cimport copy_payload, copy_pointees, measure, measure_filled
from .lock cimport (
    FAST_PATH_STRIDE, UNPINNED, OwnFrames, admit, close_frame, next_own_frame, running_in,
)
from .reclaim cimport collect
from .service cimport request_service
from .structs cimport (
    ALL_SITES, ALWAYS, BATCH, CANCELLED, FROM_SOURCE, ONCE, SOURCED, Entry, Identity, Layout,
    Record, record_size,
)
from .subscribers cimport claim_once, finish_once


cdef bint is_echo(Reader *reader, const Cell *cell) noexcept nogil:
    """Whether this is a runtime call made inside a handler of a source's event."""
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
    """Whether an admitted binding takes part in an instant, or in the span that is beginning."""
    cdef uint32_t sites = SB_ENTER | SB_EXIT if site == SB_ENTER else site
    if binding.flags & sites == sites:
        return False
    if binding.cell.flags & ALWAYS and is_running(binding.origin.identity, reader, frame):
        return False
    return not binding.flags & ONCE or claim_once(binding)


# ---- The emitter's half of queued delivery: one record for an event and all its queued handlers.

cdef extern from "Python.h" nogil:
    void keep "Py_XINCREF"(const void *)  # an emitter of Python objects holds the GIL


cdef void count_dropped(Cell *cell, int events) noexcept nogil:
    if add64(&cell.domain.board.counts.dropped, events) == 0:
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
    cdef uint64_t time_ns = read_clock(&reader.clock)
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
        record = <Record *>reserve(size)
    if unlikely(record == NULL):
        add64(&ring.promised, -<int64_t>promised)
        count_dropped(call.cell, 1 if span == NULL else 2)
        for i in range(count):
            if admit(frame, &handlers.entries[handlers.inline_count + i]) != NULL:
                add64(&(<Binding *>frame.calling).origin.owner.counts.dropped, 1 + (span != NULL))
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
            if not takes_part(binding, call.event.site, reader, frame):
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
    if unlikely(call.event.flags & SB_STAMPED):
        record.time_ns, record.thread, stack = call.stamp.time_ns, call.stamp.thread, 0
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
    """End a fast-path emit: queue an instant for the binding that it has pinned, and unpin that."""
    cdef size_t size = record_size(1, measure_filled(cell.layout, data))
    cdef uint64_t time_ns = read_clock(&reader.clock)
    cdef Record *record = <Record *>reserve(size)
    cdef Cursor cursor
    if unlikely(record == NULL):
        count_dropped(cell, 1)
        add64(&binding.origin.owner.counts.dropped, 1)
    else:
        reader.instant.correlation += FAST_PATH_STRIDE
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
    cdef uint64_t time_ns = read_clock(&reader.clock)
    if span.forks != ring.forks:
        return  # the enter went to the parent's queue
    if layout != NULL and not abandoned:
        size += measure_filled(layout, call.event.data)
        size += measure_filled(layout.result, call.event.result)
    if span.queued_stack:
        size += measure_stack(span.queued_stack)
    cdef Record *record = <Record *>reserve(size) if unlikely(size > span.promised) else NULL
    if record == NULL:
        size = min(size, <size_t>span.promised)
        record = <Record *>reserve_promised(size)
    add64(&ring.promised, -<int64_t>span.promised)

    stamp(record, call.event.site, call.event.correlation, reader, time_ns)
    if unlikely(call.event.flags & SB_STAMPED):
        record.time_ns, record.thread, span.queued_stack = call.stamp.time_ns, call.stamp.thread, 0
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


# ---- The delivery thread: it takes records from the ring to queued handlers, in order.

cdef enum:
    # Waiting lets events gather, so that the GIL is taken once for many of them.
    POLL_NS = 4_000_000
    # An emitter at full speed fills the ring in some 15 ms, so a longer wait leaves no slack.
    BUSY_POLL_NS = 500_000
    BUSY_TURN = 8192  # records
    IDLE_POLLS = 25  # after these, sleep until an emitter wakes us
    # Handlers written in C never offer the GIL to other threads, so a turn has to end.
    TURN = 65536
    TAIL_INTERVAL = 256

cdef double EXIT_HANDLER_SECONDS = 1


cdef object span_key(const Call *call):
    return call.event.correlation, call.cell.id


cdef void restore_slot(Binding *binding, Call *call) noexcept:
    slot = (<Target>binding.origin.target).slots.pop(span_key(call), None)
    if slot is not None:
        Py_INCREF(slot)
        call.event.slot[0] = <uint64_t><PyObject *>slot


cdef void save_slot(Binding *binding, Call *call) noexcept:
    cdef Target target = <Target>binding.origin.target
    if target.slots is None:
        target.slots = {}
    target.slots[span_key(call)] = <object><PyObject *>call.event.slot[0]


cdef inline void call_queued(Binding *binding, const Record *record, Call *call,
                             Reader *reader) noexcept:
    if call.python_event == NULL:
        if not take_event(binding, call, reader, False):
            return
        (<Event>call.python_event)._time_ns = record.time_ns
        (<Event>call.python_event).thread = record.thread
        (<Event>call.python_event)._task = TASK_UNKNOWN
        if not record.flags & SB_PYOBJECT:
            (<Event>call.python_event).holding = QUEUES
    call_python(binding, call, reader, False)


cdef inline void deliver(const Record *record, Reader *reader, Frame *frame) noexcept:
    cdef uint32_t forks = ring.forks, i
    cdef uint64_t slot
    cdef Binding *binding
    cdef Call call
    call.event.site = record.site
    call.event.flags = record.flags
    call.event.correlation = record.correlation
    call.event.data = record.data
    call.event.result = record.result
    call.event.slot = &slot
    call.error = record.error
    call.stack = record.stack
    call.python_event = NULL
    call.after = 0
    for i in range(record.count):
        binding = record.recipients[i]  # not reclaimed before `delivered` has passed this record
        store_pointer(&frame.calling, binding)
        call.cell = binding.cell
        slot = 0
        if record.site == SB_EXIT and (<Target>binding.origin.target).slots:
            restore_slot(binding, &call)
        if record.flags & CANCELLED or load32(&binding.discarded):
            pass
        elif binding.flags & BATCH:
            add_to_batch(binding, record, frame)
        else:
            call_queued(binding, record, &call, reader)
        if forks != ring.forks:
            return
        if slot and record.site == SB_ENTER:
            save_slot(binding, &call)
        Py_XDECREF(<PyObject *>slot)
        if binding.flags & ONCE and (record.site != SB_ENTER or binding.flags & SB_EXIT):
            finish_once(binding)
    store_pointer(&frame.calling, NULL)
    put_event_back(&call, reader, False)
    if record.flags & SB_PYOBJECT:
        Py_XDECREF(<PyObject *>record.data)
        Py_XDECREF(<PyObject *>record.result)
        Py_XDECREF(record.error)
    if call.after:
        finish_native(&call)


cdef size_t take_turn(Reader *reader) noexcept:
    """Deliver what is there now, and say how many records that was."""
    cdef Frame *frame = &reader.frames[0]
    cdef uint64_t position = ring.delivered, end = load64(&ring.head)
    cdef uint32_t forks = ring.forks, size
    cdef Record *record
    cdef size_t count = 0, run
    # Count as a handler throughout, so that a payload's destructor cannot wait for this thread.
    store_pointer(&frame.pinned, <void *>UNPINNED)
    forget_batches()
    while position < end and count < TURN and load64(&ring.limit):
        record = <Record *>record_at(position)
        prefetch_write(<char *>record + 1024)
        size = load32(&record.size)
        if size == 0:
            break  # its emitter is still writing it
        run = 0
        if record.count == 1 and record.recipients[0].flags & BATCH:
            run = add_run(record.recipients[0], position, end, &count)
        if not run:
            deliver(record, reader, frame)
            count += 1
        if forks != ring.forks:
            break
        memset(record, 0, run or size)  # any of these words may be a later record's size
        position += run or size
        if not has_batches():  # whose events count as queued until their handlers have had them
            store64(&ring.delivered, position)
        if run or count % TAIL_INTERVAL == 0:
            store64(&ring.tail, position)
    if forks == ring.forks:
        deliver_batches(frame)
    if forks == ring.forks:
        store64(&ring.delivered, position)
        store64(&ring.tail, position)
        rewind_ring()
    store_pointer(&frame.calling, NULL)
    collect()
    release_deferred()
    close_frame(frame)
    return count


cdef void sleep_until_woken() noexcept nogil:
    store32(&ring.asleep, 1)
    # Pairs with the reservation before `commit_record`. Without it an emitter could see us awake
    # while we see an empty ring, and its event would wait for the next one.
    fence()
    if load64(&ring.head) == ring.delivered:
        sleep_for(&ring.worker, 0)
    store32(&ring.asleep, 0)


cdef void run() noexcept nogil:
    cdef PythonEntry entry
    cdef size_t idle = 0, count
    cdef uint32_t forks = ring.forks
    store64(&ring.reader_thread, thread_pointer())
    while forks == ring.forks:  # a child that was forked from a handler starts its own thread
        count = 0
        if load64(&ring.head) != ring.delivered:
            if not enter_python(&entry):
                return
            before_users_code()
            with gil:
                count = take_turn(entry.reader)
            after_users_code()
            leave_python(&entry)
            idle = 0
        idle += 1
        if idle > IDLE_POLLS:
            sleep_until_woken()
            idle = 0
        elif count < TURN:
            sleep_for(&ring.worker, POLL_NS if count < BUSY_TURN else BUSY_POLL_NS)


cdef void shut_down() noexcept:
    """At interpreter exit: stop queueing, and keep native threads out of Python."""
    with nogil:
        store64(&ring.limit, 0)
        close_python(EXIT_HANDLER_SECONDS)


ring.worker.name = "sb-delivery"
ring.worker.run = run
