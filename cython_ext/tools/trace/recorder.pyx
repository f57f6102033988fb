"""These C handlers write events into a journal. Native events never touch the GIL."""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport strcmp, strncpy
from switchboard_api cimport (
    SB_DEVICE_COMPLETED, SB_DEVICE_FREE, SB_ENTER, SB_EXIT, SB_INSTANT, SB_PYOBJECT, SB_STAMPED,
    SB_STRING, sb_event, sb_handler, sb_import, sb_stamp,
)

from ...api.handles cimport Table
from ...core.event cimport label_of
from ...core.interpreter cimport hold_interpreter, release_interpreter
from ...core.layout cimport copy_payload, measure, measure_filled
from ...core.lock cimport Reader
from ...core.structs cimport SOURCED, ZONE, Board, Call, Cell, Field, Layout
from ...core.table cimport lookup
from ...core.tasks cimport current_task
from ...platform.clock cimport count_cycles, read_clock
from ...platform.frames cimport Seen, copy_frame, is_same_frame, see_frames
from ...platform.machine cimport (
    add64, likely, load64, load_pointer, opaque, prefetch_write, store64, store_pointer, unlikely,
)
from ...platform.memory cimport Cursor, padded, take
from ...sources.shared.descriptions cimport (
    MAX_JSON, Json, put_field, put_object, put_raw, put_type_name,
)
from .briefs cimport base_reaches, put_brief
from .chunks cimport (
    Output, carry_open_calls, commit, key_of, learn, max_record, place_of, put_base, reserve_record,
)
from .journal cimport (
    MAX_THREAD_NAME, Known, Writer, cached_writer, close_journal, open_journal, own_header,
    this_writer,
)
from .open_calls cimport close_call, open_call
from .records cimport (
    ABRIDGED, DATA, JSON, MAX_FRAMES, OUTSIDE, RESULT, STACK, STAMPED, Header, Record, Stack, Stamp,
)

from ...platform.runtime_starts import has_private_python


cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """


cdef struct Window:
    void *name  # atomic: a string, or NULL if there is no window
    uint64_t first, last  # atomic: which ranges of that name, from 0
    uint64_t seen, inside  # atomic


cdef struct State:
    Output output
    Window window
    sb_handler on_enter_or_instant
    void *titles  # the Recorder's dict


cdef struct Draft:  # a record that is being written
    Writer *writer
    Cursor cursor
    uint64_t time_ns
    int64_t task  # as a Stamp has it. Unless it is 0, the record ends with one.
    uint8_t flags
    bint is_abridged


ctypedef void (*AssumingGil)(State *, const sb_event *, uint8_t) noexcept nogil


cdef inline Known *known_of(State *state, Writer *writer, const sb_event *event) noexcept nogil:
    if unlikely(writer == NULL):
        return NULL
    cdef Known *known = place_of(writer, event.domain, event.callback)
    if likely(known.key == key_of(event.domain, event.callback)):
        return known
    return known if learn(&state.output, known, event.domain, event.callback) else NULL


cdef inline bint has_room(State *state, Draft *draft, Known *known, size_t size) noexcept nogil:
    """Return whether a record of that size can be written, and note its time."""
    cdef Writer *writer = draft.writer
    if likely(known.epoch == writer.epoch and size <= <size_t>(writer.end - writer.at)):
        draft.time_ns = read_clock(&writer.clock)
        if likely(draft.time_ns <= writer.checked_until_ns):
            return True
    if not reserve_record(&state.output, writer, known, size):
        return False
    draft.time_ns = read_clock(&writer.clock)
    return True


cdef inline void put_record(Draft *draft, const sb_event *event, size_t size) noexcept nogil:
    cdef Writer *writer = draft.writer
    cdef Record *record = <Record *>writer.at
    record.kind = event.site
    record.domain = event.domain
    record.id = event.callback
    record.thread = writer.thread
    record.correlation = event.correlation
    record.time_ns = draft.time_ns
    prefetch_write(writer.at + 512)
    draft.cursor = Cursor(writer.at + sizeof(Record), writer.at + size)
    if unlikely(draft.task):
        draft.cursor.end -= sizeof(Stamp)


cdef bint begin_with_stack(State *state, Draft *draft, const sb_event *event, Known *known,
                           size_t size) noexcept nogil:
    """Begin a record with a stack, without the outer frames that the call before had too."""
    cdef Writer *writer = draft.writer
    cdef Seen *frames = writer.frames + MAX_FRAMES * (1 - writer.last_stack)
    cdef const Seen *last = writer.frames + MAX_FRAMES * writer.last_stack
    cdef size_t most = max_record(state.output.journal)
    cdef uint32_t count = see_frames(frames, MAX_FRAMES, most // 2), i
    size += sizeof(Stack)
    for i in range(count):
        size += frames[i].size
    draft.is_abridged |= size > most
    size = min(size, most)
    if not has_room(state, draft, known, size):
        return False
    put_record(draft, event, size)
    cdef Stack stack = Stack(0, count)
    while (stack.added and stack.kept < writer.frame_count
           and is_same_frame(&frames[stack.added - 1], &last[writer.frame_count - 1 - stack.kept])):
        stack.kept += 1
        stack.added -= 1
    take(&draft.cursor, &stack, sizeof(stack))
    for i in reversed(range(stack.added)):
        copy_frame(&frames[i].walk, &draft.cursor)
    writer.frame_count = count
    writer.last_stack = 1 - writer.last_stack
    draft.flags |= STACK
    return True


cdef inline bint begin(State *state, Draft *draft, const sb_event *event, Known *known,
                       size_t size) noexcept nogil:
    """Begin a record with room for that much payload, or for as much as a record can have."""
    cdef Writer *writer = draft.writer
    cdef Reader *reader
    cdef bint has_begun
    if unlikely(event.flags & SB_STAMPED):
        draft.task = ~<int64_t>((<const Call *>event).stamp.task & (1ULL << 59) - 1)
    else:
        draft.task = current_task() if event.site != SB_EXIT else 0
    size += sizeof(Record) + (sizeof(Stamp) if draft.task else 0)
    if unlikely(size > max_record(state.output.journal)):
        size, draft.is_abridged = max_record(state.output.journal), True
    if unlikely(state.output.has_stacks) and event.site != SB_EXIT and draft.task >= 0:
        if writer.frames == NULL:
            writer.frames = <Seen *>calloc(2 * MAX_FRAMES, sizeof(Seen))
        reader = hold_interpreter() if writer.frames != NULL else NULL
        if reader != NULL:  # finalization frees a daemon thread's frames
            has_begun = begin_with_stack(state, draft, event, known, size)
            release_interpreter(reader)
            return has_begun
    if unlikely(not has_room(state, draft, known, size)):
        return False
    put_record(draft, event, size)
    return True


cdef char *put_stamp(Record *record, char *at, int64_t task, const sb_event *event) noexcept nogil:
    """Write the stamp where `put_record` has left room for it, and return its end."""
    cdef const sb_stamp *given = &(<const Call *>event).stamp
    (<Stamp *>at)[0] = Stamp(task, given.time_ns if task < 0 else 0)
    record.kind |= STAMPED
    if task < 0:
        record.thread = given.thread
    return at + sizeof(Stamp)


cdef inline void finish(State *state, Draft *draft, const sb_event *event) noexcept nogil:
    cdef Record *record = <Record *>draft.writer.at
    if unlikely(draft.task):
        draft.cursor.at = put_stamp(record, draft.cursor.at, draft.task, event)
    if unlikely(draft.is_abridged):
        record.kind |= ABRIDGED
    if event.site == SB_ENTER:
        event.slot[0] |= open_call(state.output.journal, draft.writer, draft.writer.at)
    draft.writer.events += 1
    commit(draft.writer, draft.flags, &draft.cursor)


cdef void put_fields(Json *json, data, result, error, title, bint whole) noexcept:
    """Describe a Python emit as JSON. Of an error, only the name of its class is kept."""
    json.size, json.is_abridged = 0, error is not None or not whole
    put_raw(json, "{")
    if data is not None or result is not None:
        put_raw(json, '"data": ' if data is not None else '"result": ')
        if whole:
            put_object(json, data if data is not None else result)
        else:
            put_raw(json, '"..."')
        if title is not None:
            put_raw(json, ', "title": ')
            put_field(json, data, title)
    if error is not None:
        put_raw(json, ', "error": ' if json.size > 1 else '"error": ')
        put_type_name(json, error)
    put_raw(json, "}")


cdef void record_objects(State *state, const sb_event *event, uint8_t flags) noexcept:
    """Record a Python emit. It comes from `dispatch`, so its event is the start of a Call."""
    cdef const void *data = event.data if event.site != SB_EXIT else <void *>None
    cdef const void *result = event.result if event.site == SB_EXIT else <void *>None
    cdef const void *error = (<const Call *>event).error if event.site == SB_EXIT else <void *>None
    cdef Cell *cell = (<const Call *>event).cell
    cdef Json *json = NULL
    cdef uint64_t length = 0
    cdef size_t most = max_record(state.output.journal) // 2 - sizeof(Record) - 32
    if not data == result == error == <void *>None:
        json = <Json *>malloc(sizeof(Json))  # a thread's stack may be small
    if json != NULL:
        title = None
        if cell.flags & SOURCED and data != <void *>None:
            title = (<dict>state.titles).get(label_of(cell).domain)
        put_fields(json, <object>data, <object>result, <object>error, title, True)
        if json.size >= min(most, <size_t>MAX_JSON):
            put_fields(json, <object>data, <object>result, <object>error, title, False)
        length = json.size
    cdef Draft draft
    draft.writer = this_writer(state.output.journal)  # only now: a finalizer may have forked
    draft.flags = flags | JSON
    draft.is_abridged = json != NULL and json.is_abridged
    cdef Known *known = known_of(state, draft.writer, event)
    if known != NULL and begin(state, &draft, event, known, 8 + padded(length)):
        if length and 8 + padded(length) <= <size_t>(draft.cursor.end - draft.cursor.at):
            take(&draft.cursor, &length, 8)
            take(&draft.cursor, json.text, length)
            draft.flags |= DATA
        finish(state, &draft, event)
    else:
        draft.writer = NULL
    free(json)
    if event.site == SB_EXIT:
        close_call(state.output.journal, draft.writer, event.slot[0])


cdef inline bint can_be_brief(State *state, const sb_event *event,
                              const Known *known) noexcept nogil:
    if event.flags & SB_STAMPED or event.result != NULL:
        return False
    if event.data != NULL and not known.brief_size:
        return False
    return event.site == SB_EXIT or not (state.output.has_stacks or current_task())


cdef inline void write_brief(State *state, Draft *draft, const sb_event *event,
                             Known *known) noexcept nogil:
    cdef size_t size = known.brief_size if event.data != NULL else 0
    if likely(has_room(state, draft, known, sizeof(Record) + 8 + padded(size))):
        if not base_reaches(draft.writer, draft.time_ns, event.correlation):
            put_base(draft.writer, draft.time_ns, event.correlation)
        put_brief(state.output.journal, draft.writer, known, event, event.site, draft.time_ns, size)
    elif event.site == SB_EXIT:
        close_call(state.output.journal, NULL, event.slot[0])


cdef void write_event(State *state, const sb_event *event, uint8_t flags) noexcept nogil:
    if event.flags & SB_PYOBJECT:
        (<AssumingGil><void *>record_objects)(state, event, flags)
        return
    cdef Draft draft
    draft.writer = this_writer(state.output.journal)
    draft.flags = flags
    cdef Known *known = known_of(state, draft.writer, event)
    cdef const Layout *layout = known.layout if likely(known != NULL) else NULL
    if likely(known != NULL) and not flags and can_be_brief(state, event, known):
        write_brief(state, &draft, event, known)
        return
    draft.is_abridged = layout == NULL and event.data != NULL
    cdef bint outputs = event.site != SB_ENTER
    cdef bint has_result = event.result != NULL and layout != NULL
    cdef size_t size = (
        measure_filled(layout, event.data) if outputs else measure(layout, event.data))
    if has_result:
        size += measure_filled(layout.result, event.result)
    if likely(known != NULL) and begin(state, &draft, event, known, size):
        if copy_payload(layout, event.data, outputs, &draft.cursor) != NULL:
            draft.flags |= DATA
        if has_result and copy_payload(layout.result, event.result, True, &draft.cursor) != NULL:
            draft.flags |= RESULT
        finish(state, &draft, event)
    else:
        draft.writer = NULL
    if event.site == SB_EXIT:
        close_call(state.output.journal, draft.writer, event.slot[0])


cdef inline void record(State *state, const sb_event *event, bint sequel) noexcept nogil:
    """Write the event if it is inside the window, or if it is a `sequel`.

    The lowest bit of a span's slot remembers whether its enter was outside the window.
    """
    cdef bint outside = False
    if unlikely(load_pointer(&state.window.name) != NULL):
        if event.site != SB_EXIT:
            event.slot[0] = load64(&state.window.inside) == 0
        outside = event.slot[0] & 1
    if not outside or sequel:
        write_event(state, event, OUTSIDE if outside else 0)


cdef void on_any_event(const sb_event *event, void *user) noexcept nogil:
    record(<State *>user, event, False)


cdef inline void write_at_once(const sb_event *event, State *state, uint32_t site,
                               bint has_data) noexcept nogil:
    """Write a brief, or pass the event on if that needs any preparation.

    Every call here is a tail call, so that the compiler saves no registers. That is why it takes
    only the sizes of payload that `take` copies by itself.
    """
    cdef Writer *writer = cached_writer(state.output.journal)
    cdef Known *known
    cdef uint64_t time_ns
    cdef size_t size
    if likely(writer != NULL):
        known = place_of(writer, event.domain, event.callback)
        size = known.brief_size if has_data else 0
        if (likely(known.key == key_of(event.domain, event.callback))
                and likely(known.epoch == writer.epoch) and (not has_data or 16 <= size <= 32)
                and likely(<size_t>(writer.end - writer.at) > padded(size))
                and likely(site != SB_ENTER or writer.free_call)
                and count_cycles(&writer.clock, &time_ns)
                and likely(time_ns <= writer.checked_until_ns)
                and base_reaches(writer, time_ns, event.correlation)):
            put_brief(state.output.journal, writer, known, event, site, time_ns, size)
            return
    (<sb_handler>opaque(<void *>on_any_event))(event, state)


cdef inline void write_at_site(const sb_event *event, State *state, uint32_t site) noexcept nogil:
    if likely(event.data == NULL):
        write_at_once(event, state, site, False)
    else:
        write_at_once(event, state, site, True)


cdef void on_event_outside_tasks(const sb_event *event, void *user) noexcept nogil:
    if likely(event.site == SB_ENTER):
        write_at_site(event, <State *>user, SB_ENTER)
    else:
        write_at_site(event, <State *>user, SB_INSTANT)


cdef void on_event_near_python(const sb_event *event, void *user) noexcept nogil:
    if (<State *>user).output.has_stacks or unlikely(current_task() != 0):
        (<sb_handler>opaque(<void *>on_any_event))(event, user)
    else:
        (<sb_handler>opaque(<void *>on_event_outside_tasks))(event, user)


cdef void on_event(const sb_event *event, void *user) noexcept nogil:
    if unlikely(<uintptr_t>load_pointer(&(<State *>user).window.name) | <uintptr_t>event.result
                | event.flags & (SB_PYOBJECT | SB_STAMPED)):
        (<sb_handler>opaque(<void *>on_any_event))(event, user)
    elif event.site == SB_EXIT:
        write_at_site(event, <State *>user, SB_EXIT)
    else:
        (<State *>user).on_enter_or_instant(event, user)


cdef void on_device_event(const sb_event *event, void *user) noexcept nogil:
    """Record a device's event. What began inside the window may be freed or complete after it."""
    record(<State *>user, event, event.callback in (SB_DEVICE_FREE, SB_DEVICE_COMPLETED))


