"""Each test here is a failure that the users of similar libraries have met."""

import asyncio
import ctypes
import logging
import threading

import pytest
from support import PATIENCE, delivery_held, in_threads, other_than_drops, run_python, wait_until

from switchboard import ALL, Site


def test_a_ninth_handler_is_called_and_so_is_a_thousandth(board, query, native):
    calls, counters = [], [ctypes.c_long() for _ in range(500)]
    for number, counter in enumerate(counters):
        board.register("db", "query", lambda event, number=number: calls.append(number))
        board.register("db", "query", native.counting(counter))
    query.emit()
    assert calls == list(range(500))
    assert {counter.value for counter in counters} == {1}


def test_a_handler_that_removes_itself_leaves_the_others_running_once(board, query):
    calls = []
    board.register("db", "query", lambda event: calls.append("before"))
    own = board.register("db", "query", lambda event: calls.append(own.remove()))
    board.register("db", "query", lambda event: calls.append("after"))
    query.emit()
    query.emit()
    assert calls == ["before", True, "after", "before", "after"]


def test_a_handler_registered_by_another_starts_with_the_next_emit(board, query):
    seen = []
    board.register("db", "query", lambda event: board.register("db", "query", seen.append))
    query.emit(1)
    query.emit(2)
    assert [event.data for event in seen] == [2]


def test_a_weak_handler_whose_owner_dies_during_the_emit_is_not_called(board, query):
    calls = []

    class Tool:
        def handle(self, event):
            calls.append(event.data)

    owners = [Tool()]
    board.register("db", "query", lambda event: event.data == "kill" and owners.clear())
    registration = board.register("db", "query", owners[0].handle, weak=True)
    query.emit("alive")
    query.emit("kill")
    assert calls == ["alive"]
    assert not registration.active


@pytest.mark.parametrize("kind", ["C", "inline", "queued"])
def test_two_threads_race_for_once_while_a_third_removes_it(board, query, native, kind):
    emitters, rounds = native.start(native.find(board, "db", "query"), threads=2), []
    for round in range(120):
        calls, counter = [], ctypes.c_long()
        handler = native.counting(counter) if kind == "C" else calls.append
        registration = board.register("db", "query", handler, once=True, queued=kind == "queued")
        if round % 30 == 0:  # in these the emitters are sure to win
            wait_until(lambda calls=calls, counter=counter: calls or counter.value)
        in_threads(registration.remove, *[query.emit] * (round % 2))
        rounds.append((calls, counter))
    native.join(emitters)
    assert board.flush(PATIENCE)
    assert max(len(calls) + counter.value for calls, counter in rounds) == 1
    assert board.stats().errors == board.stats().registrations == 0


def test_when_one_handler_raises_the_others_run_and_it_is_reported(board, query, caplog):
    seen = []
    board.register("db", "query", lambda event: 1 / 0)
    board.register("db", "query", seen.append)
    query.emit()
    assert len(seen) == board.stats().errors == 1
    (record,) = caplog.records
    assert (record.name, record.levelno) == ("switchboard", logging.ERROR)
    assert "1 / 0" in caplog.text and "ZeroDivisionError" in caplog.text


@pytest.mark.slow_native
def test_memory_stays_flat_over_a_million_registrations(emulator):
    script = """
        import sys
        from support import assert_flat, resident_bytes
        from switchboard import Switchboard
        board = Switchboard()
        query = board.add_domain("db", ["query"])["query"]
        def rounds(count):
            for _ in range(count):
                handler = lambda event: None
                board.register("db", "query", handler)
                query.emit()
                assert board.unregister("db", "query", handler)
            return resident_bytes()
        assert_flat(rounds, 10_000, int(sys.argv[1]), limit=1 << 20)
    """
    run_python(script, 100_000 if emulator else 1_000_000)  # There, a million take minutes.


def test_a_disabled_id_stays_off_through_finalize_and_reenable(board, db):
    seen = []
    board.register("db", ALL, seen.append)
    board.enable("db")
    board.disable("db", "connect")
    board.finalize()
    board.reenable()
    for callback in db:
        callback.emit()
    assert [event.name for event in seen] == ["query", "quit"]


@pytest.mark.parametrize("queued", [False, True])
def test_a_handler_that_arrives_inside_a_span_gets_neither_end(board, query, queued):
    early, late = [], []
    board.register("db", "query", early.append, queued=queued)
    with query.span():
        board.register("db", "query", late.append, queued=queued)
    board.flush()
    assert ([event.site for event in early], late) == ([Site.ENTER, Site.EXIT], [])


