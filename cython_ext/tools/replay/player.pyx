"""This module emits cues onto a board, and finds out what its handlers listen for."""

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset, strlen
from switchboard_api cimport SB_EXIT, SB_INSTANT, sb_origin, sb_stamp

from ...api.callback cimport Callback
from ...api.handles cimport Table
from ...core.dispatch cimport (
    abandon, abandon_native, emit_at, emit_object_at, enter_at, enter_object_at, leave_at,
    leave_object_at,
)
from ...core.lock cimport lock_table, unlock_table
from ...core.structs cimport (
    STACK, Binding, Cell, Layout, OpenSpan, Registration, Subscriber, is_live,
)
from ...platform.status cimport last_error
from ..columns.buffers cimport Buffer, Slice, put_unsigned, room, written
from .cues cimport Cue
from .payloads cimport Arena, Rest, as_object, fill, put_result

import builtins
from functools import cache

from switchboard._base.errors import StateError
from switchboard.tools.trace._errors import TraceError


cdef enum:
    QUEUED_EVENT = 128  # bytes of a queue that an event takes at most, beside its payload
    BACKLOG = 4 << 20  # bytes that may wait in a queue, which is far less than it has


cdef int check(int status) except -1:
    if status < 0:
        raise StateError(last_error().decode(errors="replace"))
    return 0


class Fields(dict):
    """This stands for a Python object of which the trace has kept only the fields."""

    def __getattr__(self, name):
        if name not in self:
            raise AttributeError(f"the trace has not kept the payload's {name!r}")
        return self[name]


@cache
def error_named(str name):
    """Return an exception class of that name, which is all that a trace has of one."""
    known = getattr(builtins, name, None)
    if isinstance(known, type) and issubclass(known, BaseException):
        return known if not issubclass(known, BaseExceptionGroup) else type(name, (Exception,), {})
    return type(name, (Exception,), {})


@cython.final
cdef class ReplayedCallback:
    """This is a callback to emit. `rename` gives the names that its fields have in a trace."""

    cdef Callback callback
    cdef list keys
    cdef bint has_objects
    cdef type mapping

    def __cinit__(self, Callback callback not None, rename, bint has_objects, bint is_abridged):
        cdef const Layout *layout = callback.cell.layout
        self.callback, self.has_objects = callback, has_objects
        self.mapping = Fields if is_abridged else dict
        names = [
            layout.fields[i].name.decode(errors="backslashreplace")
            for i in range(layout.count if layout != NULL else 0)
        ]
        self.keys = [name.encode() for name in rename(names)]


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class ReplayedCall:
    """This holds one event's payload, or a span's for as long as it is open."""

    cdef OpenSpan span
    cdef Arena arena  # None for Python's objects
    cdef const char *at_enter
    cdef const char *data
    cdef const char *result
    cdef object data_object, result_object, error

    cdef int rebuild(self, ReplayedCallback target, Slice arguments) except -1:
        cdef const Layout *layout = target.callback.cell.layout
        cdef Arena arena = Arena.__new__(Arena)
        cdef char *structure = arena.take(layout.size) if layout != NULL else NULL
        cdef Rest rest
        memset(&rest, 0, sizeof(rest))
        if fill(arena, layout, target.keys, structure, arguments, &rest):
            self.data = self.at_enter = structure
        elif target.has_objects:
            return self.rebuild_objects(target, &rest)
        self.arena = arena
        if layout != NULL and rest.at_enter.size:
            self.at_enter = structure = arena.take(layout.size)
            fill(arena, layout, target.keys, structure, arguments, NULL)
            fill(arena, layout, target.keys, structure, rest.at_enter, NULL)
        if layout != NULL and layout.result != NULL and rest.result.size:
            self.result = structure = arena.take(layout.result.size)
            put_result(arena, layout.result, structure, rest.result)
        return 0

    cdef int rebuild_objects(self, ReplayedCallback target, const Rest *rest) except -1:
        self.data_object = as_object(rest.data, target.mapping)
        self.result_object = as_object(rest.result, target.mapping)
        if rest.error.size:
            kind = error_named(str(as_object(rest.error, dict)))
            self.error = kind.__new__(kind)
        return 0


