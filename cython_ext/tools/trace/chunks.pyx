"""A chunk can be read alone, since it has its definitions, its thread's name and the open calls."""

from libc.stdlib cimport free, malloc, qsort
from libc.string cimport memcpy, strlen

from ...core.structs cimport QUEUES, SOURCED, ZONE, Cell, Field, Layout
from ...core.table cimport lookup
from ...platform.frames cimport Copied, copied_size
from ...platform.clock cimport read_clock
from ...platform.memory cimport compare_keys, padded, take
from .journal cimport MAX_THREAD_NAME, check_chunk, count_forgotten, next_chunk
from .open_calls cimport ENDED_ELSEWHERE, FORGOTTEN, free_place, is_offset
from .records cimport (
    BASE, CARRIED, CORRELATION_REACH, DEFINITION, FROM_SOURCE, MAX_BRIEF_PAYLOAD, MAX_FRAMES,
    OF_ZONES, QUEUED_BY_DEFAULT, STACK, THREAD_NAME, Expanded, Stack, definition_offset, expand,
    is_brief, size_at,
)


cdef struct Frames:  # a stack, from the outermost frame on
    uint32_t count
    const Copied *items[MAX_FRAMES]


cdef bint put_text(Cursor *cursor, const char *text) noexcept nogil:
    return take(cursor, text, strlen(text) + 1) != NULL


cdef bint put_layout(Cursor *cursor, const Layout *layout) noexcept nogil:
    """Write its size and number of fields, then each one's eight numbers, name and layout."""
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


cdef size_t layout_size(const Layout *layout) noexcept nogil:
    cdef size_t size = 8
    cdef uint32_t i
    for i in range(layout.count if layout != NULL else 0):
        size += 32 + padded(strlen(layout.fields[i].name) + 1)
        size += layout_size(layout.fields[i].layout)
    return size


cdef bint learn(const Output *output, Known *known, uint32_t domain, uint32_t id) noexcept nogil:
    """Fill in `known` for a callback, and return whether the callback exists.

    A layout that is too long to describe is left out, and its payloads with it.
    """
    cdef const Cell *cell = lookup(output.board, domain, id)
    if cell == NULL:
        return False
    known[0] = Known(key_of(domain, id), cell.layout, 0, sizeof(Record), 0, 0)
    known.size += padded(strlen(cell.domain.name) + 1) + padded(strlen(cell.name) + 1)
    cdef size_t more = 0
    if cell.layout != NULL:
        more = layout_size(cell.layout) + layout_size(cell.layout.result)
    if known.size + more > output.journal.chunk_size // 5:
        known.layout = NULL
    else:
        known.size += more
    if known.layout != NULL and not known.layout.deep and known.layout.size <= MAX_BRIEF_PAYLOAD:
        known.brief_size = known.layout.size
    return True


cdef inline Cursor begin(Writer *writer, uint8_t kind, uint64_t key) noexcept nogil:
    (<Record *>writer.at)[0] = Record(0, kind, 0, key >> 32, <uint32_t>key, writer.thread, 0, 0)
    return Cursor(writer.at + sizeof(Record), writer.end)


cdef bint define(const Output *output, Writer *writer, Known *known) noexcept nogil:
    """Write what a reader needs to know of a callback: its names, and its two layouts."""
    cdef const Cell *cell = lookup(output.board, known.key >> 32, <uint32_t>known.key)
    if cell == NULL:
        return False
    known.definition = (writer.at - <char *>writer.chunk) // 8
    cdef Cursor cursor = begin(writer, DEFINITION, known.key)
    put_text(&cursor, cell.domain.name)
    put_text(&cursor, cell.name)
    if known.layout != NULL:
        put_layout(&cursor, known.layout)
        put_layout(&cursor, known.layout.result)
    commit(writer, (FROM_SOURCE if cell.flags & SOURCED else 0)
           | (OF_ZONES if cell.domain.flags & ZONE else 0)
           | (QUEUED_BY_DEFAULT if cell.flags & QUEUES else 0), &cursor)
    known.epoch = writer.epoch
    return True


cdef void put_base(Writer *writer, uint64_t time_ns, uint64_t correlation) noexcept nogil:
    """Write a base that reaches that time, and correlations on both sides of that one."""
    cdef Cursor cursor = begin(writer, BASE, writer.base)
    writer.base = writer.at - <char *>writer.chunk
    writer.base_ns = (<Record *>writer.at).time_ns = time_ns
    writer.base_correlation = correlation - CORRELATION_REACH // 4
    (<Record *>writer.at).correlation = writer.base_correlation
    commit(writer, 0, &cursor)


cdef bint reserve_record(Output *output, Writer *writer, Known *known,
                         size_t size) noexcept nogil:
    """Make room for a record of that callback and size. Return whether it can be written."""
    cdef Known wanted = known[0]
    cdef Cursor cursor
    if size + known.size + sizeof(Record) + MAX_THREAD_NAME > <size_t>(writer.end - writer.at):
        if not next_chunk(output.journal, writer):
            return False
        if known.key != wanted.key:  # a carried call has taken its place
            known[0] = wanted
    elif read_clock(&writer.clock) > writer.checked_until_ns:
        if not check_chunk(output.journal, writer):
            return False
    if writer.named_in != writer.epoch and writer.name[0]:
        writer.named_in = writer.epoch
        cursor = begin(writer, THREAD_NAME, 0)
        put_text(&cursor, writer.name)
        commit(writer, 0, &cursor)
    return known.epoch == writer.epoch or define(output, writer, known)


