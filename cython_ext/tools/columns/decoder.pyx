"""One process's journal as rows: its threads' records in order, each exit with its enter."""

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t, uint8_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy
from switchboard_api cimport SB_ENTER, SB_EXIT

from ..trace.records cimport (
    DATA, DEFINITION, FROM_SOURCE, JSON, OUTSIDE, RESULT, STACK, Chunk, Record,
)
from .batch cimport FULL, INSTANT, SPAN, Batch, Row
from .buffers cimport Buffer, Slice, contents, equals, literal, slice_of
from .devices cimport Devices
from .json_text cimport add_string, as_unsigned, is_empty, member, put_plain
from .payloads cimport Field, Reader, add_members, add_stack, damaged, skip


cdef enum:  # the roles of callbacks
    PLAIN
    RANGE
    OPERATOR
    THREAD_NAME
    LAUNCH
    COMPLETED
    ALLOC
    FREE


ROLES = "plain", "range", "operator", "thread name", "launch", "completed", "alloc", "free"


cdef enum:
    BUCKETS = 1 << 16
    SEARCHED = 1024  # ranges and operators, for the one that is around an event


@cython.final
cdef class Definition:
    """`title` is the field that names an event, if any. `good` says which results are no failure:
    0 for zero, 1 for the others, and -1 for all.
    """

    cdef readonly bytes domain, name
    cdef readonly bint has_rows
    cdef bytes title, table
    cdef int role, good
    cdef uint64_t batch  # the one that the next two are ids in
    cdef uint32_t domain_id, name_id

    def __cinit__(self, bytes domain, bytes name, role, bytes title, int good, bytes table):
        self.domain = domain
        self.name = name
        self.role = ROLES.index(role)
        self.title = title
        self.good = good
        self.table = table


cdef struct Open:  # a span between its enter and its exit. Three texts follow it.
    Open *chain
    Open *outer  # among the open ranges and operators, by age
    Open *inner
    void *definition
    Record enter
    uint32_t payload, place, title  # the sizes of the texts


cdef inline Slice payload_of(const Open *span) noexcept:
    return Slice(<const char *>(span + 1), span.payload)


cdef inline Slice place_of(const Open *span) noexcept:
    return Slice(<const char *>(span + 1) + span.payload, span.place)


cdef inline Slice title_of(const Open *span) noexcept:
    return Slice(<const char *>(span + 1) + span.payload + span.place, span.title)


@cython.final
cdef class Stream:
    """The records of one writer."""

    cdef object chunks, define
    cdef bytes chunk
    cdef const char *at
    cdef const char *end
    cdef dict definitions
    cdef Definition definition  # of the record at `at`
    cdef uint64_t key

    cdef bint advance(self) except -1:
        """To the next event, from `at` on. False if there is none."""
        cdef const Record *record
        cdef uint64_t key
        while True:
            record = <const Record *>self.at
            if <size_t>(self.end - self.at) < sizeof(Record) or record.size == 0:
                self.chunk = next(self.chunks, None)
                if self.chunk is None:
                    return False
                self.at = <const char *>self.chunk + min(<Py_ssize_t>sizeof(Chunk), len(self.chunk))
                self.end = <const char *>self.chunk + len(self.chunk)
                continue
            if record.size % 8 or not sizeof(Record) <= record.size <= self.end - self.at:
                damaged()
            key = <uint64_t>record.domain << 32 | record.id
            if record.kind == DEFINITION:
                self.definitions[key] = self.define(
                    self.at[sizeof(Record):record.size], record.flags & FROM_SOURCE != 0
                )
                self.definition = None
                self.at += record.size
                continue
            if self.definition is None or key != self.key:
                self.definition = self.definitions.get(key)
                self.key = key
            if self.definition is None or record.time_ns >> 61:
                damaged()
            return True


cdef inline uint64_t time_of(void *stream) noexcept:
    return (<const Record *>(<Stream>stream).at).time_ns


