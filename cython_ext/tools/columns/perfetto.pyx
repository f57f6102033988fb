"""This module turns rows into Perfetto's packets, and back. _formats/perfetto.py has the rest.

Packets come in blocks. Each block interns its own names, so it can be read alone. The numbers of
the fields are those of Perfetto's trace_packet.proto and the files that it imports.
"""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

from .batch cimport COUNTER, DEVICE, INSTANT, SPAN, Batch, Columns, Row, is_full
from .buffers cimport (
    Buffer, Keys, Slice, contents, equals, key_of, literal, put_signed, put_slice, room, slice_of,
    written,
)
from .json_text cimport (
    Members, add_string, is_number, is_string, members_of, next_member, put_plain, read_integer,
    unescape,
)
from .hierarchy cimport Track, Tracks


cdef enum:
    BLOCK = 400_000  # bytes. Perfetto wants a packet under 512 KiB, even if it does not compress.

    PACKET = 1  # of a Trace
    TIME = 8  # of a TracePacket
    SEQUENCE = 10
    EVENT = 11
    INTERNED = 12
    SEQUENCE_FLAGS = 13
    CATEGORIES = 1  # of an InternedData
    NAMES = 2
    ARGUMENT_NAMES = 3
    CATEGORY = 3  # of a TrackEvent
    ARGUMENT = 4
    LEGACY = 6
    TYPE = 9
    NAME = 10
    TRACK = 11
    COUNTER_VALUE = 30
    REAL_COUNTER_VALUE = 44
    CORRELATION = 52
    ARGUMENT_NAME = 1  # of a DebugAnnotation
    BOOLEAN = 2
    UNSIGNED = 3
    INTEGER = 4
    REAL = 5
    TEXT = 6
    JSON = 9
    PHASE = 2  # of a LegacyEvent
    ARROW = 6
    BIND_TO_ENCLOSING = 12

    BEGIN = 1  # values of TYPE
    END = 2
    POINT = 3
    COUNT = 4


# ---- Writing

cdef inline char *put_varint(char *at, uint64_t number) noexcept:
    while number >= 128:
        at[0] = number | 128
        at += 1
        number >>= 7
    at[0] = number
    return at + 1


cdef inline char *put_number(char *at, int field, uint64_t number) noexcept:
    return put_varint(put_varint(at, field << 3), number)


cdef inline char *put_bytes(char *at, int field, Slice value) noexcept:
    return put_slice(put_varint(put_varint(at, field << 3 | 2), value.size), value)


cdef char *put_wide_number(char *at, Slice text) except NULL:
    """Write a number with a fraction or many digits, which Perfetto drops from a field of JSON."""
    cdef double real
    written_as = text.at[:text.size]
    if text.size <= 20 and written_as.lstrip(b"-").isdigit():
        if -(1 << 63) <= (whole := int(written_as)) < 0:
            return put_number(at, INTEGER, <int64_t>whole)
        if 0 <= whole < 1 << 64:
            return put_number(at, UNSIGNED, whole)
    elif isfinite(real := float(written_as)) and not written_as.lstrip(b"-").isdigit():
        at = put_varint(at, REAL << 3 | 1)
        return <char *>memcpy(at, &real, 8) + 8
    return put_bytes(at, JSON, text)


cdef char *put_counted(char *at, Slice value) except NULL:
    cdef int64_t number = 0
    if not is_number(value) or read_integer(value, &number):
        return put_number(at, COUNTER_VALUE, number)
    cdef double real = float(value.at[:value.size])
    return <char *>memcpy(put_varint(at, REAL_COUNTER_VALUE << 3 | 1), &real, 8) + 8


cdef inline char *begin(char *at, int field) noexcept:
    """Begin a message, and return where its fields start, which `close` needs."""
    return put_varint(at, field << 3 | 2) + 1


cdef inline char *close(char *start, char *end) noexcept:
    cdef char length[10]
    cdef size_t size = end - start, more = put_varint(length, size) - length - 1
    if more:
        memmove(start + more, start, size)
    put_varint(start - 1, size)
    return end + more


