"""This module keeps the open spans, and gives an event the labels of those around it.

A context is an open range, operator, collective or module. A strand is a thread, or one task on it.
"""

cimport cython

from .batch cimport is_inside_thread
from .buffers cimport literal, slice_of
from .json_text cimport add_string
from .streams cimport MODULE, OPERATOR, RANGE


cdef enum:
    BUCKET_BITS = 14
    SEARCHED = 1024  # contexts, for the one that is around an event
    NODES = 1 << 17  # forward operators that are remembered, at least
    SEQUENCE_BITS = 40  # of a node's number. The bits above them stand for the thread that made it.


@cython.no_gc
cdef class Labels:
    """The labels are what `report --by` can split an event by."""


cdef int64_t put_label(Batch batch, const char *key, bytes text, Buffer arguments) except -1:
    """Add the text to a row's arguments, unless it is None, and return its id."""
    if text is None:
        return 0
    if batch.keeps_arguments:
        arguments.put(literal(key))
        add_string(arguments, slice_of(text))
    return batch.names.add(slice_of(text))


cdef int label_row(Batch batch, Labels labels, Buffer arguments) except -1:
    """Fill in the last row's labels, and add them to its arguments."""
    cdef size_t at = batch.count - 1
    if labels.place is not None:
        if batch.keeps_arguments:
            arguments.put(literal(',"stack":'))
            arguments.put(slice_of(labels.place.stack))
        batch.rows.line[at] = put_label(batch, ',"line":', labels.place.line, arguments)
    batch.rows.module[at] = put_label(batch, ',"module":', labels.module, arguments)
    batch.rows.shape[at] = put_label(batch, ',"shapes":', labels.shapes, arguments)
    batch.rows.range[at] = put_label(batch, ',"range":', labels.range, arguments)
    return 0


@cython.final
@cython.no_gc
cdef class Span(Labels):
    """This is a call that is open, or an instant while its row is made."""


@cython.final
cdef class Strand:
    def __dealloc__(self):
        while self.innermost is not None:  # or a long chain would be freed recursively
            self.innermost.outer, self.innermost = None, self.innermost.outer


cdef inline size_t bucket_of(const Record *record) noexcept:
    return (record.correlation * 0x9E3779B97F4A7C15U) >> (64 - <int>BUCKET_BITS)


