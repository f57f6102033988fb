"""Native emitters and C handlers."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import pytest
from natives import build

from switchboard import CHandler, Switchboard

ONE = {"threads": 0, "count": 100_000}
TWO = {"threads": 2, "count": 300_000}


def test_one_thread(race, natives, board):
    callback = natives.callback_with_c_handler(board)
    peer = "Kineto's design", natives.kineto(**ONE), {"faster": 2.5}
    race("C emit, 1 thread", natives.loop("emit", callback, **ONE), peer, rounds=2000)


def test_two_threads(race, natives, board):
    callback = natives.callback_with_c_handler(board)
    peer = "Kineto's design", natives.kineto(**TWO), {"faster": 14}
    ours = natives.loop("emit", callback, **TWO)
    race("C emit, 2 threads", ours, peer, rounds=40, statistic=median)


def rounds_of(size):
    return {"rounds": 40, "statistic": median} if size is TWO else {"rounds": 400}


def twice(run):
    """It has no spans: a runtime calls it at the enter and at the exit."""
    return lambda: 2 * run()


@pytest.mark.parametrize(
    ("name", "size", "target"), [("1 thread", ONE, {"faster": 1.5}), ("2 threads", TWO, {})]
)
def test_four_handlers(race, natives, board, name, size, target):
    ours = natives.loop("emit", natives.callback_with_c_handler(board, 4), **size)
    peer = "Kineto's design", natives.loop("kineto_four", natives.kineto_dispatch, **size), target
    floor = "four bare calls", natives.loop("four_calls", natives.loops.nothing, **size), {}
    race(f"C emit, 4 handlers, {name}", ours, peer, *[floor] * (size is ONE), **rounds_of(size))


@pytest.mark.parametrize(
    ("name", "size", "target"), [("1 thread", ONE, {"faster": 2}), ("2 threads", TWO, {})]
)
def test_span(race, natives, board, name, size, target):
    ours = natives.loop("span", natives.callback_with_c_handler(board), **size)
    peer = "Kineto's design", twice(natives.kineto(**size)), target
    race(f"C span, {name}", ours, peer, **rounds_of(size))


@pytest.mark.parametrize(
    ("name", "size", "faster"), [("1 thread", ONE, 1.5), ("2 threads", TWO, 7)]
)
def test_span_to_three_tools(race, natives, board, name, size, faster):
    ours = natives.loop("span", natives.callback_of_three_tools(board), **size)
    kineto = natives.loop("kineto_three", natives.kineto_dispatch, **size)
    peer = "Kineto's design", twice(kineto), {"faster": faster}
    race(f"C span, 3 tools, {name}", ours, peer, **rounds_of(size))


# Each runs `loop` on `callback` for each line of its input.
WORKER = """
import sys
{before}
from natives import Natives
from switchboard import Switchboard
natives, board = Natives(sys.argv[1]), Switchboard()
run = natives.loop({loop!r}, natives.{callback}, **{size})
{after}
for _ in sys.stdin:
    print(run(), flush=True)
"""
REFUSING = """
import ctypes
assert ctypes.CDLL(sys.argv[1] + "/refuse_membarrier.so").refuse_membarrier() == 0
"""
IS_FENCED = "from switchboard._native.core.lock import is_fenced; assert is_fenced()"


@contextmanager
def worker(folder, loop, callback, size, before="", after=""):
    script = WORKER.format(loop=loop, callback=callback, size=size, before=before, after=after)
    command = [sys.executable, "-c", script, folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parent, **pipes) as process:

        def run():
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield run


@pytest.mark.parametrize(
    ("name", "loop", "callback"),
    [
        ("C emit, 4 handlers", "emit", "callback_with_c_handler(board, 4)"),
        ("C span, 3 tools", "span", "callback_of_three_tools(board)"),
    ],
)
def test_beside_the_release(race, release, tmp_path, name, loop, callback):
    """Kineto's lock is dear on some processors, which flatters us. This peer has no such luck."""
    first = f"sys.path.insert(0, {str(release)!r})"
    check = f"assert sys.modules['switchboard'].__file__.startswith({str(release)!r})"
    build(tmp_path, release / "switchboard/include")
    with (
        worker(tmp_path, loop, callback, ONE) as ours,
        worker(tmp_path, loop, callback, ONE, first, check) as theirs,
    ):
        race(f"{name}, 1 thread", ours, ("the release", theirs, {"within": 0.7}), rounds=1000)


@pytest.mark.parametrize(
    ("name", "size", "target"), [("1 thread", ONE, {"within": 1}), ("2 threads", TWO, {})]
)
def test_fenced_fallback(race, natives, name, size, target):
    callback = "callback_with_c_handler(board)"
    with worker(natives.folder, "emit", callback, size, REFUSING, IS_FENCED) as ours:
        peer = "Kineto's design", natives.kineto(**size), target
        race(f"C emit, fenced fallback, {name}", ours, peer, **rounds_of(size))


@pytest.mark.parametrize(
    ("name", "loop"), [("after sb_active", "emit_if_active"), ("unguarded", "emit")]
)
def test_nobody_listens(race, natives, board, name, loop):
    board.add_domain("bench", ["call"])
    ours = natives.loop(loop, natives.find(board, "bench", "call"))
    peer = "an indirect call", natives.loop("call", natives.loops.nothing), {"within": 2}
    race(f"C emit, no listener, {name}", ours, peer)


def test_crowded_board(race, natives, board):
    handler = CHandler(natives.loops.nothing)
    for number in range(100):
        domain = board.add_domain(f"other{number}", [f"call{id}" for id in range(1000)])
        board.register(domain, "*", handler)
    assert sum(each.active for domain in board.domains for each in domain) == 100_000
    ours = natives.loop("emit", natives.callback_with_c_handler(board))
    empty = natives.loop("emit", natives.callback_with_c_handler(Switchboard()))
    race("C emit beside 100,000 callbacks", ours, ("an empty board", empty, {"within": 1.1}))
