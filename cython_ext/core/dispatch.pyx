"""This module takes an event to its handlers.

There is one routine for each site. It is inlined twice, for native and for Python emitters, so
that the compiler removes the tests of `python`.
"""

from cpython.ref cimport Py_XDECREF
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from switchboard_api cimport (
    SB_ENTER, SB_EXIT, SB_INSTANT, SB_INVALID, SB_LIMIT, SB_OK, SB_PYOBJECT, SB_STAMPED, sb_span,
)

from ..platform.machine cimport (
    likely, load32, load64, now, store32, store_pointer, thread_id, unlikely,
)
from ..platform.status cimport fail, out_of_memory
from .records cimport enqueue, enqueue_exit, is_echo, recipients_of, takes_part
from .interpreter cimport claim_frame, defer_decref, release_deferred
from .python_calls cimport call_from_native, call_python, finish_native, put_event_back
from .lock cimport (
    MAX_NESTING, UNPINNED, Frame, Reader, admit, close_frame, find_frame, guard_first_frame,
    next_correlation, pin, this_reader,
)
from .owed_exits cimport owe_exit, settle_exit
from .reclamation cimport collect
from .structs cimport (
    ALL_SITES, COLLECT, LOCAL_RECIPIENTS, ONCE, PYTHON, SOURCED, Binding, Call, Entry, HandlerList,
    Recipient, is_live,
)
from .subscribers cimport finish_once
from .tasks cimport current_task

from switchboard._base.errors import NestingError


cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """


ctypedef void (*AssumingGil)(Binding *, Call *, Reader *) noexcept nogil

assert sizeof(OpenSpan) <= sizeof(sb_span)


cdef inline void begin_call(Call *call, Cell *cell, const void *data, uint16_t site,
                            bint python) noexcept nogil:
    memcpy(&call.event, &cell.event_size, 3 * sizeof(uint32_t))
    call.event.site = site
    call.event.flags = SB_PYOBJECT if python else 0
    call.event.data = data
    call.event.result = call.event.native = NULL
    call.event.name = cell.name
    call.cell = cell
    call.after = 0
    if python:
        call.python_event = call.failure = NULL


cdef inline void add_origin(Call *call, const sb_origin *origin) noexcept nogil:
    if origin != NULL:
        call.event.native = origin.native
        call.event.flags = origin.flags & ~SB_STAMPED


cdef int no_frame(Reader *reader) noexcept nogil:
    if reader == NULL:
        return out_of_memory()
    return fail(SB_LIMIT, "emits are nested more than %d deep on this thread", MAX_NESTING)


cdef inline Frame *free_frame(Reader *reader) noexcept nogil:
    if unlikely(reader == NULL):
        return NULL
    return &reader.frames[0] if likely(reader.frames[0].pinned == NULL) else find_frame(reader)


cdef inline void end_dispatch(Frame *frame, bint python) noexcept nogil:
    if python:
        frame.task = NULL
    close_frame(frame)


cdef inline void call_from_python(Binding *binding, Call *call, Reader *reader) noexcept:
    call_python(binding, call, reader, True)


cdef inline void call_handler(Binding *binding, const Entry *entry, Call *call, Reader *reader,
                              Frame *frame, bint python) noexcept nogil:
    if python and likely(binding.flags & PYTHON):
        (<AssumingGil><void *>call_from_python)(binding, call, reader)
    elif not python and unlikely(binding.flags & PYTHON):
        call_from_native(binding, entry.serial, call, frame)
    else:
        binding.function(&call.event, binding.user)


cdef inline int dispatch_instant(Call *call, Reader *reader, bint python,
                                 uint64_t correlation) noexcept nogil:
    cdef Frame *frame = free_frame(reader)
    if unlikely(frame == NULL):
        return no_frame(reader)
    cdef bint nested = frame != &reader.frames[0]
    if unlikely(nested) and is_echo(reader, call.cell):
        return SB_OK
    cdef HandlerList *handlers = pin(frame, call.cell)
    if unlikely(handlers == NULL):
        return SB_OK
    cdef uint64_t slot
    call.event.correlation = correlation if correlation else next_correlation(reader)
    call.event.slot = &slot
    if unlikely(handlers.queued_count):
        enqueue(handlers, call, reader, frame, NULL)

    cdef const Entry *entry = handlers.entries
    cdef const Entry *end = entry + handlers.inline_count
    cdef Binding *binding
    if python:
        claim_frame(frame, reader)
    while entry != end:
        binding = admit(frame, entry)
        slot = 0
        if likely(binding != NULL and not binding.flags & (SB_INSTANT | ONCE) and not nested):
            call_handler(binding, entry, call, reader, frame, python)
        elif binding != NULL and takes_part(binding, SB_INSTANT, reader, frame):
            call_handler(binding, entry, call, reader, frame, python)
            complete(binding, call)
        entry += 1
    end_dispatch(frame, python)
    return SB_OK


cdef inline void complete(Binding *binding, Call *call) noexcept nogil:
    """Note that the binding has had all of this event that it will get."""
    if unlikely(binding.flags & ONCE):
        finish_once(binding)
        call.after |= COLLECT


cdef inline int dispatch_enter(Call *call, Reader *reader, OpenSpan *span, bint python,
                               const sb_origin *origin) noexcept nogil:
    cdef Cell *cell = call.cell
    cdef Frame *frame = free_frame(reader)
    if unlikely(frame == NULL):
        return no_frame(reader)
    cdef bint nested = frame != &reader.frames[0]
    if unlikely(nested) and is_echo(reader, cell):
        return SB_OK
    if unlikely(cell.flags & SOURCED):
        owe_exit(cell, reader)
    span.spill = NULL
    span.is_plain = False
    cdef HandlerList *handlers = pin(frame, cell)
    if unlikely(handlers == NULL):
        close_span(span, cell, reader)
        return SB_OK
    cdef size_t most = <size_t>handlers.inline_count + handlers.queued_count
    cdef Recipient *recipient = span.local
    if unlikely(most > LOCAL_RECIPIENTS):
        recipient = span.spill = <Recipient *>malloc(most * sizeof(Recipient))
        if recipient == NULL:
            close_frame(frame)
            close_span(span, cell, reader)
            return out_of_memory()
    span.data = call.event.data
    span.epoch = handlers.epoch
    span.correlation = origin.correlation if origin != NULL else 0
    if not span.correlation:
        span.correlation = next_correlation(reader)
    call.event.correlation = span.correlation
    span.count = span.queued_count = 0
    if unlikely(handlers.queued_count):
        enqueue(handlers, call, reader, frame, span)

    cdef const Entry *entry = handlers.entries
    cdef const Entry *end = entry + handlers.inline_count
    cdef uint32_t count = span.count
    cdef Binding *binding
    if python:
        claim_frame(frame, reader)
    while entry != end:
        binding = admit(frame, entry)
        if likely(binding != NULL) and (
            likely(not binding.flags & (ALL_SITES | ONCE) and not nested)
            or takes_part(binding, SB_ENTER, reader, frame)
        ):
            recipient[count] = Recipient(entry[0], 0, binding.flags, 0, 0)
            call.event.slot = &recipient[count].slot
            if likely(not binding.flags & SB_ENTER):
                call_handler(binding, entry, call, reader, frame, python)
            if likely(not binding.flags & SB_EXIT):
                count += 1
            else:
                complete(binding, call)
        entry += 1
    end_dispatch(frame, python)
    span.count = count
    if likely(count):
        span.cell = cell
    else:
        close_span(span, cell, reader)
    return SB_OK


cdef inline void close_span(OpenSpan *span, Cell *cell, Reader *reader) noexcept nogil:
    if unlikely(span.spill != NULL):
        free(span.spill)
    if unlikely(cell.flags & SOURCED):
        settle_exit(cell, reader)


cdef inline int dispatch_exit(Call *call, Reader *reader, OpenSpan *span, bint python,
                              bint abandoned) noexcept nogil:
    cdef Cell *cell = call.cell
    cdef Frame *frame = free_frame(reader)
    if unlikely(frame == NULL):
        return no_frame(reader)
    span.cell = NULL
    store_pointer(&frame.pinned, <void *>UNPINNED)
    call.event.correlation = span.correlation

    cdef Recipient *first = recipients_of(span) + span.queued_count
    cdef Recipient *recipient = recipients_of(span) + span.count
    cdef Binding *binding
    if python:
        claim_frame(frame, reader)
    while recipient != first:
        recipient -= 1
        binding = admit(frame, &recipient.entry)
        if likely(binding != NULL):
            if likely(not abandoned and load64(&cell.domain.board.epoch) == span.epoch):
                call.event.slot = &recipient.slot
                call_handler(binding, &recipient.entry, call, reader, frame, python)
            complete(binding, call)
        if unlikely(recipient.flags & PYTHON and recipient.slot):
            defer_decref(<PyObject *>recipient.slot)
            call.after |= COLLECT
    if unlikely(span.queued_count):
        enqueue_exit(span, call, reader, frame, abandoned)
    end_dispatch(frame, python)
    close_span(span, cell, reader)
    return SB_OK


cdef inline int end_native_call(Call *call, int status) noexcept nogil:
    if unlikely(call.after):
        finish_native(call)
    return status


cdef int emit(Cell *cell, const void *data, const sb_origin *origin) noexcept nogil:
    cdef Call call
    begin_call(&call, cell, data, SB_INSTANT, False)
    add_origin(&call, origin)
    cdef uint64_t correlation = origin.correlation if origin != NULL else 0
    return end_native_call(&call, dispatch_instant(&call, this_reader(), False, correlation))


cdef int enter(Cell *cell, const void *data, OpenSpan *span,
               const sb_origin *origin) noexcept nogil:
    cdef Call call
    if unlikely(span == NULL):
        return fail(SB_INVALID, "the span is NULL")
    span.cell = NULL
    begin_call(&call, cell, data, SB_ENTER, False)
    add_origin(&call, origin)
    return end_native_call(&call, dispatch_enter(&call, this_reader(), span, False, origin))


cdef int leave(OpenSpan *span, const void *result, const sb_origin *origin) noexcept nogil:
    cdef Call call
    if unlikely(span == NULL):
        return fail(SB_INVALID, "the span is NULL")
    begin_call(&call, span.cell, span.data, SB_EXIT, False)
    add_origin(&call, origin)
    call.event.result = result
    return end_native_call(&call, dispatch_exit(&call, this_reader(), span, False, False))


cdef void abandon_native(OpenSpan *span) noexcept nogil:
    """Close a span whose runtime will never report the exit, calling nobody."""
    cdef Call call
    if span != NULL and span.cell != NULL:
        begin_call(&call, span.cell, NULL, SB_EXIT, False)
        end_native_call(&call, dispatch_exit(&call, this_reader(), span, False, True))


cdef bint would_be_echo(Cell *cell) noexcept nogil:
    cdef Reader *reader = this_reader()
    return reader == NULL or cell != NULL and is_echo(reader, cell)


cdef int end_unusual_call(Call *call, Reader *reader, int status) except -1:
    failure = None
    if call.failure != NULL:
        failure = <object>call.failure
        Py_XDECREF(call.failure)
    if status == SB_LIMIT:
        raise NestingError(f"emits are nested more than {MAX_NESTING} deep on this thread")
    if status != SB_OK:
        raise MemoryError
    if reader.interleaved:
        guard_first_frame(reader)
    store32(&reader.holds_garbage, 0)
    collect()
    release_deferred()
    if failure is not None:
        raise failure
    return 0


cdef inline int end_python_call(Call *call, Reader *reader, int status) except -1:
    put_event_back(call, reader, True)
    if unlikely(status != SB_OK or call.failure != NULL or call.after
                or load32(&reader.holds_garbage) | reader.interleaved):
        return end_unusual_call(call, reader, status)
    return 0


cdef int emit_object(Cell *cell, PyObject *data) except -1:
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, cell, data, SB_INSTANT, True)
    return end_python_call(&call, reader, dispatch_instant(&call, reader, True, 0))


cdef int enter_object(Cell *cell, PyObject *data, OpenSpan *span) except -1:
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, cell, data, SB_ENTER, True)
    return end_python_call(&call, reader, dispatch_enter(&call, reader, span, True, NULL))


cdef int leave_object(OpenSpan *span, PyObject *result, PyObject *error) except -1:
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, span.cell, span.data, SB_EXIT, True)
    call.event.result = result
    call.error = error
    return end_python_call(&call, reader, dispatch_exit(&call, reader, span, True, False))


cdef int abandon(OpenSpan *span) except -1:
    """Close a span that will never be exited, calling nobody."""
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, span.cell, NULL, SB_EXIT, True)
    return end_python_call(&call, reader, dispatch_exit(&call, reader, span, True, True))


# ---- Events with a given time, thread and task.

cdef uint32_t thread_of(const Reader *reader) noexcept nogil:
    return reader.thread if reader != NULL else thread_id()


cdef void add_stamp(Call *call, const sb_stamp *stamp, const Reader *reader) noexcept nogil:
    call.event.flags |= SB_STAMPED
    call.stamp = sb_stamp(stamp.time_ns or now(), stamp.task, stamp.thread or thread_of(reader))


cdef void read_stamp(const sb_event *event, sb_stamp *stamp) noexcept nogil:
    """Read the event's time, task and thread.

    A stamped event always comes from here, so it is the start of a Call.
    """
    if event.flags & SB_STAMPED:
        stamp[0] = (<const Call *>event).stamp
    else:
        stamp[0] = sb_stamp(now(), current_task(), thread_of(this_reader()))


cdef int emit_at(Cell *cell, const void *data, const sb_origin *origin,
                 const sb_stamp *stamp) noexcept nogil:
    if stamp == NULL:
        return fail(SB_INVALID, "the stamp is NULL")
    if not is_live(cell):
        return SB_OK
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, cell, data, SB_INSTANT, False)
    add_origin(&call, origin)
    add_stamp(&call, stamp, reader)
    cdef uint64_t correlation = origin.correlation if origin != NULL else 0
    return end_native_call(&call, dispatch_instant(&call, reader, False, correlation))


cdef int enter_at(Cell *cell, const void *data, OpenSpan *span, const sb_origin *origin,
                  const sb_stamp *stamp) noexcept nogil:
    if span == NULL:
        return fail(SB_INVALID, "the span is NULL")
    span.cell = NULL
    if stamp == NULL:
        return fail(SB_INVALID, "the stamp is NULL")
    if not is_live(cell):
        return SB_OK
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, cell, data, SB_ENTER, False)
    add_origin(&call, origin)
    add_stamp(&call, stamp, reader)
    return end_native_call(&call, dispatch_enter(&call, reader, span, False, origin))


cdef int leave_at(OpenSpan *span, const void *data, const void *result, const sb_origin *origin,
                  const sb_stamp *stamp) noexcept nogil:
    if span == NULL or stamp == NULL:
        return fail(SB_INVALID, "the span or the stamp is NULL")
    if span.cell == NULL:
        return SB_OK
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, span.cell, data if data != NULL else span.data, SB_EXIT, False)
    add_origin(&call, origin)
    add_stamp(&call, stamp, reader)
    call.event.result = result
    return end_native_call(&call, dispatch_exit(&call, reader, span, False, False))


cdef int emit_object_at(Cell *cell, PyObject *data, const sb_origin *origin,
                        const sb_stamp *stamp) except -1:
    if not is_live(cell):
        return 0
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, cell, data, SB_INSTANT, True)
    add_stamp(&call, stamp, reader)
    cdef uint64_t correlation = origin.correlation if origin != NULL else 0
    return end_python_call(&call, reader, dispatch_instant(&call, reader, True, correlation))


cdef int enter_object_at(Cell *cell, PyObject *data, OpenSpan *span, const sb_origin *origin,
                         const sb_stamp *stamp) except -1:
    span.cell = NULL
    if not is_live(cell):
        return 0
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, cell, data, SB_ENTER, True)
    add_stamp(&call, stamp, reader)
    return end_python_call(&call, reader, dispatch_enter(&call, reader, span, True, origin))


cdef int leave_object_at(OpenSpan *span, PyObject *result, PyObject *error,
                         const sb_stamp *stamp) except -1:
    if span.cell == NULL:
        return 0
    cdef Call call
    cdef Reader *reader = this_reader()
    begin_call(&call, span.cell, span.data, SB_EXIT, True)
    add_stamp(&call, stamp, reader)
    call.event.result = result
    call.error = error
    return end_python_call(&call, reader, dispatch_exit(&call, reader, span, True, False))
