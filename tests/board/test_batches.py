import ctypes
import os
import weakref

import numpy as np
import pytest
from support import TESTS, collect_until, delivery_held, run_python
from test_queue import Number, Text

from switchboard import ALL, ArgumentValueError, Site


class Shaped(ctypes.Structure):
    _fields_ = [
        ("id", ctypes.c_int16),
        ("grid", ctypes.c_uint32 * 3),
        ("inner", Number),
        ("keys", ctypes.POINTER(ctypes.c_long)),
    ]
    _arrays_ = {"keys": 2}


@pytest.fixture
def emitted(board, native):
    layouts = {"number": Number, "twin": Number, "text": Text, "shaped": Shaped}
    board.add_domain("c", [*layouts, "bare"], layouts=layouts)
    return lambda name: native.find(board, "c", name)


@pytest.fixture
def batches(board, emitted):
    seen = []
    board.register("c", ALL, seen.append, batch=True)
    return seen


def test_rows_say_what_events_say(board, native, emitted, batches):
    events = []
    board.register("c", ALL, events.append, queued=True)
    with delivery_held(board):
        native.emit(emitted("text"), Text(1, b"caf\xc3\xa9\xff"))
        native.exit(native.enter(emitted("text"), text := Text(2, None)), ctypes.c_int(7))
    assert board.flush() and text
    (batch,) = batches
    names = "time_ns", "thread", "id", "site", "correlation"
    assert batch.dtype.names == (*names, "result", "number", "text")
    for name in names:
        assert batch[name].tolist() == [getattr(event, name) for event in events]
    assert batch["site"].tolist() == [Site.INSTANT, Site.ENTER, Site.EXIT]
    assert batch[["number", "text", "result"]].tolist() == [
        (1, "café\\xff", 0),
        (2, None, 0),
        (2, None, 7),
    ]


def test_a_long_stream_keeps_its_order_and_its_arrays(board, native, emitted, batches):
    native.lib.emit_in_turns(emitted("number"), ctypes.c_long(30_000))
    with delivery_held(board):
        native.held.run_emitters(emitted("number"), 1, ctypes.c_long(100_000))
    assert board.flush()
    assert np.concatenate(batches)["value"].tolist() == [*range(30_000), *range(100_000)]
    assert max(map(len, batches)) > 1000 and max(each.nbytes for each in batches) <= 256 << 10


def test_another_layout_begins_another_batch(board, native, emitted, batches):
    with delivery_held(board):
        for name in ("number", "twin", "bare", "number"):
            native.emit(emitted(name), Number(5))
        board.domain("c")["number"].emit("from Python")
    assert board.flush()
    assert [each["id"].tolist() for each in batches] == [[0, 1], [4], [0], [0]]
    assert [each.dtype.names[5:] for each in batches] == [
        ("value",),
        (),
        ("value",),
        ("data", "result", "error"),
    ]


def test_fields_that_are_not_numbers_or_whose_names_are_taken(board, native, emitted, batches):
    native.emit(emitted("shaped"), Shaped(-3, (1, 2, 3), Number(9), (ctypes.c_long * 2)(4, 5)))
    native.emit(emitted("shaped"))
    assert board.flush()
    (full,), (empty,) = batches
    assert (full["id"], full["id_"], full["grid"].tolist()) == (3, -3, [1, 2, 3])
    assert (full["inner"], full["keys"]) == ({"value": 9}, (4, 5))
    assert [empty[name] for name in ("id_", "grid", "inner", "keys")] == [None] * 4


