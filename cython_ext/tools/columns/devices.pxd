cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from .batch cimport Batch, Row
from .payloads cimport Payload
from .spans cimport Labels, Span


@cython.final
@cython.no_gc
cdef class Launch(Labels):
    cdef bytes operator_name, kernel
    cdef uint64_t device, stream
    cdef int64_t start, index  # the second is -1 for a copy or a fill
    cdef int32_t tid
    cdef bint is_graph, is_captured


@cython.final
cdef class Devices:
    cdef readonly dict streams, allocations
    cdef readonly size_t unmatched
    cdef dict awaited, awaited_before, nodes, finished
    cdef int64_t first_report_ns
    cdef object allocated
    cdef bint windowed, has_forgotten
    cdef Launch launched(self, Span span, Payload payload)
    cdef int add_node(self, bytes runtime, uint64_t node, Launch launch) except -1
    cdef Launch with_capture(self, Launch launch, bytes runtime, Payload payload)
    cdef int completed(self, Batch batch, Row row, Payload payload) except -1
    cdef int changed_memory(self, Batch batch, Span call, uint64_t time_ns, int32_t pid,
                            Payload payload, bint is_alloc) except -1
