"""This module calls one Python handler, also from native code, and minds its failures and slot."""

cimport cython
from cpython.ref cimport Py_CLEAR, Py_INCREF
from switchboard_api cimport SB_ENTER, SB_STAMPED

from ..platform.machine cimport add64, load32, load64, store32
from ..platform.ring cimport reserve
from .event cimport current_stack, label_of, read_stack
from .interpreter cimport (
    PythonEntry, claim_frame, enter_python, is_from_signal_handler, is_interrupt, is_main_thread,
    leave_python, postpone,
)
from .lock cimport guard_first_frame, this_reader
from .queues cimport commit_record
from .reclamation cimport collect
from .service cimport request_release
from .structs cimport COLLECT, GUARD_FRAME, QUEUED, REARM_INTERRUPT, Record, record_size

from switchboard._base.errors import ArgumentTypeError
from switchboard._base.log import FailureLog


cdef extern from "Python.h":
    int reraise_pending "(int)"(int) except -1
    int check_signals "PyErr_CheckSignals"()
    void PyErr_SetInterrupt() nogil
    bint PyCoro_CheckExact(PyObject *)
    bint PyAsyncGen_CheckExact(PyObject *)
    bint PyGen_CheckExact(PyObject *)


ctypedef void (*AssumingGil)(Binding *, uint64_t, Call *, Reader *, Frame *) noexcept nogil

cdef set orphans = set()  # targets that are still in use after their board has gone


@cython.final
cdef class Target:
    """This is the Python side of a registration.

    The native side only borrows it from the board's set, so that the garbage collector can see
    through a cycle of a board and its handlers.
    """


cdef bint enqueue_release(Queue *queue, PyObject *reference) noexcept nogil:
    """Have its thread drop a reference. Return False if there is no room."""
    cdef size_t size = record_size(1, 0)
    cdef Record *record = <Record *>reserve(&queue.ring, size)
    if record == NULL:
        return False
    record.flags = SB_PYOBJECT
    record.data = reference
    commit_record(queue, record, size)
    return True


cdef void release_slots(Target target) noexcept:
    """Release the slots of spans whose exit will never come."""
    cdef PyObject *slots = <PyObject *>target.slots
    if target.slots:
        # Free-threaded, an object that another thread lets go of is not freed until the thread
        # that made it runs, and a delivery thread may sleep for good.
        Py_INCREF(target.slots)
        target.slots = None
        if not enqueue_release(target.queue, slots):
            Py_XDECREF(slots)


cdef void dispose_target(void *target) noexcept:
    cdef Target disposed = <Target>target
    release_slots(disposed)
    disposed.owner.discard(disposed)
    orphans.discard(disposed)


cdef void adopt_targets(set targets) noexcept:
    orphans.update(targets)
    orphans.difference_update([target for target in list(orphans) if is_disposed(target)])


cdef bint is_disposed(Target target):
    return target not in target.owner


cdef bint new_event(Binding *binding, Call *call, Reader *reader) noexcept:
    """Do the slow part of `take_event`."""
    Py_CLEAR(reader.left_event)
    try:
        label_of(call.cell)
        event = Event.__new__(Event)
    except BaseException as error:
        note_failure(binding, call, error, False)
        return False
    if reader.spare_event == NULL:
        Py_INCREF(event)
        reader.spare_event = <PyObject *>event
    return True


cdef void attach_stack(Binding *binding, Call *call, bint python_emitter) noexcept:
    cdef unsigned int depth = binding.origin.options.stack
    try:
        if binding.flags & QUEUED:
            stack = read_stack(call.stack, depth)
        else:
            stack = () if call.event.flags & SB_STAMPED else current_stack(depth)
        (<Event>call.python_event).stack = stack
    except BaseException as error:
        note_failure(binding, call, error, python_emitter)


cdef void keep_for_emitter(Call *call, error) noexcept:
    """Keep a failure for the emitter.

    The first failure stays, unless an interrupt follows an ordinary error.
    """
    cdef PyObject *earlier = call.failure
    if earlier == NULL or is_interrupt(error) and not is_interrupt(<object>earlier):
        Py_INCREF(error)
        call.failure = <PyObject *>error
        Py_XDECREF(earlier)