def test_what_a_row_lacks_is_none_and_never_zero(board, native):
    class Sized(ctypes.Structure):
        _fields_ = [("bytes", ctypes.c_uint64), ("stream", ctypes.c_int)]
        _optional_ = ["bytes"]
        _result_ = ctypes.c_int

    board.add_domain("c", ["sized"], layouts={"sized": Sized})
    batches, events, sized = [], [], native.find(board, "c", "sized")
    board.register("c", ALL, batches.append, batch=True)
    with delivery_held(board):
        for payload in (Sized(1, 1), Sized(2, 2), None, Sized(3, 3), Sized(2**64 - 1, 4)):
            native.emit(sized, payload)
        for result in (None, None, None, ctypes.c_int(7)):
            native.exit(native.enter(sized, payload := Sized(5, 5)), result)
    board.register("c", ALL, lambda event: events.append(event.data.bytes))
    assert board.flush()
    assert [batch[["bytes", "stream", "result"]].tolist() for batch in batches] == [
        [(1, 1, 0), (2, 2, 0)],
        [(None, None, 0)],
        [(3, 3, 0)],
        [(None, 4, 0)],
        [(5, 5, 0)],
        [(5, 5, None)] * 6,
        [(5, 5, 7)],
    ]
    assert batches[2].dtype == batches[-1].dtype and not batches[2].dtype.hasobject
    native.emit(sized, Sized(2**64 - 1))
    assert events == [None]


def test_python_objects_live_as_long_as_their_batch(board, query):
    seen, payload = [], type("Payload", (), {})()
    alive = weakref.ref(payload)
    board.register("db", ALL, seen.append, batch=True, site=Site.EXIT)
    with query.span(payload) as span:
        span.result = 42
    del payload, span
    assert board.flush() and seen[0][["data", "result", "error"]].tolist() == [(alive(), 42, None)]
    assert alive() is not None
    seen.clear()
    collect_until(lambda: alive() is None)


@pytest.mark.parametrize("ending", ["remove", "finalize"])
def test_its_end_delivers_what_came_before(board, native, emitted, ending):
    seen = []
    registration = board.register("c", "number", seen.append, batch=True)
    native.lib.run_emitters(emitted("number"), 2, ctypes.c_long(20_000))
    assert registration.remove() if ending == "remove" else board.finalize()
    assert sum(map(len, seen)) == 40_000
    native.emit(emitted("number"))
    assert board.flush() and sum(map(len, seen)) == 40_000


def test_one_that_removes_itself_gets_no_more(board, native, emitted):
    seen = []
    own = board.register("c", ALL, lambda batch: (seen.append(batch), own.remove()), batch=True)
    with delivery_held(board):
        native.held.run_emitters(emitted("number"), 1, ctypes.c_long(50_000))
        native.emit(emitted("bare"))
    assert board.flush() and len(seen) == 1


def test_a_failure_is_counted_and_spares_the_others(board, native, emitted, batches):
    board.register("c", ALL, lambda batch: 1 / 0, batch=True, priority=1)
    native.emit(emitted("number"))
    assert board.flush() and (board.stats().errors, len(batches)) == (1, 1)


@pytest.mark.parametrize("option", [{"once": True}, {"stack": 1}, {"queued": False}, {}], ids=str)
def test_what_it_cannot_go_with(board, query, native, counter, option):
    with pytest.raises(ArgumentValueError, match="batch is for a queued Python handler"):
        board.register(
            "db", ALL, print if option else native.counting(counter), batch=True, **option
        )


@pytest.mark.unemulated("aborts when the child of a threaded process starts a thread")
def test_the_last_rows_arrive_at_exit_and_only_in_the_parent():
    script = """
        import os, sys, switchboard
        from support import delivery_held
        board = switchboard.Switchboard()
        query = board.add_domain("db", ["query"])["query"]
        board.register("db", "query", lambda rows: print(*rows["data"], flush=True), batch=True)
        with delivery_held(board):
            query.emit("a"), query.emit("b")
            if os.fork() == 0:
                query.emit("child")
                sys.exit()
            os.wait()
    """
    assert (
        run_python(script, PYTHONPATH=f"{os.path.dirname(__file__)}:{TESTS}").stdout
        == "child\na b\n"
    )
