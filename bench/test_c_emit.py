"""Native emitters and C handlers.

These take a few nanoseconds, so where the code and the stack lie moves them, and so does another
program on the same core. Each figure is therefore the median of several processes.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from switchboard import CHandler, Switchboard

PROCESSES = 7
SIZES = {
    "1 thread": ({"threads": 0, "count": 10_000}, 1000, "min"),
    "2 threads": ({"threads": 2, "count": 300_000}, 9, "statistics.median"),
}
WORKER = """
import ctypes, json, statistics, sys
if {is_fenced}:
    assert ctypes.CDLL(sys.argv[1] + "/refuse_membarrier.so").refuse_membarrier() == 0
from natives import Natives
from switchboard import Switchboard
from switchboard._native.core.lock import is_fenced
natives, board = Natives(sys.argv[1]), Switchboard()
assert is_fenced() == {is_fenced}
loops = [
    natives.loop({loop!r}, natives.{callback}, **{size}),
    natives.loop({kineto!r}, natives.kineto_dispatch, **{size}),
    natives.loop("four_calls", natives.loops.nothing, **{size}),
]
rounds = [[loop() for loop in loops] for _ in range({rounds})]
print(json.dumps(list(map({statistic}, zip(*rounds)))))
"""
# Our loop, what it emits, and the peer's loop.
PATHS = {
    "C emit": ("emit", "callback_with_c_handler(board)", "kineto"),
    "C emit, 4 handlers": ("emit", "callback_with_c_handler(board, 4)", "kineto_four"),
    "C emit, fenced fallback": ("emit", "callback_with_c_handler(board)", "kineto"),
    "C span": ("span", "callback_with_c_handler(board)", "kineto"),
    "C span, 3 tools": ("span", "callback_of_three_tools(board)", "kineto_three"),
}


@pytest.mark.parametrize("threads", SIZES)
@pytest.mark.parametrize("path", PATHS)
def test_beside_kineto(compare, natives, path, threads):
    """Kineto's design has no spans, so a runtime calls it at the enter and again at the exit."""
    (loop, callback, kineto), (size, rounds, statistic) = PATHS[path], SIZES[threads]
    script = WORKER.format(
        is_fenced="fenced" in path,
        loop=loop,
        callback=callback,
        kineto=kineto,
        size=size,
        rounds=rounds,
        statistic=statistic,
    )
    command, here = [sys.executable, "-c", script, natives.folder], Path(__file__).parent
    runs = [json.loads(subprocess.check_output(command, cwd=here)) for _ in range(PROCESSES)]
    name, calls = f"{path}, {threads}", 2 if loop == "span" else 1
    compare(name, "Kineto's design", [(ours, calls * theirs) for ours, theirs, _ in runs])
    if name == "C emit, 4 handlers, 1 thread":
        compare(name, "four bare calls", [(ours, floor) for ours, _, floor in runs])


@pytest.mark.parametrize(
    ("name", "loop"), [("after sb_active", "emit_if_active"), ("unguarded", "emit")]
)
def test_nobody_listens(race, natives, board, name, loop):
    board.add_domain("bench", ["call"])
    ours = natives.loop(loop, natives.find(board, "bench", "call"))
    peer = "an indirect call", natives.loop("call", natives.loops.nothing)
    race(f"C emit, no listener, {name}", ours, peer)


def test_crowded_board(race, natives, board):
    handler = CHandler(natives.loops.nothing)
    for number in range(100):
        domain = board.add_domain(f"other{number}", [f"call{id}" for id in range(1000)])
        board.register(domain, "*", handler)
    assert sum(each.active for domain in board.domains for each in domain) == 100_000
    ours = natives.loop("emit", natives.callback_with_c_handler(board))
    empty = natives.loop("emit", natives.callback_with_c_handler(Switchboard()))
    race("C emit beside 100,000 callbacks", ours, ("an empty board", empty))