@cython.final
cdef class Encoder:
    cdef Tracks tracks
    cdef uint64_t arrows
    cdef Buffer out, scratch
    cdef Buffer shared  # the fields of the last event's category, name and arguments
    cdef Keys interned

    def __cinit__(self, Tracks tracks not None):
        self.tracks = tracks
        self.out = Buffer()
        self.scratch = Buffer()
        self.shared = Buffer()

    cdef int64_t intern(self, char table, Slice text) except -1:
        """Return the text's id. The tables count together, so a reader needs only one."""
        cdef uint32_t known = self.interned.count
        self.scratch.size = 0
        self.scratch.put(Slice(&table, 1))
        self.scratch.put(text)
        cdef int64_t id = self.interned.add(contents(self.scratch))
        if id < known:
            return id
        cdef char *packet = begin(room(self.out, text.size + 64), PACKET)
        cdef char *tables = begin(put_number(packet, SEQUENCE, 1), INTERNED)
        cdef char *entry = begin(tables, table)
        cdef char *end = put_bytes(put_number(entry, 1, id), 2, text)
        written(self.out, close(packet, close(tables, close(entry, end))))
        return id

    cdef int describe(self, Batch batch, size_t row) except -1:
        cdef const Columns *rows = &batch.rows
        cdef Slice domain = key_of(batch.names, rows.domain[row])
        cdef Members walk = members_of(key_of(batch.arguments, rows.arguments[row]))
        cdef Buffer plain = batch.scratch
        cdef int64_t id, number
        cdef char *argument
        self.shared.size = 0
        id = self.intern(CATEGORIES, literal("device.completed") if rows.kind[row] == DEVICE
                         else domain)
        cdef char *at = put_number(room(self.shared, 32), CATEGORY, id)
        id = self.intern(NAMES, key_of(batch.names, rows.name[row]))
        written(self.shared, put_number(at, NAME, id))
        while next_member(&walk) > 0:
            plain.size = 0
            unescape(plain, walk.key)
            id = self.intern(ARGUMENT_NAMES, contents(plain))
            argument = begin(room(self.shared, walk.value.size + 64), ARGUMENT)
            at = put_number(argument, ARGUMENT_NAME, id)
            if read_integer(walk.value, &number):
                at = put_number(at, INTEGER, number)
            elif equals(walk.value, "true") or equals(walk.value, "false"):
                at = put_number(at, BOOLEAN, walk.value.size == 4)
            elif is_number(walk.value):
                at = put_wide_number(at, walk.value)
            elif not equals(walk.value, "null"):  # which is a name with no value
                plain.size = 0
                put_plain(plain, walk.value)
                at = put_bytes(at, TEXT if is_string(walk.value) else JSON, contents(plain))
            written(self.shared, close(argument, at))
        if rows.kind[row] == COUNTER:
            walk = members_of(key_of(batch.arguments, rows.arguments[row]))
            next_member(&walk)
            written(self.shared, put_counted(room(self.shared, 32), walk.value))
        return 0

    cdef int put_event(self, int64_t time, int64_t track, Slice fields, Slice more) except -1:
        cdef char *packet = begin(room(self.out, fields.size + more.size + 64), PACKET)
        cdef char *event = begin(put_number(put_number(packet, TIME, time), SEQUENCE, 1), EVENT)
        cdef char *end = put_slice(put_slice(put_number(event, TRACK, track), fields), more)
        written(self.out, close(packet, close(event, end)))
        return 0

    cdef int put_arrow(self, char phase, int64_t time, int64_t track) except -1:
        cdef char fields[96]
        cdef int64_t category = self.intern(CATEGORIES, literal("switchboard"))
        cdef int64_t name = self.intern(NAMES, literal("runs as"))
        cdef char *at = put_number(put_number(fields, CATEGORY, category), NAME, name)
        cdef char *legacy = begin(at, LEGACY)
        at = put_number(put_number(legacy, PHASE, phase), ARROW, self.arrows)
        at = close(legacy, put_number(at, BIND_TO_ENCLOSING, 1))
        return self.put_event(time, track, Slice(&fields[0], at - &fields[0]), Slice("", 0))

    def encode(self, Batch batch not None):
        """Return the batch as a list of blocks."""
        cdef const Columns *rows = &batch.rows
        cdef char fields[32]
        cdef char *at
        cdef char *end
        cdef size_t row
        cdef int64_t track
        cdef int kind
        blocks = []
        for row in range(batch.count):
            kind = rows.kind[row]
            if self.out.size == 0:
                self.interned = Keys()
                at = begin(room(self.out, 32), PACKET)
                end = put_number(put_number(at, SEQUENCE, 1), SEQUENCE_FLAGS, 1)
                written(self.out, close(at, end))
            if self.interned.count == 1 or not (
                rows.name[row] == rows.name[row - 1] and rows.domain[row] == rows.domain[row - 1]
                and rows.arguments[row] == rows.arguments[row - 1] and kind == rows.kind[row - 1]
            ):
                self.describe(batch, row)
            track = self.tracks.of_row(batch, row)
            at = put_number(
                fields, TYPE, POINT if kind == INSTANT else COUNT if kind == COUNTER else BEGIN
            )
            if rows.correlation[row]:
                at = put_number(at, CORRELATION, rows.correlation[row])
            self.put_event(rows.start[row], track, contents(self.shared),
                           Slice(&fields[0], at - &fields[0]))
            if kind == DEVICE and rows.origin_tid[row]:
                self.arrows += 1
                # Perfetto reads events of one time in the file's order: the launch may be later.
                self.put_arrow(c"s", rows.origin[row] + 1,
                               self.tracks.find(Track(rows.pid[row], rows.origin_tid[row], 0)))
                self.put_arrow(c"f", rows.start[row], track)
            if kind == SPAN or kind == DEVICE:
                at = put_number(fields, TYPE, END)
                self.put_event(rows.start[row] + rows.duration[row], track,
                               Slice(&fields[0], at - &fields[0]), Slice("", 0))
            if self.out.size >= BLOCK or row + 1 == batch.count:
                blocks.append(self.out.take())
        return blocks


