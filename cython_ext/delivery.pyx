"""The delivery thread: it takes records from the ring to queued handlers, in order."""

from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from switchboard_api cimport SB_ENTER, SB_EXIT, SB_PYOBJECT
from .event cimport QUEUES, Event
from .interpreter cimport Visit, close_python, enter_python, leave_python, sweep
from .invoke cimport Target, call_python, finish_native, put_event_back, take_event
from .lock cimport UNPINNED, Frame, Reader, close_frame
from .machine cimport fence, load32, load64, store32, store64, store_pointer, thread_pointer
from .reclaim cimport collect
from .ring cimport CANCELLED, Record, record_at, rewind_ring, ring
from .structs cimport ONCE, Binding, Call
from .subscribing cimport finish_once
from .worker cimport after_users_code, before_users_code, nap


cdef enum:
    # Waiting lets events gather, so that the GIL is taken once for many of them.
    NAP_NS = 4_000_000
    IDLE_NAPS = 25  # after these, sleep until an emitter wakes us
    # Handlers written in C never offer the GIL to other threads, so a batch has to end.
    BATCH = 65536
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
        if not record.flags & CANCELLED and not load32(&binding.discarded):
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


cdef size_t deliver_batch(Reader *reader) noexcept:
    """Deliver what is there now, and say how many records that was."""
    cdef Frame *frame = &reader.frames[0]
    cdef uint64_t position = ring.delivered, end = load64(&ring.head)
    cdef uint32_t forks = ring.forks, size
    cdef Record *record
    cdef size_t count = 0
    # Count as a handler throughout, so that a payload's destructor cannot wait for this thread.
    store_pointer(&frame.pinned, <void *>UNPINNED)
    while position < end and count < BATCH and load64(&ring.limit):
        record = record_at(position)
        size = load32(&record.size)
        if size == 0:
            break  # its emitter is still writing it
        deliver(record, reader, frame)
        if forks != ring.forks:
            break
        memset(record, 0, size)  # any of these words may be a later record's size
        position += size
        count += 1
        store64(&ring.delivered, position)
        if count % TAIL_INTERVAL == 0:
            store64(&ring.tail, position)
    if forks == ring.forks:
        store64(&ring.tail, position)
        rewind_ring()
    store_pointer(&frame.calling, NULL)
    collect()
    sweep()
    close_frame(frame)
    return count


cdef void sleep_until_woken() noexcept nogil:
    store32(&ring.asleep, 1)
    # Pairs with the reservation before `commit_record`. Without it an emitter could see us awake
    # while we see an empty ring, and its event would wait for the next one.
    fence()
    if load64(&ring.head) == ring.delivered:
        nap(&ring.worker, 0)
    store32(&ring.asleep, 0)


cdef void run() noexcept nogil:
    cdef Visit visit
    cdef size_t idle = 0, count
    cdef uint32_t forks = ring.forks
    store64(&ring.reader_thread, thread_pointer())
    while forks == ring.forks:  # a child that was forked from a handler starts its own thread
        count = 0
        if load64(&ring.head) != ring.delivered:
            if not enter_python(&visit):
                return
            before_users_code()
            with gil:
                count = deliver_batch(visit.reader)
            after_users_code()
            leave_python(&visit)
            idle = 0
        idle += 1
        if idle > IDLE_NAPS:
            sleep_until_woken()
            idle = 0
        elif count < BATCH:
            nap(&ring.worker, NAP_NS)


cdef void shut_down() noexcept:
    """At interpreter exit: stop queueing, and keep native threads out of Python."""
    with nogil:
        store64(&ring.limit, 0)
        close_python(EXIT_HANDLER_SECONDS)


ring.worker.name = "sb-delivery"
ring.worker.run = run
