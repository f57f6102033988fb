import ctypes
import itertools
import threading

import pytest
from support import in_threads, run_python, wait_until

from switchboard import ALL, CHandler, Site


def stress(board, native, spans, steady=True):
    """8 native threads emit while a native and two Python threads register and remove."""
    db = board.add_domain("db", ["connect", "query"])
    pairs, calls, rounds = (ctypes.c_long * 3)(), ctypes.c_long(), itertools.count()
    if steady:
        handler = CHandler(native.lib.check_pairs, pairs) if spans else native.counting(calls)
        board.register("db", "query", handler)

    def churn():
        for turn in range(60):
            counter = ctypes.c_long()
            with board.subscriber("churn") as tool:
                tool.register("db", ALL, native.counting(counter), priority=next(rounds) % 3 - 1)
                tool.disable("db")
                tool.enable("db", "query")
                db.add(f"more{next(rounds)}")
                if turn % 20 == 0:  # a busy machine may not have run the emitters yet
                    wait_until(lambda counter=counter: counter.value)
                assert tool.close(60)
            finished.append((counter, counter.value))

    finished = []
    native.lib.start_writer(native.board(board))
    emitters = native.start(native.find(board, "db", "query"), threads=8, spans=spans)
    in_threads(churn, churn)
    emitted = native.join(emitters)
    assert native.lib.stop_writer() > 0
    assert len(finished) == 120 and any(final for _, final in finished)
    assert all(counter.value == final for counter, final in finished)
    if steady:
        assert list(pairs) == [emitted, emitted, 0] if spans else calls.value == emitted


@pytest.mark.parametrize("steady", [True, False])
@pytest.mark.parametrize("spans", [False, True])
def test_counts_are_exact_while_others_register_and_remove(board, native, spans, steady):
    stress(board, native, spans, steady)


@pytest.mark.unemulated("does not let its guest install a seccomp filter")
@pytest.mark.parametrize("when", ["from the start", "later"])
def test_the_same_holds_where_membarrier_is_refused(native, libraries, when):
    script = """
        import ctypes, sys
        from support import Native
        from switchboard import Switchboard
        from switchboard._native.core.lock import is_fenced
        from board.test_threads import stress
        if sys.argv[3] == "later":
            Switchboard()
        assert ctypes.CDLL(sys.argv[2]).refuse_membarrier() == 0
        native, board = Native(sys.argv[1]), Switchboard()
        assert is_fenced() != (sys.argv[3] == "later")
        stress(board, native, spans=True)
        assert is_fenced()
    """
    run_python(script, native.path, libraries("refuse_membarrier.c"), when)


@pytest.mark.parametrize("queued", [False, True])
def test_python_handlers_get_every_pair_from_native_threads(board, query, native, queued):
    entered, exited = [], []

    @board.on("db", "query", queued=queued)
    def handler(event):
        if event.site is Site.ENTER:
            event.slot = event.correlation, event.thread
            entered.append(event.correlation)
        elif event.slot == (event.correlation, event.thread):
            exited.append(event.correlation)

    native.lib.start_writer(native.board(board))
    native.join(native.start(native.find(board, "db", "query"), 8, count=2000, spans=True))
    assert native.lib.stop_writer() > 0 and board.flush(60)
    assert len(set(entered)) == 16_000 and sorted(entered) == sorted(exited)


def test_correlations_are_unique_across_paths_and_reused_threads(board, db, native):
    size = 3 * 4 * 30_000
    log = (ctypes.c_uint64 * (1 + 8 * size))()
    board.register("db", ALL, CHandler(native.lib.record, log))
    board.register("db", "quit", native.counting(ctypes.c_long()))
    for name in ("query", "quit", "query"):
        native.lib.run_emitters(native.find(board, "db", name), 4, 30_000)
    assert log[0] == len(set(log[3::8])) == size


def test_nothing_is_called_between_finalize_and_reenable(board, query, native, counter):
    board.register("db", "query", native.counting(counter))
    emitters = native.start(native.find(board, "db", "query"), threads=3, spans=True)
    for _ in range(50):
        assert board.finalize(60)
        silent = counter.value
        in_threads(query.emit)
        assert counter.value == silent
        board.reenable()
        wait_until(lambda silent=silent: counter.value > silent)
    native.join(emitters)


def test_a_native_thread_keeps_its_python_state_until_it_ends(board, query, native, counter):
    local, counts, ended = threading.local(), [], []

    class Witness:
        def __del__(self):
            ended.append(True)

    @board.on("db", "query")
    def handler(event):
        local.count = getattr(local, "count", 0) + 1
        counts.append(local.count)
        if local.count == 1:
            local.witness = Witness()

    board.register("db", "query", native.counting(counter))  # it runs once Python has been left
    emitters = native.start(native.find(board, "db", "query"), count=3)
    wait_until(lambda: counter.value == 3)
    native.held.join_emitters(emitters)  # with the GIL, which the ending thread must not need
    assert counts == [1, 2, 3]
    wait_until(lambda: ended)


def test_more_threads_than_the_slot_cache_holds(board, query):
    seen, together = [], threading.Barrier(1100)
    board.register("db", "query", lambda event: seen.append(event.thread))

    def emit_twice():
        query.emit()
        together.wait()
        query.emit()

    in_threads(*[emit_twice] * 1100)
    assert len(seen) == 2200 and len(set(seen)) == 1100