@pytest.mark.parametrize("attempt", range(10))
def test_native_threads_may_emit_through_interpreter_shutdown(native, attempt):
    script = """
        import atexit, os, sys, time
        calls = [0]
        def after_switchboard():
            before = calls[0]
            time.sleep(0.02)
            os.write(1, b"quiet" if 0 < before == calls[0] else b"called")
        atexit.register(after_switchboard)
        from support import PATIENCE, Native, wait_until
        from switchboard import Switchboard
        from switchboard._base import shutdown
        # The exit may give up on the queue, but must see each thread out of its handler.
        shutdown._FLUSH_SECONDS, shutdown._HANDLER_SECONDS = int(sys.argv[2]) // 2 / 4, PATIENCE
        native, board = Native(sys.argv[1]), Switchboard()
        board.add_domain("db", ["query"])
        board.register("db", "query", lambda event: calls.__setitem__(0, calls[0] + 1))
        board.register("db", "query", lambda event: calls.__setitem__(0, calls[0] + 1), queued=True)
        native.start(native.find(board, "db", "query"), threads=3, spans=int(sys.argv[2]) % 2)
        wait_until(lambda: calls[0] > 100)
    """
    done = run_python(script, native.path, attempt)
    assert (done.stdout, other_than_drops(done.stderr)) == ("quiet", [])


@pytest.mark.unemulated("aborts when the child of a threaded process starts a thread")
@pytest.mark.unsanitized  # the child can inherit a held lock of the sanitizer's allocator
def test_a_child_forked_while_another_thread_has_the_lock_has_a_working_board(native):
    script = """
        import ctypes, os, signal, sys
        from support import Native
        from switchboard import Switchboard
        native, board, counter = Native(sys.argv[1]), Switchboard(), ctypes.c_long()
        query = board.add_domain("db", ["query"])["query"]
        inherited = board.register("db", "query", native.counting(counter))
        emitters = native.start(native.find(board, "db", "query"))
        native.lib.start_writer(native.board(board))
        for _ in range(100):
            if (child := os.fork()) == 0:
                signal.alarm(100)
                seen, before = [], counter.value
                board.register("db", "query", seen.append, queued=True)
                query.emit()
                good = board.flush() and len(seen) == 1 and counter.value == before + 1
                os._exit(0 if good and inherited.remove() and board.finalize() else 1)
            assert os.waitpid(child, 0)[1] == 0
        assert native.lib.stop_writer() > 0 and native.join(emitters) > 0
    """
    run_python(script, native.path)


def test_a_subscriber_that_closes_gets_its_queued_events_first(board, query):
    seen = []
    tool = board.subscriber("tool")
    tool.register("db", "query", lambda event: seen.append(event.data), queued=True)
    with delivery_held(board, tool):
        for number in range(1000):
            query.emit(number)
        assert not tool.close(timeout=0.01)
        query.emit("too late")
    assert tool.close()
    assert seen == list(range(1000))


@pytest.mark.parametrize("method", ["flush", "finalize"])
def test_a_queued_handler_may_flush_or_finalize(board, query, method):
    returned, done = [], threading.Event()

    def handler(event):
        returned.append(getattr(board, method)(timeout=None))
        done.set()

    board.register("db", "query", handler, queued=True)
    query.emit()
    assert done.wait(PATIENCE)
    assert returned == [False]  # its own event is not finished yet
    assert query.active == (method == "flush")


@pytest.mark.parametrize("queued", [False, True])
def test_spans_that_interleave_under_asyncio_get_their_own_slots(board, query, queued):
    pairs = []

    @board.on("db", "query", queued=queued)
    def handler(event):
        if event.site is Site.ENTER:
            event.slot = event.data
        else:
            pairs.append((event.slot, event.result))

    async def task(number):
        with query.span(number) as span:
            for _ in range(number * 7 % 5):
                await asyncio.sleep(0)
            span.result = number

    async def main():
        await asyncio.gather(*map(task, range(20)))

    asyncio.run(main())
    board.flush()
    assert pairs != sorted(pairs) == [(number, number) for number in range(20)]


def test_a_worker_gets_through_while_the_main_thread_holds_the_gil_and_waits(native):
    script = """
        import ctypes, sys
        from support import Native
        from switchboard import Switchboard
        native, board, counter, seen = Native(sys.argv[1]), Switchboard(), ctypes.c_long(), []
        board.add_domain("db", ["query"], queued=True)
        board.register("db", "query", seen.append)
        board.register("db", "query", lambda event: seen.append(event), once=True)
        board.register("db", "query", native.counting(counter))
        assert native.held.run_emitters(native.find(board, "db", "query"), 2, 5000) == 10_000
        assert board.flush() and (counter.value, len(seen)) == (10_000, 10_001)
    """
    run_python(script, native.path)
