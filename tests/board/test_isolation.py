import ctypes
import signal

import pytest
from support import run_python

from switchboard import ArgumentValueError, CHandler, LimitError, Site, Switchboard


def raiser(error):
    def handler(event):
        raise error

    return handler


@pytest.fixture
def strict():
    board = Switchboard(errors="raise")
    return board, board.add_domain("db", ["query"])["query"]


def test_raise_gives_the_first_error_once_all_have_run(strict):
    (board, query), seen = strict, []
    for handler in (raiser(KeyError()), raiser(OSError()), seen.append):
        board.register("db", "query", handler)
    with pytest.raises(KeyError) as raised:
        query.emit()
    assert raised.traceback[-1].name == "handler"
    assert len(seen) == 1 and board.stats().errors == 2


def test_an_error_at_the_enter_still_gives_everyone_the_exit(strict):
    (board, query), seen, error = strict, [], KeyError()
    board.register("db", "query", raiser(error), site=Site.ENTER)
    board.register("db", "query", seen.append)
    with pytest.raises(KeyError), query.span():
        seen.append("the block ran")
    assert [(event.site, event.error) for event in seen] == [(Site.ENTER, None), (Site.EXIT, error)]


def test_an_error_never_reaches_a_native_emitter_or_comes_back_from_the_queue(strict, native):
    board, query = strict
    board.register("db", "query", raiser(SystemExit()), queued=True)
    query.emit()
    board.register("db", "query", raiser(KeyError()))
    native.emit(native.find(board, "db", "query"))
    assert board.flush() and board.stats().errors == 3


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("errors", ["log", "raise"])
def test_interrupts_reach_a_python_emitter(interrupt, errors):
    board, seen = Switchboard(errors=errors), []
    query = board.add_domain("db", ["query"])["query"]
    for handler in (raiser(KeyError()), raiser(interrupt()), seen.append):
        board.register("db", "query", handler)
    with pytest.raises(interrupt):
        query.emit()
    assert len(seen) == 1


def test_ctrl_c_under_a_native_emitter_is_rearmed_and_robs_no_other_handler(native):
    script = """
        import signal, sys
        from support import Native
        from switchboard import Switchboard
        signal.signal(signal.SIGINT, signal.default_int_handler)
        native, board, seen = Native(sys.argv[1]), Switchboard(), []
        board.add_domain("db", ["query"])
        board.register("db", "query", lambda event: signal.raise_signal(signal.SIGINT), once=True)
        board.register("db", "query", lambda event: seen.append(1))
        try:
            native.lib.emit_in_turns(native.find(board, "db", "query"), 4)
            print("not interrupted")
        except KeyboardInterrupt:
            print(len(seen), board.stats().errors)
    """
    assert run_python(script, native.path).stdout == "4 0\n"


@pytest.mark.handler_errors
def test_the_log_is_rate_limited_but_the_count_is_not(board, query, caplog):
    board.register("db", "query", raiser(KeyError()))
    for _ in range(1000):
        query.emit()
    board.register("db", "query", raiser(OSError()))
    query.emit()
    assert board.stats().errors == 1002
    assert 2 <= len(caplog.records) < 10 and "OSError" in caplog.text
    assert (caplog.records[0].domain, caplog.records[0].callback) == ("db", "query")


def test_without_logging_set_up_a_failure_goes_to_stderr():
    done = run_python("""
        from switchboard import Switchboard
        board = Switchboard()
        query = board.add_domain("db", ["query"])["query"]
        @board.on("db")
        def broken(event):
            raise KeyError("the cause")
        query.emit()
    """)
    assert done.stdout == ""
    assert done.stderr.startswith("the handler broken by the board failed in db.query\nTraceback")
    assert "the cause" in done.stderr


def test_endless_recursion_in_python_is_a_handlers_error(strict):
    board, query = strict
    registration = board.register("db", "query", lambda event: query.emit())
    with pytest.raises(LimitError, match="nested more than 256"):
        query.emit()
    assert registration.remove() and board.finalize()


def test_endless_recursion_in_c_is_a_status(board, query, native):
    callback = native.find(board, "db", "query")
    recursion = (ctypes.c_long * 3)(callback.value)
    board.register("db", "query", CHandler(native.lib.emit_again, recursion))
    native.emit(callback)
    assert list(recursion[1:]) == [256, -5]  # SB_LIMIT


def test_a_wait_without_a_limit_can_be_interrupted():
    script = """
        import os, signal, threading
        from support import delivery_held
        from switchboard import Switchboard
        signal.signal(signal.SIGINT, signal.default_int_handler)
        board = Switchboard()
        with delivery_held(board):
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            board.flush(timeout=None)
    """
    assert "KeyboardInterrupt" in run_python(script, status=-signal.SIGINT).stderr


def test_errors_takes_only_its_two_values():
    with pytest.raises(ArgumentValueError, match="'ignore'"):
        Switchboard(errors="ignore")
