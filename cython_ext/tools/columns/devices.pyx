"""This module joins a process's work on devices to its launches, and follows its device memory."""

cimport cython
from libc.stdint cimport INT64_MAX

from .batch cimport COUNTER, DEVICE
from .buffers cimport literal
from .payloads cimport (
    ADDRESS, BYTES, CAPTURED, END, FILL, GRAPH, INDEX, NODE, ON_DEVICE, RUNTIME, START, STREAM,
    TITLE, has, number_of, put_integer,
)
from .spans cimport label_row, put_label


cdef enum:
    FIRST_STREAM = 1 << 23  # above every thread id
    AWAITED = 1 << 18  # launches and copies that are remembered, at least


@cython.final
@cython.no_gc
cdef class Launch(Labels):
    """This is a launch, a copy or a fill whose work on the device has yet to be reported."""


@cython.final
cdef class Devices:
    """This holds what is known of one process's devices.

    `streams` gives each runtime, device and stream the id that stands for it as a thread.

    `allocations` has the bytes and the line of each that is not freed, and whether an operator made
    it. `unmatched` counts the work whose launch may have been forgotten.
    """

    def __cinit__(self, bint windowed):
        self.windowed = windowed
        self.streams = {}
        self.allocations = {}
        self.awaited = {}
        self.awaited_before = {}
        self.nodes = {}  # by runtime and node: the launch that was captured as it
        self.finished = {}  # by runtime, device and stream: when the newest such work was launched
        self.allocated = 0

    cdef Launch launched(self, Span span, Payload payload):
        """Remember the call, and return it for the caller to add its contexts."""
        cdef Launch launch = Launch.__new__(Launch)
        launch.place, launch.module = span.place, span.module
        launch.start, launch.tid = span.enter.time_ns, span.enter.thread
        launch.index = <int64_t>number_of(payload, INDEX) if has(payload, INDEX) else -1
        launch.is_graph = number_of(payload, GRAPH) != 0
        launch.is_captured = number_of(payload, CAPTURED) != 0
        launch.kernel = span.title
        launch.device, launch.stream = number_of(payload, ON_DEVICE), number_of(payload, STREAM)
        if len(self.awaited) == AWAITED:
            self.has_forgotten |= len(self.awaited_before) > 0
            self.awaited_before, self.awaited = self.awaited, {}
        self.awaited[payload.copy(RUNTIME), span.enter.correlation] = launch
        return launch

    def pending(self, bint is_partial):
        """Return the work that has no completion: each one's time, kernel and line, oldest first.

        A stream runs in order, so work before a completed one has finished, or has failed. In a
        ring that `is_partial`, the completions of older launches may have been overwritten.
        """
        cdef Launch launch
        found = []
        for (runtime, _), launch in [*self.awaited_before.items(), *self.awaited.items()]:
            since = self.finished.get((runtime, launch.device, launch.stream), 0)
            if is_partial:
                since = max(since, self.first_report_ns)
            if launch.start > since and not launch.is_captured:
                line = launch.place.line if launch.place is not None else None
                found.append((launch.start, launch.kernel or b"", line or b""))
        return sorted(found)

    cdef int add_node(self, bytes runtime, uint64_t node, Launch launch) except -1:
        if len(self.nodes) == AWAITED:
            self.nodes = dict(list(self.nodes.items())[AWAITED // 2:])
        self.nodes[runtime, node] = launch
        if launch is not None:
            launch.is_captured = True  # even if the capture began before anyone listened
        return 0

    cdef Launch with_capture(self, Launch launch, bytes runtime, Payload payload):
        """Return a graph's launch, with the labels under which this node of it was captured.

        The time and the range stay those of the replay. An update can give a node another kernel.
        """
        cdef Launch captured = self.nodes.get((runtime, number_of(payload, NODE)))
        if captured is None or captured.kernel != payload.copy(TITLE):
            return launch
        cdef Launch both = Launch.__new__(Launch)
        both.start, both.tid, both.index = launch.start, launch.tid, launch.index
        both.range, both.place = launch.range, captured.place or launch.place
        both.module = captured.module or launch.module
        both.operator_name = captured.operator_name or launch.operator_name
        both.shapes = captured.shapes if captured.operator_name else launch.shapes
        return both

    cdef int completed(self, Batch batch, Row row, Payload payload) except -1:
        """Add the row of finished work, or take note of a graph's node, which has no times.

        `row` has the time and the thread of the event that reports it.
        """
        runtime = payload.copy(RUNTIME)
        key = runtime, row.correlation
        cdef dict awaited = self.awaited if key in self.awaited else self.awaited_before
        cdef Launch launch = awaited.get(key)
        if not has(payload, END):
            return self.add_node(runtime, number_of(payload, NODE), launch)
        self.first_report_ns = self.first_report_ns or row.start
        if launch is None:
            self.unmatched += self.has_forgotten
            if self.windowed:
                return 0
        else:
            queue = runtime, launch.device, launch.stream
            self.finished[queue] = max(launch.start, self.finished.get(queue, 0))
            if launch.is_graph:  # which has many kernels
                launch = self.with_capture(launch, runtime, payload)
            else:
                del awaited[key]
        put_integer(payload.text, ',"emitted at":', row.start)
        put_integer(payload.text, ',"emitted by":', row.tid)
        row.kind = DEVICE
        stream = runtime, number_of(payload, ON_DEVICE), number_of(payload, STREAM)
        row.tid = self.streams.setdefault(stream, FIRST_STREAM + len(self.streams))
        row.start = number_of(payload, START) & (1ULL << 61) - 1
        row.duration = (number_of(payload, END) & (1ULL << 61) - 1) - row.start
        row.name = batch.names.add(payload.plain(TITLE)) or batch.names.add(
            literal("fill" if number_of(payload, FILL) else "copy"))
        cdef size_t at = batch.count
        if not batch.append(&row):
            return 0
        if launch is not None:
            batch.rows.origin[at], batch.rows.origin_tid[at] = launch.start, launch.tid
            if launch.index >= 0:
                put_integer(payload.text, ',"index":', launch.index)
            label_row(batch, launch, payload.text)
            batch.rows.operator_name[at] = put_label(
                batch, ',"operator":', launch.operator_name, payload.text)
        return batch.keep(payload.text)

    cdef int changed_memory(self, Batch batch, Span call, uint64_t time_ns, int32_t pid,
                            Payload payload, bint is_alloc) except -1:
        key = payload.copy(RUNTIME), number_of(payload, ADDRESS)
        change = -self.allocations.pop(key, (0,))[0]
        if is_alloc:
            size = number_of(payload, BYTES)
            line = call.place.line if call.place is not None else None
            self.allocations[key] = size, line, call.is_in_operator
            change += size
        if not change:
            return 0
        self.allocated += change
        cdef Row row = Row(time_ns, 0, 0, pid, 0, 0, batch.names.add(literal("device memory")),
                           COUNTER)
        if not batch.append(&row):
            return 0
        batch.rows.bytes[batch.count - 1] = min(self.allocated, INT64_MAX)
        payload.text.size = 0
        put_integer(payload.text, ',"bytes":', batch.rows.bytes[batch.count - 1])
        return batch.keep(payload.text)
