"""Native emitters take this shortcut on cells whose handlers have no option but `site`.

Anything else is left to `dispatch`, before this has had any effect. Those are tail calls, so the
compiler saves next to no registers here, which is most of the gain.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy
from switchboard_api cimport SB_ENTER, SB_EXIT, SB_INSTANT, SB_OK, SB_STAMPED, sb_event

from ..platform.machine cimport (
    compiler_barrier, copy_pair, fence, likely, load32, load64, load_pointer, opaque, put_pair,
    store_pointer, unlikely,
)
from . cimport dispatch
from .records cimport enqueue_solo
from .lock cimport (
    FAST_PATH_STRIDE, FENCED, LIST, READING, UNPINNED, WRITING, Frame, Reader, admit, cached_reader,
    close_frame, find_reader, lock, next_correlation,
)
from .owed_exits cimport can_count, owe_exit, settle_exit
from .structs cimport (
    LOCAL_RECIPIENTS, SOURCED, Binding, Entry, HandlerList, Recipient, SpanPlan, is_live,
)


cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """


ctypedef int (*Several)(Cell *, const void *, Reader *) noexcept nogil
ctypedef int (*Fenced)(Cell *, const void *) noexcept nogil
ctypedef int (*EnterSeveral)(Cell *, const void *, OpenSpan *, const sb_origin *,
                             Reader *) noexcept nogil
ctypedef void (*CallIfThere)(Frame *, const Entry *, sb_event *) noexcept nogil
ctypedef void (*ExitIfThere)(Frame *, const Entry *, sb_event *, const OpenSpan *,
                             Cell *) noexcept nogil
ctypedef int (*LeaveSeveral)(OpenSpan *, const void *, const sb_origin *, Reader *) noexcept nogil


cdef inline Binding *solo_of(Cell *cell) noexcept nogil:
    return <Binding *>load_pointer(<void **>&cell.solo)


cdef inline bint is_busy(const Reader *reader) noexcept nogil:
    """Return whether the thread is inside a dispatch.

    Readers that must fence are never in the cache, so they count as busy too.
    """
    return reader == NULL or reader.frames[0].pinned != NULL


cdef inline void pin_binding(Frame *frame, Binding *binding) noexcept nogil:
    """Pin the binding. The caller must then check that the binding is still there."""
    store_pointer(&frame.pinned, binding)
    # Pairs with the barrier in write_lock, which follows the clearing of `solo` and the serial.
    # Without it a removal could miss this call.
    compiler_barrier()


cdef inline void unpin(Frame *frame) noexcept nogil:
    store_pointer(&frame.pinned, NULL)


cdef inline void describe(sb_event *event, const Cell *cell, uint64_t site, uint64_t correlation,
                          const void *data, const sb_origin *origin) noexcept nogil:
    """Fill in all but the result and the slot."""
    cdef uint64_t flags = origin.flags & 0xFFFF & ~SB_STAMPED if origin != NULL else 0
    copy_pair(event, &cell.event_size, (site ^ SB_INSTANT) << 32 | flags << 48)
    put_pair(&event.correlation, correlation, <uint64_t>data)
    put_pair(&event.native, <uint64_t>origin.native if origin != NULL else 0, <uint64_t>cell.name)


cdef inline void describe_instant(Reader *reader, const Cell *cell,
                                  const void *data) noexcept nogil:
    memcpy(&reader.instant, &cell.event_size, 16)
    memcpy(&reader.instant.name, &cell.name, 16)  # and a zero for the slot, in the same move
    reader.instant.data = data
    reader.instant.correlation += FAST_PATH_STRIDE


cdef inline HandlerList *pin_unless_gated(Frame *frame, Cell *cell, uint64_t *gate) noexcept nogil:
    """Pin as `pin` does, but return NULL where that would wait. `gate` gets what it saw there."""
    store_pointer(&frame.pinned, <void *>READING)
    compiler_barrier()  # as in `read_lock`
    gate[0] = load64(&lock.gate)
    cdef void *handlers = load_pointer(<void **>&cell.handlers)
    if unlikely(gate[0] & (WRITING | FENCED)) or unlikely(handlers == NULL):
        return NULL
    store_pointer(&frame.pinned, <char *>handlers + LIST)
    return <HandlerList *>handlers


cdef inline bint call_unless_written(Frame *frame, const Entry *entry, sb_event *event,
                                     uint64_t *gate, uint64_t seen) noexcept nogil:
    """Call the handler, unless a write has begun.

    While no write has begun, no handler has gone, so one load stands for all of `admit`.
    """
    cdef Binding *binding = entry.binding
    store_pointer(&frame.calling, binding)
    compiler_barrier()  # as in `admit`
    if unlikely(load64(gate) != seen):
        return False
    binding.function(event, binding.user)
    return True


