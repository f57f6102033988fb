"""A slow or stalled queued handler delays and drops only its own subscriber's events."""

import ctypes
import os
import threading
from contextlib import contextmanager

import pytest
from support import PATIENCE, run_python, wait_until

from switchboard import ALL, Site, Switchboard

THREADS = 64


@contextmanager
def stalled(board, count=1):
    """Give that many tools, whose handlers of `db` do not return until the block ends."""
    tools, released, heard = [], threading.Event(), []
    for _ in range(count):
        tools.append(board.subscriber("stalled"))
        tools[-1].register("db", ALL, lambda e: (released.wait(), heard.append(0)), queued=True)
    try:
        yield tools, heard
    finally:
        released.set()


def test_another_tool_hears_everything_and_waits_for_nobody(board, query):
    tool, seen = board.subscriber("tool"), []
    tool.register("db", ALL, lambda event: seen.append(event.data), queued=True, priority=-1)
    with stalled(board) as ([slow], heard):
        for number in range(10):
            with query.span(number):
                pass
        wait_until(lambda: len(seen) == 20)
        query.emit("last")
        assert tool.flush(None) and tool.finalize(None) and tool.close(None)
        assert Switchboard().flush(PATIENCE) and not board.flush(0) and not slow.flush(0)
    assert seen == [*sorted([*range(10)] * 2), "last"]
    assert board.flush() and len(heard) == 21


def test_a_full_queue_drops_only_its_own_events(board, db, native, caplog):
    tool, rows, query = board.subscriber("tool"), [], native.find(board, "db", "query")
    tool.register("db", ALL, lambda batch: rows.append(len(batch)), batch=True)
    with stalled(board) as ([slow], heard):
        for _ in range(10):
            native.join(native.start(query, count=50_000, spans=True))
            assert tool.flush(None)
    assert board.flush(None) and sum(rows) == 1_000_000 and tool.gaps() == []
    assert board.stats().dropped == slow.stats().dropped == 1_000_000 - len(heard) > 0
    assert len(heard) % 2 == 0 and [record.subscriber for record in caplog.records] == ["stalled"]
    assert "on their way to the subscriber 'stalled', because" in caplog.text


def test_each_subscriber_keeps_its_order_of_handlers(board, query):
    seen = [], []
    tools = board.subscriber("first"), board.subscriber("second")
    for priority in range(8):
        tools[priority % 2].register(
            "db", "query", lambda e, p=priority: seen[p % 2].append((e.site, p, e.stack)),
            queued=True, priority=priority,
        )  # fmt: skip
    with query.span():
        pass
    assert board.flush()
    for parity, heard in enumerate(seen):
        rising = range(parity, 8, 2)
        assert heard == [
            *((Site.ENTER, priority, None) for priority in reversed(rising)),
            *((Site.EXIT, priority, None) for priority in rising),
        ]


def test_more_tools_than_threads_take_turns(board, query):
    seen = [[] for _ in range(3 * THREADS)]
    for events in seen:
        board.subscriber("tool").register("db", ALL, events.append, queued=True)
    with stalled(board, THREADS - 8):
        for number in range(5):
            query.emit(number)
        wait_until(lambda: all(len(events) == 5 for events in seen))
    assert all([event.data for event in events] == [*range(5)] for events in seen)


@pytest.mark.unsanitized
@pytest.mark.unemulated("keeps memory for every thread that has ended")
def test_idle_tools_cost_no_thread_and_little_memory():
    run_python("""
        from pathlib import Path
        from support import resident_bytes, wait_until
        from switchboard import Switchboard
        def threads():
            try:
                names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
            except OSError:
                return threads()
            return names.count("sb-delivery\\n")
        board, seen, before = Switchboard(), [], resident_bytes()
        query = board.add_domain("db", ["query"], queued=True)["query"]
        for _ in range(500):
            board.subscriber("tool").register("db", "query", lambda event: seen.append(0))
        assert threads() == 0
        for round in (1, 2):
            query.emit()
            wait_until(lambda: len(seen) == 500 * round)
            wait_until(lambda: threads() == 1)
        assert resident_bytes() - before < 100 << 20
    """)


def test_an_open_span_outlives_the_tool_whose_queue_it_was_promised(board, db, native):
    first, seen, query = board.subscriber("first"), [], native.find(board, "db", "query")
    first.register("db", ALL, id, queued=True)
    span = native.enter(query)
    assert first.close()
    del first
    board.subscriber("second").register("db", ALL, seen.append, queued=True)
    native.exit(span, ctypes.c_int())
    native.emit(query)
    assert board.flush() and [event.site for event in seen] == [Site.INSTANT]


@pytest.mark.parametrize("ending", ["exit", "worker"])
def test_what_the_exit_drops_is_counted_aloud_for_its_own_tool(ending):
    script = """
        import multiprocessing, sys, threading
        from switchboard import Switchboard
        from switchboard._base import shutdown
        shutdown._FLUSH_SECONDS = shutdown._HANDLER_SECONDS = 0.1
        def work():
            global board
            board, entered = Switchboard(), threading.Event()
            query = board.add_domain("db", ["query"], queued=True)["query"]
            stuck, quick = board.subscriber("stuck"), board.subscriber("quick")
            stuck.register("db", "query", lambda e: (entered.set(), threading.Event().wait()))
            quick.register("db", "query", lambda event: print(event.data, flush=True))
            for number in range(70):
                query.emit(number)
            assert entered.wait() and quick.flush(None)
        if sys.argv[1] == "exit":
            work()
        else:
            multiprocessing.get_context("fork").Process(target=work).start()
    """
    done = run_python(script, ending)
    [warning] = done.stderr.splitlines()
    assert len(done.stdout.split()) == 70
    assert "69 queued events were dropped" in warning and "stuck" in warning


@pytest.mark.parametrize("thread", ["its own", "one that it starts"])
def test_a_process_that_a_queued_handler_starts_can_be_signalled(tmp_path, thread):
    (tmp_path / "program.py").write_text("""if __name__ == "__main__":
        import os, signal, sys, time, switchboard
        board, masks = switchboard.Switchboard(), []
        tick = board.add_domain("app", ["tick"])["tick"]
        board.register("app", "tick", lambda event: event.data(), queued=True)
        assert "_posixsubprocess" not in sys.modules
        import multiprocessing, subprocess
        from concurrent.futures import ThreadPoolExecutor
        def start():
            sleep = ["sleep", "30"]
            child = subprocess.Popen(sleep)
            child.terminate()
            print(child.wait())
            for spawn, path in [(os.posix_spawnp, "sleep"), (os.posix_spawn, "/bin/sleep")]:
                os.kill(pid := spawn(path, sleep, os.environ), signal.SIGTERM)
                print(-os.waitpid(pid, 0)[1])
            print(-os.system("kill $$; exit 0"))
            for method in ("fork", "spawn"):
                worker = multiprocessing.get_context(method).Process(target=time.sleep, args=[30])
                worker.start(), worker.terminate(), worker.join()
                print(worker.exitcode)
            print(signal.SIGUSR1 in signal.pthread_sigmask(signal.SIG_BLOCK, []))
        on_another = lambda: ThreadPoolExecutor().submit(start).result()
        tick.emit(start if sys.argv[1] == "its own" else on_another)
        board.flush(None)
    """)
    script = "import os, sys; os.execv(sys.executable, [sys.executable, *sys.argv[1:]])"
    done = run_python(script, os.fspath(tmp_path / "program.py"), thread)
    assert done.stdout.split() == ["-15"] * 6 + ["True"], done.stderr
