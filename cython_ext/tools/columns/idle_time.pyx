"""This module finds when each device was busy, and what the host was doing when it was not.

The rows come last first, and all work on devices before any event of the host. So the gaps in a
device's work are known, and wait in a `Sorter`, when the host's spans pass by.
"""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN, UINT64_MAX, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .batch cimport DEVICE, SPAN, Batch, Columns
from .buffers cimport Buffer, Keys, Slice, key_of, room
from .sorter cimport OPERATOR, Event, Order, Sorter, clear
from .timeline cimport Kinds, kind_of

from array import array


cdef enum:  # as in CAUSES. A span has the highest of its own and those of the spans around it.
    PYTHON
    LAUNCH
    SYNC
    COMPILE
    DATA
    COLLECTIVE  # It is under way on any thread, and the host is outside operators.
    QUEUED
    UNKNOWN  # The process has no launch at all.
    UNRECORDED


cdef enum:  # what `classify` may say of work
    COMPUTATION
    COMMUNICATION
    COPY


cdef enum:
    LATENCY = 30000  # ns. Up to this, the gap before work that was queued is the device's own.


CAUSES = (
    "python", "launch", "sync", "compile", "data", "collective", "queued", "unknown", "unrecorded",
)
WORKS = "computation", "communication", "copy"


cdef struct Union:  # of stretches of time that come by their ends, the latest first
    int64_t since, total


cdef inline void cover(Union *times, int64_t start, int64_t end) noexcept:
    times.total += max(min(end, times.since) - start, 0)
    times.since = min(times.since, start)


cdef struct Doing:  # a span of the host. Its texts are ids in `Idle.texts`.
    int64_t start
    uint32_t cause, operator_name, line


cdef struct Blame:
    uint32_t cause, operator_name, line


@cython.final
cdef class Device:
    """This adds up one device's busy and idle time.

    `samples` are times in order, and `causes` has the cause at each, or 255 if the device was busy.

    `stalled` is the time that is put down to a sync although the next work had been launched.
    """

    cdef readonly bytearray causes
    cdef readonly int64_t stalled
    cdef size_t count
    cdef Union working, computing, computing_or_communicating, communicating
    cdef Sorter gaps
    cdef Event gap  # The next work's labels, and the stretch before it that is yet to be blamed
    cdef uint32_t next_operator
    cdef bint has_begun, has_gap, is_latency
    cdef Keys blames
    cdef Buffer times
    cdef bytes samples, operator_text
    cdef Py_ssize_t sample

    def __cinit__(self, spill, samples):
        self.working.since = self.computing.since = INT64_MAX
        self.computing_or_communicating.since = self.communicating.since = INT64_MAX
        self.gaps, self.blames, self.times = Sorter(spill, 8), Keys(), Buffer()
        self.samples, self.sample = array("q", samples).tobytes(), len(samples)
        self.causes = bytearray(b"\xff") * len(samples)
        clear(&self.gap)

    @property
    def totals(self):
        """These are how long it was busy, communicated, and communicated without computing."""
        exposed = self.computing_or_communicating.total - self.computing.total
        return self.working.total, self.communicating.total, exposed

    cdef int add(self, Batch batch, size_t row, int work) except -1:
        cdef const Columns *rows = &batch.rows
        cdef int64_t start = rows.start[row], end = start + rows.duration[row]
        cdef Slice op = key_of(batch.names, rows.operator_name[row])
        if self.count and end < self.working.since:
            self.gap.of.start, self.gap.of.duration = end, self.working.since - end
            self.gap.texts[<int>OPERATOR] = Slice(self.operator_text, len(self.operator_text))
            self.gaps.put(Order(-end, 0, 0), &self.gap)
        if start < self.working.since:
            self.gap.of.origin, self.gap.of.origin_tid = rows.origin[row], rows.origin_tid[row]
            self.gap.of.correlation = rows.correlation[row]
            self.operator_text = op.at[:op.size]
        self.count += 1
        cover(&self.working, start, end)
        if work != COPY:
            cover(&self.computing_or_communicating, start, end)
            cover(&self.computing if work == COMPUTATION else &self.communicating, start, end)
        return 0

    cdef int blame(self, Blame blame, int64_t start) except -1:
        """Put the present gap down to that cause, from `start` on."""
        cdef int64_t end = self.gap.of.start + self.gap.of.duration
        cdef const int64_t *samples = <const int64_t *><const char *>self.samples
        cdef size_t at = self.blames.add(Slice(<const char *>&blame, sizeof(Blame))) - 1
        if 8 * at == self.times.size:
            memset(room(self.times, 8), 0, 8)
            self.times.size += 8
        (<int64_t *>self.times.data)[at] += end - start
        self.gap.of.duration = start - self.gap.of.start
        while self.sample and samples[self.sample - 1] > start:
            self.sample -= 1
            if samples[self.sample] <= end:
                self.causes[self.sample] = blame.cause
        return 0


