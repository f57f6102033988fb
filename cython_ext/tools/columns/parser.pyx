"""This module turns another tool's Chrome events into rows. _formats/other_tools.py has the rest.

They come in any order, so they are sorted three times. By correlation, a call meets the work that
it launched. By start, each event meets the spans around it, which label it. By end, they are in
the order of a trace. labels.pyx has the last two.
"""

cimport cython
from libc.stdint cimport INT64_MIN, int64_t
from libc.string cimport memchr

from .batch cimport COUNTER, DEVICE, INSTANT, SPAN
from .buffers cimport Buffer, Keys, Slice, contents, equals, literal, put_slice, room, slice_of
from .chrome cimport Fields, read_fields, read_nanoseconds
from .json_text cimport (
    Members, add_normal, as_unsigned, is_string, members_of, next_member, read_integer, skip_space,
)
from .payloads cimport put_integer
from .sorter cimport (
    ARGUMENTS, DOMAIN, LINE, NAME, RANGE, SHAPE, TEXT_COUNT, Event, Order, Sorter, clear,
)

from decimal import Decimal

from .chrome import MAX_MICROSECONDS

ROLES = (
    "module", "frame", "range", "operator", "group call", "plain", "call", "graph", "work",
    "memory", "metadata", "left out",
)


cdef enum:
    REMEMBERED = 4 << 20  # bytes of a memo's questions


@cython.final
cdef class Kind:
    """A kind says what the events of one phase, category and name become.

    `members` are the arguments that the name stands for, each with a comma before it.
    `for_launch` is what the row of a launch takes from it: of work a name, and of a call more such
    arguments. `tally` is a list, whose first item counts the events if they are left out.
    """

    cdef int role
    cdef bytes domain, name, line, members, for_launch
    cdef list tally

    def __cinit__(self, role, bytes domain=b"", bytes name=b"", bytes line=b"", bytes members=b"",
                  bytes for_launch=b"", list tally=None):
        self.role, self.for_launch, self.tally = ROLES.index(role), for_launch, tally
        self.domain, self.name, self.line, self.members = domain, name, line, members


@cython.final
cdef class Memo:
    """A memo calls a function of three texts once for each question, and makes no object of it."""

    cdef object function
    cdef Keys questions
    cdef list answers
    cdef Buffer scratch

    def __cinit__(self, function):
        self.function, self.scratch = function, Buffer()

    cdef object ask(self, Slice first, Slice second, Slice third):
        if self.questions is None or self.questions.text.size > REMEMBERED:
            self.questions, self.answers = Keys(), [None]
        self.scratch.size = 0
        self.scratch.put(first)
        self.scratch.put(Slice("", 1))
        self.scratch.put(second)
        self.scratch.put(Slice("", 1))
        self.scratch.put(third)
        cdef size_t id = self.questions.add(contents(self.scratch))
        if id == <size_t>len(self.answers):
            self.answers.append(self.function(as_bytes(first), as_bytes(second), as_bytes(third)))
        return self.answers[id]


cdef inline bytes as_bytes(Slice text):
    return text.at[:text.size]


cdef inline Slice bare(Slice number) noexcept:
    """Return the number without the quotes that some tools put around it."""
    return Slice(number.at + 1, number.size - 2) if is_string(number) else number


cdef bint read_time(Slice value, int64_t *ns) except -1:
    """Read microseconds in any spelling that a viewer takes, and return whether it was a time."""
    value = bare(value)
    if read_nanoseconds(value, ns):
        return True
    cdef const char *point = <const char *>memchr(value.at, c".", value.size)
    cdef size_t kept = point + 4 - value.at if point != NULL else value.size
    text = as_bytes(value)
    if text[kept:].isdigit() and read_nanoseconds(Slice(value.at, kept), ns):
        ns[0] += (value.at[kept] >= c"5") * (-1 if value.at[0] == c"-" else 1)
        return True
    try:
        number = Decimal(text.decode())
        ns[0] = round(number * 1000) if abs(number) < MAX_MICROSECONDS else INT64_MIN
    except ArithmeticError:
        return False
    return ns[0] != INT64_MIN


cdef int hold(Event *event, Buffer memory) except -1:
    """Copy the event's texts into that memory, so that they outlast their sorter's next step."""
    cdef size_t size = 0
    for i in range(<int>TEXT_COUNT):
        size += event.texts[i].size
    cdef char *at = room(memory, size)
    for i in range(<int>TEXT_COUNT):
        at = put_slice(at, event.texts[i])
        event.texts[i].at = at - event.texts[i].size
    return 0


cdef inline bint is_transfer(const Event *call) noexcept:
    return equals(call.texts[<int>NAME], "copy") or equals(call.texts[<int>NAME], "fill")


