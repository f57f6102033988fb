"""A sorter takes more events than memory holds: sorted runs wait in a `Spill`, and are merged."""

cimport cython
from libc.stdint cimport INT64_MAX
from libc.string cimport memcpy, memset

from ...platform.memory cimport padded
from .batch cimport DEVICE, Columns, Row, is_full
from .buffers cimport key_of, put_slice, room

from .batch import COLUMNS


cdef enum:
    PIECE = 48 << 10  # bytes of each run that are in memory during the merge

ROOM = 8 << 20  # bytes of a run


cdef struct SortKey:
    Order order
    size_t offset


cdef inline bint is_before(const Order *a, const Order *b) noexcept:
    if a.first != b.first:
        return a.first < b.first
    return a.second < b.second if a.second != b.second else a.third < b.third


cdef void sort(SortKey *places, SortKey *spare, size_t count) noexcept:
    """Sort by merging, which is stable, and quick where long stretches are in order already."""
    cdef size_t half = count // 2, left = 0, right = half, at = 0
    if count < 2:
        return
    sort(places, spare, half)
    sort(places + half, spare, count - half)
    if not is_before(&places[half].order, &places[half - 1].order):
        return
    memcpy(spare, places, half * sizeof(SortKey))
    while left < half:
        if right < count and is_before(&places[right].order, &spare[left].order):
            places[at] = places[right]
            right += 1
        else:
            places[at] = spare[left]
            left += 1
        at += 1


cdef void clear(Event *event) noexcept:
    memset(&event.of, 0, sizeof(Numbers))
    for i in range(<int>TEXT_COUNT):
        event.texts[i] = Slice("", 0)


cdef inline uint32_t *ids_of(const Columns *rows, int text) noexcept:
    cdef uint32_t *columns[<int>TEXT_COUNT]
    columns[:] = [rows.domain, rows.name, rows.line, rows.range, rows.module, rows.shape,
                  rows.operator_name, rows.arguments]
    return columns[text]


cdef void read_row(Batch batch, size_t at, Event *event) noexcept:
    cdef const Columns *rows = &batch.rows
    event.of = Numbers(
        rows.start[at], rows.duration[at], rows.origin[at], rows.bytes[at], rows.task[at],
        rows.correlation[at], rows.pid[at], rows.tid[at], rows.origin_tid[at], rows.kind[at],
        rows.failed[at], rows.unfinished[at], 0)
    for i in range(<int>ARGUMENTS):
        event.texts[i] = key_of(batch.names, ids_of(rows, i)[at])
    event.texts[<int>ARGUMENTS] = key_of(batch.arguments, rows.arguments[at])


cdef int add_to(Batch batch, const Event *event) except -1:
    """Make the event a row of the batch, which must have room."""
    cdef const Numbers *of = &event.of
    cdef Row row = Row(of.start, of.duration, of.correlation, of.pid, of.tid, 0, 0, of.kind)
    cdef size_t at = batch.count
    batch.append(&row)
    batch.rows.origin[at], batch.rows.origin_tid[at] = of.origin, of.origin_tid
    batch.rows.bytes[at], batch.rows.task[at] = of.bytes, of.task
    batch.rows.failed[at], batch.rows.unfinished[at] = of.failed, of.unfinished
    for i in range(<int>ARGUMENTS):
        if event.texts[i].size:
            ids_of(&batch.rows, i)[at] = batch.names.add(event.texts[i])
    if event.texts[<int>ARGUMENTS].size:
        batch.rows.arguments[at] = batch.store(event.texts[<int>ARGUMENTS])
    return 0


@cython.final
cdef class Run:
    """A run has events in order, as pieces that are read one at a time."""

    cdef object pieces
    cdef bytes piece
    cdef const Header *header
    cdef const char *end
    cdef size_t number

    cdef bint advance(self) except -1:
        if self.header != NULL:
            self.header = <const Header *>(<const char *>self.header + self.header.size)
        if <const char *>self.header == self.end:
            self.piece = next(self.pieces, b"")
            self.header = <const Header *><const char *>self.piece
            self.end = <const char *>self.header + len(self.piece)
        return <const char *>self.header != self.end

    cdef inline bint comes_before(self, Run other) noexcept:
        if self.number < other.number:
            return not is_before(&other.header.order, &self.header.order)
        return is_before(&self.header.order, &other.header.order)


cdef int sink(list heap, size_t at) except -1:
    cdef size_t child = 2 * at + 1, count = len(heap)
    while child < count:
        child += child + 1 < count and (<Run>heap[child + 1]).comes_before(<Run>heap[child])
        if (<Run>heap[at]).comes_before(<Run>heap[child]):
            break
        heap[at], heap[child] = heap[child], heap[at]
        at, child = child, 2 * child + 1
    return 0