@cython.final
cdef class Host:
    """A host is one process. `stacks` has the open spans of each thread that launches."""

    cdef list devices
    cdef set launchers
    cdef dict stacks
    cdef int64_t collective, window  # since when one is open
    cdef uint64_t first_launch  # its correlation

    def __cinit__(self, bint has_windows):
        self.devices, self.launchers, self.stacks = [], set(), {}
        self.collective, self.first_launch = INT64_MAX, UINT64_MAX
        self.window = INT64_MAX if has_windows else INT64_MIN

    cdef Doing doing(self, int32_t launcher, int64_t now, int64_t *since) except *:
        """Return what the launcher did just before `now`, or if only Python, what another did.

        It raises `since` to where that may have changed.
        """
        cdef Doing own = Doing(INT64_MIN, PYTHON, 0, 0), other = own
        cdef const Doing *top
        cdef Buffer stack
        for tid, stack in self.stacks.items():
            top = innermost(stack, now - 1)
            if top != NULL:
                since[0] = max(since[0], top.start)
                if <int32_t>tid == launcher:
                    own = top[0]
                elif top.cause > other.cause or not (other.cause or other.line):
                    other = top[0]
        return other if own.cause == PYTHON and (other.cause or not own.line) else own


cdef const Doing *innermost(Buffer stack, int64_t time) noexcept:
    """Forget the spans that begin after that time, and return the innermost, or NULL."""
    while stack.size and (<const Doing *>(stack.data + stack.size))[-1].start > time:
        stack.size -= sizeof(Doing)
    return <const Doing *>(stack.data + stack.size) - 1 if stack.size else NULL


