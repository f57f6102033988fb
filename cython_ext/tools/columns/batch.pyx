"""A batch holds some thousands of a trace's events as columns. Readers make them for all else.

A batch holds its own texts, so nothing grows with the length of the trace.
"""

cimport cython
from libc.stdint cimport INT64_MIN
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from .buffers cimport contents, equals, literal, room, slice_of
from .json_text cimport (
    Members, add_normal, is_string, members_of, next_member, put_plain, read_integer,
)

# Each column's name, and the bytes of a value.
COLUMNS = {
    "start": 8, "duration": 8, "self": 8, "correlation": 8, "origin": 8, "bytes": 8,
    "task": 8, "origin_tid": 4, "pid": 4, "tid": 4, "lane": 4, "arguments": 4, "domain": 4,
    "name": 4, "line": 4, "range": 4, "path": 4, "module": 4, "shape": 4, "operator": 4,
    "kind": 1, "failed": 1, "unfinished": 1, "repeated": 1,
}
KINDS = "span", "instant", "device", "counter"


cdef struct RowOrder:
    int64_t end, start
    size_t row


cdef int compare_orders(const void *a, const void *b) noexcept nogil:
    cdef const RowOrder *first = <const RowOrder *>a
    cdef const RowOrder *second = <const RowOrder *>b
    if first.end != second.end:
        return -1 if first.end < second.end else 1
    if first.start != second.start:
        return -1 if first.start > second.start else 1
    return -1 if first.row < second.row else 1


cdef inline RowOrder order_of(const Columns *rows, size_t row) noexcept:
    return RowOrder(rows.start[row] + rows.duration[row], rows.start[row], row)


@cython.final
cdef class Batch:
    """A batch starts with `count` rows of zeros. Without `keeps_arguments`, only labels stay."""

    def __cinit__(self, size_t capacity, bint keeps_arguments, size_t count=0):
        cdef char **column = <char **>&self.rows
        self.since = INT64_MIN
        self.capacity = capacity
        self.count = count
        self.keeps_arguments = keeps_arguments
        self.names = Keys()
        self.arguments = Keys()
        self.scratch = Buffer()
        self.columns = {}
        for name, width in COLUMNS.items():
            self.columns[name] = values = bytearray(capacity * width)
            column[0] = <bytearray>values
            column += 1

    @property
    def is_full(self):
        return is_full(self)

    cdef bint append(self, const Row *row) noexcept:
        """Add a row, for which there must be room. Return False if it is left out."""
        cdef size_t at = self.count
        if row.start + row.duration < self.since:
            return False
        self.rows.start[at] = row.start
        self.rows.duration[at] = max(row.duration, 0)
        self.rows.correlation[at] = row.correlation
        self.rows.pid[at] = row.pid
        self.rows.tid[at] = row.tid
        self.rows.domain[at] = row.domain
        self.rows.name[at] = row.name
        self.rows.kind[at] = row.kind
        self.count += 1
        return True

    cdef int64_t store(self, Slice arguments) except -1:
        """Return their id. Where most rows have their own, looking for a repeat only costs time."""
        if self.arguments.count > 1024 and 2 * self.arguments.count > self.count:
            return self.arguments.append(arguments)
        return self.arguments.add(arguments)

    cdef int keep(self, Buffer members) except -1:
        """Make the last row's arguments of JSON members, each with a comma before it."""
        if self.keeps_arguments and members.size:
            members.put(literal("}"))
            members.data[0] = c"{"
            self.rows.arguments[self.count - 1] = self.store(contents(members))
        return 0

    cdef int add(self, const Row *row, Slice arguments) except -1:
        """Add a file's row. `arguments` is a JSON object, or nothing."""
        if self.append(row) and arguments.size > 2:
            self.read_arguments(self.count - 1, arguments)
        return 0

    cdef int64_t label(self, Slice value) except -1:
        """Return the id of a JSON string's text, or 0 for any other value."""
        if not is_string(value):
            return 0
        self.scratch.size = 0
        put_plain(self.scratch, value)
        return self.names.add(contents(self.scratch))

    cdef int read_arguments(self, size_t at, Slice arguments) except -1:
        cdef Members walk = members_of(arguments)
        cdef int more = next_member(&walk)
        while more > 0:
            if equals(walk.key, "line"):
                self.rows.line[at] = self.label(walk.value)
            elif equals(walk.key, "range"):
                self.rows.range[at] = self.label(walk.value)
            elif equals(walk.key, "module"):
                self.rows.module[at] = self.label(walk.value)
            elif equals(walk.key, "shapes"):
                self.rows.shape[at] = self.label(walk.value)
            elif equals(walk.key, "operator") and self.rows.kind[at] == DEVICE:
                self.rows.operator_name[at] = self.label(walk.value)
            elif equals(walk.key, "bytes" if self.rows.kind[at] == COUNTER else "allocated"):
                read_integer(walk.value, &self.rows.bytes[at])
            elif equals(walk.key, "task id"):
                read_integer(walk.value, &self.rows.task[at])
            elif equals(walk.key, "failed"):
                self.rows.failed[at] = equals(walk.value, "true")
            elif equals(walk.key, "unfinished"):
                self.rows.unfinished[at] = equals(walk.value, "true")
            more = next_member(&walk)
        if more < 0:
            raise ValueError("the arguments of an event are not a JSON object")
        if self.keeps_arguments and walk.key.at != NULL:
            self.scratch.size = 0
            add_normal(self.scratch, Slice(arguments.at, walk.at - arguments.at))
            self.rows.arguments[at] = self.store(contents(self.scratch))
        return 0

    def translate(self, str column, list texts):
        """Turn a column's indices into `texts` into ids."""
        cdef Buffer table = Buffer()
        cdef uint32_t *ids = <uint32_t *>room(table, 4 * len(texts))
        cdef uint32_t *values = <uint32_t *><char *><bytearray>self.columns[column]
        cdef size_t at, count = len(texts)
        for at in range(count):
            ids[at] = self.names.add(slice_of(texts[at])) if column != "arguments" else 0
        for at in range(self.count):
            if values[at] >= count:
                raise ValueError(f"its column {column!r} is damaged")
        if column != "arguments":
            for at in range(self.count):
                values[at] = ids[values[at]]
            return
        for at in range(self.count):
            text = texts[values[at]]
            values[at] = 0
            self.read_arguments(at, slice_of(text))

    def sort(self):
        """Sort the rows as they happen: by their ends, and a span after those inside it."""
        cdef size_t at, width
        cdef RowOrder before, after
        for at in range(1, self.count):
            before, after = order_of(&self.rows, at - 1), order_of(&self.rows, at)
            if compare_orders(&before, &after) > 0:
                break
        else:
            return
        cdef Buffer memory = Buffer()
        cdef RowOrder *orders = <RowOrder *>room(memory, self.count * (sizeof(RowOrder) + 8))
        cdef char *copy = <char *>(orders + self.count)
        cdef char *values
        for at in range(self.count):
            orders[at] = order_of(&self.rows, at)
        qsort(orders, self.count, sizeof(RowOrder), compare_orders)
        for name, width in COLUMNS.items():
            values = <bytearray>self.columns[name]
            memcpy(copy, values, self.count * width)
            for at in range(self.count):
                if width == 8:
                    (<uint64_t *>values)[at] = (<uint64_t *>copy)[orders[at].row]
                elif width == 4:
                    (<uint32_t *>values)[at] = (<uint32_t *>copy)[orders[at].row]
                else:
                    values[at] = copy[orders[at].row]
