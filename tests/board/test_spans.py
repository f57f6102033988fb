import ctypes
import gc
import threading
import weakref

import pytest
from support import in_threads, wait_until

from switchboard import CHandler, Site, StateError

pytestmark = pytest.mark.parametrize("queued", [False, True])


def sites(board, seen):
    assert board.flush()
    return [event.site.name for event in seen]


def test_the_exit_has_the_result_or_the_error(board, query, queued):
    seen, error = [], KeyError()
    board.register("db", "query", seen.append, queued=queued)
    with query.span("good") as span:
        span.result = 42
    with pytest.raises(KeyError), query.span("bad"):
        raise error
    board.flush()
    assert [(e.data, e.result, e.error) for e in seen] == [
        ("good", None, None),
        ("good", 42, None),
        ("bad", None, None),
        ("bad", None, error),
    ]
    assert seen[0].correlation == seen[1].correlation != seen[2].correlation


@pytest.mark.parametrize("handlers", [2, 20])
def test_each_handler_has_its_own_slot_and_exits_run_in_reverse(board, query, queued, handlers):
    log = []
    for number in range(handlers):

        @board.on("db", "query", queued=queued)
        def handler(event, number=number):
            log.append(event.slot)
            event.slot = number

    with query.span():
        pass
    board.flush()
    assert log == [None] * handlers + list(reversed(range(handlers)))


def test_a_handler_muted_since_the_enter_gets_the_exit(board, query, queued):
    seen = []
    board.register("db", "query", seen.append, queued=queued)
    with query.span():
        board.disable("db")
    assert sites(board, seen) == ["ENTER", "EXIT"]


def test_a_handler_unmuted_since_the_enter_gets_nothing(board, query, queued):
    seen = []
    board.subscriber("other").register("db", "query", lambda event: None)
    board.register("db", "query", seen.append, queued=queued)
    board.disable("db")
    with query.span():
        board.enable("db")
    assert sites(board, seen) == []


@pytest.mark.parametrize("ending", ["remove", "finalize"])
def test_an_open_span_delays_nothing_and_its_slot_is_released(board, query, queued, ending):
    seen, kept = [], weakref.WeakSet()

    def handler(event):
        seen.append(event.site)
        kept.add(slot := threading.Event())
        event.slot = slot

    registration = board.register("db", "query", handler, queued=queued)
    with query.span():
        assert registration.remove() if ending == "remove" else board.finalize()
        board.reenable()
        board.register("db", "query", handler, queued=queued)
    board.flush()
    assert seen == [Site.ENTER]
    wait_until(lambda: not kept)


def test_spans_end_in_any_order_on_any_thread(board, query, queued):
    seen = []
    board.register("db", "query", seen.append, queued=queued)
    first, second = query.span(1).__enter__(), query.span(2).__enter__()
    in_threads(lambda: first.__exit__(None, None, None))
    second.__exit__(None, None, None)
    second.__exit__(None, None, None)
    board.flush()
    assert [event.data for event in seen] == [1, 2, 1, 2]
    assert seen[2].thread != seen[0].thread == seen[3].thread


def test_a_span_cannot_be_open_twice_but_can_be_used_again(board, query, queued):
    seen = []
    board.register("db", "query", seen.append, queued=queued)
    span = query.span()
    with span, pytest.raises(StateError, match="already open"):
        span.__enter__()
    with span:
        pass
    assert sites(board, seen) == ["ENTER", "EXIT"] * 2


def test_an_abandoned_span_calls_nobody_and_keeps_nothing(board, query, queued):
    seen = []
    registration = board.register("db", "query", seen.append, once=True, queued=queued)
    query.span().__enter__()
    gc.collect()
    assert sites(board, seen) == ["ENTER"] and not registration.active


@pytest.mark.parametrize("alone", [False, True])
def test_native_spans_follow_the_same_rules(board, query, native, queued, alone):
    counts, callback = (ctypes.c_long * 3)(), native.find(board, "db", "query")
    registration = board.register("db", "query", CHandler(native.lib.check_pairs, counts))
    if not alone:
        board.register("db", "query", lambda event: None, queued=queued)
    muted, finalized = native.enter(callback), native.enter(callback)
    board.disable("db")
    in_threads(lambda: native.exit(muted))
    native.exit(muted)
    assert list(counts) == [2, 1, 0]
    board.enable("db")
    with board.suspended():
        pass
    native.exit(finalized)
    removed = native.enter(callback)
    assert registration.remove()
    native.exit(removed)
    assert list(counts) == [3, 1, 0]
