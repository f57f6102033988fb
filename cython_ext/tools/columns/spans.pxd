cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from ..trace.records cimport Record
from .batch cimport Batch
from .buffers cimport Buffer
from .streams cimport Definition, Place, Stream


@cython.no_gc
cdef class Labels:  # Any may be None.
    cdef Place place
    cdef bytes module, shapes
    cdef bytes range  # only one that is not around it on its own thread


cdef int label_row(Batch batch, Labels labels, Buffer arguments) except -1
cdef int64_t put_label(Batch batch, const char *key, bytes text, Buffer arguments) except -1


@cython.final
@cython.no_gc
cdef class Span(Labels):
    cdef Record enter
    cdef int64_t task
    cdef Definition definition
    cdef Stream stream
    cdef uint64_t chunk  # the stream's latest that has its enter
    cdef Span chain  # in its bucket
    cdef Span outer  # among its strand's open contexts, by age
    cdef void *inner
    cdef bytes payload  # its enter's, as the journal has it
    cdef bytes title
    cdef bytes inputs  # the JSON members that tell of the event that gave its shapes
    cdef bint has_frames
    cdef bint is_credited  # its place and module are those of a forward operator
    cdef bint is_in_operator
    cdef int64_t allocated


@cython.final
cdef class Strand:
    cdef Span innermost


@cython.final
cdef class OpenSpans:
    cdef list buckets
    cdef dict strands, nodes, nodes_before
    cdef dict forward_threads  # by the part of a node's number that stands for its thread
    cdef dict callers  # for a thread that runs backward operators, the one that ran the forward
    cdef uint64_t last_maker
    cdef size_t contexts
    cdef Strand last
    cdef uint32_t last_thread
    cdef object forgotten_node  # the highest, or None
    cdef readonly size_t too_deep, unlinked
    cdef Span find(self, const Record *record)
    cdef Strand strand(self, uint32_t thread, int64_t task)
    cdef int add(self, Span span) except -1
    cdef int remove(self, Span span) except -1
    cdef Span search(self, Strand strand, int first_role, int last_role)
    cdef Span around(self, uint32_t thread, int64_t task, int first_role, int last_role)
    cdef Span latest(self, int first_role, int last_role)
    cdef bytes range_of(self, Span span)
    cdef int inherit(self, Span span) except -1
    cdef int link_node(self, Span span, uint64_t node, bint is_backward) except -1
    cdef int allocate(self, uint32_t thread, int64_t task, int64_t size) except -1
    cdef list oldest_first(self)