@cython.final
cdef class Decoder:
    """`writers` has an iterator of chunks for each. `define` makes a Definition of a record's
    bytes, and must keep it. `ownership` says of a file's name how surely it is the program's own.
    """

    cdef readonly dict thread_names
    cdef Devices devices
    cdef object ownership
    cdef list streams, unfinished
    cdef void **heap  # of the streams that have records left, the earliest on top
    cdef size_t heap_size
    cdef Open **buckets
    cdef Open *innermost
    cdef int32_t pid
    cdef uint64_t end_ns
    cdef Batch batch
    cdef uint64_t batch_number
    cdef Buffer text  # an event's arguments: the comma of the first member becomes the brace
    cdef Buffer place, scratch

    def __cinit__(self, int pid, uint64_t end_ns, list writers, define, ownership, Devices devices):
        cdef Stream stream
        self.pid = pid
        self.end_ns = end_ns
        self.ownership = ownership
        self.devices = devices
        self.thread_names = {}
        self.text, self.place, self.scratch = Buffer(), Buffer(), Buffer()
        self.buckets = <Open **>calloc(BUCKETS + len(writers), sizeof(void *))
        if self.buckets == NULL:
            raise MemoryError
        self.heap = <void **>self.buckets + BUCKETS
        self.streams = []
        for chunks in writers:
            stream = Stream()
            stream.chunks, stream.define, stream.definitions = chunks, define, {}
            if stream.advance():
                self.streams.append((time_of(<void *>stream), len(self.streams), stream))
        for _, _, stream in sorted(self.streams):
            self.heap[self.heap_size] = <void *>stream
            self.heap_size += 1

    def __dealloc__(self):
        cdef Open *span
        cdef size_t i
        for i in range(BUCKETS if self.buckets != NULL else 0):
            while self.buckets[i] != NULL:
                span = self.buckets[i]
                self.buckets[i] = span.chain
                free(span)
        free(self.buckets)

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

    cdef const Open *around(self, uint32_t thread, int role) noexcept:
        """The innermost of that role, or with PLAIN of any; on that thread, or with 0 on any."""
        cdef const Open *span = self.innermost
        cdef int left = SEARCHED
        while span != NULL and left:
            if thread in (0, span.enter.thread) and role in (
                PLAIN, (<Definition>span.definition).role
            ):
                return span
            span = span.outer
            left -= 1
        return NULL

    cdef int name_span(self, Buffer out, const char *key, const char *before,
                       const Open *span) except -1:
        if span == NULL:
            return 0
        self.scratch.size = 0
        self.scratch.put(literal(before))
        if span.title:
            put_plain(self.scratch, title_of(span))
        else:
            self.scratch.put(slice_of((<Definition>span.definition).name))
        out.put(literal(key))
        return add_string(out, contents(self.scratch))

    cdef int locate(self, const Record *record, Reader *reader) except -1:
        """Into `place`. Without frames, the line is the range or operator around it."""
        self.place.size = 0
        if not record.flags & STACK or add_stack(self.place, reader, self.scratch, self.ownership):
            return 0
        cdef const Open *span = self.around(record.thread, PLAIN)
        return self.name_span(
            self.place, ',"line":', "in ", span if span != NULL else self.around(0, PLAIN)
        )

    # ---- Rows

    cdef Row row_of(self, Definition definition, const Record *record, int kind) except *:
        if definition.batch != self.batch_number:
            definition.domain_id = self.batch.names.add(slice_of(definition.domain))
            definition.name_id = self.batch.names.add(slice_of(definition.name))
            definition.batch = self.batch_number
        return Row(record.time_ns, 0, record.correlation, self.pid, record.thread,
                   definition.domain_id, definition.name_id, kind)

    cdef int add_row(self, Definition definition, Row *row) except -1:
        cdef Slice title = self.title(definition)
        if title.size:
            row.name = self.batch.label(title)
        if row.name != definition.name_id:
            self.text.put(literal(',"callback":'))
            add_string(self.text, slice_of(definition.name))
        definition.has_rows = True
        return self.batch.add(row, self.arguments())

    cdef int instant(self, Definition definition, const Record *record, Reader *reader) except -1:
        cdef Row row = self.row_of(definition, record, INSTANT)
        self.add_payload(definition, record.flags, reader)
        if definition.role == COMPLETED:
            definition.has_rows = True
            return self.devices.completed(self.batch, row, self.arguments())
        if definition.role == THREAD_NAME:
            self.scratch.size = 0
            put_plain(self.scratch, member(self.arguments(), "name"))
            self.thread_names[as_unsigned(member(self.arguments(), "thread"))] = self.scratch.take()
            definition.has_rows = True
            return 0
        self.locate(record, reader)
        self.text.put(contents(self.place))
        return self.add_row(definition, &row)

    cdef Open **link_of(self, const Record *record) noexcept:
        """Where the open span of that callback and correlation is, or would be."""
        cdef Open **link = &self.buckets[(record.correlation * 0x9E3779B97F4A7C15U) >> 48]
        while link[0] != NULL and not (
            link[0].enter.correlation == record.correlation
            and link[0].enter.id == record.id and link[0].enter.domain == record.domain
        ):
            link = &link[0].chain
        return link

    cdef int enter(self, Definition definition, const Record *record, Reader *reader) except -1:
        self.add_payload(definition, record.flags, reader)
        self.locate(record, reader)
        cdef bint is_context = definition.role in (RANGE, OPERATOR)
        cdef Slice title = self.title(definition) if is_context else Slice("", 0)
        cdef size_t size = sizeof(Open) + self.text.size + self.place.size + title.size
        cdef Open *span = <Open *>malloc(size)
        if span == NULL:
            raise MemoryError
        span.outer = span.inner = NULL
        span.definition = <void *>definition
        span.enter = record[0]
        span.payload, span.place, span.title = self.text.size, self.place.size, title.size
        if span.payload + span.place:
            memcpy(<void *>payload_of(span).at, self.text.data, span.payload)
            memcpy(<void *>place_of(span).at, self.place.data, span.place)
            memcpy(<void *>title_of(span).at, title.at, span.title)
        cdef Open **link = self.link_of(record)
        span.chain = link[0]
        link[0] = span
        if is_context:
            span.outer = self.innermost
            if span.outer != NULL:
                span.outer.inner = span
            self.innermost = span
        cdef Row row
        if definition.role == LAUNCH:
            row = self.row_of(definition, record, SPAN)
            self.text.put(contents(self.place))
            self.place.size = 0
            self.name_span(self.place, ',"range":', "", self.around(record.thread, RANGE))
            self.devices.launched(&row, self.arguments(), contents(self.place))
        return 0

    cdef bint has_failed(self, Definition definition, uint8_t flags) except -1:
        if flags & JSON:
            return member(self.arguments(), "error").size > 0
        if not flags & RESULT or definition.good < 0:
            return False
        cdef Slice result = member(self.arguments(), "result")
        return result.size and equals(result, "0") == definition.good

    cdef int exit(self, Open **link, const Record *record, Reader *reader) except -1:
        """With no record, it never returned."""
        cdef Open *span = link[0]
        cdef Definition definition = <Definition>span.definition
        cdef uint8_t flags = record.flags if record != NULL else 0
        cdef Row row = self.row_of(definition, &span.enter, SPAN)
        cdef bint failed = False
        row.duration = (record.time_ns if record != NULL else self.end_ns) - row.start
        if flags & (DATA | JSON) != DATA:  # a native exit has the payload again, with its outputs
            self.text.put(payload_of(span))
        if flags & (DATA | RESULT):
            self.add_payload(definition, flags, reader)
            failed = self.has_failed(definition, flags)
        if span.place:
            self.text.put(place_of(span))
        if failed or record == NULL:
            self.text.put(literal(',"failed":true' if failed else ',"unfinished":true'))
        if not span.enter.flags & OUTSIDE:
            self.add_row(definition, &row)
        if definition.role in (ALLOC, FREE) and record != NULL and not failed:
            self.devices.changed_memory(self.batch, &row, self.arguments(),
                                        definition.role == ALLOC)
        link[0] = span.chain
        if span.outer != NULL:
            span.outer.inner = span.inner
        if span.inner != NULL:
            span.inner.outer = span.outer
        elif span == self.innermost:
            self.innermost = span.outer
        free(span)
        return 0

    cdef int take(self, Stream stream) except -1:
        cdef const Record *record = <const Record *>stream.at
        cdef Reader reader = Reader(stream.at + sizeof(Record), stream.at + record.size)
        cdef Open **link
        stream.at = reader.end
        self.text.size = 0
        if record.kind == SB_ENTER:
            return self.enter(stream.definition, record, &reader)
        if record.kind != SB_EXIT:
            return self.instant(stream.definition, record, &reader)
        link = self.link_of(record)  # a forked child has the exit of a span that it inherited
        return self.exit(link, record, &reader) if link[0] != NULL else 0

    cdef list oldest_first(self):
        cdef Open *span
        cdef size_t i
        found = []
        for i in range(BUCKETS):
            span = self.buckets[i]
            while span != NULL:
                found.append((span.enter.time_ns, <size_t>span, i))
                span = span.chain
        return sorted(found)

    cdef inline bint has_room(self) noexcept:
        """For the two rows that a record can make."""
        return self.batch.count + 2 <= self.batch.capacity and (
            self.batch.names.text.size + self.batch.arguments.text.size <= FULL)

    def fill(self, Batch batch not None):
        """False once the journal has ended."""
        cdef Open **link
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
            self.unfinished = self.oldest_first()
        while self.unfinished and self.has_room():
            _, address, bucket = self.unfinished.pop()
            link = &self.buckets[<size_t>bucket]
            while <size_t>link[0] != <size_t>address:
                link = &link[0].chain
            self.text.size = 0
            self.exit(link, NULL, NULL)
        return self.unfinished != []
