"""Native emitters and Python handlers, inline and queued."""

import ctypes
from itertools import count
from statistics import median

import pytest


class Payload(ctypes.Structure):
    _fields_ = [(name, ctypes.c_long) for name in "abc"]


def nothing(event):
    pass


def callback_with(natives, board, handler, queued):
    board.add_domain("bench", ["call"], layouts={"call": Payload})
    board.register("bench", "call", handler, queued=queued)
    return natives.find(board, "bench", "call")


def test_inline_from_a_new_thread(race, natives, board):
    """Each batch starts a thread, so ours includes making the thread state that it keeps."""
    callback = callback_with(natives, board, nothing, queued=False)
    through_ctypes = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(lambda a, b: None)
    race(
        "New native thread to inline Python",
        natives.loop("emit", callback, threads=1, count=10_000),
        (
            "a ctypes callback",
            natives.loop("call", through_ctypes, threads=1, count=2000),
        ),
        rounds=40,
    )


@pytest.mark.parametrize(
    ("name", "threads"),
    [("1 thread", 0), ("2 threads", 2)],
)
def test_queued_cost(race, natives, board, name, threads):
    """The median, so that it includes rounds in which the delivery thread is at work."""
    emit = natives.loop(
        "emit", callback_with(natives, board, nothing, queued=True), threads=threads, count=200_000
    )

    def ours():
        assert board.flush()
        return emit()

    peer = "clock_gettime", natives.loop("read_clock", threads=threads)
    race(f"Queued event, {name}", ours, peer, rounds=60, statistic=median)
    assert board.flush() and board.stats().dropped == 0


def test_queued_rate(benchmark, report, natives, board):
    """Five seconds, which is several times what the queue can hold."""
    events, delivered = 5_000_000, count()
    callback = callback_with(natives, board, nothing, queued=True)
    board.register("bench", "call", lambda event: next(delivered), queued=True)
    paced = natives.loops.emit_paced
    paced.restype = ctypes.c_double
    arguments = ctypes.c_long(1_010_000), ctypes.c_long(events), callback
    rate = 1e9 / benchmark.pedantic(paced, arguments)
    assert board.flush()
    dropped = board.stats().dropped
    assert next(delivered) + dropped == events
    figure = f"{rate / 1e6:.2f} M/s, {dropped} dropped"
    report("Queued stream", figure, dropped + (rate < 1e6))


def test_batched_rate(benchmark, report, natives, board):
    """The handler adds up a field, as a profiler would. The cost is a delivered event's time."""
    delivered, emitted = [], ctypes.c_long()
    board.add_domain("bench", ["call"], layouts={"call": Payload})
    handler = lambda batch: delivered.append((len(batch), batch["a"].sum()))  # noqa: E731
    board.register("bench", "call", handler, batch=True)
    flat_out = natives.loops.emit_for
    flat_out.restype = ctypes.c_double
    arguments = ctypes.c_double(5), natives.find(board, "bench", "call"), ctypes.byref(emitted)
    rate = 1e9 / benchmark.pedantic(flat_out, arguments)
    assert board.flush()
    dropped = board.stats().dropped
    assert sum(count for count, _ in delivered) + dropped == emitted.value
    share = dropped / emitted.value
    figure = f"{rate * (1 - share) / 1e6:.1f} M/s delivered, {share:.0%} dropped"
    report("Queued stream in batches, flat out", figure, 1e9 / (rate * (1 - share)))