@cython.final
cdef class Sorter:
    """Put all the events in, and then take them out. Those of one order stay as they came.

    With a `share` of 8, it takes an eighth of the usual memory.
    """

    def __cinit__(self, spill, share=1):
        self.spill, self.room, self.runs = spill, ROOM // share, []
        self.held, self.places = Buffer(), Buffer()

    cdef int put(self, Order order, const Event *event) except -1:
        cdef size_t size = sizeof(Header)
        for i in range(<int>TEXT_COUNT):
            size += event.texts[i].size
        size = padded(size)
        if self.held.size + size > self.room:
            self.runs.append(map(self.spill.get, self.pieces(self.spill.put)))
        cdef Header *header = <Header *>room(self.held, size)
        cdef char *at = <char *>(header + 1)
        header.order, header.of, header.size = order, event.of, size
        for i in range(<int>TEXT_COUNT):
            header.sizes[i] = event.texts[i].size
            if event.texts[i].size:
                at = put_slice(at, event.texts[i])
        cdef SortKey *place = <SortKey *>room(self.places, sizeof(SortKey))
        place.order, place.offset = order, self.held.size
        self.places.size += sizeof(SortKey)
        self.held.size += size
        return 0

    cdef list pieces(self, keep):
        """Sort the events that are held, and return what `keep` makes of each piece of them."""
        cdef size_t count = self.places.size // sizeof(SortKey), at
        cdef SortKey *spare = <SortKey *>room(self.places, self.places.size)
        cdef SortKey *places = <SortKey *>self.places.data
        cdef Buffer piece = Buffer()
        cdef const char *event
        sort(places, spare, count)
        kept = []
        for at in range(count):
            event = self.held.data + places[at].offset
            piece.put(Slice(event, (<const Header *>event).size))
            if piece.size >= PIECE or at + 1 == count:
                kept.append(keep(piece.take()))
        self.held.size = self.places.size = 0
        return kept

    cdef bint take(self, Event *event) except -1:
        """Give the next event, or return False. Its texts are valid until the next call."""
        cdef Run run
        if self.heap is None:
            self.runs.append(iter(self.pieces(bytes)))
            self.heap, self.held, self.places = [], None, None
            for pieces in self.runs:
                run = Run()
                run.pieces, run.number = pieces, len(self.heap)
                if run.advance():
                    self.heap.append(run)
            self.runs = None
            for number in reversed(range(len(self.heap))):
                sink(self.heap, number)
        elif self.heap and not (<Run>self.heap[0]).advance():
            self.heap[0] = self.heap[-1]
            self.heap.pop()
        if not self.heap:
            return False
        sink(self.heap, 0)
        cdef const Header *header = (<Run>self.heap[0]).header
        cdef const char *at = <const char *>(header + 1)
        event.of = header.of
        for i in range(<int>TEXT_COUNT):
            event.texts[i] = Slice(at, header.sizes[i])
            at += header.sizes[i]
        return True

    cdef int put_row(self, const Event *event) except -1:
        """Put it in a trace's order. Of two events with the same times, the first is the outer."""
        cdef int64_t end = event.of.start + event.of.duration
        cdef int64_t age = len(self.runs) * self.room + self.held.size
        return self.put(Order(end, -event.of.start, 0 if event.of.kind == DEVICE else -age), event)

    def take_work_from(self, Batch batch not None):
        """Move the batch's work on devices here."""
        cdef const uint8_t *kinds = batch.rows.kind
        cdef Event event
        cdef size_t at, first = INT64_MAX, left = batch.count, to, width
        cdef char *values
        for at in range(batch.count):
            if kinds[at] == DEVICE:
                read_row(batch, at, &event)
                self.put_row(&event)
                first, left = min(first, at), left - 1
        if left == batch.count:
            return
        was = (<const char *>kinds)[:batch.count]
        kinds = <bytes>was
        for name, width in COLUMNS.items():
            values, to = <bytearray>batch.columns[name], first
            for at in range(first, batch.count):
                if kinds[at] != DEVICE:
                    memcpy(values + to * width, values + at * width, width)
                    to += 1
        batch.count = left

    def fill(self, Batch batch not None):
        """Move the next events into the batch, and return whether there were any."""
        cdef Event event
        while not is_full(batch) and self.take(&event):
            add_to(batch, &event)
        return batch.count > 0

    @property
    def is_empty(self):
        return not (self.runs or self.heap or self.held is not None and self.held.size)
