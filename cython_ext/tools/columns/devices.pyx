"""One process's work on devices, joined to the calls that asked for it, and its device memory."""

cimport cython
from libc.stdint cimport INT64_MAX

from .batch cimport COUNTER, DEVICE
from .buffers cimport literal
from .payloads cimport (
    ADDRESS, BYTES, END, FILL, GRAPH, INDEX, ON_DEVICE, RUNTIME, START, STREAM, TITLE, has,
    number_of, put_integer,
)
from .spans cimport label_row, put_label


cdef enum:
    FIRST_STREAM = 1 << 23  # above every thread id
    AWAITED = 1 << 18  # launches and copies that are remembered, at least


@cython.final
@cython.no_gc
cdef class Launch(Labels):
    """A launch, a copy or a fill whose work on the device has yet to be reported."""


@cython.final
cdef class Devices:
    """`streams` gives each runtime, device and stream the id that stands for it as a thread.

    `allocations` has the bytes and the line of each that is not freed, and whether an operator made
    it. `unmatched` counts the work whose launch may have been forgotten.
    """

    def __cinit__(self, bint windowed):
        self.windowed = windowed
        self.streams = {}
        self.allocations = {}
        self.awaited = {}
        self.awaited_before = {}
        self.allocated = 0

    cdef Launch launched(self, Span span, Payload payload):
        """Remember the call, and return it for the caller to add its contexts."""
        cdef Launch launch = Launch.__new__(Launch)
        launch.place, launch.module = span.place, span.module
        launch.start, launch.tid = span.enter.time_ns, span.enter.thread
        launch.index = <int64_t>number_of(payload, INDEX) if has(payload, INDEX) else -1
        launch.is_graph = number_of(payload, GRAPH) != 0
        if len(self.awaited) == AWAITED:
            self.has_forgotten |= len(self.awaited_before) > 0
            self.awaited_before, self.awaited = self.awaited, {}
        self.awaited[payload.copy(RUNTIME), span.enter.correlation] = launch
        return launch

    cdef int completed(self, Batch batch, Row row, Payload payload) except -1:
        """`row` has the time and the thread of the event that reports the work."""
        runtime = payload.copy(RUNTIME)
        key = runtime, row.correlation
        cdef dict awaited = self.awaited if key in self.awaited else self.awaited_before
        cdef Launch launch = awaited.get(key)
        if launch is None:
            self.unmatched += self.has_forgotten
            if self.windowed:
                return 0
        elif not launch.is_graph:  # which has many kernels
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
