"""This module finds what lies inside what: each event's self time, range, path and lane.

Events come in the order of their ends, so they are read backwards. A span then comes before those
inside it, and only the spans around the present moment need be remembered.

A viewer drops a span that overlaps another of its thread without nesting. Such a span gets a
lane above 0, which is a track of its own beside the thread's. So does a span that would seem to
lie in another task's, and what lies in it follows it there.
"""

cimport cython
from libc.stdint cimport INT64_MAX
from libc.string cimport memcmp, memmove

from .batch cimport COUNTER, DEVICE, SPAN, Columns, is_inside_thread
from .buffers cimport Slice, contents, equals, key_of, literal, room, slice_of

import struct


cdef enum:
    MAX_OVERLAPS = 64  # spans that began later and are still open; past that, they get no children
    MAX_PATH = 4096  # bytes
    MAX_NAMESAKE = 256  # how many spans further out one of the same name is looked for


@cython.final
cdef class Tracks:
    """This numbers a viewer's tracks, from 1."""

    def __cinit__(self):
        self.keys = Keys()
        self.scratch = Buffer()

    cdef int64_t find(self, Track track) except -1:
        if self.last_id == 0 or memcmp(&track, &self.last, sizeof(Track)):
            self.last_id = self.keys.add(Slice(<const char *>&track, sizeof(Track)))
            self.last = track
        return self.last_id

    cdef int64_t of_row(self, Batch batch, size_t at) except -1:
        cdef Track track = Track(batch.rows.pid[at], batch.rows.tid[at], batch.rows.lane[at])
        if batch.rows.kind[at] != COUNTER:
            return self.find(track)
        track.lane = equals(key_of(batch.names, batch.rows.domain[at]), "counters")
        self.scratch.size = 0
        self.scratch.put(Slice(<const char *>&track, sizeof(Track)))
        self.scratch.put(key_of(batch.names, batch.rows.name[at]))
        self.scratch.put(Slice("", 1))
        return self.keys.add(contents(self.scratch))

    def all(self):
        """Return the process, thread and lane of each, and the name if it is a counter's.

        A counter of bytes has the lane 0, and a tool's own the lane 1.
        """
        found = []
        for key in self.keys.keys()[1:]:
            name = key[sizeof(Track):]
            found.append((*struct.unpack_from("iiI", key), name[:-1] if name else None))
        return found


cdef struct Around:  # a span that earlier events may lie in
    int64_t start
    int64_t covered  # where the earliest of its children so far starts
    int64_t self_time
    uint32_t batch, row
    uint32_t range, path
    uint32_t lane
    uint32_t domain, name


cdef struct Drawn:  # a span on lane 0
    int64_t start, task


cdef struct Lane:
    int64_t start  # of its earliest span so far
    uint32_t number


cdef Around *holder(Buffer spans, int64_t start) noexcept:
    """Return the innermost of the spans that had begun by then, or NULL."""
    cdef Around *around = <Around *>spans.data
    cdef size_t low = 0, high = spans.size // sizeof(Around), middle
    while low < high:
        middle = (low + high) // 2
        if around[middle].start > start:
            high = middle
        else:
            low = middle + 1
    return &around[low - 1] if low else NULL


cdef inline bint has_namesake(const Around *around, size_t depth, const Columns *rows,
                              size_t row) noexcept:
    """Return whether one of the spans around that row has its domain and name."""
    cdef size_t at
    for at in range(depth - min(depth, <size_t>MAX_NAMESAKE), depth):
        if around[at].name == rows.name[row] and around[at].domain == rows.domain[row]:
            return True
    return False


