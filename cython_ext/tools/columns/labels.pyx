"""This module gives another profiler's events the lines, modules, ranges and operators of ours."""

cimport cython
from libc.stdint cimport int32_t, int64_t

from .buffers cimport Buffer, Slice, contents, literal, slice_of
from .parser cimport (
    A_CALL, A_FRAME, A_GRAPH, A_GROUP_CALL, A_MODULE, A_RANGE, AN_OPERATOR, MEMORY, PLAIN, WORK,
)
from .json_text cimport add_string
from .payloads cimport put_integer
from .sorter cimport ARGUMENTS, LINE, MODULE, NAME, OPERATOR, RANGE, SHAPE, Event, Sorter


cdef enum:
    NODES = 1 << 17  # forward operators that are remembered, at least
    SAMPLES = 1000  # of each thread's frames, at most


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Context:
    """A context is a span that later events may lie in."""

    cdef int64_t start, end, external
    cdef bytes name  # of a frame, that of the one that `line` is of
    cdef bytes line, module, shape
    cdef bint is_credited  # Its line and module are those of a forward operator.
    cdef Thread thread


@cython.final
cdef class Thread:
    """A thread's frames and ranges overlap without nesting, so each kind has its own stack."""

    cdef int32_t pid, tid
    cdef list frames, ranges, operators
    cdef bint has_operators
    cdef int64_t sampled  # when it last was
    cdef Thread caller  # the one that ran the forward pass, if this runs its backward pass

    def __cinit__(self, int32_t pid, int32_t tid):
        self.pid, self.tid, self.frames, self.ranges, self.operators = pid, tid, [], [], []


cdef Context around(list stack, const Event *event):
    """Forget the spans that have ended before the event, and return the innermost, or None."""
    while stack and (<Context>stack[-1]).end < event.of.start + (event.of.duration > 0):
        stack.pop()
    return <Context>stack[-1] if stack else None


cdef inline bytes text_of(const Event *event, int text):
    return event.texts[text].at[:event.texts[text].size]


