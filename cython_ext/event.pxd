cimport cython
from libc.stdint cimport uint32_t, uint64_t

from .payload cimport Label, Memory


cdef enum Holding:  # where an event's data and result are
    OBJECTS  # in _data and _result
    EMITTERS  # in the emitter's memory
    QUEUES  # in the ring, to be copied out when first needed
    EXPIRED


@cython.final
cdef class Event:
    cdef Label label
    cdef object _data, _result
    cdef readonly object error
    cdef readonly object stack
    cdef public object slot
    cdef Memory memory
    cdef const void *native_data
    cdef const void *native_result
    cdef Holding holding
    cdef uint32_t _site
    cdef readonly uint32_t thread
    cdef readonly uint64_t correlation
    cdef uint64_t _time_ns

    cdef Memory new_memory(self)
    cdef int bring_in(self) except -1
    cdef void outlive(self) noexcept