cdef const char *follow_stack(const Record *record, Frames *frames) noexcept nogil:
    """Bring `frames` up to date with the record's stack, and return where its rest begins."""
    cdef const Stack *stack = <const Stack *>(record + 1)
    if not record.flags & STACK:
        return <const char *>stack
    cdef const char *at = <const char *>(stack + 1)
    frames.count = stack.kept
    while frames.count < stack.kept + stack.added:
        frames.items[frames.count] = <const Copied *>at
        frames.count += 1
        at += copied_size((<const Copied *>at).file, (<const Copied *>at).function)
    return at


cdef const char *carry(const Output *output, Writer *writer, const Record *record, const char *rest,
                       const Frames *frames, Frames *last) noexcept nogil:
    """Copy an open call's enter, and return the copy, or NULL if there is no room.

    Where room is short, the stack is left out first.
    """
    cdef Known *known = place_of(writer, record.domain, record.id)
    cdef Stack stack = Stack(0, 0)
    cdef size_t rest_size = <const char *>record + record.size - rest
    cdef size_t size = sizeof(Record) + rest_size, stack_size = sizeof(Stack)
    cdef uint8_t flags = record.flags | CARRIED
    cdef uint32_t i, count = frames.count if record.flags & STACK else 0
    while (stack.kept < min(count, last.count)
           and frames.items[stack.kept] == last.items[stack.kept]):
        stack.kept += 1
    stack.added = count - stack.kept
    for i in range(stack.kept, count):
        stack_size += copied_size(frames.items[i].file, frames.items[i].function)
    if known.key != key_of(record.domain, record.id):
        if not learn(output, known, record.domain, record.id):
            return NULL
    if writer.chunk.used + known.size + size > output.journal.chunk_size // 2:
        return NULL
    if writer.chunk.used + known.size + size + stack_size > output.journal.chunk_size * 5 // 16:
        flags &= ~STACK
    if known.epoch != writer.epoch and not define(output, writer, known):
        return NULL
    cdef const char *copy = writer.at
    cdef Cursor cursor = Cursor(writer.at, writer.end)
    take(&cursor, record, sizeof(Record))
    if flags & STACK:
        take(&cursor, &stack, sizeof(stack))
        for i in range(stack.kept, count):
            take(&cursor, frames.items[i],
                 copied_size(frames.items[i].file, frames.items[i].function))
        memcpy(last, frames, sizeof(Frames))
    take(&cursor, rest, rest_size)
    commit(writer, flags, &cursor)
    return copy


cdef void note_bases(uint64_t *calls, uint32_t count, const char *chunk,
                     uint32_t base) noexcept nogil:
    """Add to each of the sorted calls the offset of the base before it, given the last one's."""
    cdef uint32_t i
    for i in reversed(range(count)):
        while base > calls[i] >> 32:
            base = (<const Record *>(chunk + base)).id
        calls[i] |= base // 8 << 16


cdef void carry_open_calls(void *output, Writer *writer, const Chunk *old) noexcept nogil:
    """Copy the open calls into a new chunk, the oldest first. The journal's mutex is held.

    An item of `calls` has an enter's offset, its base's offset in words, and its place.
    """
    cdef uint64_t *calls = <uint64_t *>malloc(8 * writer.calls_used + 2 * sizeof(Frames))
    cdef uint32_t place, count = 0, forgotten = 0, i
    for place in range(writer.calls_used):
        if writer.calls[place] == ENDED_ELSEWHERE:
            free_place(writer, place + 1)
        elif is_offset(writer.calls[place]):
            if calls != NULL:
                calls[count] = <uint64_t>writer.calls[place] << 32 | place
                count += 1
            writer.calls[place] = FORGOTTEN
    if calls == NULL:
        return
    qsort(calls, count, 8, compare_keys)
    cdef const char *chunk = <const char *>old
    note_bases(calls, count, chunk, writer.base)
    cdef Frames *frames = <Frames *>(calls + writer.calls_used)
    cdef const char *at = chunk + sizeof(Chunk)
    cdef const char *record
    cdef const char *rest
    cdef Expanded expanded
    frames[0].count = frames[1].count = 0
    for i in range(count):
        record = chunk + (calls[i] >> 32)
        while (<Output *>output).has_stacks and at < record:
            if not is_brief(at):
                follow_stack(<const Record *>at, frames)
            at += size_at(at)
        at = record + size_at(record)
        if is_brief(record):
            expand(record, <const Record *>(chunk + definition_offset(record)),
                   <const Record *>(chunk + 8 * (calls[i] >> 16 & 0xFFFF)), &expanded)
            record = <const char *>&expanded
        rest = follow_stack(<const Record *>record, frames)
        record = carry(<Output *>output, writer, <const Record *>record, rest, frames, frames + 1)
        if record != NULL:
            writer.calls[calls[i] & 0xFFFF] = record - <const char *>writer.chunk
        else:
            forgotten += 1
    if forgotten:
        count_forgotten((<Output *>output).journal, forgotten)
    free(calls)