cdef void call_if_there(Frame *frame, const Entry *entry, sb_event *event) noexcept nogil:
    cdef Binding *binding = admit(frame, entry)
    if binding != NULL:
        binding.function(event, binding.user)


cdef inline void call(Frame *frame, const Entry *entry, sb_event *event, uint64_t *gate,
                      uint64_t seen) noexcept nogil:
    if unlikely(not call_unless_written(frame, entry, event, gate, seen)):
        (<CallIfThere>opaque(<void *>call_if_there))(frame, entry, event)


cdef inline bint call_next(Reader *reader, const Entry **entry, const Entry *end, uint64_t *gate,
                           uint64_t seen) noexcept nogil:
    """Call the next handler, and return False if it was the last."""
    reader.instant_slot = 0
    call(&reader.frames[0], entry[0], &reader.instant, gate, seen)
    entry[0] += 1
    return likely(entry[0] != end)


cdef int emit_to_several(Cell *cell, const void *data, Reader *reader) noexcept nogil:
    cdef uint64_t seen
    cdef uint64_t *gate = &lock.gate
    cdef HandlerList *handlers = pin_unless_gated(&reader.frames[0], cell, &seen)
    if unlikely(handlers == NULL) or unlikely(not load32(&handlers.takes_instants)):
        unpin(&reader.frames[0])
        return dispatch.emit(cell, data, NULL)
    cdef const Entry *entry = handlers.entries
    cdef const Entry *end = entry + handlers.inline_count
    describe_instant(reader, cell, data)
    # Unrolled: a jump back costs as much as a call, and each call gets a prediction of its own.
    while (call_next(reader, &entry, end, gate, seen) and call_next(reader, &entry, end, gate, seen)
           and call_next(reader, &entry, end, gate, seen)
           and unlikely(call_next(reader, &entry, end, gate, seen))):
        pass
    close_frame(&reader.frames[0])
    return SB_OK


cdef int emit_with_fence(Cell *cell, const void *data) noexcept nogil:
    """Emit on a thread that is not in the cache, as none is where readers must fence."""
    cdef Reader *reader = find_reader()
    cdef Binding *binding = solo_of(cell)
    if unlikely(is_busy(reader) or binding == NULL):
        return dispatch.emit(cell, data, NULL)
    store_pointer(&reader.frames[0].pinned, binding)
    fence()  # as the barrier in `pin_binding`
    if unlikely(solo_of(cell) != binding):
        unpin(&reader.frames[0])
        return dispatch.emit(cell, data, NULL)
    cdef sb_event event
    cdef uint64_t slot = 0
    describe(&event, cell, SB_INSTANT, next_correlation(reader), data, NULL)
    event.result, event.slot = NULL, &slot
    binding.function(&event, binding.user)
    unpin(&reader.frames[0])
    return SB_OK


cdef inline int emit_without_solo(Cell *cell, const void *data) noexcept nogil:
    if not is_live(cell):
        return SB_OK
    cdef void *binding = load_pointer(<void **>&cell.solo_queued)
    cdef Reader *reader = cached_reader()
    if unlikely(is_busy(reader)):
        return dispatch.emit(cell, data, NULL)
    if binding == NULL:
        # Not inlined, or its registers would be saved on the other paths too.
        return (<Several>opaque(<void *>emit_to_several))(cell, data, reader)
    pin_binding(&reader.frames[0], <Binding *>binding)
    if unlikely(load_pointer(<void **>&cell.solo_queued) != binding):
        unpin(&reader.frames[0])
        return dispatch.emit(cell, data, NULL)
    return enqueue_solo(cell, data, reader, <Binding *>binding)


cdef int emit(Cell *cell, const void *data) noexcept nogil:
    if unlikely(cell == NULL):
        return SB_OK
    cdef Binding *binding = solo_of(cell)
    if unlikely(binding == NULL):
        return emit_without_solo(cell, data)
    cdef Reader *reader = cached_reader()
    if unlikely(is_busy(reader)):
        return (<Fenced>opaque(<void *>emit_with_fence))(cell, data)
    pin_binding(&reader.frames[0], binding)
    if unlikely(solo_of(cell) != binding):
        unpin(&reader.frames[0])
        return dispatch.emit(cell, data, NULL)
    describe_instant(reader, cell, data)
    binding.function(&reader.instant, binding.user)
    unpin(&reader.frames[0])
    return SB_OK


