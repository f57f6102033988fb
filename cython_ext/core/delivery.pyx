"""A delivery thread takes the records of a queue to their handlers, in order."""

from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset
from switchboard_api cimport SB_ENTER, SB_EXIT, SB_PYOBJECT

from ..platform.machine cimport (
    add64, load32, load64, load_pointer, prefetch_write, store64, store_pointer, swap32,
)
from ..platform.ring cimport Ring, is_before, record_at, rewind_ring
from ..platform.threads cimport after_users_code, before_users_code
from .batches cimport (
    add_run, add_to_batch, count_waiting_rows, deliver_batches, forget_batches, has_batches,
)
from .event cimport QUEUES, TASK_UNKNOWN, Event
from .interpreter cimport PythonEntry, enter_python, leave_python, release_deferred
from .python_calls cimport Target, call_python, finish_native, put_event_back, take_event
from .lock cimport UNPINNED, Frame, Reader, close_frame, lock_table, unlock_table
from .queues cimport TURN, close_queues, queues, task_of
from .reclamation cimport collect, release_subscriber
from .structs cimport BATCH, CANCELLED, HAS_TASK, ONCE, Binding, Call, Queue, Record, Subscriber
from .subscribers cimport finish_once


cdef enum:
    TAIL_INTERVAL = 256  # records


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
        target.slots, target.queue = {}, binding.queue
    target.slots[span_key(call)] = <object><PyObject *>call.event.slot[0]


cdef inline void call_queued(Binding *binding, const Record *record, Call *call,
                             Reader *reader) noexcept:
    if call.python_event == NULL:
        if not take_event(binding, call, reader, False):
            return
        (<Event>call.python_event)._time_ns = record.time_ns
        (<Event>call.python_event).thread = record.thread
        (<Event>call.python_event)._task = (
            task_of(record, record.size)[0] if record.flags & HAS_TASK else TASK_UNKNOWN)
        if not record.flags & SB_PYOBJECT:
            (<Event>call.python_event).holding = QUEUES
    call_python(binding, call, reader, False)


cdef inline void deliver(const Record *record, Reader *reader, Frame *frame) noexcept:
    cdef uint32_t forks = queues.forks, i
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
        if forks != queues.forks:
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


cdef size_t deliver_some(Queue *queue, Reader *reader) noexcept:
    """Deliver what is there now, and say how many records that was."""
    cdef Frame *frame = &reader.frames[0]
    cdef Ring *ring = &queue.ring
    cdef uint64_t position = ring.delivered, end = load64(&ring.head)
    cdef uint32_t forks = queues.forks, size
    cdef Record *record
    cdef size_t count = 0, run
    # Count as a handler throughout, so that a payload's destructor cannot wait for this thread.
    store_pointer(&frame.pinned, <void *>UNPINNED)
    forget_batches(queue)
    while is_before(position, end) and count < TURN and not load32(&queues.is_stopped):
        record = <Record *>record_at(ring, position)
        prefetch_write(<char *>record + 1024)
        size = load32(&record.size)
        if size == 0:
            break  # its emitter is still writing it
        run = 0
        if record.count == 1 and record.recipients[0].flags & BATCH:
            run = add_run(record.recipients[0], position, end, &count)
        position += run or size
        store64(&queue.begun, position)
        if not run:
            deliver(record, reader, frame)
            count += 1
        if forks != queues.forks:
            break
        memset(record, 0, run or size)  # any of these words may be a later record's size
        if not has_batches(queue):  # whose events count as queued until their handlers have them
            store64(&ring.delivered, position)
        if run or count % TAIL_INTERVAL == 0:
            store64(&ring.tail, position)
    if forks == queues.forks:
        deliver_batches(queue, frame)
    if forks == queues.forks:
        store64(&ring.delivered, position)
        store64(&ring.tail, position)
        rewind_ring(ring)
        store64(&queue.begun, ring.delivered)
    store_pointer(&frame.calling, NULL)
    collect()
    release_deferred()
    close_frame(frame)
    return count


cdef int take_turn(Queue *queue) noexcept nogil:
    cdef PythonEntry entry
    cdef int count
    if not enter_python(&entry):
        return -1
    before_users_code()
    with gil:
        count = deliver_some(queue, entry.reader)
    after_users_code()
    leave_python(&entry)
    return count


cdef size_t count_undelivered(Queue *queue) noexcept:
    cdef uint64_t position = load64(&queue.begun), end = load64(&queue.ring.head)
    cdef size_t count = count_waiting_rows(queue)
    cdef Record *record
    cdef uint32_t size = 1
    while is_before(position, end) and size:
        record = <Record *>record_at(&queue.ring, position)
        size = load32(&record.size)
        count += size == 0 or record.count != 0 and not record.flags & CANCELLED
        position += size
    return count


cdef list stop_delivery():
    """Deliver nothing more. Return the name of each subscriber that loses events, and how many."""
    cdef Queue *queue = <Queue *>load_pointer(<void **>&queues.first)
    cdef Subscriber *owner
    cdef size_t count
    losses = []
    if swap32(&queues.is_stopped, 1):
        return losses
    lock_table()
    close_queues()
    unlock_table()
    while queue != NULL:
        lock_table()
        owner = queue.owner
        if owner != NULL:
            owner.references += 1
        unlock_table()
        if owner != NULL:
            count = count_undelivered(queue)
            if count:
                add64(&owner.counts.dropped, count)
                add64(&queue.board.counts.dropped, count)
                losses.append((owner.name.decode(errors="replace"), count))
            lock_table()
            release_subscriber(owner)
            unlock_table()
        queue = queue.next
    return losses


queues.take_turn = take_turn
