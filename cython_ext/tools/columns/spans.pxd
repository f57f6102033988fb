cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from ..trace.records cimport Record
from .streams cimport Definition, Stream


@cython.final
cdef class Span:
    cdef Record enter
    cdef Definition definition
    cdef Stream stream
    cdef uint64_t chunk  # the stream's latest that has its enter
    cdef Span chain  # in its bucket
    cdef Span outer  # among the open contexts, by age
    cdef void *inner
    # JSON members, each with a comma before it; and the title as a JSON value. Any may be None.
    cdef bytes payload, place, module, shapes, title
    cdef bint has_frames
    cdef bint is_credited  # its place and module are those of a forward operator
    cdef bint is_final  # its exit has nothing to add to its payload
    cdef int64_t allocated


@cython.final
cdef class OpenSpans:
    cdef list buckets
    cdef Span innermost
    cdef dict nodes, nodes_before
    cdef Span find(self, const Record *record)
    cdef int add(self, Span span) except -1
    cdef int remove(self, Span span) except -1
    cdef Span around(self, uint32_t thread, int first_role, int last_role)
    cdef int inherit(self, Span span) except -1
    cdef int link_node(self, Span span, uint64_t node, bint is_backward) except -1
    cdef int allocate(self, uint32_t thread, int64_t size) except -1
    cdef list oldest_first(self)