cdef inline void begin_span(sb_event *event, Cell *cell, const void *data, OpenSpan *span,
                            const sb_origin *origin, Reader *reader, uint64_t epoch, uint32_t count,
                            uint64_t gate) noexcept nogil:
    cdef uint64_t correlation = reader.instant.correlation + FAST_PATH_STRIDE
    reader.instant.correlation = correlation
    if origin != NULL and origin.correlation:
        correlation = origin.correlation
    put_pair(&span.cell, <uint64_t>cell, <uint64_t>data)
    put_pair(&span.correlation, correlation, epoch)
    put_pair(&span.count, count, gate)  # and none are queued
    put_pair(&span.padding, 1ULL << 32, 0)  # it is plain, and has no spill
    describe(event, cell, SB_ENTER, correlation, data, origin)


cdef inline bint enter_next(Frame *frame, const SpanPlan *plan, uint32_t index, OpenSpan *span,
                            sb_event *event, uint64_t *gate, uint64_t seen) noexcept nogil:
    """Give the next handler the enter, and return False if there is none."""
    if unlikely(index == plan.call_count):
        return False
    put_pair(&event.result, 0, <uint64_t>span + plan.calls[index].slot)
    call(frame, &plan.calls[index].entry, event, gate, seen)
    return True


cdef inline int open_several(Cell *cell, const void *data, OpenSpan *span, const sb_origin *origin,
                             Reader *reader) noexcept nogil:
    """Open a span for several handlers.

    A recipient that is removed before its enter is removed at the exit too, and gets neither.
    """
    cdef Frame *frame = &reader.frames[0]
    cdef uint64_t *gate = &lock.gate
    cdef uint64_t seen
    if unlikely(cell.flags & SOURCED):
        if unlikely(not can_count(cell, reader)):
            return dispatch.enter(cell, data, span, origin)
        owe_exit(cell, reader)
    cdef HandlerList *handlers = pin_unless_gated(frame, cell, &seen)
    cdef const SpanPlan *plan = (
        <SpanPlan *>load_pointer(<void **>&handlers.span_plan) if handlers != NULL else NULL)
    if unlikely(plan == NULL):
        return (<EnterSeveral>opaque(<void *>enter_again))(cell, data, span, origin, reader)
    cdef sb_event event
    cdef uint32_t index = 3
    memcpy(span.local, plan.recipients, 3 * sizeof(Recipient))
    if unlikely(plan.slot_count > 3):
        memcpy(span.local + 3, plan.recipients + 3, (LOCAL_RECIPIENTS - 3) * sizeof(Recipient))
    begin_span(&event, cell, data, span, origin, reader, handlers.epoch, plan.recipient_count, seen)
    if (enter_next(frame, plan, 0, span, &event, gate, seen)
            and enter_next(frame, plan, 1, span, &event, gate, seen)
            and enter_next(frame, plan, 2, span, &event, gate, seen)):
        while enter_next(frame, plan, index, span, &event, gate, seen):
            index += 1
    close_frame(frame)
    if unlikely(span.count == 0):
        span.cell = NULL
        if cell.flags & SOURCED:
            settle_exit(cell, reader)
    return SB_OK


cdef void exit_if_there(Frame *frame, const Entry *entry, sb_event *event, const OpenSpan *span,
                        Cell *cell) noexcept nogil:
    cdef Binding *binding = admit(frame, entry)
    if binding != NULL and load64(&cell.domain.board.epoch) == span.epoch:
        binding.function(event, binding.user)


cdef inline bint leave_next(Frame *frame, Recipient **recipient, OpenSpan *span, Cell *cell,
                            sb_event *event, uint64_t *gate) noexcept nogil:
    """Give the next handler the exit, and return False if it was the last.

    A finalize is a write too.
    """
    recipient[0] -= 1
    event.slot = &recipient[0].slot
    if unlikely(not call_unless_written(frame, &recipient[0].entry, event, gate,
                                        span.began)):
        (<ExitIfThere>opaque(<void *>exit_if_there))(frame, &recipient[0].entry, event, span, cell)
    return likely(recipient[0] != span.local)


cdef inline int close_several(OpenSpan *span, const void *result, const sb_origin *origin,
                              Reader *reader) noexcept nogil:
    cdef Cell *cell = span.cell
    cdef Frame *frame = &reader.frames[0]
    cdef uint64_t *gate = &lock.gate
    cdef Recipient *recipient = span.local + span.count
    cdef sb_event event
    span.cell = NULL
    store_pointer(&frame.pinned, <void *>UNPINNED)
    describe(&event, cell, SB_EXIT, span.correlation, span.data, origin)
    event.result = result
    while (leave_next(frame, &recipient, span, cell, &event, gate)
           and leave_next(frame, &recipient, span, cell, &event, gate)
           and unlikely(leave_next(frame, &recipient, span, cell, &event, gate))):
        pass
    close_frame(frame)
    if unlikely(cell.flags & SOURCED):
        settle_exit(cell, reader)
    return SB_OK