# ---- Reading

cdef struct Fields:  # a walk through a message
    const unsigned char *at
    const unsigned char *end
    int field
    uint64_t number
    Slice value


cdef int damaged() except -1:
    raise ValueError("it is damaged")


cdef inline Fields fields_of(Slice message) noexcept:
    cdef const unsigned char *at = <const unsigned char *>message.at
    return Fields(at, at + message.size, 0, 0, Slice("", 0))


cdef int read_varint(Fields *walk) except -1:
    cdef int shift = 0
    walk.number = 0
    while walk.at < walk.end and shift < 64:
        walk.number |= <uint64_t>(walk.at[0] & 127) << shift
        shift += 7
        walk.at += 1
        if walk.at[-1] < 128:
            return 0
    return damaged()


cdef bint next_field(Fields *walk) except -1:
    if walk.at == walk.end:
        return False
    read_varint(walk)
    cdef int form = walk.number & 7
    walk.field = walk.number >> 3
    if form != 1:
        read_varint(walk)
    walk.value = Slice(<const char *>walk.at, walk.number if form == 2 else 8 * form)
    if form > 2 or walk.value.size > <size_t>(walk.end - walk.at):
        damaged()
    walk.at += walk.value.size
    return True


cdef Fields field_of(Slice message, int field) except *:
    cdef Fields walk = fields_of(message)
    while next_field(&walk):
        if walk.field == field:
            return walk
    return fields_of(Slice("", 0))


def field(bytes message not None, int number):
    """Return the bytes of the first field with that number, which are empty if there is none."""
    cdef Slice value = field_of(slice_of(message), number).value
    return value.at[:value.size]


