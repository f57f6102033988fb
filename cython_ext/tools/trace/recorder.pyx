"""The C handlers that write events into a journal. Native events never touch the GIL."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t, uint8_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset, strcmp, strlen
from switchboard_api cimport (
    SB_DEVICE_COMPLETED, SB_DEVICE_FREE, SB_ENTER, SB_EXIT, SB_PYOBJECT, SB_STRING, sb_event,
)

from ...api.handles cimport Table
from ...core.interpreter cimport copy_stack, measure_stack
from ...core.layout cimport copy_payload, measure, measure_filled
from ...core.structs cimport SOURCED, Board, Call, Cell, Field, Layout
from ...core.table cimport lookup
from ...platform.machine cimport add64, likely, load64, now, prefetch_write, store32, unlikely
from ...platform.memory cimport Cursor, padded, take
from ...sources.shared.describe cimport MAX_JSON, Json, put_object, put_raw, put_type_name
from .journal cimport (
    KNOWN, Journal, Known, Writer, close_journal, make_way, open_journal, this_writer,
)
from .records cimport (
    DATA, DEFINITION, FROM_SOURCE, JSON, MAX_RECORD, OUTSIDE, RESULT, STACK, Record,
)


cdef struct Window:
    const char *name  # NULL if there is none
    uint64_t first, last  # which ranges of that name, from 0
    uint64_t seen, inside  # atomic


cdef struct State:
    Journal *journal
    Board *board
    uint32_t stack_depth
    Window window


ctypedef void (*AssumingGil)(State *, const sb_event *, Writer *, uint8_t) noexcept nogil


cdef inline Cursor begin(Writer *writer, const sb_event *event, uint8_t kind,
                         size_t size) noexcept nogil:
    cdef Record *record = <Record *>writer.at
    record.kind = kind
    record.domain = event.domain
    record.id = event.callback
    record.thread = writer.thread
    record.correlation = event.correlation
    record.time_ns = now()
    prefetch_write(writer.at + 512)
    return Cursor(writer.at + sizeof(Record), writer.at + size)


cdef inline void commit(Writer *writer, uint8_t flags, const Cursor *cursor) noexcept nogil:
    (<Record *>writer.at).flags = flags
    store32(&(<Record *>writer.at).size, cursor.at - writer.at)
    writer.at = cursor.at


cdef bint put_text(Cursor *cursor, const char *text) noexcept nogil:
    return take(cursor, text, strlen(text) + 1) != NULL


cdef bint put_layout(Cursor *cursor, const Layout *layout) noexcept nogil:
    """Its size and number of fields; then for each, eight numbers, its name and its layout."""
    cdef uint32_t numbers[8]
    cdef const Field *field
    cdef uint32_t i
    numbers[0] = layout.size if layout != NULL else 0
    numbers[1] = layout.count if layout != NULL else 0
    if not take(cursor, numbers, 8):
        return False
    for i in range(layout.count if layout != NULL else 0):
        field = &layout.fields[i]
        numbers[:] = [
            field.type, field.offset, field.flags, field.length, field.size, field.bit_offset,
            field.bit_width, field.counter - layout.fields + 1 if field.counter != NULL else 0,
        ]
        if not (take(cursor, numbers, sizeof(numbers)) and put_text(cursor, field.name)
                and put_layout(cursor, field.layout)):
            return False
    return True


cdef bint define(State *state, Writer *writer, const sb_event *event, Known *known) noexcept nogil:
    """Write what a reader needs to know of this callback: its names, and its two layouts."""
    cdef Cell *cell = lookup(state.board, event.domain, event.callback)
    if cell == NULL or not make_way(state.journal, writer, MAX_RECORD // 2):
        return False
    cdef Cursor cursor = begin(writer, event, DEFINITION, MAX_RECORD // 2)
    put_text(&cursor, cell.domain.name)
    put_text(&cursor, cell.name)
    cdef Cursor named = cursor
    known.layout = cell.layout
    if known.layout == NULL or not (put_layout(&cursor, known.layout)
                                    and put_layout(&cursor, known.layout.result)):
        known.layout = NULL
        memset(named.at, 0, cursor.at - named.at)  # the room must read as empty again
        cursor = named
    commit(writer, FROM_SOURCE if cell.flags & SOURCED else 0, &cursor)
    return True


cdef inline uint8_t put_stack(const State *state, Cursor *cursor, size_t size) noexcept nogil:
    return STACK if size and copy_stack(state.stack_depth, cursor) != NULL else 0


cdef inline size_t stack_size(const State *state, const sb_event *event) noexcept nogil:
    if likely(state.stack_depth == 0) or event.site == SB_EXIT:
        return 0
    return measure_stack(state.stack_depth)


cdef void put_fields(Json *json, data, result, error, bint whole) noexcept:
    json.size = 0
    put_raw(json, "{")
    if data is not None or result is not None:
        put_raw(json, '"data": ' if data is not None else '"result": ')
        if whole:
            put_object(json, data if data is not None else result)
        else:
            put_raw(json, '"..."')
    if error is not None:
        put_raw(json, ', "error": ' if json.size > 1 else '"error": ')
        put_type_name(json, error)
    put_raw(json, "}")


cdef void record_objects(State *state, const sb_event *event, Writer *writer,
                         uint8_t flags) noexcept:
    """A Python emit always comes from `dispatch`, so its event is the start of a Call."""
    cdef const void *data = event.data if event.site != SB_EXIT else <void *>None
    cdef const void *result = event.result if event.site == SB_EXIT else <void *>None
    cdef const void *error = (<const Call *>event).error if event.site == SB_EXIT else <void *>None
    cdef Json *json = NULL
    cdef uint64_t length = 0
    if not data == result == error == <void *>None:
        json = <Json *>malloc(sizeof(Json))  # a thread's stack may be small
    if json != NULL:
        put_fields(json, <object>data, <object>result, <object>error, True)
        if json.size == MAX_JSON:
            put_fields(json, <object>data, <object>result, <object>error, False)
        length = json.size
        writer = this_writer(state.journal)  # a finalizer may have run, and even forked
    cdef size_t stack = stack_size(state, event)
    cdef size_t size = min(sizeof(Record) + 8 + padded(length) + stack, <size_t>MAX_RECORD)
    cdef Cursor cursor
    if writer != NULL and make_way(state.journal, writer, size):
        cursor = begin(writer, event, event.site, size)
        if length:
            take(&cursor, &length, 8)
            take(&cursor, json.text, length)
            flags |= DATA | JSON
        commit(writer, flags | put_stack(state, &cursor, stack), &cursor)
    free(json)


cdef inline void write_event(State *state, const sb_event *event, uint8_t flags) noexcept nogil:
    cdef Writer *writer = this_writer(state.journal)
    if unlikely(writer == NULL):
        return
    cdef uint64_t key = <uint64_t>event.domain << 32 | event.callback
    cdef Known *known = &writer.known[(event.domain * 877 + event.callback) % KNOWN]
    if unlikely(known.key != key):
        if not define(state, writer, event, known):
            return
        known.key = key
    if event.flags & SB_PYOBJECT:
        (<AssumingGil><void *>record_objects)(state, event, writer, flags)
        return
    cdef const Layout *layout = known.layout
    cdef bint outputs = event.site != SB_ENTER
    cdef size_t stack = stack_size(state, event)
    cdef size_t size = sizeof(Record) + stack
    size += measure_filled(layout, event.data) if outputs else measure(layout, event.data)
    if event.result != NULL and layout != NULL:
        size += measure_filled(layout.result, event.result)
    size = min(size, <size_t>MAX_RECORD)
    if unlikely(not make_way(state.journal, writer, size)):
        return
    cdef Cursor cursor = begin(writer, event, event.site, size)
    if copy_payload(layout, event.data, outputs, &cursor) != NULL:
        flags |= DATA
    if event.result != NULL and layout != NULL:
        if copy_payload(layout.result, event.result, True, &cursor) != NULL:
            flags |= RESULT
    commit(writer, flags | put_stack(state, &cursor, stack), &cursor)


cdef inline void record(State *state, const sb_event *event, bint sequel) noexcept nogil:
    """A span's slot remembers whether its enter was inside the window."""
    cdef bint outside = False
    if unlikely(state.window.name != NULL):
        if event.site != SB_EXIT:
            event.slot[0] = load64(&state.window.inside) == 0
        outside = event.slot[0]
    if not outside or sequel:
        write_event(state, event, OUTSIDE if outside else 0)


