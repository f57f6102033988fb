"""This module turns a batch's rows into cues: the events that made them, in order of time."""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcmp, memcpy, memset
from switchboard_api cimport SB_ENTER, SB_EXIT, SB_INSTANT

from ...platform.memory cimport padded
from ..columns.batch cimport COUNTER, DEVICE, SPAN, Batch, Columns
from ..columns.buffers cimport (
    Buffer, Keys, Slice, contents, equals, key_of, literal, room,
)
from ..columns.json_text cimport Members, as_unsigned, members_of, next_member, put_plain


cdef extern from "<string.h>" nogil:
    const void *memmem(const void *, size_t, const void *, size_t)
    const void *memrchr(const void *, int, size_t)


cdef enum:
    # At one time, spans end, then spans begin, and then come the events that take no time.
    ENDING, BEGINNING, PASSING


cdef struct CuePlace:
    int64_t time_ns
    uint64_t order
    size_t offset


cdef struct OwnArguments:  # the tracer's own arguments of a row, or nothing
    Slice callback, time, thread, payload, shapes, inputs, inputs_after


cdef inline bint is_before(const CuePlace *a, const CuePlace *b) noexcept:
    return a.time_ns < b.time_ns or a.time_ns == b.time_ns and a.order < b.order


cdef void sort(CuePlace *places, CuePlace *spare, size_t count) noexcept:
    """Sort by merging, which is quick, since only the enters of outer spans are out of place."""
    cdef size_t half = count // 2, left = 0, right = half, at = 0
    if count < 2:
        return
    sort(places, spare, half)
    sort(places + half, spare, count - half)
    if is_before(&places[half - 1], &places[half]):
        return
    memcpy(spare, places, half * sizeof(CuePlace))
    while left < half:
        if right < count and is_before(&places[right], &spare[left]):
            places[at] = places[right]
            right += 1
        else:
            places[at] = spare[left]
            left += 1
        at += 1


cdef inline bint mentions(Slice text, const char *word) noexcept:
    cdef Slice wanted = literal(word)
    return memmem(text.at, text.size, wanted.at, wanted.size) != NULL


cdef Slice last_callback(Slice arguments) noexcept:
    """Return the argument `callback` if it is the last, where the tracer puts it, or nothing."""
    cdef Slice key = literal(',"callback":')
    cdef const char *end = arguments.at + arguments.size
    cdef const char *start = NULL
    if arguments.size > 2 and end[-2] == c'"':
        start = <const char *>memrchr(arguments.at, c'"', arguments.size - 2)
    if start == NULL or <size_t>(start - arguments.at) < key.size or (
        memcmp(start - key.size, key.at, key.size)
    ):
        return Slice("", 0)
    return Slice(start, end - 1 - start)


cdef void read_own(Slice arguments, OwnArguments *own) noexcept:
    cdef Members walk = members_of(arguments)
    while next_member(&walk) > 0:
        if equals(walk.key, "callback"):
            own.callback = walk.value
        elif equals(walk.key, "emitted at"):
            own.time = walk.value
        elif equals(walk.key, "emitted by"):
            own.thread = walk.value
        elif equals(walk.key, "payload"):
            own.payload = walk.value
        elif equals(walk.key, "shapes"):
            own.shapes = walk.value
        elif equals(walk.key, "inputs"):
            own.inputs = walk.value
        elif equals(walk.key, "inputs after"):
            own.inputs_after = walk.value