cdef bint pass_on_interrupt(Call *call, error, bint python_emitter) noexcept:
    if python_emitter and is_interrupt(error):
        keep_for_emitter(call, error)
    elif isinstance(error, SystemExit) and not is_from_signal_handler(error):
        return False
    elif is_main_thread() and is_interrupt(error):
        postpone(error)
    elif isinstance(error, KeyboardInterrupt):
        call.after |= REARM_INTERRUPT
    else:
        return False
    return True


cdef void note_failure(Binding *binding, Call *call, error, bint python_emitter) noexcept:
    cdef Target target = <Target>binding.origin.target
    if pass_on_interrupt(call, error, python_emitter):
        return
    add64(&binding.origin.board.counts.errors, 1)
    add64(&binding.origin.owner.counts.errors, 1)
    if python_emitter and binding.origin.board.raises:
        keep_for_emitter(call, error)
    try:
        if target.failures is None:
            target.failures = FailureLog(f"the handler {target.registration._description}")
        label = label_of(call.cell)
        target.failures.report(label.domain, label.name, error)
    except RecursionError:
        pass  # there is no stack left to log with; the failure has been counted
    except BaseException as second:
        if not pass_on_interrupt(call, second, python_emitter):
            raise


cdef void handler_failed(Binding *binding, Call *call, bint python_emitter) noexcept:
    """Take the exception that is set, as the handler's failure."""
    failure = None
    try:
        reraise_pending(-1)
    except BaseException as error:
        failure = error
    note_failure(binding, call, failure, python_emitter)


cdef void check_result(PyObject *result, Binding *binding, Call *call,
                       bint python_emitter) noexcept:
    """Take what a handler returned. NULL stands for the exception that is set."""
    if result == NULL:
        handler_failed(binding, call, python_emitter)
        return
    if references(result) == 1 and (
        PyCoro_CheckExact(result) or PyAsyncGen_CheckExact(result) or PyGen_CheckExact(result)
    ):
        try:
            if PyCoro_CheckExact(result):
                (<object>result).close()  # or Python would warn as well
            raise ArgumentTypeError(
                f"the handler returned {<object>result!r}, which nothing will run: schedule it in "
                "the handler, as with asyncio.run_coroutine_threadsafe"
            )
        except BaseException as error:
            note_failure(binding, call, error, python_emitter)
    Py_XDECREF(result)


cdef void after_unusual_call(Binding *binding, Call *call) noexcept:
    """Clean up after a handler that has used its slot or a stack, or has kept the event."""
    cdef PyObject *event = call.python_event
    slot = (<Event>event).slot
    if slot is not None and call.event.site == SB_ENTER and not binding.flags & SB_EXIT:
        Py_INCREF(slot)
        call.event.slot[0] = <uint64_t><PyObject *>slot
    if references(event) == 1:
        (<Event>event).stack = None
        (<Event>event).slot = None
    else:
        call.python_event = NULL
        (<Event>event).outlive()
        Py_XDECREF(event)


cdef void call_with_gil(Binding *binding, uint64_t serial, Call *call, Reader *reader,
                        Frame *frame) noexcept:
    # A signal that is pending, perhaps re-armed by us, would break off this handler.
    if check_signals() < 0:
        handler_failed(binding, call, False)
    if load64(&binding.serial) == serial:  # it may have been removed while we waited for the GIL
        call.python_event = NULL
        claim_frame(frame, reader)
        call_python(binding, call, reader, False)
        put_event_back(call, reader, False)
        frame.task = NULL


cdef void call_from_native(Binding *binding, uint64_t serial, Call *call,
                           Frame *frame) noexcept nogil:
    cdef PythonEntry entry
    if not enter_python(&entry):
        return
    (<AssumingGil><void *>call_with_gil)(binding, serial, call, entry.reader, frame)
    leave_python(&entry)
    if entry.reader.interleaved:
        call.after |= GUARD_FRAME
    if load32(&entry.reader.holds_garbage):
        store32(&entry.reader.holds_garbage, 0)
        call.after |= COLLECT


cdef void finish_native(Call *call) noexcept nogil:
    """Do what `call.after` asks for, once the frame is closed."""
    if call.after & GUARD_FRAME:
        guard_first_frame(this_reader())
    if call.after & COLLECT:
        collect()
        request_release()
    if call.after & REARM_INTERRUPT:
        PyErr_SetInterrupt()