@cython.final
cdef class Labeller:
    """A labeller gives each event the labels of the spans around it.

    `threads` has the pid and the tid for each number that `describer.place` gave, from 1.

    `unlaunched` counts the work whose launch is not in the file, and `unlinked` the backward
    operators whose forward ones may have been forgotten. `samples` are the program's own frames at
    regular times, each with a pid, a tid, the time and the time that it stands for.
    """

    cdef readonly list samples
    cdef int64_t period
    cdef readonly size_t unlaunched, unlinked
    cdef object describer
    cdef bint keeps_arguments, has_forgotten
    cdef list threads
    cdef dict nodes, nodes_before
    cdef Thread forward_thread  # of the latest forward operator
    cdef Context nothing, labels, op, range  # The last three are of the latest event.
    cdef Buffer members

    def __cinit__(self, describer, threads, bint keeps_arguments):
        self.describer, self.keeps_arguments = describer, keeps_arguments
        self.threads = [None] + [Thread(pid, tid) for pid, tid in threads]
        self.nodes, self.nodes_before, self.members, self.samples = {}, {}, Buffer(), []
        self.nothing = Context()
        self.nothing.name = self.nothing.line = self.nothing.module = self.nothing.shape = b""

    def label(self, Sorter events not None, Sorter rows not None, int64_t last, int64_t shift):
        """Move the events, which come by start, into `rows`. `shift` is added to their times.

        `last` is where the latest of them ends.
        """
        cdef Event event
        cdef Thread thread
        while events.take(&event):
            thread = self.threads[event.of.tid]
            event.of.pid, event.of.tid = thread.pid, thread.tid
            self.period = self.period or (last - event.of.start) // SAMPLES + 1
            event.of.start += shift
            event.texts[<int>RANGE] = Slice("", 0)
            self.members.size = 0
            self.members.put(event.texts[<int>ARGUMENTS])
            if event.of.role == WORK:
                self.label_work(&event)
            elif event.of.role == MEMORY:
                event.of.tid = 0
                put_integer(self.members, ',"bytes":', event.of.bytes)
            elif event.of.role != PLAIN:
                self.label_span(&event, thread)
            if event.of.role != WORK:
                event.of.origin = 0
            self.finish_arguments(&event)
            event.of.task = 0
            rows.put_row(&event)
        for thread in self.threads[1:]:
            self.sample(thread, last + shift)
            thread.frames = thread.ranges = thread.operators = None  # The collector skips them.

    cdef int sample(self, Thread thread, int64_t now) except -1:
        cdef Context frame
        if not (thread.frames and thread.has_operators):
            thread.sampled = now
        while now - thread.sampled > self.period:
            thread.sampled += self.period
            for frame in reversed(thread.frames):
                if frame.end > thread.sampled:
                    if frame.name:
                        self.samples.append(
                            (frame.name, thread.pid, thread.tid, thread.sampled, self.period))
                    break
        return 0

    cdef int label_span(self, Event *event, Thread thread) except -1:
        cdef int role = event.of.role
        cdef bint is_operator = role == AN_OPERATOR or role == A_GROUP_CALL
        cdef Context own = Context.__new__(Context)
        cdef Context op = around(thread.operators, event)
        if (role == A_CALL or role == A_GRAPH) and not thread.has_operators and event.of.origin:
            op = self.named_operator(event)
            thread = thread if op is None else op.thread
        self.sample(thread, event.of.start)
        cdef Context outer = around(thread.frames, event) or self.nothing
        if op is not None and op.is_credited and op.start >= outer.start:
            outer = op
        own.start, own.end = event.of.start, event.of.start + event.of.duration
        cdef bint has_line = event.texts[<int>LINE].size
        own.line = text_of(event, LINE) if has_line else outer.line
        own.module, own.is_credited, own.thread = outer.module, outer is op, thread
        if role == A_MODULE:
            own.module = text_of(event, NAME)
        if is_operator and event.of.task:
            self.link(own, event.of.task)
        self.labels, self.op = own, op or self.nothing
        self.range = around(thread.ranges, event)
        if self.range is None and thread.caller is not None:
            self.range = around(thread.caller.ranges, event)
            if self.range is not None and op is None:
                event.texts[<int>RANGE] = slice_of(self.range.name)
        event.texts[<int>LINE], event.texts[<int>MODULE] = slice_of(own.line), slice_of(own.module)
        if role == A_MODULE or role == A_FRAME:
            own.name = text_of(event, NAME) if has_line else None if outer is op else outer.name
            thread.frames.append(own)
        elif role == A_RANGE:
            own.name = text_of(event, NAME)
            thread.ranges.append(own)
        elif is_operator:
            own.name, own.shape = text_of(event, NAME), text_of(event, SHAPE)
            own.external, thread.has_operators = event.of.origin, True
            thread.operators.append(own)
        if role == A_GROUP_CALL:
            self.describer.take_group_call(own.start, own.name, text_of(event, ARGUMENTS))
        return 0

    cdef Context named_operator(self, const Event *call):
        """Return the open operator whose id the call has, or None.

        The profiler gives the calls of some threads another thread id than their operators.
        """
        cdef Context op
        for thread in self.threads[1:]:
            op = around((<Thread>thread).operators, call)
            if op is not None and op.external == call.of.origin:
                return op
        return None

    cdef int link(self, Context own, int64_t node) except -1:
        """Credit a backward operator to its forward one, whose thread is the pass's caller."""
        if node > 0:
            if len(self.nodes) == NODES:
                self.has_forgotten |= len(self.nodes_before) > 0
                self.nodes_before, self.nodes = self.nodes, {}
            self.nodes[node], self.forward_thread = own, own.thread
            return 0
        cdef Context forward = self.nodes.get(-node) or self.nodes_before.get(-node)
        cdef Thread caller = own.thread.caller or self.forward_thread
        if forward is None:
            self.unlinked += self.has_forgotten
        else:
            own.line, own.module, own.is_credited = forward.line, forward.module, True
            caller = forward.thread
        if caller is not None and caller is not own.thread and caller.pid == own.thread.pid:
            own.thread.caller = caller
        return 0

    cdef int label_work(self, Event *work) except -1:
        """Give it the labels of its launch, which was the latest event on the host."""
        cdef Thread launcher = self.threads[work.of.origin_tid]
        cdef int64_t end = work.of.start + work.of.duration
        work.of.origin = 0
        if launcher is None:
            self.unlaunched += 1
        else:
            work.of.origin, work.of.origin_tid = self.labels.start, launcher.tid
            work.of.pid = launcher.pid
            work.texts[<int>LINE] = slice_of(self.labels.line)
            work.texts[<int>MODULE] = slice_of(self.labels.module)
            work.texts[<int>RANGE] = slice_of((self.range or self.nothing).name)
            work.texts[<int>OPERATOR] = slice_of(self.op.name)
            work.texts[<int>SHAPE] = slice_of(self.op.shape)
        if self.keeps_arguments:
            put_integer(self.members, ',"start_ns":', work.of.start)
            put_integer(self.members, ',"end_ns":', end)
            put_integer(self.members, ',"emitted at":', max(end, work.of.origin + 1))
            put_integer(self.members, ',"emitted by":', work.of.origin_tid or work.of.pid)
        return 0

    cdef int finish_arguments(self, Event *event) except -1:
        """Add the labels to the arguments, where a file keeps them, and make those an object."""
        cdef Buffer members = self.members
        event.texts[<int>ARGUMENTS] = Slice("", 0)
        if not self.keeps_arguments:
            return 0
        if event.of.role == AN_OPERATOR or event.of.role == A_GROUP_CALL:
            put_integer(members, ',"node":', abs(event.of.task))
            members.put(literal(',"backward":true' if event.of.task < 0 else ""))
        put_text(members, ',"line":', event.texts[<int>LINE])
        put_text(members, ',"module":', event.texts[<int>MODULE])
        put_text(members, ',"shapes":', event.texts[<int>SHAPE])
        put_text(members, ',"range":', event.texts[<int>RANGE])
        put_text(members, ',"operator":', event.texts[<int>OPERATOR])
        if event.texts[<int>SHAPE].size and event.of.role != WORK:
            members.put(literal(',"inputs after":0'))
        if event.of.unfinished:
            members.put(literal(',"unfinished":true'))
        if members.size:
            members.put(literal("}"))
            members.data[0] = c"{"
            event.texts[<int>ARGUMENTS] = contents(members)
        return 0


cdef int put_text(Buffer members, const char *key, Slice text) except -1:
    if text.size:
        members.put(literal(key))
        add_string(members, text)
    return 0
