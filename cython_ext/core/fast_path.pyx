"""The shortest way through for native emitters: cells whose handlers have no options.

Anything else is left to `dispatch`, before this has had any effect. Those are tail calls, so the
compiler saves next to no registers here, which is most of the gain.
"""

from libc.string cimport memcpy
from switchboard_api cimport SB_ENTER, SB_EXIT, SB_OK, sb_event

from ..platform.machine cimport (
    add64, compiler_barrier, likely, load64, load_pointer, opaque, store_pointer, unlikely,
)
from . cimport dispatch
from .lock cimport FAST_PATH_STRIDE, Frame, Reader, admit, cached_reader, close_frame, pin
from .queue cimport enqueue_solo
from .structs cimport NOT_PLAIN, SOURCED, Binding, Entry, HandlerList, is_live


cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """


ctypedef int (*Several)(Cell *, const void *, Reader *) noexcept nogil


cdef inline Binding *solo_of(Cell *cell) noexcept nogil:
    return <Binding *>load_pointer(<void **>&cell.solo)


cdef inline bint is_busy(const Reader *reader) noexcept nogil:
    """Readers that must fence are never in the cache, so they count as busy too."""
    return reader == NULL or reader.frames[0].pinned != NULL


cdef inline void pin_binding(Frame *frame, Binding *binding) noexcept nogil:
    """The caller must then check that the binding is still there."""
    store_pointer(&frame.pinned, binding)
    # Pairs with the barrier in write_lock, which follows the clearing of `solo` and the serial.
    # Without it a removal could miss this call.
    compiler_barrier()


cdef inline void unpin(Frame *frame) noexcept nogil:
    store_pointer(&frame.pinned, NULL)


cdef inline void describe(sb_event *event, const Cell *cell, const void *data,
                          const sb_origin *origin) noexcept nogil:
    memcpy(event, &cell.event_size, 16)
    event.data = data
    event.name = cell.name
    event.native = NULL
    if origin != NULL:
        event.native = origin.native
        event.flags = origin.flags


cdef inline void describe_instant(Reader *reader, const Cell *cell,
                                  const void *data) noexcept nogil:
    memcpy(&reader.instant, &cell.event_size, 16)
    memcpy(&reader.instant.name, &cell.name, 16)  # and a zero for the slot, in the same move
    reader.instant.data = data
    reader.instant.correlation += FAST_PATH_STRIDE


cdef int emit_to_several(Cell *cell, const void *data, Reader *reader) noexcept nogil:
    cdef Frame *frame = &reader.frames[0]
    cdef HandlerList *handlers = pin(frame, cell)
    if handlers == NULL or not handlers.plain:
        unpin(frame)
        return dispatch.emit(cell, data, NULL)
    cdef const Entry *entry = handlers.entries
    cdef const Entry *end = entry + handlers.inline_count
    cdef Binding *binding
    describe_instant(reader, cell, data)
    while entry != end:
        binding = admit(frame, entry)
        if likely(binding != NULL):
            reader.instant_slot = 0
            binding.function(&reader.instant, binding.user)
        entry += 1
    close_frame(frame)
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
        return dispatch.emit(cell, data, NULL)
    pin_binding(&reader.frames[0], binding)
    if unlikely(solo_of(cell) != binding):
        unpin(&reader.frames[0])
        return dispatch.emit(cell, data, NULL)
    describe_instant(reader, cell, data)
    binding.function(&reader.instant, binding.user)
    unpin(&reader.frames[0])
    return SB_OK


cdef inline int open_span(Cell *cell, const void *data, OpenSpan *span,
                          const sb_origin *origin) noexcept nogil:
    if unlikely(span == NULL):
        return dispatch.enter(cell, data, span, origin)
    if not is_live(cell):
        span.cell = NULL
        return SB_OK
    cdef Binding *binding = solo_of(cell)
    cdef Reader *reader = cached_reader()
    if unlikely(binding == NULL) or unlikely(is_busy(reader)):
        return dispatch.enter(cell, data, span, origin)
    if unlikely(cell.flags & SOURCED):
        add64(&cell.open_spans, 1)  # first, as in `dispatch`
    pin_binding(&reader.frames[0], binding)
    span.epoch = load64(&cell.domain.board.epoch)  # finalize clears `solo` before it changes this
    if unlikely(solo_of(cell) != binding):
        unpin(&reader.frames[0])
        if cell.flags & SOURCED:
            dispatch.exit_no_longer_owed(cell)
        return dispatch.enter(cell, data, span, origin)
    cdef sb_event event
    reader.instant.correlation += FAST_PATH_STRIDE
    span.cell = cell
    span.data = data
    span.correlation = reader.instant.correlation
    if origin != NULL and origin.correlation:
        span.correlation = origin.correlation
    event.correlation = span.correlation
    span.count = 1
    span.queued_count = 0
    span.spill = NULL
    span.local[0].entry.binding = binding
    span.local[0].entry.serial = binding.given_serial
    span.local[0].slot = 0
    span.local[0].flags = binding.flags
    describe(&event, cell, data, origin)
    event.site = SB_ENTER
    event.result = NULL
    event.slot = &span.local[0].slot
    binding.function(&event, binding.user)
    unpin(&reader.frames[0])
    return SB_OK


cdef inline int close_span(OpenSpan *span, const void *result,
                           const sb_origin *origin) noexcept nogil:
    if unlikely(span == NULL):
        return dispatch.leave(span, result, origin)
    cdef Cell *cell = span.cell
    if cell == NULL:
        return SB_OK
    cdef Reader *reader = cached_reader()
    if (unlikely(is_busy(reader)) or unlikely(span.count != 1) or unlikely(span.spill != NULL)
            or unlikely(span.local[0].flags & NOT_PLAIN)):
        return dispatch.leave(span, result, origin)
    cdef sb_event event
    span.cell = NULL
    cdef Binding *binding = span.local[0].entry.binding
    pin_binding(&reader.frames[0], binding)
    if (likely(load64(&binding.serial) == span.local[0].entry.serial)
            and likely(load64(&cell.domain.board.epoch) == span.epoch)):
        describe(&event, cell, span.data, origin)
        event.site = SB_EXIT
        event.correlation = span.correlation
        event.result = result
        event.slot = &span.local[0].slot
        binding.function(&event, binding.user)
    unpin(&reader.frames[0])
    if unlikely(cell.flags & SOURCED):
        dispatch.exit_no_longer_owed(cell)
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
