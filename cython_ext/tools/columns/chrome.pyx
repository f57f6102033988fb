"""This module turns rows into Chrome's JSON events, and back. _formats/chrome.py has the rest."""

cimport cython
from libc.stdint cimport INT32_MAX, int64_t, uint64_t
from libc.string cimport memchr

from .batch cimport COUNTER, DEVICE, INSTANT, SPAN, Batch, Columns, Row, is_full
from .buffers cimport (
    Buffer, Slice, equals, key_of, literal, put_literal, put_slice,
    put_unsigned, room, slice_of, written,
)
from .json_text cimport (
    ESCAPED, Members, add_normal, as_unsigned, is_string, members_of, next_member, put_string,
    read_integer, skip_space,
)
from .hierarchy cimport Track, Tracks

cdef int64_t MAX_US = (1LL << 61) // 1000  # 73 years, so that no sum of two times overflows
MAX_MICROSECONDS = MAX_US


# ---- Writing

cdef char *put_microseconds(char *at, int64_t ns) noexcept:
    at[0] = c"-"
    cdef uint64_t size = ns if ns >= 0 else -<uint64_t>ns
    cdef unsigned int part = size % 1000
    at = put_unsigned(at + (ns < 0), size // 1000)
    at[0], at[1] = c".", c"0" + part // 100
    at[2], at[3] = c"0" + part // 10 % 10, c"0" + part % 10
    return at + 4


cdef char *put_arrow(char *at, const char *phase, uint64_t id, int64_t ns, Slice place) noexcept:
    at = put_unsigned(put_literal(at, ',\n{"name":"runs as","cat":"switchboard","id":'), id)
    at = put_microseconds(put_literal(put_literal(at, phase), ',"ts":'), ns)
    return put_literal(put_slice(at, place), "}")


cdef char *put_counted(char *at, Slice arguments) noexcept:
    """Write a counter's first argument as `args` and the rest as `more`, which is not drawn."""
    cdef Members walk = members_of(arguments)
    next_member(&walk)
    at = put_slice(put_literal(at, ',"args":'), Slice(arguments.at, walk.at - arguments.at))
    if walk.at[0] == c",":
        at = put_slice(put_literal(at, '},"more":{'), Slice(walk.at + 1, walk.end - walk.at - 2))
    return put_literal(at, "}}")


@cython.final
cdef class Encoder:
    """This writes rows. `places` has the members that put an event on each track, from track 1."""

    cdef Tracks tracks
    cdef list places
    cdef uint64_t arrows
    cdef Buffer out

    def __cinit__(self, Tracks tracks not None, list places not None):
        self.tracks = tracks
        self.places = places
        self.out = Buffer()

    def encode(self, Batch batch not None):
        """Return the batch's events, each with a comma before it."""
        cdef const Columns *rows = &batch.rows
        cdef Slice name, domain, arguments, place
        cdef char *at
        cdef size_t row
        cdef int64_t track
        for row in range(batch.count):
            name = key_of(batch.names, rows.name[row])
            domain = key_of(batch.names, rows.domain[row])
            arguments = key_of(batch.arguments, rows.arguments[row])
            place = slice_of(self.places[self.tracks.of_row(batch, row) - 1])
            at = room(self.out, ESCAPED * (name.size + domain.size) + arguments.size + 1024)
            at = put_string(put_literal(at, ',\n{"name":'), name)
            if rows.kind[row] == DEVICE:
                at = put_literal(at, ',"cat":"device.completed"')
            elif rows.kind[row] != COUNTER or domain.size:
                at = put_string(put_literal(at, ',"cat":'), domain)
            at = put_slice(put_microseconds(put_literal(at, ',"ts":'), rows.start[row]), place)
            if rows.kind[row] == INSTANT:
                at = put_literal(at, ',"ph":"i","s":"t"')
            elif rows.kind[row] == COUNTER:
                at = put_literal(at, ',"ph":"C"')
            else:
                at = put_microseconds(put_literal(at, ',"ph":"X","dur":'), rows.duration[row])
            if rows.correlation[row]:
                at = put_unsigned(put_literal(at, ',"correlation":'), rows.correlation[row])
            if rows.kind[row] == COUNTER and arguments.size:
                at = put_counted(at, arguments)
            elif arguments.size:
                at = put_literal(put_slice(put_literal(at, ',"args":'), arguments), "}")
            else:
                at = put_literal(at, ',"args":{}}')
            if rows.origin_tid[row] and rows.kind[row] == DEVICE:
                self.arrows += 1
                track = self.tracks.find(Track(rows.pid[row], rows.origin_tid[row], 0))
                at = put_arrow(at, ',"ph":"s"', self.arrows, rows.origin[row],
                               slice_of(self.places[track - 1]))
                at = put_arrow(at, ',"ph":"f","bp":"e"', self.arrows, rows.start[row], place)
            written(self.out, at)
        return self.out.take()


def normal(bytes value not None):
    """Return the JSON in the spelling that Perfetto needs."""
    cdef Buffer out = Buffer()
    add_normal(out, slice_of(value))
    return out.take()


# ---- Reading

cdef bint read_nanoseconds(Slice value, int64_t *ns) noexcept:
    """Read microseconds with at most three decimals, and return whether it was such a time."""
    cdef const char *point = <const char *>memchr(value.at, c".", value.size)
    cdef Slice whole = Slice(value.at, point - value.at if point != NULL else value.size)
    cdef Slice part = Slice(value.at + whole.size + 1, value.size - whole.size - 1)
    cdef int64_t decimals = 0
    if point != NULL and not (part.size <= 3 and read_integer(part, &decimals)):
        return False
    if not read_integer(whole, ns) or not -MAX_US < ns[0] < MAX_US:
        return False
    decimals *= 100 if part.size == 1 else 10 if part.size == 2 else 1
    ns[0] = 1000 * ns[0] + (-decimals if value.at[0] == c"-" else decimals)
    return True


cdef int read_id(Slice value) noexcept:
    cdef int64_t number = 0
    return number if read_integer(value, &number) and 0 <= number <= INT32_MAX else 0


cdef const char *read_fields(const char *at, const char *end, Fields *event) noexcept:
    """Return the event's end, or NULL if it is invalid or cut off."""
    cdef Members walk = members_of(Slice(at, end - at))
    cdef size_t i
    for i in range(sizeof(Fields) // sizeof(Slice)):
        (<Slice *>event)[i] = Slice("", 0)
    cdef int more = next_member(&walk)
    while more > 0:
        if equals(walk.key, "name"):
            event.name = walk.value
        elif equals(walk.key, "cat"):
            event.domain = walk.value
        elif equals(walk.key, "ts"):
            event.start = walk.value
        elif equals(walk.key, "pid"):
            event.pid = walk.value
        elif equals(walk.key, "tid"):
            event.tid = walk.value
        elif equals(walk.key, "ph"):
            event.phase = walk.value
        elif equals(walk.key, "dur"):
            event.duration = walk.value
        elif equals(walk.key, "args"):
            event.arguments = walk.value
        elif equals(walk.key, "correlation"):
            event.correlation = walk.value
        elif equals(walk.key, "more"):
            event.more = walk.value
        elif equals(walk.key, "s"):
            event.scope = walk.value
        elif equals(walk.key, "thread"):
            event.thread = walk.value
        elif memchr(walk.key.at, c"\\", walk.key.size) != NULL:
            return NULL
        more = next_member(&walk)
    return walk.at if more == 0 else NULL


cdef bint add_event(Batch batch, const Fields *event) except -1:
    """Add a plain row or arrow. For any other event, do nothing and return False."""
    cdef Row row = Row(0, 0, as_unsigned(event.correlation), read_id(event.pid),
                       read_id(event.thread if event.thread.size else event.tid), 0, 0, SPAN)
    if event.start.size and not read_nanoseconds(event.start, &row.start):
        return False
    if equals(event.phase, '"f"'):
        return True
    if equals(event.phase, '"s"'):  # it follows the work that it points to
        if batch.count and batch.rows.kind[batch.count - 1] == DEVICE:
            batch.rows.origin[batch.count - 1] = row.start
            batch.rows.origin_tid[batch.count - 1] = row.tid
        return True
    if equals(event.phase, '"X"'):
        if not (event.duration.size and read_nanoseconds(event.duration, &row.duration)):
            return False
        row.kind = DEVICE if equals(event.domain, '"device.completed"') else SPAN
    elif equals(event.phase, '"i"') and not event.duration.size:
        row.kind = INSTANT
    elif equals(event.phase, '"C"'):
        row.kind = COUNTER
    else:
        return False
    if (
        is_full(batch)
        or not is_string(event.name) or not (is_string(event.domain) or row.kind == COUNTER)
        or event.arguments.size and event.arguments.at[0] != c"{"
        or equals(event.name, '"never freed"') and not equals(event.scope, '"t"')
    ):
        return False
    row.name = batch.label(event.name)
    row.domain = batch.label(literal('"device"') if row.kind == DEVICE else event.domain)
    if row.kind != COUNTER or event.more.size <= 2 or event.more.at[0] != c"{":
        batch.add(&row, event.arguments)
        return True
    first, more = event.arguments.at[:event.arguments.size], event.more.at[:event.more.size]
    joined = first[:-1] + b"," + more[1:] if first[1:-1].strip() and more[1:-1].strip() else first
    batch.add(&row, slice_of(joined))
    return True


def count_lines(bytes text not None):
    """Return the number of line feeds, several times as fast as `count` does."""
    cdef const char *at = text
    cdef const char *end = at + len(text)
    cdef size_t count = 0
    while (at := <const char *>memchr(at, c"\n", end - at)) != NULL:
        at, count = at + 1, count + 1
    return count


def decode(bytes text not None, Batch batch not None):
    """Take events, each with a comma before it, up to the first that needs more care or room.

    Gives the number of bytes taken.
    """
    cdef const char *first = text
    cdef const char *end = first + len(text)
    cdef const char *taken = first
    cdef const char *at
    cdef Fields event
    while True:
        at = skip_space(taken, end)
        at = read_fields(at + 1, end, &event) if at < end and at[0] == c"," else NULL
        if at == NULL or not add_event(batch, &event):
            return taken - first
        taken = at