@cython.final
cdef class OpenSpans:
    """This holds the spans whose exits have yet to come.

    `too_deep` counts the searches that were cut short, and `unlinked` the backward operators whose
    forward ones may have been forgotten.
    """

    def __cinit__(self):
        self.buckets = [None] * (1 << <int>BUCKET_BITS)
        self.strands, self.nodes, self.nodes_before = {}, {}, {}
        self.forward_threads, self.callers = {}, {}

    cdef Span find(self, const Record *record):
        """Return the open span of the same callback and correlation, or None."""
        cdef Span span = <Span>self.buckets[bucket_of(record)]
        while span is not None and not (
            span.enter.correlation == record.correlation
            and span.enter.id == record.id and span.enter.domain == record.domain
        ):
            span = span.chain
        return span

    cdef Strand strand(self, uint32_t thread, int64_t task):
        """Return the strand, or None if it has no open context."""
        if task:
            return self.strands.get((thread, task))
        if self.last is None or thread != self.last_thread:
            self.last, self.last_thread = self.strands.get((thread, 0)), thread
        return self.last

    cdef int add(self, Span span) except -1:
        span.chain = <Span>self.buckets[bucket_of(&span.enter)]
        self.buckets[bucket_of(&span.enter)] = span
        if span.definition.role > MODULE:
            return 0
        cdef Strand strand = self.strand(span.enter.thread, span.task)
        if strand is None:
            strand = self.strands[span.enter.thread, span.task] = Strand()
        span.outer = strand.innermost
        if span.outer is not None:
            span.outer.inner = <void *>span
        strand.innermost = span
        self.contexts += 1
        return 0

    cdef int remove(self, Span span) except -1:
        cdef Span before = <Span>self.buckets[bucket_of(&span.enter)]
        if before is span:
            self.buckets[bucket_of(&span.enter)] = span.chain
        else:
            while before.chain is not span:
                before = before.chain
            before.chain = span.chain
        span.chain = None
        if span.definition.role > MODULE:
            return 0
        if span.outer is not None:
            span.outer.inner = span.inner
        if span.inner != NULL:
            (<Span>span.inner).outer = span.outer
        elif span.outer is None and (span.task or len(self.strands) > SEARCHED):
            del self.strands[span.enter.thread, span.task]
            self.last = None
        else:
            self.strand(span.enter.thread, span.task).innermost = span.outer
        span.outer = None
        self.contexts -= 1
        return 0

    cdef Span search(self, Strand strand, int first_role, int last_role):
        cdef Span span = strand.innermost if strand is not None else None
        for _ in range(<int>SEARCHED):
            if span is None or first_role <= span.definition.role <= last_role:
                return span
            span = span.outer
        self.too_deep += span is not None
        return None

    cdef Span around(self, uint32_t thread, int64_t task, int first_role, int last_role):
        """Return the innermost context of those roles, or None."""
        cdef Span span = self.search(self.strand(thread, task), first_role, last_role)
        if span is None and is_inside_thread(task):
            return self.search(self.strand(thread, 0), first_role, last_role)
        return span

    cdef Span latest(self, int first_role, int last_role):
        """Return the context of those roles that began last, on any thread, or None."""
        cdef Span span, latest = None
        for strand in self.strands.values():
            span = self.search(strand, first_role, last_role)
            if span is not None and (latest is None or span.enter.time_ns > latest.enter.time_ns):
                latest = span
        return latest

    cdef bytes range_of(self, Span span):
        """Return the name of the range around it, or None.

        A device's backward pass runs on a thread of autograd's, while its caller waits. So that
        thread takes the caller's range, unless it has one of its own.
        """
        cdef Span found = self.around(span.enter.thread, span.task, RANGE, RANGE)
        if found is None and self.callers and span.enter.thread in self.callers:
            found = self.around(self.callers[span.enter.thread], 0, RANGE, RANGE)
        return None if found is None else found.title or found.definition.name

    cdef int inherit(self, Span span) except -1:
        """Give the span the labels of the context around it.

        A module that a backward pass runs again is a forward call like any other.
        """
        cdef Span outer = self.around(span.enter.thread, span.task, RANGE, MODULE)
        if outer is not None:
            span.is_in_operator = outer.is_in_operator or outer.definition.role == OPERATOR
        elif self.callers and span.definition.role != RANGE:
            span.range = self.range_of(span)
        if span.definition.role == MODULE:
            span.module = span.title
        elif outer is not None:
            span.module = outer.module
            if outer.is_credited:
                span.place, span.is_credited = outer.place, True
        return 0

    cdef int link_node(self, Span span, uint64_t node, bint is_backward) except -1:
        """Remember a forward operator by its node, or credit a backward one to it.

        Of the forward operators that would make a node, the last is the one that does.

        The operator around a backward one adds up its results, so that is credited too.
        """
        cdef Span outer
        if not is_backward:
            if node >> SEQUENCE_BITS != self.last_maker:
                self.last_maker = node >> SEQUENCE_BITS
                self.forward_threads[self.last_maker] = span.enter.thread
            if span.module is not None or span.has_frames:
                if len(self.nodes) == NODES:
                    self.forgotten_node = max(self.nodes_before, default=None)
                    self.nodes_before, self.nodes = self.nodes, {}
                self.nodes[node] = span.place, span.module
            return 0
        outer = self.around(span.enter.thread, span.task, RANGE, MODULE)
        caller = self.forward_threads.get(node >> SEQUENCE_BITS, span.enter.thread)
        if caller != span.enter.thread and caller != self.callers.get(span.enter.thread):
            self.callers[span.enter.thread] = caller
            (outer if outer is not None else span).range = self.range_of(span)
        forward = self.nodes.get(node) or self.nodes_before.get(node)
        if forward is None:
            self.unlinked += self.forgotten_node is not None and node <= self.forgotten_node
            return 0
        span.place, span.module = forward
        span.is_credited = True
        if outer is not None and outer.definition.role == OPERATOR:
            outer.place, outer.module = forward
            outer.is_credited = True
        return 0

    cdef int allocate(self, uint32_t thread, int64_t task, int64_t size) except -1:
        """Count the bytes for every context around that task."""
        cdef Strand strand = self.strand(thread, task)
        cdef Span span = strand.innermost if strand is not None else None
        cdef int left = SEARCHED
        while span is not None and left:
            span.allocated += size
            span = span.outer
            left -= 1
        self.too_deep += span is not None
        return self.allocate(thread, 0, size) if is_inside_thread(task) else 0

    cdef list oldest_first(self):
        cdef Span span
        found = []
        for span in self.buckets:
            while span is not None:
                found.append((span.enter.time_ns, len(found), span))
                span = span.chain
        return [each[2] for each in sorted(found)]
