"""Native emitters and C handlers."""

import subprocess
import sys
from pathlib import Path
from statistics import median

import pytest

from switchboard import CHandler, Switchboard

ONE = {"threads": 0, "count": 100_000}
TWO = {"threads": 2, "count": 300_000}


def test_one_thread(race, natives, board):
    callback = natives.callback_with_c_handler(board)
    peer = "Kineto's design", natives.kineto(**ONE), {"faster": 2.5}
    race("C emit, 1 thread", natives.loop("emit", callback, **ONE), peer, rounds=2000)


def test_two_threads(race, natives, board):
    callback = natives.callback_with_c_handler(board)
    peer = "Kineto's design", natives.kineto(**TWO), {"faster": 7}
    ours = natives.loop("emit", callback, **TWO)
    race("C emit, 2 threads", ours, peer, rounds=40, statistic=median)


@pytest.mark.parametrize(("name", "size"), [("1 thread", ONE), ("2 threads", TWO)])
def test_four_handlers(race, natives, board, name, size):
    ours = natives.loop("emit", natives.callback_with_c_handler(board, 4), **size)
    peer = "Kineto's design", natives.loop("kineto_four", natives.kineto_dispatch, **size), {}
    statistic = median if size is TWO else min
    race(f"C emit, 4 handlers, {name}", ours, peer, rounds=40, statistic=statistic)


@pytest.mark.parametrize(("name", "size"), [("1 thread", ONE), ("2 threads", TWO)])
def test_span(race, natives, board, name, size):
    ours = natives.loop("span", natives.callback_with_c_handler(board), **size)
    kineto = natives.kineto(**size)
    peer = "Kineto's design, twice", lambda: 2 * kineto(), {}
    race(f"C span, {name}", ours, peer, rounds=40, statistic=median if size is TWO else min)


FENCED = """
import ctypes, sys
assert ctypes.CDLL(sys.argv[1] + "/refuse_membarrier.so").refuse_membarrier() == 0
from natives import Natives
from switchboard import Switchboard
from switchboard._native.core.lock import is_fenced
natives = Natives(sys.argv[1])
callback = natives.callback_with_c_handler(Switchboard())
assert is_fenced()
run = natives.loop("emit", callback, threads=int(sys.argv[2]), count=int(sys.argv[3]))
for _ in sys.stdin:
    print(run(), flush=True)
"""


@pytest.mark.parametrize(("name", "size"), [("1 thread", ONE), ("2 threads", TWO)])
def test_fenced_fallback(race, natives, name, size):
    command = [sys.executable, "-c", FENCED, natives.folder, *map(str, size.values())]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parent, **pipes) as fenced:

        def ours():
            print(file=fenced.stdin, flush=True)
            return float(fenced.stdout.readline())

        peer = "Kineto's design", natives.kineto(**size), {}
        statistic = median if size is TWO else min
        race(f"C emit, fenced fallback, {name}", ours, peer, rounds=40, statistic=statistic)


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