@cython.final
cdef class Thread:
    cdef Buffer around  # outside any task, by start
    cdef dict tasks  # the same for each task
    cdef Buffer drawn  # the spans on lane 0 that are around the present moment
    cdef Buffer lanes  # the others, as a heap with the latest start on top
    cdef int64_t end  # of the last event that came in order
    cdef int64_t given_end  # the same, among those with a given time, which may be recorded late

    def __cinit__(self):
        self.around = Buffer()
        self.tasks = {}
        self.drawn = Buffer()
        self.lanes = Buffer()
        self.end = self.given_end = INT64_MAX

    cdef Buffer around_task(self, int64_t task):
        if task == 0:
            return self.around
        return self.tasks.get(task) or self.tasks.setdefault(task, Buffer())

    cdef bint comes_in_order(self, int64_t end, int64_t task) noexcept:
        cdef int64_t *last = &self.end if task >= 0 else &self.given_end
        last[0] = min(end, last[0])
        return end == last[0]

    cdef bint fits_first_lane(self, int64_t start, int64_t end, int64_t task,
                              bint must_be_own) except -1:
        """Put the span on lane 0 if it nests there, and return whether it did.

        Perfetto's protobuf cannot nest two spans that start together.
        """
        cdef const Drawn *drawn = <const Drawn *>self.drawn.data
        cdef size_t count = self.drawn.size // sizeof(Drawn)
        while count and drawn[count - 1].start >= end:
            count -= 1
        self.drawn.size = sizeof(Drawn) * count
        if count and drawn[count - 1].start >= start:
            return False
        if count and must_be_own and drawn[count - 1].task != task and not (
            drawn[count - 1].task == 0 and is_inside_thread(task)
        ):
            return False
        (<Drawn *>room(self.drawn, sizeof(Drawn)))[0] = Drawn(start, task)
        self.drawn.size += sizeof(Drawn)
        return True

    cdef int64_t other_lane(self, int64_t start, int64_t end) except -1:
        room(self.lanes, sizeof(Lane))
        cdef Lane *heap = <Lane *>self.lanes.data
        cdef size_t count = self.lanes.size // sizeof(Lane), at = 0, child = 1
        cdef Lane lane = Lane(start, count + 1)
        if count and heap[0].start > end:
            lane.number = heap[0].number
            while child < count:
                child += child + 1 < count and heap[child + 1].start > heap[child].start
                if heap[child].start <= start:
                    break
                heap[at] = heap[child]
                at = child
                child = 2 * at + 1
        else:
            self.lanes.size += sizeof(Lane)
            at = count
            while at and heap[(at - 1) // 2].start < start:
                heap[at] = heap[(at - 1) // 2]
                at = (at - 1) // 2
        heap[at] = lane
        return lane.number


@cython.final
cdef class Hierarchy:
    """Give it the batches last first. `ranges` are the domains whose spans are ranges."""

    cdef readonly Tracks tracks
    # By batch, the self times that were not known when it was given: rows and values.
    cdef readonly dict late
    cdef readonly size_t out_of_order
    cdef readonly size_t overlapped  # spans that were given up for MAX_OVERLAPS
    cdef list ranges
    cdef bint wants_paths
    cdef dict threads
    cdef Batch batch
    cdef uint32_t number
    cdef Buffer scratch

    def __cinit__(self, list ranges, bint wants_paths):
        self.tracks = Tracks()
        self.late = {}
        self.threads = {}
        self.scratch = Buffer()
        self.ranges = ranges
        self.wants_paths = wants_paths

    cdef int close_last(self, Buffer spans) except -1:
        spans.size -= sizeof(Around)
        cdef const Around *span = <const Around *>(spans.data + spans.size)
        if span.batch == self.number:
            self.batch.rows.self_time[span.row] = span.self_time
        else:
            self.late.setdefault(span.batch, []).append((span.row, span.self_time))
        return 0

    cdef int64_t path_in(self, uint32_t outer, uint32_t name) except -1:
        """Return the id of a path: the names from the outermost in, with a zero before each."""
        self.scratch.size = 0
        self.scratch.put(key_of(self.batch.names, outer))
        if self.scratch.size > MAX_PATH:
            return outer
        self.scratch.put(Slice("", 1))
        self.scratch.put(key_of(self.batch.names, name))
        return self.batch.names.add(contents(self.scratch))

    cdef Py_ssize_t depth_in(self, Buffer spans, int64_t start, int64_t end) except -1:
        """Close the spans that begin after that one, and return how many of the rest hold it."""
        cdef const Around *around = <const Around *>spans.data
        cdef size_t count = spans.size // sizeof(Around)
        while count and around[count - 1].start > start and (
            around[count - 1].start >= end
            or count > MAX_OVERLAPS and around[count - 1 - MAX_OVERLAPS].start > start
        ):
            self.overlapped += around[count - 1].start < end
            self.close_last(spans)
            count -= 1
        while count and around[count - 1].start > start:
            count -= 1
        return count

    cdef int place(self, Thread thread, size_t row, bint is_range, bint has_arrows) except -1:
        """Place an event on the host that has come in order. An arrow starts only on lane 0."""
        cdef const Columns *rows = &self.batch.rows
        cdef int64_t start = rows.start[row], end = start + rows.duration[row]
        cdef int64_t task = rows.task[row]
        cdef Buffer spans = thread.around_task(task)
        room(spans, sizeof(Around))
        cdef Around *around = <Around *>spans.data
        cdef size_t at = self.depth_in(spans, start, end)
        cdef Around *outer = &around[at - 1] if at else NULL
        if task and outer != NULL and outer.lane and not has_arrows and (
            outer.start < start and end <= outer.covered
        ):
            rows.lane[row] = outer.lane
        elif rows.kind[row] == SPAN and not (
            task >= 0 and thread.fits_first_lane(start, end, task, not has_arrows)
        ):
            rows.lane[row] = thread.other_lane(start, end)
        if outer == NULL and is_inside_thread(task):
            outer = holder(thread.around, start)
        if outer != NULL and start < outer.covered:
            outer.self_time -= min(end, outer.covered) - start
            outer.covered = start
        rows.repeated[row] = rows.kind[row] == SPAN and has_namesake(around, at, rows, row)
        if is_range:
            rows.range[row] = rows.name[row]
        elif outer != NULL and outer.range:  # Otherwise it keeps the one that its reader has found.
            rows.range[row] = outer.range
        if self.wants_paths:
            rows.path[row] = self.path_in(outer.path if outer != NULL else 0, rows.name[row])
        if start < end:
            if at * sizeof(Around) < spans.size:
                memmove(&around[at + 1], &around[at], spans.size - at * sizeof(Around))
            around[at] = Around(start, end, end - start, self.number, row, rows.range[row],
                                rows.path[row], rows.lane[row], rows.domain[row], rows.name[row])
            spans.size += sizeof(Around)
        return 0

    cdef int carry_over(self, Batch batch) except -1:
        """Forget the tasks that have not begun yet, and give the other spans' names new ids."""
        cdef Thread thread
        cdef Buffer spans
        cdef Around *span
        cdef int64_t now
        for thread in self.threads.values():
            for task, spans in list(thread.tasks.items()):
                now = thread.end if task > 0 else thread.given_end
                while spans.size and (<Around *>(spans.data + spans.size))[-1].start > now:
                    self.close_last(spans)
                if not spans.size:
                    del thread.tasks[task]
            for spans in [thread.around, *thread.tasks.values()]:
                span = <Around *>spans.data
                while <char *>span < spans.data + spans.size:
                    span.range = batch.names.add(key_of(self.batch.names, span.range))
                    span.path = batch.names.add(key_of(self.batch.names, span.path))
                    span.domain = batch.names.add(key_of(self.batch.names, span.domain))
                    span.name = batch.names.add(key_of(self.batch.names, span.name))
                    span += 1
        return 0

    def add(self, Batch batch not None, uint32_t number):
        self.carry_over(batch)
        self.batch = batch
        self.number = number
        cdef const Columns *rows = &batch.rows
        cdef Thread thread = None
        cdef size_t row
        cdef int64_t start, end, id, last_id = 0, last_domain = -1
        cdef bint is_range = False, has_arrows = False, in_order
        ranges = {batch.names.add(slice_of(domain)) for domain in self.ranges}
        for row in range(batch.count - 1, -1, -1):
            rows.lane[row] = rows.repeated[row] = 0
            id = self.tracks.of_row(batch, row)
            if rows.kind[row] == COUNTER:
                continue
            if id != last_id:
                thread = self.threads.get(id) or self.threads.setdefault(id, Thread())
                last_id = id
            if rows.domain[row] != last_domain:
                last_domain = rows.domain[row]
                is_range = last_domain in ranges
                has_arrows = equals(key_of(batch.names, last_domain), "device")
            start, end = rows.start[row], rows.start[row] + rows.duration[row]
            in_order = thread.comes_in_order(end, rows.task[row])
            rows.self_time[row] = rows.duration[row]
            if rows.kind[row] == DEVICE:
                if self.wants_paths:
                    rows.path[row] = self.path_on_device(row)
                if rows.origin_tid[row]:
                    self.tracks.find(Track(rows.pid[row], rows.origin_tid[row], 0))
                if not (in_order and thread.fits_first_lane(start, end, 0, False)):
                    rows.lane[row] = thread.other_lane(start, end)
            elif in_order:
                self.place(thread, row, is_range and rows.kind[row] == SPAN, has_arrows)
            else:
                self.out_of_order += rows.task[row] >= 0 or rows.kind[row] == SPAN
                if self.wants_paths:
                    rows.path[row] = self.path_in(0, rows.name[row])
                if rows.kind[row] == SPAN:
                    rows.lane[row] = thread.other_lane(start, end)
            if rows.lane[row]:
                self.tracks.of_row(batch, row)

    cdef int64_t path_on_device(self, size_t row) except -1:
        cdef int64_t path = self.path_in(0, self.batch.names.add(literal("(device)")))
        if self.batch.rows.range[row]:
            path = self.path_in(path, self.batch.rows.range[row])
        return self.path_in(path, self.batch.rows.name[row])

    def finish(self):
        cdef Thread thread
        cdef Buffer spans
        self.number = -1
        for thread in self.threads.values():
            for spans in [thread.around, *thread.tasks.values()]:
                while spans.size:
                    self.close_last(spans)
        self.threads = self.batch = None
