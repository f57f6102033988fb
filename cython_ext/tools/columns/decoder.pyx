"""One process's journal as rows: its threads' records in order, each exit with its enter."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t, uint8_t
from libc.stdlib cimport calloc, free
from switchboard_api cimport SB_ENTER, SB_EXIT

from ..trace.records cimport CARRIED, DATA, ENDED, JSON, OUTSIDE, RESULT, STACK, Record
from .batch cimport COUNTER, FULL, INSTANT, SPAN, Batch, Row
from .buffers cimport Buffer, Slice, contents, equals, literal, put_signed, room, slice_of, written
from .devices cimport Devices
from .json_text cimport add_string, as_unsigned, is_empty, member, put_plain, read_integer
from .payloads cimport Field, Reader, add_members, skip
from .spans cimport OpenSpans, Span
from .streams cimport (
    ALLOC, BACKGROUND, COLLECTIVE, COMPLETED, FREE, LAUNCH, MEMORY, MODULE, OPERATOR, RANGE, SHAPES,
    THREAD_NAMED, Definition, Places, Stream,
)


cdef enum:
    MAX_OPEN_CALLS = 1000  # that are listed


cdef inline uint64_t time_of(void *stream) noexcept:
    return (<const Record *>(<Stream>stream).at).time_ns


cdef inline int put_members(Buffer out, bytes members) except -1:
    return out.put(slice_of(members)) if members is not None else 0


cdef inline bytes as_bytes(Slice text):
    return text.at[:text.size] if text.size else None


cdef tuple summary_of(Span span, uint64_t time_ns):
    return (span.enter.thread, span.definition, span.title, span.place, time_ns,
            span.stream.latest_ns)


@cython.final
cdef class Decoder:
    """`writers` has an iterator of chunks for each. `define` must keep the Definitions it makes.

    `open_calls` has the oldest of those that never returned, and `last_call` the latest that did.
    Each is a thread, a Definition, a title, a place, a time, and the time of its thread's last
    event. The first time is that of its enter or its exit.
    """

    cdef readonly dict thread_names
    cdef readonly list open_calls
    cdef readonly uint64_t end_ns
    cdef Devices devices
    cdef OpenSpans spans
    cdef Span last
    cdef uint64_t last_ns
    cdef list streams, unfinished
    cdef void **heap  # of the streams that have records left, the earliest on top
    cdef size_t heap_size
    cdef int32_t pid
    cdef bint is_partial  # exits may be missing, so only a writer's last chunk says what is open
    cdef Batch batch
    cdef uint64_t batch_number
    cdef Buffer text  # an event's arguments: the comma of the first member becomes the brace
    cdef Buffer scratch

    def __cinit__(self, int pid, uint64_t end_ns, list writers, bint is_partial, define,
                  Places places, Devices devices):
        cdef Stream stream
        self.pid, self.end_ns, self.is_partial = pid, end_ns, is_partial
        self.devices, self.spans = devices, OpenSpans()
        self.thread_names, self.open_calls = {}, []
        self.text, self.scratch = Buffer(), Buffer()
        self.heap = <void **>calloc(len(writers) + 1, sizeof(void *))
        if self.heap == NULL:
            raise MemoryError
        self.streams = []
        for chunks in writers:
            stream = Stream(chunks, define, places, self.thread_names)
            if stream.advance():
                self.streams.append((time_of(<void *>stream), len(self.streams), stream))
        for _, _, stream in sorted(self.streams):
            self.heap[self.heap_size] = <void *>stream
            self.heap_size += 1

    def __dealloc__(self):
        free(self.heap)

    @property
    def last_call(self):
        return summary_of(self.last, self.last_ns) if self.last is not None else None

    cdef void sink(self, void *stream) noexcept:
        cdef size_t at = 0, child = 1
        while child < self.heap_size:
            child += child + 1 < self.heap_size and (
                time_of(self.heap[child + 1]) < time_of(self.heap[child]))
            if time_of(stream) <= time_of(self.heap[child]):
                break
            self.heap[at] = self.heap[child]
            at = child
            child = 2 * at + 1
        self.heap[at] = stream

    # ---- Arguments

    cdef int add_payload(self, Definition definition, uint8_t flags, Reader *reader) except -1:
        cdef const Field *table = <const Field *><const char *>definition.table
        cdef Slice given
        if not flags & JSON:
            if flags & DATA:
                add_members(self.text, table, &table[0], reader)
            if flags & RESULT:
                add_members(self.text, table, &table[1], reader)
            return 0
        given.size = (<const uint64_t *>skip(reader, 8))[0]
        given.at = skip(reader, given.size)
        if given.size > 2:
            self.text.put(literal(","))
            self.text.put(Slice(given.at + 1, given.size - 2))
        return 0

    cdef Slice arguments(self) except *:
        """`text` as an object. More members may still be added."""
        if self.text.size:
            self.text.data[0] = c"{"
            self.text.put(literal("}"))
            self.text.size -= 1
        return Slice(self.text.data, self.text.size + (self.text.size > 0))

    cdef Slice title(self, Definition definition) except *:
        """As JSON, or nothing if it is the callback's name."""
        if not len(definition.title):
            return Slice("", 0)
        cdef Slice found = member(self.arguments(), definition.title)
        return Slice("", 0) if is_empty(found) else found

    cdef bytes naming(self, const char *key, const char *before, Span span):
        """A member that has the span's name, or None without a span."""
        if span is None:
            return None
        cdef Buffer out = Buffer()
        self.scratch.size = 0
        self.scratch.put(literal(before))
        if span.title is not None:
            put_plain(self.scratch, slice_of(span.title))
        else:
            self.scratch.put(slice_of(span.definition.name))
        out.put(literal(key))
        add_string(out, contents(self.scratch))
        return out.take()

    cdef Span locate(self, Stream stream, const Record *record, bytes place):
        """Without frames, its line is the context around it. `text` has its payload."""
        cdef Span span = Span.__new__(Span)
        span.enter, span.definition = record[0], stream.definition
        span.stream, span.chunk = stream, stream.chunks_read
        span.place, span.has_frames = place, place is not None
        span.title = as_bytes(self.title(span.definition))
        if self.spans.innermost is not None or span.definition.role == MODULE:
            self.spans.inherit(span)
        if record.flags & STACK and span.place is None:
            outer = (self.spans.around(record.thread, RANGE, COLLECTIVE)
                     or self.spans.around(0, RANGE, COLLECTIVE))
            span.place = b',"stack":[]' + (self.naming(',"line":', "in ", outer) or b"")
        return span

    # ---- Rows

    cdef Row row_of(self, Definition definition, const Record *record, int kind) except *:
        if definition.batch != self.batch_number:
            definition.domain_id = self.batch.names.add(slice_of(definition.domain))
            definition.name_id = self.batch.names.add(slice_of(definition.name))
            definition.batch = self.batch_number
        return Row(record.time_ns, 0, record.correlation, self.pid, record.thread,
                   definition.domain_id, definition.name_id, kind)

    cdef int add_row(self, Span span, Row *row, const char *ending) except -1:
        """`text` has its payload."""
        cdef Definition definition = span.definition
        cdef Slice title = self.title(definition)
        if title.size:
            row.name = self.batch.label(title)
        put_members(self.text, span.place)
        put_members(self.text, span.module)
        put_members(self.text, span.shapes)
        if span.allocated:
            self.text.put(literal(',"allocated":'))
            written(self.text, put_signed(room(self.text, 32), span.allocated))
        if ending != NULL:
            self.text.put(literal(ending))
        if row.name != definition.name_id:
            self.text.put(literal(',"callback":'))
            add_string(self.text, slice_of(definition.name))
        definition.has_rows = True
        if definition.role != BACKGROUND and self.unfinished is None and (
            span.has_frames or self.last is None or not self.last.has_frames
        ):
            self.last, self.last_ns = span, row.start + row.duration
        return self.batch.add(row, self.arguments())

    cdef int change_memory(self, Row *row) except -1:
        cdef int64_t size = 0
        if read_integer(member(self.arguments(), "bytes"), &size) and size > 0:
            self.spans.allocate(row.tid, size)
        text = b'{"bytes":%d}' % as_unsigned(member(self.arguments(), "total"))
        row.kind, row.tid, row.domain, row.correlation = COUNTER, 0, 0, 0
        return self.batch.add(row, slice_of(text))

    cdef int instant(self, Stream stream, const Record *record, bytes place) except -1:
        cdef Definition definition = stream.definition
        cdef Row row = self.row_of(definition, record, INSTANT)
        cdef Span span
        definition.has_rows = True
        if definition.role == COMPLETED:
            return self.devices.completed(self.batch, row, self.arguments())
        if definition.role == MEMORY:
            return self.change_memory(&row)
        if definition.role == SHAPES:
            span = self.spans.around(record.thread, OPERATOR, COLLECTIVE)
            if span is not None and span.enter.correlation == record.correlation:
                span.shapes = b"," + self.text.take().lstrip(b",")
        elif definition.role == THREAD_NAMED:
            self.scratch.size = 0
            put_plain(self.scratch, member(self.arguments(), "name"))
            self.thread_names[as_unsigned(member(self.arguments(), "thread"))] = self.scratch.take()
        else:
            self.add_row(self.locate(stream, record, place), &row, NULL)
        return 0

    cdef int launch(self, Span span) except -1:
        """Its work on the device counts for the same line, range, module and operator."""
        cdef Row row = self.row_of(span.definition, &span.enter, SPAN)
        cdef Span caller = self.spans.around(span.enter.thread, OPERATOR, COLLECTIVE)
        context = (
            span.place, span.module, caller.shapes if caller is not None else None,
            self.naming(',"range":', "", self.spans.around(span.enter.thread, RANGE, RANGE)),
            self.naming(',"operator":', "", caller),
        )
        return self.devices.launched(&row, self.arguments(), context)

    cdef int enter(self, Stream stream, const Record *record, bytes place) except -1:
        cdef Span span = self.locate(stream, record, place)
        cdef Slice node = Slice("", 0)
        if span.definition.role == OPERATOR and not record.flags & JSON:
            node = member(self.arguments(), "node")
        if node.size:  # it serves only to find the forward operator
            span.is_final = True
            if as_unsigned(node):
                self.spans.link_node(span, as_unsigned(node),
                                     equals(member(self.arguments(), "backward"), "true"))
        elif self.text.size:
            self.text.data[0] = c","
            span.payload = as_bytes(contents(self.text))
        if span.definition.role == LAUNCH:
            self.launch(span)
        return self.spans.add(span)

    cdef bint has_failed(self, Definition definition, uint8_t flags) except -1:
        if flags & JSON:
            return member(self.arguments(), "error").size > 0
        if not flags & RESULT or definition.good < 0:
            return False
        cdef Slice result = member(self.arguments(), "result")
        return result.size and equals(result, "0") == definition.good

    cdef int exit(self, Span span, const Record *record, Reader *reader) except -1:
        """With no record, it never returned."""
        cdef Definition definition = span.definition
        cdef uint8_t flags = record.flags if record != NULL and not span.is_final else 0
        cdef Row row = self.row_of(definition, &span.enter, SPAN)
        cdef const char *ending = NULL
        row.duration = (record.time_ns if record != NULL else self.end_ns) - row.start
        if flags & (DATA | JSON) != DATA:  # a native exit has the payload again, with its outputs
            put_members(self.text, span.payload)
        if flags & (DATA | RESULT):
            self.add_payload(definition, flags, reader)
            if self.has_failed(definition, flags):
                ending = ',"failed":true'
        if record == NULL:
            ending = ',"unfinished":true'
        if not span.enter.flags & OUTSIDE:
            self.add_row(span, &row, ending)
        if definition.role in (ALLOC, FREE) and ending == NULL:
            self.devices.changed_memory(self.batch, &row, self.arguments(),
                                        definition.role == ALLOC)
        return self.spans.remove(span)

    cdef int take(self, Stream stream) except -1:
        cdef const Record *record = <const Record *>stream.at
        cdef Reader reader = Reader(stream.at + sizeof(Record), stream.at + record.size)
        cdef Span span
        stream.at = reader.end
        stream.latest_ns = max(stream.latest_ns, record.time_ns)
        self.end_ns = max(self.end_ns, record.time_ns)
        self.text.size = 0
        cdef bytes place = stream.read_stack(&reader) if record.flags & STACK else None
        if record.kind == SB_EXIT:
            span = self.spans.find(record)  # a forked child has the exit of one that it inherited
            return self.exit(span, record, &reader) if span is not None else 0
        if record.kind == SB_ENTER and record.flags & CARRIED and stream.chunks_read > 1:
            span = self.spans.find(record)
            if span is not None:
                span.chunk = stream.chunks_read
                span.enter.flags |= record.flags & ENDED
            return 0
        self.add_payload(stream.definition, record.flags, &reader)
        if record.kind == SB_ENTER:
            return self.enter(stream, record, place)
        return self.instant(stream, record, place)

    cdef list still_open(self):
        cdef Span span
        found = [
            span for span in self.spans.oldest_first()
            if not span.enter.flags & ENDED
            and not (self.is_partial and span.chunk != span.stream.chunks_read)
        ]
        for span in found[:MAX_OPEN_CALLS]:
            if not span.enter.flags & OUTSIDE:
                self.open_calls.append(summary_of(span, span.enter.time_ns))
        return found

    cdef inline bint has_room(self) noexcept:
        """For the two rows that a record can make."""
        return self.batch.count + 2 <= self.batch.capacity and (
            self.batch.names.text.size + self.batch.arguments.text.size <= FULL)

    def fill(self, Batch batch not None):
        """False once the journal has ended."""
        self.batch = batch
        self.batch_number += 1
        while self.heap_size and self.has_room():
            self.take(<Stream>self.heap[0])
            if not (<Stream>self.heap[0]).advance():
                self.heap_size -= 1
                self.sink(self.heap[self.heap_size])
            elif self.heap_size > 1:
                self.sink(self.heap[0])
        if self.heap_size == 0 and self.unfinished is None:
            self.unfinished = self.still_open()
        while self.unfinished and self.has_room():
            self.text.size = 0
            self.exit(self.unfinished.pop(), NULL, NULL)
        return self.unfinished != []
