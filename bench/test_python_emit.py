"""Python emitters, registration and import."""

import subprocess
import sys
import timeit

import blinker
import psygnal
import pyee
import pytest

from switchboard import Switchboard


def new_handler():
    def handler(event):
        pass

    return handler


def timer(statement, count=5000, **names):
    """The names are locals, as in a real caller's loop."""
    setup = "; ".join(f"{name} = names[{name!r}]" for name in names)
    compiled = timeit.Timer(statement, setup, globals={"names": names})
    return lambda: compiled.timeit(count) * 1e9 / count


def by_hand(handlers):
    def emit(data):
        for handler in handlers:
            handler(data)

    return emit


def callback_with(board, handlers):
    callback = board.add_domain("bench", ["call"])["call"]
    for handler in handlers:
        board.register("bench", "call", handler)
    return callback


@pytest.mark.parametrize("count", [1, 10])
def test_emit(race, board, count):
    handlers = [new_handler() for _ in range(count)]
    fast, blinking, emitter = psygnal.SignalInstance((int,)), blinker.Signal(), pyee.EventEmitter()
    for handler in handlers:
        fast.connect(handler)
        blinking.connect(handler)
        emitter.on("call", handler)
    race(
        f"Python emit, {count} handler{'s' * (count > 1)}",
        timer("callback.emit(1)", callback=callback_with(board, handlers)),
        ("psygnal emit_fast", timer("signal.emit_fast(1)", signal=fast)),
        ("blinker", timer("signal.send(1)", 1000, signal=blinking)),
        ("pyee", timer("emitter.emit('call', 1)", 1000, emitter=emitter)),
        ("a hand-written loop", timer("emit(1)", emit=by_hand(handlers))),
    )


def test_crowded_board(race, board):
    handler = new_handler()
    for number in range(100):
        domain = board.add_domain(f"other{number}", [f"call{id}" for id in range(1000)])
        board.register(domain, "*", handler)
    ours = timer("callback.emit(1)", callback=callback_with(board, [handler]))
    empty = timer("callback.emit(1)", callback=callback_with(Switchboard(), [handler]))
    race("Python emit beside 100,000 callbacks", ours, ("an empty board", empty))


def test_register_and_remove(race, board):
    handlers = [new_handler() for _ in range(10_000)]
    callback_with(board, handlers)
    signal = psygnal.SignalInstance((int,))
    for handler in handlers:
        signal.connect(handler)
    extra = new_handler()
    race(
        "Register and remove among 10,000",
        timer("board.register('bench', 'call', extra).remove()", 20, board=board, extra=extra),
        (
            "psygnal",
            timer("signal.connect(extra); signal.disconnect(extra)", 5, signal=signal, extra=extra),
        ),
        rounds=50,
    )


def test_import(race, tmp_path):
    def importing(statement):
        script = (
            "from time import perf_counter_ns as now; start = now(); "
            f"{statement}; print(now() - start)"
        )
        # Both are timed from bytecode, whatever the environment says about writing that.
        command = [sys.executable, "-E", "-X", f"pycache_prefix={tmp_path}", "-c", script]
        return lambda: float(subprocess.check_output(command))

    peer = "import pluggy", importing("import pluggy")
    race("Importing the board", importing("from switchboard import Switchboard"), peer, rounds=30)
