"""The spans between their enters and their exits, and what an event takes from those around it."""

cimport cython

from .streams cimport MODULE, OPERATOR, RANGE


cdef enum:
    BUCKET_BITS = 14
    SEARCHED = 1024  # contexts, for the one that is around an event
    NODES = 1 << 17  # forward operators that are remembered, at least


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Span:
    """Or an instant, for the moment."""


cdef inline size_t bucket_of(const Record *record) noexcept:
    return (record.correlation * 0x9E3779B97F4A7C15U) >> (64 - <int>BUCKET_BITS)


@cython.final
cdef class OpenSpans:
    def __cinit__(self):
        self.buckets = [None] * (1 << <int>BUCKET_BITS)
        self.nodes, self.nodes_before = {}, {}

    def __dealloc__(self):
        while self.innermost is not None:  # or a long chain would be freed recursively
            self.innermost.outer, self.innermost = None, self.innermost.outer

    cdef Span find(self, const Record *record):
        """That of the same callback and correlation, or None."""
        cdef Span span = <Span>self.buckets[bucket_of(record)]
        while span is not None and not (
            span.enter.correlation == record.correlation
            and span.enter.id == record.id and span.enter.domain == record.domain
        ):
            span = span.chain
        return span

    cdef int add(self, Span span) except -1:
        span.chain = <Span>self.buckets[bucket_of(&span.enter)]
        self.buckets[bucket_of(&span.enter)] = span
        if span.definition.role <= MODULE:
            span.outer = self.innermost
            if span.outer is not None:
                span.outer.inner = <void *>span
            self.innermost = span
        return 0

    cdef int remove(self, Span span) except -1:
        cdef Span before = <Span>self.buckets[bucket_of(&span.enter)]
        if before is span:
            self.buckets[bucket_of(&span.enter)] = span.chain
        else:
            while before.chain is not span:
                before = before.chain
            before.chain = span.chain
        if span.outer is not None:
            span.outer.inner = span.inner
        if span.inner != NULL:
            (<Span>span.inner).outer = span.outer
        elif span is self.innermost:
            self.innermost = span.outer
        span.chain = span.outer = None
        return 0

    cdef Span around(self, uint32_t thread, int first_role, int last_role):
        """The innermost context of those roles, on that thread or with 0 on any; or None."""
        cdef Span span = self.innermost
        cdef int left = SEARCHED
        while span is not None and left:
            if thread in (0, span.enter.thread) and (
                first_role <= span.definition.role <= last_role
            ):
                return span
            span = span.outer
            left -= 1
        return None

    cdef int inherit(self, Span span) except -1:
        """A module that a backward pass runs again is a forward call like any other."""
        cdef Span outer = self.around(span.enter.thread, RANGE, MODULE)
        if span.definition.role == MODULE:
            span.module = b',"module":' + span.title if span.title is not None else None
        elif outer is not None:
            span.module = outer.module
            if outer.is_credited:
                span.place, span.is_credited = outer.place, True
        return 0

    cdef int link_node(self, Span span, uint64_t node, bint is_backward) except -1:
        """Of the forward operators that would make a node, the last is the one that does.

        The operator around a backward one adds up its results, so that is credited too.
        """
        cdef Span outer
        if not is_backward:
            if span.module is not None or span.has_frames:
                if len(self.nodes) == NODES:
                    self.nodes_before, self.nodes = self.nodes, {}
                self.nodes[node] = span.place, span.module
            return 0
        forward = self.nodes.get(node) or self.nodes_before.get(node)
        outer = self.around(span.enter.thread, RANGE, MODULE)
        if forward is not None:
            span.place, span.module = forward
            span.is_credited = True
            if outer is not None and outer.definition.role == OPERATOR:
                outer.place, outer.module = forward
                outer.is_credited = True
        return 0

    cdef int allocate(self, uint32_t thread, int64_t size) except -1:
        cdef Span span = self.innermost
        cdef int left = SEARCHED
        while span is not None and left:
            span.allocated += size if span.enter.thread == thread else 0
            span = span.outer
            left -= 1
        return 0

    cdef list oldest_first(self):
        cdef Span span
        found = []
        for span in self.buckets:
            while span is not None:
                found.append((span.enter.time_ns, len(found), span))
                span = span.chain
        return [each[2] for each in sorted(found)]
