cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t, uint8_t

from .batch cimport Batch
from .buffers cimport Buffer, Slice


cdef enum:  # an event's texts
    DOMAIN
    NAME
    LINE
    RANGE
    MODULE
    SHAPE
    OPERATOR
    ARGUMENTS
    TEXT_COUNT


cdef struct Numbers:  # as in a batch's columns
    int64_t start, duration, origin, bytes, task
    uint64_t correlation
    int32_t pid, tid, origin_tid
    uint8_t kind, failed, unfinished
    uint8_t role  # for the sorter's user


cdef struct Event:  # a row apart from its batch
    Numbers of
    Slice texts[<int>TEXT_COUNT]


cdef struct Order:  # compared member by member
    int64_t first, second, third


cdef struct Header:  # of a stored event. Its texts follow.
    Order order
    Numbers of
    uint32_t size
    uint32_t sizes[<int>TEXT_COUNT]


@cython.final
cdef class Sorter:
    cdef object spill
    cdef size_t room
    cdef Buffer held, places
    cdef list runs, heap
    cdef int put(self, Order order, const Event *event) except -1
    cdef list pieces(self, keep)
    cdef bint take(self, Event *event) except -1
    cdef int put_row(self, const Event *event) except -1


cdef void clear(Event *event) noexcept
cdef int add_to(Batch batch, const Event *event) except -1
