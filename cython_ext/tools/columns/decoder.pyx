"""This module turns one process's journal into rows, in order, and joins each exit to its enter."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t, uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp
from switchboard_api cimport SB_ENTER, SB_EXIT

from ..trace.records cimport (
    ABRIDGED, CARRIED, DATA, ENDED, JSON, OUTSIDE, RESULT, SITE, STACK, STAMPED, Record, Stamp,
)
from .batch cimport COUNTER, FULL, INSTANT, SPAN, Batch, Row
from .buffers cimport Buffer, Slice, literal, slice_of
from .devices cimport Devices, Launch
from .json_text cimport add_string
from .payloads cimport (
    ADDRESS, BACKWARD, BYTES, ERROR, NODE, STATUS, TEXT, THREAD, TITLE, TOTAL, VALUE, Payload,
    Reader, damaged, has, number_of, put_integer,
)
from .spans cimport OpenSpans, Span, label_row
from .streams cimport (
    ALLOC, BACKGROUND, COLLECTIVE, COMPLETED, COUNTED, FREE, LAUNCH, MEMORY, MODULE, OPERATOR,
    RANGE, SHAPES, THREAD_NAMED, Definition, Place, Places, Stream, new_place,
)


cdef enum:
    MAX_OPEN_CALLS = 1000  # that are listed


cdef inline uint64_t time_of(void *stream) noexcept:
    return (<Stream>stream).record.time_ns


cdef inline bytes name_of(Span span):
    return None if span is None else span.title or span.definition.name


cdef tuple summary_of(Span span, uint64_t time_ns):
    line = span.place.line if span.place is not None else None
    return span.enter.thread, span.definition, span.title, line, time_ns, span.stream.latest_ns


cdef int put_object(Buffer out, const char *key, Buffer members) except -1:
    out.put(literal(key))
    out.put(literal("{"))
    if members.size:
        out.put(Slice(members.data + 1, members.size - 1))
    return out.put(literal("}"))


@cython.final
cdef class Decoder:
    """A decoder fills batches from one journal.

    `writers` has an iterator of chunks for each writer. `define` must keep the Definitions that it
    makes.

    `open_calls` has the oldest of those that never returned, `unlisted_calls` counts the others,
    and `last_call` is the latest that did return. Each is a thread, a Definition, a title, a line,
    the time of its enter or its exit, and the time of its thread's last event.

    `blocks` has the size, the time and the line of each block of tensor memory that was held at the
    last allocation, by its address. What a program frees after that, it frees because it ends.
    """

    cdef readonly dict blocks
    cdef list freed
    cdef readonly dict thread_names
    cdef readonly list open_calls
    cdef readonly size_t unlisted_calls
    cdef readonly uint64_t end_ns
    cdef readonly OpenSpans spans
    cdef Devices devices
    cdef Span last
    cdef uint64_t last_ns
    cdef list streams, unfinished
    cdef void **heap  # of the streams that have records left, the earliest on top
    cdef size_t heap_size
    cdef int32_t pid
    cdef bint is_partial  # exits may be missing, so only a writer's last chunk says what is open
    cdef Batch batch
    cdef uint64_t batch_number
    cdef int64_t task  # of the record that is being taken
    cdef Payload payload, at_enter
    cdef Buffer scratch

    def __cinit__(self, int pid, uint64_t end_ns, list writers, bint is_partial, define,
                  Places places, Devices devices):
        cdef Stream stream
        self.pid, self.end_ns, self.is_partial = pid, end_ns, is_partial
        self.devices, self.spans = devices, OpenSpans()
        self.thread_names, self.open_calls, self.blocks, self.freed = {}, [], {}, []
        self.payload, self.at_enter, self.scratch = Payload(), Payload(), Buffer()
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

    cdef inline int read(self, Payload payload, Definition definition, uint8_t flags,
                         Reader reader) except -1:
        if flags & (DATA | RESULT) and (payload.writes or definition.is_read or flags & JSON):
            payload.read(definition.table, flags, &reader)
        return 0

    cdef int read_enter(self, Payload payload, Span span) except -1:
        if span.payload is None:
            return 0
        cdef const char *start = span.payload
        return self.read(payload, span.definition, span.enter.flags,
                         Reader(start, start + len(span.payload)))

    cdef Span locate(self, Stream stream, const Record *record, Place place):
        """Make the record's span, once `payload` has been read.

        Without frames, its line is the context around it.
        """
        cdef Span span = Span.__new__(Span)
        span.enter, span.task, span.definition = record[0], self.task, stream.definition
        span.stream, span.chunk = stream, stream.chunks_read
        span.place, span.has_frames = place, place is not None
        span.title = self.payload.copy(TITLE)
        if self.spans.contexts or span.definition.role == MODULE:
            self.spans.inherit(span)
        if record.flags & STACK and span.place is None:
            outer = name_of(self.spans.around(record.thread, span.task, RANGE, COLLECTIVE)
                            or self.spans.latest(RANGE, COLLECTIVE))
            span.place = new_place(outer and b"in " + outer, b"[]")
        return span

    # ---- Rows

    cdef Row row_of(self, Definition definition, const Record *record, int kind) except *:
        if definition.batch != self.batch_number:
            definition.domain_id = self.batch.names.add(slice_of(definition.domain))
            definition.name_id = self.batch.names.add(slice_of(definition.name))
            definition.batch = self.batch_number
        return Row(record.time_ns, 0, record.correlation, self.pid, record.thread,
                   definition.domain_id, definition.name_id, kind)

    cdef int add_row(self, Span span, Row *row, bint failed, bint unfinished) except -1:
        """Add the span's row to the batch, once `payload` has been read."""
        cdef Definition definition = span.definition
        cdef Batch batch = self.batch
        cdef Buffer text = self.payload.text
        cdef size_t at = batch.count
        definition.has_rows = True
        if definition.role != BACKGROUND and self.unfinished is None and span.task >= 0:
            if span.has_frames or self.last is None or not self.last.has_frames:
                self.last, self.last_ns = span, row.start + row.duration
        if has(self.payload, TITLE):
            row.name = batch.names.add(self.payload.plain(TITLE)) or row.name
        if not batch.append(row):
            return 0
        batch.rows.bytes[at], batch.rows.task[at] = span.allocated, span.task
        batch.rows.failed[at], batch.rows.unfinished[at] = failed, unfinished
        label_row(batch, span, text)
        if not batch.keeps_arguments:
            return 0
        if span.inputs is not None:
            text.put(slice_of(span.inputs))
        if span.allocated:
            put_integer(text, ',"allocated":', span.allocated)
        if span.task:
            put_integer(text, ',"task id":', span.task)
        if failed or unfinished:
            text.put(literal(',"failed":true' if failed else ',"unfinished":true'))
        if row.name != definition.name_id:
            text.put(literal(',"callback":'))
            add_string(text, slice_of(definition.name))
        return batch.keep(text)

    cdef bint count(self, Row row, const char *key, int meaning) except -1:
        """Add a counter's row, unless the value is no number. The value is its first argument."""
        self.scratch.size = 0
        self.scratch.put(literal(key))
        if not self.payload.put_number(self.scratch, meaning):
            return False
        put_integer(self.scratch, ',"emitted by":', row.tid)
        if self.task:
            put_integer(self.scratch, ',"task id":', self.task)
        put_object(self.scratch, ',"payload":', self.payload.text)
        row.kind, row.tid = COUNTER, 0
        if self.batch.append(&row):
            self.batch.rows.bytes[self.batch.count - 1] = number_of(self.payload, TOTAL)
            self.batch.rows.task[self.batch.count - 1] = self.task
            self.batch.keep(self.scratch)
        return True

    cdef bint give_shapes(self, const Record *record) except -1:
        """Fold the event into its operator's row, and return whether there is one."""
        cdef Span span = self.spans.around(record.thread, self.task, OPERATOR, COLLECTIVE)
        if span is None or span.enter.correlation != record.correlation or span.inputs is not None:
            return False
        span.shapes = self.payload.copy(TEXT)
        self.scratch.size = 0
        put_integer(self.scratch, ',"inputs after":', record.time_ns - span.enter.time_ns)
        if span.shapes is None or self.payload.ends.size != sizeof(size_t):  # it has more to say
            put_object(self.scratch, ',"inputs":', self.payload.text)
        span.inputs = self.scratch.take()
        return True

    cdef int change_memory(self, const Record *record, Place place) except -1:
        cdef int64_t size = <int64_t>number_of(self.payload, BYTES)
        address = number_of(self.payload, ADDRESS)
        if size <= 0:
            if address in self.blocks:
                self.freed.append(address)
            return 0
        while self.freed:
            self.blocks.pop(self.freed.pop(), None)
        self.blocks[address] = size, record.time_ns, place.line if place is not None else None
        return self.spans.allocate(record.thread, self.task, size)

    cdef int instant(self, Stream stream, const Record *record, Place place) except -1:
        cdef Definition definition = stream.definition
        cdef Row row = self.row_of(definition, record, INSTANT)
        cdef Payload payload = self.payload
        cdef int role = definition.role
        definition.has_rows = True
        if role == COMPLETED and record.flags & (DATA | JSON) == DATA:
            return self.devices.completed(self.batch, row, payload)
        if role == MEMORY and self.count(row, ',"bytes":', TOTAL):
            self.change_memory(record, place)
        elif role == THREAD_NAMED and has(payload, THREAD):
            self.thread_names[number_of(payload, THREAD)] = payload.copy(TEXT) or b""
        elif not (role == COUNTED and self.count(row, ',"value":', VALUE)
                  or role == SHAPES and self.give_shapes(record)):
            self.add_row(self.locate(stream, record, place), &row, False, False)
        return 0

    cdef int launch(self, Span span) except -1:
        """Note a launch, so that its work counts for the same line, range, module and operator."""
        cdef Launch launch = self.devices.launched(span, self.payload)
        cdef Span caller = self.spans.around(span.enter.thread, span.task, OPERATOR, COLLECTIVE)
        launch.range = self.spans.range_of(span)
        if caller is not None:
            launch.operator_name, launch.shapes = name_of(caller), caller.shapes
        return 0

    cdef int enter(self, Stream stream, const Record *record, Place place,
                   Reader reader) except -1:
        cdef Span span = self.locate(stream, record, place)
        if record.flags & DATA:
            span.payload = reader.at[:reader.end - reader.at]
        if number_of(self.payload, NODE):
            self.spans.link_node(span, number_of(self.payload, NODE),
                                 number_of(self.payload, BACKWARD) != 0)
        if span.definition.role == LAUNCH:
            self.launch(span)
        return self.spans.add(span)

    cdef int note_changes(self, Span span, Reader reader) except -1:
        """Keep what a native payload was at the enter, where that is not what its exit has."""
        cdef Slice before = slice_of(span.payload)
        if before.size <= <size_t>(reader.end - reader.at) and (
            memcmp(before.at, reader.at, before.size) == 0
        ):
            return 0
        self.at_enter.clear(True)
        self.read_enter(self.at_enter, span)
        return self.payload.put_changes(self.at_enter)

    cdef int exit(self, Span span, const Record *record, Reader reader) except -1:
        """End the span, and add its row. With no record, the call never returned."""
        cdef Definition definition = span.definition
        cdef Payload payload = self.payload
        cdef uint8_t flags = record.flags if record != NULL else 0
        cdef bint has_payload = flags & (DATA | JSON) == DATA  # again, now with its outputs
        cdef Row row = self.row_of(definition, &span.enter, SPAN)
        row.duration = (record.time_ns if record != NULL else self.end_ns) - row.start
        payload.clear(self.batch.keeps_arguments)
        if not has_payload:
            self.read_enter(payload, span)
        self.read(payload, definition, flags, reader)
        if has_payload and payload.writes and span.payload is not None:
            self.note_changes(span, reader)
        cdef bint failed = has(payload, ERROR) or (
            has(payload, STATUS) and (number_of(payload, STATUS) == 0) == definition.good)
        if not span.enter.flags & OUTSIDE:
            self.add_row(span, &row, failed, record == NULL)
        if definition.role in (ALLOC, FREE) and record != NULL and not failed:
            self.devices.changed_memory(self.batch, span, record.time_ns, self.pid, payload,
                                        definition.role == ALLOC)
        return self.spans.remove(span)

    cdef int read_stamp(self, Stream stream, Record *record, Reader *reader) except -1:
        """Leave the record with its site alone as its kind, and with the time that it was given."""
        cdef const Stamp *stamp
        stream.definition.is_abridged |= record.kind & ABRIDGED != 0
        if record.kind & STAMPED:
            if <size_t>(reader.end - reader.at) < sizeof(Stamp):
                damaged()
            reader.end -= sizeof(Stamp)
            stamp = <const Stamp *>reader.end
            self.task = stamp.task
            if stamp.task < 0:
                record.time_ns = min(stamp.time_ns, 1ULL << 60)
                record.thread &= INT32_MAX
        record.kind &= SITE
        return 0

    cdef int take(self, Stream stream) except -1:
        cdef const Record *record = stream.record
        cdef Reader reader = Reader(<const char *>(record + 1), <const char *>record + record.size)
        cdef Span span
        stream.latest_ns = max(stream.latest_ns, record.time_ns)
        self.end_ns = max(self.end_ns, record.time_ns)
        cdef Record stamped
        self.task = 0
        if record.kind & ~SITE:
            stamped = record[0]
            self.read_stamp(stream, &stamped, &reader)
            record = &stamped
        cdef Place place = stream.read_stack(&reader) if record.flags & STACK else None
        if record.flags & JSON:
            stream.definition.has_objects = True
        if record.kind == SB_EXIT:
            span = self.spans.find(record)  # a forked child has the exit of one that it inherited
            return self.exit(span, record, reader) if span is not None else 0
        if record.kind == SB_ENTER and record.flags & CARRIED and stream.chunks_read > 1:
            span = self.spans.find(record)
            if span is not None:
                span.chunk = stream.chunks_read
                span.enter.flags |= record.flags & ENDED
            return 0
        self.payload.clear(record.kind != SB_ENTER and self.batch.keeps_arguments)
        self.read(self.payload, stream.definition, record.flags, reader)
        if record.kind == SB_ENTER:
            return self.enter(stream, record, place, reader)
        return self.instant(stream, record, place)

    cdef list still_open(self):
        cdef Span span
        found = [
            span for span in self.spans.oldest_first()
            if not span.enter.flags & ENDED
            and not (self.is_partial and span.chunk != span.stream.chunks_read)
        ]
        inside = [span for span in found if not span.enter.flags & OUTSIDE]
        self.open_calls = [summary_of(span, span.enter.time_ns) for span in inside[:MAX_OPEN_CALLS]]
        self.unlisted_calls = len(inside) - len(self.open_calls)
        return found

    cdef inline bint has_room(self) noexcept:
        """Return whether the batch has room for the two rows that a record can make."""
        return self.batch.count + 2 <= self.batch.capacity and (
            self.batch.names.text.size + self.batch.arguments.text.size <= FULL)

    def fill(self, Batch batch not None):
        """Fill the batch, and return False once the journal has ended."""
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
            self.exit(self.unfinished.pop(), NULL, Reader(NULL, NULL))
        return self.unfinished != []
