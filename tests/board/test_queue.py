import ctypes
import gc
import threading
import time
import weakref

import pytest
from support import CLOCK_ERROR_NS, PATIENCE, delivery_held, run_python, wait_until

from switchboard import ALL, Site, Switchboard

CAPACITY = 64 << 20


class Number(ctypes.Structure):
    _fields_ = [("value", ctypes.c_long)]


class Text(ctypes.Structure):
    _fields_ = [("number", ctypes.c_long), ("text", ctypes.c_char_p)]
    _result_ = ctypes.c_int


@pytest.fixture
def emitted(board, native):
    board.add_domain("c", ["number", "text"], layouts={0: Number, "text": Text}, queued=True)
    return lambda name: native.find(board, "c", name)


def test_it_arrives_unasked_on_another_thread_with_the_emits_facts(board):
    seen, payload = [], []
    query = board.add_domain("db", ["query"], queued=True)["query"]
    board.register("db", ALL, lambda event: seen.append((event, threading.get_native_id())))
    for count in (1, 2):
        before = time.monotonic_ns() - CLOCK_ERROR_NS
        query.emit(payload)
        after = time.monotonic_ns() + CLOCK_ERROR_NS
        wait_until(lambda count=count: len(seen) == count)
        time.sleep(0.2)  # the delivery thread goes to sleep, and must be woken
    event, handling_thread = seen[1]
    assert event.data is payload and before <= event.time_ns <= after
    assert event.thread == threading.get_native_id() != handling_thread


def test_a_handler_overrides_its_domains_default(board):
    seen = []
    query = board.add_domain("db", ["query"], queued=True)["query"]
    board.register("db", ALL, seen.append, queued=False)
    with delivery_held(board):
        query.emit()
        assert len(seen) == 1


def test_order_holds_across_threads(board, native, emitted):
    seen = []
    board.register("c", "number", lambda event: seen.append(event.data.value))
    native.lib.emit_in_turns(emitted("number"), ctypes.c_long(20_000))
    assert board.flush() and seen == list(range(20_000))


def test_recipients_are_chosen_at_the_emit(board, query):
    early, late = [], []
    board.register("db", ALL, early.append, queued=True)
    with delivery_held(board):
        query.emit()
        board.subscriber("late").register("db", ALL, late.append, queued=True)
        board.disable("db")
    assert board.flush() and (len(early), late) == (1, [])


def test_a_payload_is_released_after_its_delivery(board, query):
    board.register("db", ALL, lambda event: None, queued=True)
    with delivery_held(board):
        query.emit(payload := threading.Event())
        alive = weakref.ref(payload)
        del payload
        assert alive() is not None
    assert board.flush()
    wait_until(lambda: alive() is None)


def test_a_full_queue_drops_counts_and_warns_once(board, native, emitted, caplog):
    seen, count = [], 2 * CAPACITY // 64
    board.register("c", "number", lambda event: seen.append(event.data.value))
    with delivery_held(board):
        native.held.run_emitters(emitted("number"), 1, ctypes.c_long(count))
    assert board.flush(PATIENCE)
    assert len(seen) > 500_000 and seen == list(range(len(seen)))
    assert board.stats().dropped == count - len(seen) > 0
    native.emit(emitted("number"), Number(-1))
    assert board.flush() and seen[-1] == -1
    (record,) = caplog.records
    assert record.message.startswith("events were dropped on their way to the board's handlers, ")
    assert record.message.endswith(" stats().dropped") and record.subscriber == "the board"


def test_a_span_is_dropped_whole_or_not_at_all(board, native, emitted):
    seen, text = [], emitted("text")
    board.register("c", "text", lambda event: seen.append((event.site, event.data.number)))
    payloads = [Text(number, b"x" * 100_000) for number in range(1000)]
    with delivery_held(board):
        spans = [native.enter(text, payload) for payload in payloads]
        for _ in range(2000):
            native.emit(text, Text(-1, b"filler" * 100))
        for span in spans:
            native.exit(span, ctypes.c_int(0))
    assert board.flush(60)
    entered = [number for site, number in seen if site is Site.ENTER]
    assert 0 < len(entered) < 1000
    assert [number for site, number in seen if site is Site.EXIT] == entered
    assert len(seen) + board.stats().dropped == 4000


