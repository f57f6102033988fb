cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t, uint8_t

from .buffers cimport Buffer, Keys, Slice


cdef enum:  # kinds of row
    SPAN
    INSTANT
    DEVICE  # work on a device. Its `tid` stands for a stream.
    COUNTER


cdef enum:
    FULL = 4 << 20  # bytes of text at which a batch ends early


cdef struct Columns:  # in the order of COLUMNS
    int64_t *start
    int64_t *duration
    int64_t *self_time
    uint64_t *correlation
    int64_t *origin  # when work on a device was asked for, and below by which thread, or 0
    int64_t *bytes  # that it allocated; of a counter, its value
    int64_t *task  # its number, or 0; with all bits flipped, if the emitter gave the time
    int32_t *origin_tid
    int32_t *pid
    int32_t *tid
    uint32_t *lane
    uint32_t *arguments  # an id in `arguments`; the next eight are ids in `names`
    uint32_t *domain
    uint32_t *name
    uint32_t *line
    uint32_t *range
    uint32_t *path
    uint32_t *module
    uint32_t *shape
    uint32_t *operator_name
    uint8_t *kind
    uint8_t *failed
    uint8_t *unfinished
    uint8_t *repeated  # it lies inside a span of the same domain and name


cdef struct Row:  # what every reader knows of an event
    int64_t start, duration
    uint64_t correlation
    int32_t pid, tid
    uint32_t domain, name
    uint8_t kind


@cython.final
cdef class Batch:
    cdef Columns rows
    cdef readonly size_t count
    cdef size_t capacity
    cdef readonly dict columns
    cdef public Keys names, arguments
    cdef public int64_t since  # rows that end before this are left out
    cdef bint keeps_arguments
    cdef Buffer scratch
    cdef bint append(self, const Row *row) noexcept
    cdef int64_t store(self, Slice arguments) except -1
    cdef int keep(self, Buffer members) except -1
    cdef int add(self, const Row *row, Slice arguments) except -1
    cdef int64_t label(self, Slice value) except -1
    cdef int read_arguments(self, size_t at, Slice arguments) except -1


cdef inline bint is_full(Batch batch) noexcept:
    return batch.count == batch.capacity or batch.names.text.size + batch.arguments.text.size > FULL


cdef inline bint is_inside_thread(int64_t task) noexcept:
    """An asyncio task runs inside what its thread has open outside any task. A greenlet, whose
    number is odd, runs beside that, and an event with a given time is no part of it.
    """
    return task > 0 and task % 2 == 0
