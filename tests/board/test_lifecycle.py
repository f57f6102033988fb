"""These tests cover the waits of removal and of finalize."""

import threading
import weakref

import pytest
from support import PATIENCE, Gate, delivery_held, wait_until

from switchboard import ALL, ArgumentTypeError, ArgumentValueError, CHandler


@pytest.mark.parametrize("company", [False, True])
@pytest.mark.parametrize("spans", [False, True])
@pytest.mark.parametrize("ending", ["remove", "close", "finalize", "remove_domain"])
def test_it_waits_for_a_c_call_in_flight(board, query, native, ending, spans, company):
    gate, tool = Gate(), board.subscriber("tool")
    registration = tool.register("db", "query", CHandler(native.lib.wait_at_gate, gate))
    if company:
        board.register("db", "query", lambda event: None)
    end = {"remove": registration.remove, "close": tool.close, "finalize": board.finalize}.get(
        ending, lambda timeout: board.remove_domain("db", timeout)
    )
    emitters = native.start(native.find(board, "db", "query"), count=1, spans=spans)
    wait_until(lambda: gate.entered)
    assert not end(0.02)
    if ending != "remove_domain":
        # The timer needs the GIL, so the wait must have released it.
        threading.Timer(0.05, setattr, [gate, "open", 1]).start()
        assert end(PATIENCE) and gate.left == 1
    gate.open = 1
    native.join(emitters)
    assert gate.entered == 1


def test_it_does_not_wait_for_another_handlers_call(board, query, native, counter):
    gate = Gate()
    board.register("db", "query", CHandler(native.lib.wait_at_gate, gate))
    later = board.register("db", "query", native.counting(counter))
    emitters = native.start(native.find(board, "db", "query"), count=1)
    wait_until(lambda: gate.entered)
    assert later.remove(timeout=0)
    gate.open = 1
    native.join(emitters)
    assert counter.value == 0


def test_a_c_handlers_objects_live_until_its_last_call_returns(board, query, native):
    class Kept(Gate):
        pass

    gate = Kept()
    alive = weakref.ref(gate)
    registration = board.register("db", "query", CHandler(native.lib.wait_at_gate, gate))
    del gate
    emitters = native.start(native.find(board, "db", "query"), count=1)
    wait_until(lambda: alive().entered)
    assert not registration.remove(timeout=0)
    alive().open = 1
    native.join(emitters)
    assert registration.remove()
    wait_until(lambda: alive() is None)


def test_an_inline_python_call_in_flight_is_not_waited_for(board, query):
    entered, released = threading.Event(), threading.Event()
    registration = board.register("db", "query", lambda event: (entered.set(), released.wait()))
    thread = threading.Thread(target=query.emit)
    thread.start()
    entered.wait()
    removed = registration.remove(timeout=0)
    released.set()
    thread.join()
    assert removed


def test_a_queued_handler_without_events_need_not_wait_for_others(board, query):
    registration = board.register("db", "query", print, queued=True)
    with delivery_held(board):
        assert registration.remove(timeout=0)
        assert not board.flush(timeout=0.01)


def test_finalize_delivers_what_is_queued_then_nothing(board, query, native, counter):
    seen = []
    board.register("db", ALL, seen.append, queued=True)
    board.subscriber("tool").register("db", ALL, native.counting(counter))
    for _ in range(100):
        query.emit()
    assert board.finalize() and len(seen) == 100
    query.emit()
    native.emit(native.find(board, "db", "query"))
    assert board.finalize() and len(seen) == counter.value == 100 and not query.active


def test_reenable_restores_the_state_with_the_changes_made_meanwhile(board, db):
    calls = []
    gone = board.register("db", ALL, lambda event: calls.append("gone"))
    board.finalize()
    gone.remove()
    board.register("db", ALL, lambda event: calls.append(event.name))
    board.disable("db", "quit")
    db.add("later").emit()
    assert calls == []
    board.reenable()
    board.reenable()
    for callback in db:
        callback.emit()
    assert calls == ["connect", "query", "later"]


def test_suspended_nests_and_never_undoes_a_finalize(board, query):
    board.register("db", ALL, print)
    with pytest.raises(KeyError), board.suspended():
        with board.suspended():
            board.reenable()
        assert not query.active
        raise KeyError
    assert query.active
    with board.suspended():
        board.finalize()
    with board.suspended():
        pass
    assert not query.active
    board.reenable()
    assert query.active


@pytest.mark.parametrize(
    ("timeout", "error"),
    [(-1, ArgumentValueError), (float("nan"), ArgumentValueError), ("5", ArgumentTypeError)],
)
def test_a_bad_timeout_changes_nothing(board, query, timeout, error):
    registration = board.register("db", ALL, print)
    for call in (registration.remove, board.finalize, board.flush, board.suspended):
        with pytest.raises(error, match="timeout"):
            call(timeout)
    assert query.active