@cython.final
cdef class Player:
    """A player emits one process's cues. `targets` has their callbacks, with None to skip one."""

    cdef list targets
    cdef dict open_calls
    cdef size_t backlog

    def __cinit__(self, list targets not None):
        self.targets, self.open_calls = targets, {}

    cdef int begin(self, const Cue *cue, const sb_stamp *stamp) except -1:
        cdef ReplayedCallback target = self.targets[cue.callback]
        if target is None or not is_live(target.callback.cell):
            return 0
        cdef Cell *cell = target.callback.cell
        cdef sb_origin origin = sb_origin(cue.correlation, NULL, 0)
        cdef ReplayedCall call = ReplayedCall.__new__(ReplayedCall)
        try:
            call.rebuild(target, Slice(<const char *>(cue + 1), cue.text_size))
        except ValueError:
            name = f"{target.callback.domain}:{target.callback.name}"
            raise TraceError(f"a payload of {name} is damaged") from None
        self.backlog += 2 * (QUEUED_EVENT + (call.arena.size if call.arena else cue.text_size))
        if cue.site == SB_INSTANT:
            if call.arena is None:
                return emit_object_at(cell, <PyObject *>call.data_object, &origin, stamp)
            return check(emit_at(cell, call.data, &origin, stamp))
        self.open_calls[cue.row] = call
        if call.arena is None:
            return enter_object_at(cell, <PyObject *>call.data_object, &call.span, &origin, stamp)
        return check(enter_at(cell, call.at_enter, &call.span, &origin, stamp))

    cdef int end(self, const Cue *cue, const sb_stamp *stamp) except -1:
        cdef ReplayedCall call = self.open_calls.pop(cue.row, None)
        if call is None or call.span.cell == NULL:
            return 0
        if call.arena is None:
            return leave_object_at(
                &call.span, <PyObject *>call.result_object, <PyObject *>call.error, stamp)
        return check(leave_at(&call.span, call.data, call.result, NULL, stamp))

    def play(self, bytes cues not None, int64_t time_ns, uint64_t order, flush):
        """Emit the whole cues up to that time and order, and return how many bytes they took.

        It calls `flush` whenever a queue could otherwise fill.
        """
        cdef const char *first = cues
        cdef const Cue *cue
        cdef size_t at = 0, size = len(cues)
        cdef sb_stamp stamp
        while at + sizeof(Cue) <= size:
            cue = <const Cue *>(first + at)
            if at + cue.size > size or cue.time_ns > time_ns or (
                cue.time_ns == time_ns and cue.order > order
            ):
                break
            at += cue.size
            stamp.time_ns, stamp.thread = max(cue.time_ns, 1), cue.thread
            stamp.task = cue.task if cue.task >= 0 else ~cue.task
            if cue.site == SB_EXIT:
                self.end(cue, &stamp)
            else:
                self.begin(cue, &stamp)
            if self.backlog > BACKLOG:
                self.backlog = 0
                flush()
        return at

    def close(self):
        """End the spans that never ended. As in the program, no handler hears of that."""
        cdef ReplayedCall call
        while self.open_calls:
            call = self.open_calls.popitem()[1]
            if call.arena is not None:
                abandon_native(&call.span)
            elif call.span.cell != NULL:
                abandon(&call.span)


cdef int put_wish(Buffer out, const Registration *registration, const char *domain,
                  const char *name) except -1:
    """Add four texts, each with a zero byte after it."""
    written(out, put_unsigned(room(out, 32), registration.subscriber))
    out.put(Slice("", 1))
    out.put(Slice(domain, strlen(domain) + 1))
    out.put(Slice(name, strlen(name) + 1))
    return out.put(Slice("stack", 6) if registration.options.flags & STACK else Slice("", 1))


def wishes(Table table not None):
    """Return what the board's handlers listen for.

    Each is a subscriber's number, a domain, a callback, and whether it wants stacks. The domain
    and the callback may be globs.
    """
    cdef Buffer out = Buffer()
    cdef const Subscriber *subscriber
    cdef const Registration *each
    cdef const Binding *binding
    cdef size_t i
    lock_table()  # under which no Python object may be made
    try:
        subscriber = table.board.subscribers
        while subscriber != NULL:
            each = subscriber.registrations
            while each != NULL:
                binding = each.bindings
                while binding != NULL:
                    put_wish(out, each, binding.cell.domain.name, binding.cell.name)
                    binding = binding.next
                for i in range(each.future.count):
                    if each.future.items[i].on:
                        put_wish(out, each, each.domain, each.future.items[i].term.text
                                 if each.future.items[i].term.text != NULL else <const char *>"*")
                each = each.next
            subscriber = subscriber.next
    finally:
        unlock_table()
    parts = out.take().decode(errors="replace").split("\0")
    return set(zip(map(int, parts[:-1:4]), parts[1::4], parts[2::4], map(bool, parts[3::4])))