cdef void on_every_event(const sb_event *event, void *user) noexcept nogil:
    """Record what the trace needs even outside the window, such as a thread's name."""
    write_event(<State *>user, event, 0)


cdef const char *text_in(const sb_event *event, const Field *field) noexcept nogil:
    """Return that field of a native payload if it is a string, or else NULL."""
    if field.type != SB_STRING or field.flags or field.counter != NULL:
        return NULL
    return (<const char **>(<const char *>event.data + field.offset))[0]


cdef const char *message_of(const State *state, const sb_event *event) noexcept nogil:
    """Return the name that `--range` goes by: a zone's own, or a range's first field."""
    cdef const Cell *cell = lookup(state.output.board, event.domain, event.callback)
    cdef uint32_t count = 0, i
    if cell == NULL or event.site != SB_ENTER:
        return NULL
    if cell.layout != NULL and event.data != NULL and not event.flags & SB_PYOBJECT:
        count = cell.layout.count
    if not cell.domain.flags & ZONE:
        return text_in(event, &cell.layout.fields[0]) if count else NULL
    for i in range(count):
        if strcmp(cell.layout.fields[i].name, "zone_name") == 0:
            return text_in(event, &cell.layout.fields[i])
    return cell.name


cdef void on_range(const sb_event *event, void *user) noexcept nogil:
    """Open or close the window at a chosen range. This runs around the recording handlers."""
    cdef Window *window = &(<State *>user).window
    cdef const char *name = <const char *>load_pointer(&window.name)
    cdef const char *message
    if event.site == SB_EXIT:
        add64(&window.inside, -event.slot[0])
    else:
        message = message_of(<State *>user, event)
        if name != NULL and message != NULL and strcmp(message, name) == 0:
            event.slot[0] = load64(&window.first) <= add64(&window.seen, 1) <= load64(&window.last)
            add64(&window.inside, event.slot[0])