cdef int enter_several(Cell *cell, const void *data, OpenSpan *span, const sb_origin *origin,
                       Reader *reader) noexcept nogil:
    """This function and the next are compiled once with an origin and once without."""
    if likely(origin == NULL):
        return open_several(cell, data, span, NULL, reader)
    return open_several(cell, data, span, origin, reader)


cdef int leave_several(OpenSpan *span, const void *result, const sb_origin *origin,
                       Reader *reader) noexcept nogil:
    if likely(origin == NULL):
        return close_several(span, result, NULL, reader)
    return close_several(span, result, origin, reader)


cdef inline int open_span(Cell *cell, const void *data, OpenSpan *span,
                          const sb_origin *origin) noexcept nogil:
    if unlikely(span == NULL):
        return dispatch.enter(cell, data, span, origin)
    if not is_live(cell):
        span.cell = NULL
        return SB_OK
    cdef Binding *binding = solo_of(cell)
    cdef Reader *reader = cached_reader()
    if unlikely(is_busy(reader)):
        return dispatch.enter(cell, data, span, origin)
    if unlikely(binding == NULL):
        return (<EnterSeveral>opaque(<void *>enter_several))(cell, data, span, origin, reader)
    if unlikely(cell.flags & SOURCED):
        if unlikely(not can_count(cell, reader)):
            return dispatch.enter(cell, data, span, origin)
        owe_exit(cell, reader)
    pin_binding(&reader.frames[0], binding)
    cdef uint64_t seen = load64(&lock.gate), epoch = load64(&cell.epoch)
    if unlikely(solo_of(cell) != binding):
        return (<EnterSeveral>opaque(<void *>enter_again))(cell, data, span, origin, reader)
    cdef sb_event event
    put_pair(&span.local[0].entry, <uint64_t>binding, binding.given_serial)
    put_pair(&span.local[0].slot, 0, 0)
    begin_span(&event, cell, data, span, origin, reader, epoch, 1, seen)
    put_pair(&event.result, 0, <uint64_t>&span.local[0].slot)
    binding.function(&event, binding.user)
    unpin(&reader.frames[0])
    return SB_OK


cdef int enter_again(Cell *cell, const void *data, OpenSpan *span, const sb_origin *origin,
                     Reader *reader) noexcept nogil:
    """Undo what the fast path has begun, and enter by the general path."""
    unpin(&reader.frames[0])
    if cell.flags & SOURCED:
        settle_exit(cell, reader)
    return dispatch.enter(cell, data, span, origin)


cdef inline int close_span(OpenSpan *span, const void *result,
                           const sb_origin *origin) noexcept nogil:
    if unlikely(span == NULL):
        return dispatch.leave(span, result, origin)
    cdef Cell *cell = span.cell
    if cell == NULL:
        return SB_OK
    cdef Reader *reader = cached_reader()
    if unlikely(is_busy(reader)) or unlikely(not span.is_plain):
        return dispatch.leave(span, result, origin)
    if unlikely(span.count != 1):
        return (<LeaveSeveral>opaque(<void *>leave_several))(span, result, origin, reader)
    cdef sb_event event
    span.cell = NULL
    cdef Binding *binding = span.local[0].entry.binding
    pin_binding(&reader.frames[0], binding)
    if likely(load64(&lock.gate) == span.began) or (
        load64(&binding.serial) == span.local[0].entry.serial
        and load64(&cell.domain.board.epoch) == span.epoch
    ):
        describe(&event, cell, SB_EXIT, span.correlation, span.data, origin)
        put_pair(&event.result, <uint64_t>result, <uint64_t>&span.local[0].slot)
        binding.function(&event, binding.user)
    unpin(&reader.frames[0])
    if cell.flags & SOURCED:
        settle_exit(cell, reader)
    return SB_OK


cdef int enter(Cell *cell, const void *data, OpenSpan *span) noexcept nogil:
    return open_span(cell, data, span, NULL)


cdef int leave(OpenSpan *span, const void *result) noexcept nogil:
    return close_span(span, result, NULL)


cdef int enter_from(Cell *cell, const void *data, OpenSpan *span,
                    const sb_origin *origin) noexcept nogil:
    return open_span(cell, data, span, origin)


cdef int leave_from(OpenSpan *span, const void *data, const void *result,
                    const sb_origin *origin) noexcept nogil:
    if span != NULL and data != NULL:
        span.data = data
    return close_span(span, result, origin)


cdef int emit_from(Cell *cell, const void *data, const sb_origin *origin) noexcept nogil:
    return dispatch.emit(cell, data, origin) if is_live(cell) else SB_OK
