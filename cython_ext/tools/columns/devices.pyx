"""One process's work on devices, joined to the calls that asked for it, and its device memory."""

cimport cython

from .batch cimport COUNTER, DEVICE
from .buffers cimport contents, equals, literal, slice_of
from .json_text cimport as_unsigned, is_empty, member


cdef enum:
    FIRST_STREAM = 1 << 23  # above every thread id
    AWAITED = 1 << 18  # launches and copies that are remembered, at least


cdef bytes text_of(Slice arguments, const char *key):
    cdef Slice value = member(arguments, key)
    return value.at[:value.size]


cdef int copy_member(Buffer out, Slice arguments, const char *key) except -1:
    cdef Slice value = member(arguments, key)
    if value.size:
        out.put(literal(',"'))
        out.put(literal(key))
        out.put(literal('":'))
        out.put(value)
    return 0


@cython.final
cdef class Devices:
    """`streams` gives each runtime and stream, as JSON, the id that stands for it as a thread.
    `allocations` has the bytes and the line, as JSON, of each that is not freed.
    """

    def __cinit__(self, bint windowed):
        self.windowed = windowed
        self.streams = {}
        self.allocations = {}
        self.awaited = {}
        self.awaited_before = {}
        self.allocated = 0
        self.text = Buffer()

    cdef int launched(self, const Row *launch, Slice arguments, tuple context) except -1:
        """`context` has members, or None, that say where the launch was."""
        self.text.size = 0
        copy_member(self.text, arguments, "index")
        if len(self.awaited) == AWAITED:
            self.awaited_before, self.awaited = self.awaited, {}
        self.awaited[text_of(arguments, "runtime"), launch.correlation] = (
            launch.start, launch.tid, (self.text.take(), *context),
            is_empty(member(arguments, "graph"))
        )
        return 0

    cdef int completed(self, Batch batch, Row row, Slice arguments) except -1:
        cdef Slice kernel = member(arguments, "kernel")
        runtime = text_of(arguments, "runtime")
        key = runtime, row.correlation
        awaited = self.awaited if key in self.awaited else self.awaited_before
        cdef tuple origin = awaited.get(key)
        if origin is None and self.windowed:
            return 0
        if origin is not None and origin[3]:  # a graph has many kernels
            del awaited[key]
        row.kind = DEVICE
        row.tid = self.streams.setdefault(
            (runtime, text_of(arguments, "stream")), FIRST_STREAM + len(self.streams)
        )
        row.start = as_unsigned(member(arguments, "start_ns")) & (1ULL << 61) - 1
        row.duration = (as_unsigned(member(arguments, "end_ns")) & (1ULL << 61) - 1) - row.start
        cdef bint is_fill = equals(member(arguments, "fill"), "true")
        row.name = batch.label(
            literal('"fill"' if is_fill else '"copy"') if is_empty(kernel) else kernel)
        self.text.size = 0
        if is_empty(kernel):
            copy_member(self.text, arguments, "bytes")
        if origin is not None:
            for members in origin[2]:
                self.text.put(slice_of(members or b""))
            batch.rows.origin[batch.count] = origin[0]
            batch.rows.origin_tid[batch.count] = origin[1]
        self.text.put(literal("}" if self.text.size else ",}"))
        self.text.data[0] = c"{"
        return batch.add(&row, contents(self.text))

    cdef int changed_memory(self, Batch batch, const Row *call, Slice arguments,
                            bint is_alloc) except -1:
        key = text_of(arguments, "runtime"), text_of(arguments, "address")
        change = -self.allocations.pop(key, (0, None))[0]
        if is_alloc:
            size = as_unsigned(member(arguments, "bytes"))
            self.allocations[key] = size, text_of(arguments, "line")
            change += size
        if not change:
            return 0
        self.allocated += change
        cdef Row row = Row(call.start + call.duration, 0, 0, call.pid, 0, 0,
                           batch.names.add(literal("device memory")), COUNTER)
        text = b'{"bytes":%d}' % self.allocated
        return batch.add(&row, slice_of(text))
