"""This module finds what a thread was doing at each moment, and the events that mark its steps.

Each span has a level, or none. A moment belongs to the highest level that is open then. Events
come in the order of their ends, so read backwards, a level is open down to the earliest start that
has been seen of it, and nothing else need be remembered.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint32_t
from libc.string cimport memset

from .batch cimport COUNTER, DEVICE, SPAN, Batch, Columns
from .buffers cimport Buffer, Slice, key_of, room

from array import array


cdef enum:  # levels, as in LEVELS. Those before FORWARD are of other threads.
    IDLE
    ANY_COLLECTIVE
    ANY_GC
    ANY_BACKWARD
    ANY_WAIT
    ANY_COMPILE
    FORWARD
    OPTIMIZER
    BACKWARD
    COLLECTIVE
    WAIT
    GC
    DATA
    COMPILE
    LEVEL_COUNT


cdef enum:  # what `classify` may add to a level
    LEVEL_MASK = 15
    MARK = 16
    WINDOW = 32


cdef enum:  # nanoseconds
    SHORTEST_PAUSE = 1000000
    ENGINE = 200000  # The autograd engine's own work between two nodes takes less.


LEVELS = (
    "idle", "any collective", "any gc", "any backward", "any device_wait", "any compile",
    "forward", "optimizer", "backward", "collective", "device_wait", "gc", "data", "compile",
)
IS_MARK, IS_WINDOW = <int>MARK, <int>WINDOW


cdef bytes text_of(Batch batch, uint32_t id):
    cdef Slice text = key_of(batch.names, id)
    return text.at[:text.size]


@cython.final
cdef class Kinds:
    """This asks `classify` once for each name of a batch."""

    def __cinit__(self, Batch batch not None, classify):
        self.batch, self.classify, self.memory = batch, classify, Buffer()
        self.known = <Known *>room(self.memory, batch.names.count * sizeof(Known))
        memset(self.known, 0, batch.names.count * sizeof(Known))

    cdef int ask(self, size_t row) except -1:
        cdef uint32_t domain = self.batch.rows.domain[row], name = self.batch.rows.name[row]
        self.known[name] = Known(
            domain + 1, self.classify(text_of(self.batch, domain), text_of(self.batch, name)))
        return self.known[name].kind


@cython.final
cdef class Activity:
    """This says how many events a thread has, collections aside, and when they begin and end."""

    cdef readonly int64_t count, operators, first, last, last_operator
    cdef bint is_in_backward

    def __cinit__(self):
        self.first = INT64_MAX


def find_marks(Batch batch not None, classify, dict threads):
    """Bring the `Activity` of each (pid, tid) up to date, and return the spans that are marks.

    Each is a pid, a tid, a level, a domain, a name, a start and an end. The first backward node
    after a mark is one too.
    """
    cdef const Columns *rows = &batch.rows
    cdef Kinds kinds = Kinds(batch, classify)
    cdef Activity thread = None
    cdef int32_t pid = 0, tid = 0
    cdef int kind, level
    cdef size_t row
    cdef int64_t end
    marks = []
    for row in range(batch.count):
        kind = kind_of(kinds, row)
        level, end = kind & LEVEL_MASK, rows.start[row] + rows.duration[row]
        if level == GC or rows.kind[row] in (COUNTER, DEVICE) or rows.task[row] < 0:
            continue
        if thread is None or rows.pid[row] != pid or rows.tid[row] != tid:
            pid, tid = rows.pid[row], rows.tid[row]
            thread = threads.get((pid, tid)) or threads.setdefault((pid, tid), Activity())
        thread.count += 1
        if level == FORWARD:
            thread.operators += 1
            thread.last_operator = end
        thread.first, thread.last = min(thread.first, rows.start[row]), max(thread.last, end)
        if rows.kind[row] == SPAN and (
            kind & MARK or level == BACKWARD and not thread.is_in_backward
        ):
            thread.is_in_backward = level == BACKWARD
            marks.append((pid, tid, level, text_of(batch, rows.domain[row]),
                          text_of(batch, rows.name[row]), rows.start[row], end))
    return marks


@cython.final
cdef class Sweep:
    """A sweep divides a thread's time among the levels. `sweep` gives it the batches, last first.

    `edges` are times in order. For each interval between two, `totals` has an int64 for each of
    LEVELS. `samples` are times in order too, and `levels` has the level at each, or 255. A pause is
    a long stretch in which no level is open: `on_pause` gets its start, its end, and the name of
    the event before it. With `has_windows`, only the time inside windows counts.
    """

    cdef readonly bytearray totals, levels
    cdef bytes edge_bytes, sample_bytes
    cdef const int64_t *edges
    cdef const int64_t *samples
    cdef int64_t *sums
    cdef object on_pause
    cdef int32_t tid
    cdef Py_ssize_t interval, sample
    cdef int64_t now, window
    cdef int64_t since[LEVEL_COUNT]

    def __cinit__(self, int tid, edges, samples, on_pause, bint has_windows):
        if len(edges) < 2:
            raise ValueError("a sweep needs two edges")
        self.tid, self.on_pause = tid, on_pause
        self.edge_bytes = array("q", edges).tobytes()
        self.sample_bytes = array("q", samples).tobytes()
        self.edges = <const int64_t *><const char *>self.edge_bytes
        self.samples = <const int64_t *><const char *>self.sample_bytes
        self.totals = bytearray(8 * <int>LEVEL_COUNT * (len(edges) - 1))
        self.sums = <int64_t *><char *>self.totals
        self.levels = bytearray(b"\xff") * len(samples)
        self.interval, self.sample = len(edges) - 2, len(samples)
        self.now = self.edges[self.interval + 1]
        self.window = INT64_MAX if has_windows else self.edges[0]
        for level in range(<int>LEVEL_COUNT):
            self.since[level] = INT64_MAX
        self.since[<int>IDLE] = self.edges[0]

    cdef int go_back_to(self, int64_t time, Batch batch, size_t row) except -1:
        cdef int64_t start
        cdef int level
        time = max(time, self.edges[0])
        while self.now > time:
            if self.window >= self.now:
                self.now = time
                break
            while self.edges[self.interval] >= self.now:
                self.interval -= 1
            level = LEVEL_COUNT - 1
            while self.since[level] >= self.now:
                level -= 1
            start = max(time, self.since[level], self.edges[self.interval], self.window)
            self.sums[self.interval * <int>LEVEL_COUNT + level] += self.now - start
            while self.sample and self.samples[self.sample - 1] > start:
                self.sample -= 1
                if self.samples[self.sample] <= self.now:
                    self.levels[self.sample] = level
            if level == IDLE and self.now - start >= SHORTEST_PAUSE:
                self.on_pause(start, self.now,
                              b"" if batch is None else text_of(batch, batch.rows.name[row]))
            self.now = start
        return 0

    cdef inline int take(self, Batch batch, size_t row, int kind) except -1:
        cdef int64_t start = batch.rows.start[row], end = start + batch.rows.duration[row]
        cdef int level = kind & LEVEL_MASK
        if batch.rows.tid[row] != self.tid and level >= FORWARD:
            level = (ANY_BACKWARD if level == BACKWARD else ANY_GC if level == GC
                     else ANY_COMPILE if level == COMPILE else ANY_WAIT if level == WAIT else IDLE)
        if level == IDLE and not kind & WINDOW:
            return 0
        cdef bint is_backward = level == BACKWARD or level == ANY_BACKWARD
        if is_backward and self.since[level] <= self.now and self.since[level] - end < ENGINE:
            self.since[level] = min(self.since[level], end)
        self.go_back_to(end, batch, row)
        if is_backward:  # An optimizer that is given a closure runs both passes inside its step.
            self.since[<int>OPTIMIZER] = INT64_MAX
        if kind & WINDOW:
            self.window = min(self.window, start)
        self.since[level] = min(self.since[level], start)
        return 0

    def finish(self):
        self.go_back_to(self.edges[0], None, 0)


def sweep(Batch batch not None, classify, dict sweeps):
    """Give each row to the `Sweep` of its process, if that has one."""
    cdef const Columns *rows = &batch.rows
    cdef Kinds kinds = Kinds(batch, classify)
    cdef Sweep own = None
    cdef int64_t pid = INT64_MAX
    cdef Py_ssize_t row
    for row in range(<Py_ssize_t>batch.count - 1, -1, -1):
        if rows.pid[row] != pid:
            pid = rows.pid[row]
            own = sweeps.get(pid)
        if own is not None and rows.kind[row] == SPAN and rows.task[row] >= 0:
            own.take(batch, row, kind_of(kinds, row))