@cython.final
cdef class Cues:
    """This class makes the cues of one batch after another.

    `callbacks` numbers the domains and names, with a zero byte between them. The event that gave
    an operator its shapes has the operator's domain, and no name.
    """

    cdef readonly Keys callbacks
    cdef Buffer cues, places, scratch
    cdef uint64_t rows

    def __cinit__(self):
        self.callbacks = Keys()
        self.cues, self.places, self.scratch = Buffer(), Buffer(), Buffer()

    cdef int64_t number(self, Slice domain, Slice name, bint is_json) except -1:
        self.scratch.size = 0
        self.scratch.put(domain)
        self.scratch.put(Slice("", 1))
        if is_json:
            put_plain(self.scratch, name)
        else:
            self.scratch.put(name)
        return self.callbacks.add(contents(self.scratch))

    cdef int add(self, Cue cue, uint64_t phase, int step, Slice text) except -1:
        """Add a cue. Of two spans that begin together, the later row is the outer span."""
        cdef uint64_t rank = cue.row if phase != BEGINNING else (1ULL << 60) - cue.row
        cue.order = phase << 62 | rank << 2 | step
        cue.size, cue.text_size = sizeof(Cue) + padded(text.size), text.size
        cdef char *at = room(self.cues, cue.size)
        memset(at + cue.size - 8, 0, 8)
        (<Cue *>at)[0] = cue
        memcpy(at + sizeof(Cue), text.at, text.size)
        (<CuePlace *>room(self.places, sizeof(CuePlace)))[0] = CuePlace(
            cue.time_ns, cue.order, self.cues.size)
        self.places.size += sizeof(CuePlace)
        self.cues.size += cue.size
        return 0

    cdef int add_inputs(self, Cue cue, int64_t duration, Slice domain,
                        const OwnArguments *own) except -1:
        cdef uint64_t after = min(as_unsigned(own.inputs_after), <uint64_t>duration)
        cue.site, cue.callback = SB_INSTANT, self.number(domain, Slice("", 0), False)
        cue.time_ns += after
        self.scratch.size = 0
        self.scratch.put(literal('{"shapes_":'))
        self.scratch.put(own.shapes if own.shapes.size else literal("null"))
        self.scratch.put(literal("}"))
        return self.add(cue, ENDING if duration and after == <uint64_t>duration else PASSING, 1,
                        own.inputs if own.inputs.size else contents(self.scratch))

    cdef int add_row(self, Batch batch, size_t at) except -1:
        cdef const Columns *rows = &batch.rows
        cdef Slice text = key_of(batch.arguments, rows.arguments[at])
        cdef Slice domain = key_of(batch.names, rows.domain[at])
        cdef Slice name = key_of(batch.names, rows.name[at])
        cdef int kind = rows.kind[at]
        cdef int64_t duration = rows.duration[at]
        cdef OwnArguments own
        cdef Cue cue
        memset(&own, 0, sizeof(own))
        memset(&cue, 0, sizeof(cue))
        own.callback = last_callback(text)
        if kind in (DEVICE, COUNTER) or mentions(text, '"inputs') or (
            not own.callback.size and mentions(text, '"callback":')
        ):
            read_own(text, &own)
        if kind == COUNTER and not own.payload.size:  # the tracer has worked it out
            return 0
        self.rows += 1
        cue.row, cue.correlation, cue.task = self.rows, rows.correlation[at], rows.task[at]
        cue.time_ns = as_unsigned(own.time) & (1ULL << 61) - 1 if own.time.size else rows.start[at]
        cue.thread = as_unsigned(own.thread) if own.thread.size else rows.tid[at]
        if kind == DEVICE:
            cue.callback = self.number(domain, literal("completed"), False)
        else:
            cue.callback = self.number(
                domain, own.callback if own.callback.size else name, own.callback.size > 0)
        if kind != SPAN:
            cue.site = SB_INSTANT
            return self.add(cue, PASSING, 0, own.payload if kind == COUNTER else text)
        cue.site, cue.unfinished = SB_ENTER, rows.unfinished[at]
        self.add(cue, BEGINNING if duration else PASSING, 0, text)
        if own.inputs_after.size:
            self.add_inputs(cue, duration, domain, &own)
        cue.site = SB_EXIT
        cue.time_ns += duration
        return 0 if cue.unfinished else self.add(cue, ENDING if duration else PASSING, 2,
                                                 Slice("", 0))

    cdef bytes take(self):
        cdef size_t count = self.places.size // sizeof(CuePlace), at
        cdef const char *cue
        cdef CuePlace *spare = <CuePlace *>room(self.places, self.places.size)
        cdef CuePlace *places = <CuePlace *>self.places.data
        sort(places, spare, count)
        self.scratch.size = 0
        for at in range(count):
            cue = self.cues.data + places[at].offset
            self.scratch.put(Slice(cue, (<const Cue *>cue).size))
        self.cues.size = self.places.size = 0
        return self.scratch.take()

    def of(self, Batch batch not None):
        """Return each process's cues, in order. The batch must be sorted."""
        cdef size_t at
        cdef int32_t pid = batch.rows.pid[0] if batch.count else 0
        pids, runs = {pid}, {}
        for at in range(batch.count):
            if batch.rows.pid[at] != pid:
                pid = batch.rows.pid[at]
                pids.add(pid)
        for pid in pids:
            for at in range(batch.count):
                if batch.rows.pid[at] == pid:
                    self.add_row(batch, at)
            if self.cues.size:
                runs[pid] = self.take()
        return runs