cdef void on_event(const sb_event *event, void *user) noexcept nogil:
    record(<State *>user, event, False)


cdef void on_device_event(const sb_event *event, void *user) noexcept nogil:
    """What happened inside the window may be freed, or complete, after it."""
    record(<State *>user, event, event.callback in (SB_DEVICE_FREE, SB_DEVICE_COMPLETED))


cdef void on_every_event(const sb_event *event, void *user) noexcept nogil:
    """For what the trace needs whenever it happened, such as a thread's name."""
    write_event(<State *>user, event, 0)


cdef const char *message_of(const State *state, const sb_event *event) noexcept nogil:
    """The first field of a native payload, if that is a string."""
    cdef const Cell *cell = lookup(state.board, event.domain, event.callback)
    cdef const Layout *layout = cell.layout if cell != NULL else NULL
    if event.flags & SB_PYOBJECT or event.data == NULL or layout == NULL or layout.count == 0:
        return NULL
    cdef const Field *first = &layout.fields[0]
    if first.type != SB_STRING or first.flags or first.counter != NULL:
        return NULL
    return (<const char **>(<const char *>event.data + first.offset))[0]


cdef void on_range(const sb_event *event, void *user) noexcept nogil:
    """Runs around the recording handlers."""
    cdef Window *window = &(<State *>user).window
    cdef const char *message
    if event.site == SB_EXIT:
        add64(&window.inside, -event.slot[0])
    else:
        message = message_of(<State *>user, event)
        if message != NULL and strcmp(message, window.name) == 0:
            event.slot[0] = window.first <= add64(&window.seen, 1) <= window.last
            add64(&window.inside, event.slot[0])


@cython.final
cdef class Recorder:
    """The user data of the handlers below."""

    cdef State native
    cdef object kept

    def __cinit__(self, Table table not None, bytes folder not None, uint32_t stack_depth,
                  bytes window, uint64_t first, uint64_t last):
        self.kept = table, window
        self.native.board = table.board
        self.native.stack_depth = stack_depth
        self.native.window.first = first
        self.native.window.last = last
        if window is not None:
            self.native.window.name = window
        self.native.journal = open_journal(folder)
        if self.native.journal == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.native.journal != NULL:
            close_journal(self.native.journal)

    def __index__(self):
        """Its address as user data, so that a CHandler keeps it alive."""
        return <uintptr_t>&self.native


ON_EVENT = <uintptr_t><void *>on_event
ON_DEVICE_EVENT = <uintptr_t><void *>on_device_event
ON_EVERY_EVENT = <uintptr_t><void *>on_every_event
ON_RANGE = <uintptr_t><void *>on_range
