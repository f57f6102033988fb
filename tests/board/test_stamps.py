"""An event may be emitted with a given time, thread and task."""

import ctypes
import threading
import time

import pytest
from support import CLOCK_ERROR_NS

from switchboard import ArgumentTypeError, ArgumentValueError, CHandler, Site


class Stamp(ctypes.Structure):
    _fields_ = [("time", ctypes.c_uint64), ("task", ctypes.c_uint64), ("thread", ctypes.c_uint32)]


class Stamps(ctypes.Structure):
    _fields_ = [("count", ctypes.c_long), ("items", Stamp * 8)]


@pytest.fixture
def heard(board, db, native):
    """Return the (time, task, thread) of each event, on which every kind of handler agrees."""
    stamps, inline, queued, batches = Stamps(), [], [], []
    board.register(db, "query", CHandler(native.lib.record_stamps, stamps))
    board.register(db, "query", inline.append)
    board.register(db, "query", queued.append, queued=True, task=True)
    board.register(db, "query", batches.append, batch=True, task=True)

    def heard():
        assert board.flush()
        in_c = [(each.time, each.task, each.thread) for each in stamps.items[: stamps.count]]
        for events in (inline, queued):
            assert [(event.time_ns, event.task, event.thread) for event in events] == in_c
        rows = [row for batch in batches for row in batch[["time_ns", "task", "thread"]].tolist()]
        assert rows == in_c
        return in_c

    return heard


def test_every_handler_sees_what_python_gave(query, heard):
    query.emit_at(500, thread=7, task=8)
    query.emit_at(100, end_ns=200)
    own = threading.get_native_id()
    assert heard() == [(500, 8, 7), (100, 0, own), (200, 0, own)]


def test_every_handler_sees_what_c_gave(board, native, heard):
    query = native.find(board, "db", "query")
    stamps = [(500, 8, 7), (100, 16, 3), (200, 24, 4)]
    instant, start, end = (ctypes.byref(Stamp(*each)) for each in stamps)
    assert native.lib.emit_at(query, None, instant) == 0
    assert native.lib.span_at(query, None, start, end) == 0
    assert native.lib.emit_at(query, None, None) < 0
    assert heard() == stamps


def test_an_ordinary_event_after_one_has_its_own_time(board, query, native):
    stamps, seen = Stamps(), []
    board.register("db", "query", CHandler(native.lib.record_stamps, stamps))
    board.register("db", "query", lambda event: seen.append((event.time_ns, event.thread)))
    query.emit_at(5, thread=7)
    before = time.monotonic_ns() - CLOCK_ERROR_NS
    query.emit()
    after = time.monotonic_ns() + CLOCK_ERROR_NS
    for time_ns, thread in (seen[1], (stamps.items[1].time, stamps.items[1].thread)):
        assert before <= time_ns <= after and thread == threading.get_native_id()


@pytest.mark.parametrize("queued", [False, True])
def test_a_given_span_is_a_pair_without_the_emitters_stack(board, query, queued):
    seen = []
    board.register("db", "query", seen.append, queued=queued, stack=5)
    query.emit_at(1, "sql", end_ns=2, result=3)
    assert board.flush() and seen[0].correlation == seen[1].correlation
    assert [(each.site, each.data, each.result, each.stack) for each in seen] == [
        (Site.ENTER, "sql", None, ()),
        (Site.EXIT, "sql", 3, ()),
    ]


@pytest.mark.parametrize(
    ("error", "named", "arguments"),
    [
        (ArgumentTypeError, "time_ns", {"time_ns": 1.5}),
        (ArgumentValueError, "time_ns", {"time_ns": -1}),
        (ArgumentValueError, "end_ns", {"time_ns": 9, "end_ns": 8}),
        (ArgumentValueError, "thread", {"time_ns": 9, "thread": threading.get_ident()}),
        (ArgumentValueError, "result", {"time_ns": 9, "result": 0}),
    ],
)
def test_a_bad_stamp_is_refused_before_anything_is_sent(board, query, error, named, arguments):
    seen = []
    board.register("db", "query", seen.append)
    with pytest.raises(error, match=named):
        query.emit_at(**arguments)
    assert seen == []