def test_an_exit_that_has_grown_is_still_delivered_from_a_full_queue(board, native, emitted):
    exits, text = [], emitted("text")
    board.register("c", "text", lambda e: exits.append((e.data.text, e.result)), site=Site.EXIT)
    board.register("c", "text", lambda event: None, site=Site.INSTANT)
    payloads = [Text(0, b"short"), Text(0, b"short")]
    with delivery_held(board):
        roomy, cramped = (native.enter(text, payload) for payload in payloads)
        payloads[0].text = payloads[1].text = b"x" * 1_000_000
        native.exit(roomy, ctypes.c_int(1))
        while not board.stats().dropped:
            native.emit(text, payloads[0])
        native.exit(cramped, ctypes.c_int(2))
    assert board.flush(60) and exits == [("x" * 1_000_000, 1), (None, 2)]


def test_an_event_past_the_size_limit_is_dropped(board, native, emitted):
    sizes = []
    board.register("c", "text", lambda event: sizes.append(len(event.data.text)))
    for size in (4 << 20, (4 << 20) - 100):
        native.emit(emitted("text"), Text(0, b"x" * size))
    assert board.flush() and sizes == [(4 << 20) - 100] and board.stats().dropped == 1


def test_records_survive_running_over_the_rings_end(board, native, emitted):
    """One record is always outstanding, so the ring is never empty and never rewinds."""
    good, text, turn = [], emitted("text"), threading.Semaphore(0)

    @board.on("c", "text")
    def check(event):
        turn.acquire()
        good.append(event.data.text == f"{event.data.number:07}" * 99_991)

    for number in range(250):
        native.emit(text, Text(number, b"%07d" % number * 99_991))
        if number:
            turn.release()
        wait_until(lambda number=number: len(good) >= number - 20)
    turn.release()
    assert board.flush(60) and good == [True] * 250


@pytest.mark.unemulated("keeps memory for every thread that has ended")
def test_a_steady_stream_touches_little_of_the_ring(native):
    script = """
        import sys
        from support import Native, resident_bytes
        from switchboard import Switchboard
        native, board = Native(sys.argv[1]), Switchboard()
        board.add_domain("db", ["query"], queued=True)
        board.register("db", "query", lambda event: None)
        query, before = native.find(board, "db", "query"), resident_bytes()
        for _ in range(200):
            native.lib.run_emitters(query, 1, 10_000)
            assert board.flush()
        assert resident_bytes() - before < 16 << 20
    """
    run_python(script, native.path)


def test_a_queued_handler_that_removes_itself_gets_no_more(board, query):
    mine, theirs = [], []
    own = board.register("db", ALL, lambda event: mine.append(own.remove()), queued=True)
    board.register("db", ALL, theirs.append, queued=True)
    with delivery_held(board):
        for _ in range(5):
            query.emit()
    assert board.flush() and (len(mine), len(theirs)) == (1, 5)


def test_a_dropped_boards_events_are_still_delivered():
    seen, other = [], Switchboard()
    other.add_domain("db", ["query"], queued=True)
    other.register("db", ALL, lambda event: seen.append(event.name))
    released = threading.Event()
    other.register("db", ALL, lambda event: released.wait(), priority=1)
    other.domain("db")["query"].emit()
    del other
    gc.collect()
    released.set()
    wait_until(lambda: seen == ["query"])


def test_what_is_queued_at_exit_is_delivered():
    done = run_python("""
        from switchboard import Switchboard
        board = Switchboard()
        query = board.add_domain("db", ["query"], queued=True)["query"]
        board.register("db", "query", lambda event: print(event.data))
        for number in range(3):
            query.emit(number)
    """)
    assert done.stdout.split() == ["0", "1", "2"]