@cython.final
cdef class Recorder:
    """A recorder is the user data of this module's handlers.

    `titles` has, by a source's domain, the field of a Python payload that names its event.
    """

    cdef readonly dict titles
    cdef State native
    cdef object board
    cdef dict names  # of the windows so far, which a handler may still be reading

    def __cinit__(self, board, bytes folder not None, bint has_stacks, size_t ring_size):
        cdef Output *output = &self.native.output
        self.board, self.names, self.titles = board, {}, {}
        self.native.titles = <void *>self.titles
        output[0] = Output(NULL, NULL, has_stacks)
        self.native.on_enter_or_instant = on_event_near_python
        if has_private_python() and not has_stacks:  # The program runs in none of that one's tasks.
            self.native.on_enter_or_instant = on_event_outside_tasks
        if isinstance(board, Table):
            output.board = (<Table>board).board
        else:
            output.board = <Board *>sb_import().board_of(<void *>board)
        if output.board == NULL:
            raise TypeError(f"a recorder needs a Switchboard, not {type(board).__name__}")
        output.journal = open_journal(folder, ring_size, carry_open_calls, output)
        if output.journal == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.native.output.journal != NULL:
            close_journal(self.native.output.journal)

    def choose_ranges(self, bytes name, uint64_t skip, uint64_t count):
        """Choose among the ranges that begin from now on. Without a name, all is recorded."""
        cdef Window *window = &self.native.window
        store64(&window.first, load64(&window.seen) + skip)
        store64(&window.last, window.first + count - 1)
        name = self.names.setdefault(name, name)
        store_pointer(&window.name, <char *>name if name is not None else NULL)

    def begin_step(self):
        """Count a step as a range that lasts until the next one. Only one thread calls this."""
        cdef Window *window = &self.native.window
        cdef uint64_t number = add64(&window.seen, 1)
        store64(&window.inside, load64(&window.first) <= number <= load64(&window.last))

    def end_steps(self):
        store64(&self.native.window.inside, 0)

    @property
    def has_had_ranges(self):
        """This is true once all the chosen ranges have ended."""
        cdef Window *window = &self.native.window
        return load64(&window.seen) > window.last and not load64(&window.inside)

    def answer(self, uint64_t begun, uint64_t finished):
        """Tell whoever made the requests of those numbers."""
        cdef Header *header = own_header(self.native.output.journal)
        if header != NULL:
            header.ranges = load64(&self.native.window.seen) - self.native.window.first
            store64(&header.begun, begun)
            store64(&header.finished, finished)

    def name_this_thread(self, bytes name not None):
        cdef Writer *writer = this_writer(self.native.output.journal)
        if writer != NULL:
            strncpy(writer.name, name, MAX_THREAD_NAME - 1)
            writer.epoch += 1

    def __index__(self):
        """Return its address as user data, so that a CHandler keeps it alive."""
        return <uintptr_t>&self.native


ON_EVENT = <uintptr_t><void *>on_event
ON_DEVICE_EVENT = <uintptr_t><void *>on_device_event
ON_EVERY_EVENT = <uintptr_t><void *>on_every_event
ON_RANGE = <uintptr_t><void *>on_range