@cython.final
cdef class Idle:
    """Give it the batches last first, and then ask for each device's `blames`.

    `classify_span` and `classify_work` get a domain and a name, and return an index of CAUSES or
    WORKS. A span that is UNRECORDED is a window, outside of which the processes in `windowed` were
    not recorded. `device_of` returns the `Device` of a pid and a stream's tid.
    """

    cdef object classify_span, classify_work, device_of, windowed
    cdef dict hosts, streams
    cdef Keys texts

    def __cinit__(self, classify_span, classify_work, device_of, windowed):
        self.classify_span, self.classify_work = classify_span, classify_work
        self.device_of, self.windowed = device_of, windowed
        self.hosts, self.streams, self.texts = {}, {}, Keys()

    def add(self, Batch batch not None):
        cdef const Columns *rows = &batch.rows
        cdef Py_ssize_t row = <Py_ssize_t>batch.count - 1
        if row < 0 or rows.kind[row] != DEVICE and not self.hosts:
            return
        cdef bint is_work = rows.kind[row] == DEVICE
        cdef Kinds kinds = Kinds(batch, self.classify_work if is_work else self.classify_span)
        cdef Host host = None
        cdef int64_t pid = INT64_MAX
        for row in range(row, -1, -1):
            if rows.pid[row] != pid:
                pid = rows.pid[row]
                host = self.hosts.get(pid)
                if host is None and is_work:
                    host = self.hosts[pid] = Host(pid in self.windowed)
            if is_work:
                self.add_work(host, batch, row, kind_of(kinds, row))
            elif host is not None and rows.kind[row] == SPAN and rows.task[row] >= 0:
                self.add_span(host, batch, row, kind_of(kinds, row))

    cdef int add_work(self, Host host, Batch batch, size_t row, int work) except -1:
        stream = batch.rows.pid[row], batch.rows.tid[row]
        cdef Device device = self.streams.get(stream)
        if device is None:
            device = self.streams[stream] = self.device_of(*stream)
            if device not in host.devices:
                host.devices.append(device)
        if batch.rows.origin_tid[row]:
            host.launchers.add(batch.rows.origin_tid[row])
            host.first_launch = min(host.first_launch, batch.rows.correlation[row])
        return device.add(batch, row, work)

    cdef int add_span(self, Host host, Batch batch, size_t row, int cause) except -1:
        cdef const Columns *rows = &batch.rows
        cdef Doing own = Doing(rows.start[row], cause, 0, 0)
        cdef int64_t end = own.start + rows.duration[row]
        tid = rows.tid[row]
        if cause < COLLECTIVE and not ((cause or rows.line[row]) and tid in host.launchers):
            return 0
        self.go_back_to(host, end)
        if cause == UNRECORDED:
            host.window = min(host.window, own.start)
            return 0
        if cause == COLLECTIVE:
            host.collective = min(host.collective, own.start)
            return 0
        cdef Buffer stack = host.stacks.get(tid)
        if stack is None:
            host.stacks = {key: each for key, each in host.stacks.items() if (<Buffer>each).size}
            stack = host.stacks[tid] = Buffer()
        cdef const Doing *outer = innermost(stack, own.start)
        if outer != NULL:
            own = Doing(own.start, max(own.cause, outer.cause), outer.operator_name, outer.line)
        if not own.operator_name and LAUNCH <= own.cause <= SYNC:
            own.operator_name = self.texts.add(key_of(batch.names, rows.name[row]))
        own.line = self.texts.add(key_of(batch.names, rows.line[row])) or own.line
        (<Doing *>room(stack, sizeof(Doing)))[0] = own
        stack.size += sizeof(Doing)
        return 0

    cdef int go_back_to(self, Host host, int64_t time) except -1:
        """Blame what is left of the gaps after that time."""
        cdef Device device, latest
        cdef int64_t end, latest_end
        while True:  # The stacks only go back, so the latest gap of any device comes first.
            latest, latest_end = None, time
            for device in host.devices:
                end = self.gap_end(host, device)
                if end > latest_end:
                    latest, latest_end = device, end
            if latest is None:
                return 0
            self.blame_piece(host, latest, time)

    cdef int64_t gap_end(self, Host host, Device device) except? -1:
        """Return the end of the device's latest stretch that is yet to be blamed, if it has any."""
        if not device.has_begun or device.has_gap and not device.gap.of.duration:
            device.has_begun, device.has_gap = True, device.gaps.take(&device.gap)
            if device.has_gap:
                device.next_operator = self.texts.add(device.gap.texts[<int>OPERATOR])
                device.is_latency = device.gap.of.duration <= LATENCY and (
                    device.gap.of.origin <= device.gap.of.start)
                if not device.gap.of.origin_tid:  # Its correlation says whether it came before.
                    is_older = device.gap.of.correlation < host.first_launch
                    device.gap.of.origin = INT64_MIN + 1 if is_older else INT64_MAX
        return device.gap.of.start + device.gap.of.duration if device.has_gap else INT64_MIN

    cdef int blame_piece(self, Host host, Device device, int64_t since) except -1:
        """Blame the gap's last piece, in which the host did one thing, but not before `since`."""
        cdef int64_t now = device.gap.of.start + device.gap.of.duration
        cdef int64_t launched = device.gap.of.origin
        since = max(since, device.gap.of.start)
        if not host.launchers:
            return device.blame(Blame(UNKNOWN, 0, 0), device.gap.of.start)
        if device.is_latency:
            return device.blame(Blame(QUEUED, 0, 0), device.gap.of.start)
        cdef Doing doing = host.doing(device.gap.of.origin_tid, now, &since)
        cdef Blame blame = Blame(doing.cause, doing.operator_name, doing.line)
        cdef int64_t change
        for change in launched, host.collective, host.window:
            since = max(since, change) if change < now else since
        if launched < now and doing.start != launched:
            device.stalled += now - since if doing.cause == SYNC else 0
            blame = blame if doing.cause == SYNC else Blame(QUEUED, 0, 0)
        elif host.window >= now:
            blame = Blame(UNRECORDED, 0, 0)
        elif doing.cause == PYTHON and host.collective < now:
            blame.cause = COLLECTIVE
        elif doing.cause == PYTHON:
            blame.operator_name = device.next_operator
        return device.blame(blame, since)

    def blames(self, Device device not None):
        """Return each cause with an operator and a line, which may be empty, and their time."""
        cdef Blame blame
        cdef Slice op, line
        for host in self.hosts.values():
            self.go_back_to(host, INT64_MIN)
        found = []
        for at in range(1, device.blames.count):
            memcpy(&blame, key_of(device.blames, at).at, sizeof(Blame))
            op, line = key_of(self.texts, blame.operator_name), key_of(self.texts, blame.line)
            found.append((CAUSES[blame.cause], op.at[:op.size], line.at[:line.size],
                          (<int64_t *>device.times.data)[<size_t>at - 1]))
        return found
