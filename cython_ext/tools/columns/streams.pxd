cimport cython
from libc.stdint cimport uint32_t, uint64_t

from ..trace.records cimport Expanded, Record
from .buffers cimport Buffer
from .payloads cimport Reader


cdef enum:  # the roles of callbacks, as in ROLES. The first four are contexts of later events.
    RANGE
    OPERATOR
    COLLECTIVE
    MODULE
    PLAIN
    BACKGROUND
    SHAPES
    MEMORY
    THREAD_NAMED
    LAUNCH
    COMPLETED
    ALLOC
    FREE
    COUNTED


@cython.final
cdef class Definition:
    cdef readonly bytes domain, name
    cdef readonly bint has_rows, has_objects, is_abridged
    cdef bytes table
    cdef int role, good
    cdef bint is_read  # some field has a meaning
    cdef uint64_t batch  # the one that the next two are ids in
    cdef uint32_t domain_id, name_id


@cython.final
@cython.no_gc
cdef class Place:
    cdef bytes line  # or None
    cdef bytes stack  # as JSON


@cython.final
cdef class Places:
    cdef object ownership
    cdef bint with_stacks
    cdef dict frames, places
    cdef Buffer scratch
    cdef tuple frame(self, Reader *reader)
    cdef Place of_stack(self, list frames)


@cython.final
cdef class Stream:
    cdef object chunks, define
    cdef dict definitions, thread_names
    cdef Places places
    cdef bytes chunk
    cdef uint64_t chunks_read
    cdef const char *start  # of the chunk's records
    cdef const char *at
    cdef const char *end
    cdef const Record *base  # the last in this chunk, or NULL
    cdef const Record *record  # the present event, in the chunk or in `expanded`
    cdef Expanded expanded
    cdef Definition definition  # of that event
    cdef uint64_t key
    cdef uint64_t latest_ns  # of the records that have been taken
    cdef list frames  # of the last stack, from the outermost on
    cdef Place place
    cdef const Record *next_record(self) except NULL
    cdef bint advance(self) except -1
    cdef Place read_stack(self, Reader *reader)


cdef Place new_place(bytes line, bytes stack)