@cython.final
cdef class Decoder:
    """A decoder reads one block. `tracks` has each track's process and thread, from track 1."""

    cdef bytes block
    cdef Fields packets
    cdef list tracks, interned
    cdef Buffer arguments

    def __cinit__(self, bytes block not None, list tracks not None):
        self.block = block
        self.packets = fields_of(slice_of(block))
        self.tracks = tracks
        self.interned = [b""]
        self.arguments = Buffer()

    cdef Slice text_of(self, uint64_t id) except *:
        if id >= <size_t>len(self.interned):
            damaged()
        return slice_of(self.interned[id])

    cdef int read_argument(self, Slice message) except -1:
        cdef Buffer out = self.arguments
        cdef Fields walk = fields_of(message)
        cdef double real
        out.put(literal("," if out.size else "{"))
        while next_field(&walk):
            if walk.field == ARGUMENT_NAME:
                add_string(out, self.text_of(walk.number))
                out.put(literal(":"))
            elif walk.field == INTEGER:
                written(out, put_signed(room(out, 32), walk.number))
            elif walk.field == UNSIGNED:
                out.put(slice_of(b"%d" % int(walk.number)))
            elif walk.field == REAL and walk.value.size == 8:
                memcpy(&real, walk.value.at, 8)
                out.put(slice_of(repr(real).encode()))
            elif walk.field == BOOLEAN:
                out.put(literal("true" if walk.number else "false"))
            elif walk.field == TEXT:
                add_string(out, walk.value)
            else:
                out.put(walk.value)
        if walk.field == ARGUMENT_NAME:
            out.put(literal("null"))
        return 0

    cdef bint read_event(self, Batch batch, int64_t time, Slice message) except -1:
        """Take one event. Return False if it needs a row, and the batch has no room."""
        cdef Row row = Row(time, 0, 0, 0, 0, 0, 0, SPAN)
        cdef Fields walk = fields_of(message)
        cdef Slice domain = Slice("", 0), name = domain
        cdef uint64_t type = 0, phase = 0
        cdef size_t last = batch.count - 1
        self.arguments.size = 0
        while next_field(&walk):
            if walk.field == TRACK:
                if not 0 < walk.number <= <size_t>len(self.tracks):
                    damaged()
                row.pid, row.tid = self.tracks[walk.number - 1]
            elif walk.field == TYPE:
                type = walk.number
            elif walk.field == CATEGORY:
                domain = self.text_of(walk.number)
            elif walk.field == NAME:
                name = self.text_of(walk.number)
            elif walk.field == CORRELATION:
                row.correlation = walk.number
            elif walk.field == ARGUMENT:
                self.read_argument(walk.value)
            elif walk.field == LEGACY:
                phase = field_of(walk.value, PHASE).number
        if not -(1LL << 61) < time < 1LL << 61 or batch.count == 0 and type in (0, END):
            damaged()
        if type == END:
            batch.rows.duration[last] = max(time - batch.rows.start[last], 0)
        elif phase == c"s":
            batch.rows.origin[last] = time - 1
            batch.rows.origin_tid[last] = row.tid
        elif type:
            if is_full(batch):
                return False
            row.kind = INSTANT if type == POINT else COUNTER if type == COUNT else (
                DEVICE if equals(domain, "device.completed") else SPAN)
            row.domain = batch.names.add(literal("device") if row.kind == DEVICE else domain)
            row.name = batch.names.add(name)
            self.arguments.put(literal("}"))
            batch.add(&row, contents(self.arguments))
        return True

    def fill(self, Batch batch not None):
        """Fill the batch, and return False once the block has ended."""
        cdef Fields before = self.packets, walk, entry
        cdef int64_t time
        while next_field(&self.packets):
            walk = fields_of(self.packets.value)
            time = 0
            while next_field(&walk):
                if walk.field == TIME:
                    time = walk.number
                elif walk.field == INTERNED:
                    entry = fields_of(walk.value)
                    next_field(&entry)
                    entry = field_of(entry.value, 2)
                    self.interned.append(entry.value.at[:entry.value.size])
                elif walk.field == EVENT and not self.read_event(batch, time, walk.value):
                    self.packets = before
                    return True
            before = self.packets
        return False
