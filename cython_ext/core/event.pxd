cimport cython
from libc.stdint cimport uint32_t, uint64_t

from .structs cimport Cell, Field, Layout


@cython.final
@cython.no_gc
cdef class Label:
    cdef str domain, name
    cdef object id
    cdef Layout *layout


@cython.final
@cython.no_gc
cdef class Memory:
    cdef Label label
    cdef void *copy
    cdef bint at_enter, expired

    cdef object view(self, const void *data)
    cdef object result(self, const void *result)
    cdef tuple own(self, const void *data, const void *result)
    cdef void expire(self) noexcept


cdef Label label_of(Cell *cell)
cdef object read_field(Memory memory, const Field *field, const char *structure)
cdef object plain(value)


cdef extern from *:
    # Event._task, beside a task's number
    const uint64_t TASK_UNASKED "UINT64_MAX"
    const uint64_t TASK_UNKNOWN "(UINT64_MAX - 1)"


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
    """At an exit this is the exception that the span's block raised, and otherwise None."""
    cdef readonly object stack
    """With the option `stack=N` these are the emitter's frames, innermost first, or else None."""
    cdef public object slot
    """Each handler has its own slot. What it sets here at an enter comes back at the exit."""
    cdef Memory memory
    cdef const void *native_data
    cdef const void *native_result
    cdef Holding holding
    cdef uint32_t _site
    cdef readonly uint32_t thread
    """This is the emitting thread, as `threading.get_native_id()` numbers it."""
    cdef readonly uint64_t correlation
    """An enter shares this number with its exit. It says nothing of order."""
    cdef uint64_t _time_ns  # 0 until it is asked for
    cdef uint64_t _task

    cdef Memory new_memory(self)
    cdef int bring_in(self) except -1
    cdef void outlive(self) noexcept


cdef tuple read_stack(const void *copy, unsigned int depth)
cdef tuple current_stack(unsigned int depth)