@cython.final
cdef class Parser:
    """A parser takes a file's events. `describer`, an `other_tools._Describer`, says what they are.

    Until `Labeller` has them, an event's `tid` is the number that `describer.place` gave, and its
    `origin` the operator's id that the profiler calls external. An operator's `task` is the number
    of its autograd node plus 1, with the sign turned in a backward pass.
    """

    cdef readonly size_t count, untimed, unpaired
    cdef object describer
    cdef bint keeps_arguments
    cdef Memo kinds, places, shapes
    cdef Keys own
    cdef Sorter by_correlation, by_start
    cdef Buffer members, held
    cdef dict begun
    cdef readonly int64_t last
    cdef int64_t launches

    def __cinit__(self, describer, spill, bint keeps_arguments, own_arguments):
        self.describer, self.keeps_arguments = describer, keeps_arguments
        self.kinds, self.places = Memo(describer.kind), Memo(describer.place)
        self.shapes, self.own = Memo(describer.shapes), Keys()
        self.by_correlation, self.by_start = Sorter(spill), Sorter(spill)
        self.members, self.held, self.begun, self.last = Buffer(), Buffer(), {}, INT64_MIN
        for name in own_arguments:
            self.own.add(slice_of(name))

    def take(self, bytes text not None):
        """Take events, each with a comma before it, up to one that is invalid or cut off.

        Return the number of bytes taken.
        """
        cdef const char *first = text
        cdef const char *end = first + len(text)
        cdef const char *taken = first
        cdef const char *at
        cdef const char *after
        cdef Fields fields
        while True:
            at = skip_space(taken, end)
            after = read_fields(at + 1, end, &fields) if at < end and at[0] == c"," else NULL
            if after == NULL:
                return taken - first
            self.take_event(&fields, Slice(at + 1, after - at - 1))
            taken = after

    cdef int take_event(self, const Fields *fields, Slice text) except -1:
        cdef Kind kind = self.kinds.ask(fields.phase, fields.domain, fields.name)
        cdef int64_t start, duration = 0
        cdef bint is_span = equals(fields.phase, '"X"')
        if kind.role == LEFT_OUT:
            kind.tally[0] += 1
        elif kind.role == METADATA:
            self.describer.take_metadata(as_bytes(text))
        elif not read_time(fields.start, &start) or (
            is_span and not read_time(fields.duration, &duration)
        ):
            self.untimed += 1
        else:
            self.last = max(self.last, start + max(duration, 0))
            if equals(fields.phase, '"B"') or equals(fields.phase, '"E"'):
                return self.pair(fields, text, start)
            self.add(fields, kind, SPAN if is_span else INSTANT, start, duration, False)
        return 0

    cdef int pair(self, const Fields *fields, Slice text, int64_t time) except -1:
        """Keep a span's beginning until its thread's next end."""
        cdef list begun = self.begun.setdefault((as_bytes(fields.pid), as_bytes(fields.tid)), [])
        if equals(fields.phase, '"B"'):
            begun.append(as_bytes(text))
        elif begun:
            self.end_span(begun.pop(), time, False)
        else:
            self.unpaired += 1
        return 0

    cdef int end_span(self, bytes text, int64_t end, bint unfinished) except -1:
        cdef Fields fields
        cdef int64_t start = 0
        read_fields(text, <const char *>text + len(text), &fields)
        read_time(fields.start, &start)
        kind = self.kinds.ask(fields.phase, fields.domain, fields.name)
        return self.add(&fields, kind, SPAN, start, end - start, unfinished)

    cdef int add(self, const Fields *fields, Kind kind, int shape, int64_t start, int64_t duration,
                 bint unfinished) except -1:
        # A profiler gives a time of 0 to work whose time it does not know.
        if kind.role != PLAIN and start < (kind.role == WORK and duration <= 0):
            self.untimed += 1
            return 0
        cdef Event event
        clear(&event)
        event.of.start, event.of.duration, event.of.role = start, max(duration, 0), kind.role
        event.of.kind = DEVICE if kind.role == WORK else COUNTER if kind.role == MEMORY else shape
        event.of.unfinished = unfinished
        event.of.tid = self.places.ask(fields.pid, fields.tid, literal(
            "stream" if kind.role == WORK else "plain" if kind.role == PLAIN
            else "host" if AN_OPERATOR <= kind.role <= A_GRAPH else "other"))
        event.texts[<int>DOMAIN] = slice_of(kind.domain)
        event.texts[<int>NAME] = slice_of(kind.name)
        event.texts[<int>LINE] = slice_of(kind.line)
        event.texts[<int>RANGE] = slice_of(kind.for_launch)
        self.members.size = 0
        self.read_arguments(fields.arguments, kind, &event)
        event.texts[<int>ARGUMENTS] = contents(self.members)
        self.count += 1
        if event.of.correlation:
            return self.by_correlation.put(
                Order(event.of.correlation, kind.role, event.of.start), &event)
        return self.put_at(&event, &event)

    cdef inline int put_at(self, const Event *when, const Event *event) except -1:
        return self.by_start.put(Order(when.of.start, -when.of.duration, when.of.role), event)

    cdef int read_arguments(self, Slice arguments, Kind kind, Event *event) except -1:
        """Fill in what the arguments say of the event, and keep them in `members`."""
        cdef Members walk = members_of(arguments)
        cdef Slice types = Slice("", 0), sizes = types, device = types
        cdef bint keeps = self.keeps_arguments or kind.role == A_GROUP_CALL
        cdef bint is_operator = kind.role == AN_OPERATOR or kind.role == A_GROUP_CALL
        cdef bint is_backward = False
        cdef int64_t node = -1
        while (keeps or is_operator or kind.role >= A_CALL) and next_member(&walk) > 0:
            if keeps and kind.role != MEMORY:
                self.put_member(walk.key, walk.value)
            if kind.role == PLAIN:
                continue
            if equals(walk.key, "External id") or equals(walk.key, "external id"):
                read_integer(bare(walk.value), &event.of.origin)
            elif is_operator:
                if equals(walk.key, "Input Dims") or equals(walk.key, "Input dims"):
                    sizes = walk.value
                elif equals(walk.key, "Input type"):
                    types = walk.value
                elif equals(walk.key, "Sequence number"):
                    read_integer(bare(walk.value), &node)
                elif equals(walk.key, "Fwd thread id"):
                    is_backward = as_unsigned(bare(walk.value)) > 0
            elif kind.role == MEMORY:
                if equals(walk.key, "Total Allocated"):
                    read_integer(bare(walk.value), &event.of.bytes)
                elif equals(walk.key, "Device Id"):
                    device = bare(walk.value)
            elif kind.role >= A_CALL and equals(walk.key, "correlation"):
                event.of.correlation = as_unsigned(bare(walk.value))
        if node >= 0:
            event.of.task = -node - 1 if is_backward else node + 1
        if keeps:
            self.members.put(slice_of(kind.members))
        if sizes.size:  # A memo keeps its answer until the next question.
            event.texts[<int>SHAPE] = slice_of(self.shapes.ask(types, sizes, Slice("", 0)))
        elif device.size and device.at[0] != c"-":
            self.held.size = 0
            self.held.put(slice_of(kind.name))
            put_integer(self.held, " on GPU ", as_unsigned(device))
            event.texts[<int>NAME] = contents(self.held)
        return 0

    cdef int put_member(self, Slice key, Slice value) except -1:
        """Add an argument. One that has a name of the tracer's own gets an underscore after it."""
        self.members.put(literal(',"'))
        self.members.put(literal("shared") if equals(key, "shared memory") else key)
        self.members.put(literal('_":' if self.own.slot_of(key)[0] else '":'))
        return add_normal(self.members, value)

    def finish(self):
        """Return a `Sorter` of all the events, by start. Work comes right after its launch."""
        cdef Event event, call
        cdef bint has_call = False, is_held = False
        for begun in self.begun.values():
            while begun:
                self.end_span(begun.pop(), self.last, True)
        while self.by_correlation.take(&event):
            has_call = has_call and event.of.correlation == call.of.correlation
            if is_held and (not has_call or event.of.role == WORK):
                if has_call and call.of.role != A_GRAPH:
                    self.name_after(&call, &event)
                self.put_at(&call, &call)
                is_held = False
            if event.of.role != WORK and not has_call:
                call, has_call, is_held = event, True, True
                hold(&call, self.held)
            elif event.of.role == WORK and has_call:
                event.of.origin_tid = call.of.tid
                self.put_at(&call, &event)
            else:
                self.put_at(&event, &event)
        if is_held:
            self.put_at(&call, &call)
        return self.by_start

    cdef int name_after(self, Event *call, const Event *work) except -1:
        """Make the call what a recording has: a launch with its kernel's name, a copy or a fill."""
        if not is_transfer(call):
            call.texts[<int>NAME] = work.texts[<int>RANGE]
        call.texts[<int>DOMAIN] = work.texts[<int>DOMAIN]
        self.members.size = 0
        if self.keeps_arguments:
            self.members.put(work.texts[<int>ARGUMENTS])
            self.members.put(call.texts[<int>RANGE])
            if not is_transfer(call):
                put_integer(self.members, ',"index":', self.launches)
                self.members.put(literal(',"callback":"launch"'))
                self.launches += 1
        call.texts[<int>ARGUMENTS] = contents(self.members)
        return 0
