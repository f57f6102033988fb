"""A subscriber is told what it may have missed."""

import threading

import pytest

from switchboard import Source

SILENCED = "what happened while the board was finalized or suspended"
DETACHED = "lossy: what happened while the program had it detached"


class Lossy(Source):
    name = "lossy"

    def __init__(self):
        self.missed, self.forced = [], 0

    def open(self):
        self.tick = self.add_domain("lossy", ["tick"])["tick"]

    def take_gaps(self):
        missed, self.missed = self.missed, []
        return missed

    def force_completed(self):
        self.forced += 1
        self.tick.emit("held back")


@pytest.fixture
def source(board):
    return board.attach(Lossy())


def test_every_reader_gets_the_gaps_of_its_own_lifetime(board, source):
    source.missed = ["before both"]
    first = board.subscriber("first")
    source.missed = ["before the second"]
    second = board.subscriber("second")
    source.missed = ["twice", "twice"]
    assert second.gaps() == second.gaps() == ["lossy: twice"]
    source.missed = ["at the end"]
    second.close()
    source.missed = ["later"]
    assert second.gaps() == ["lossy: twice", "lossy: at the end"]
    assert [gap.removeprefix("lossy: ") for gap in first.gaps()] == [
        "before the second", "twice", "at the end", "later"
    ]  # fmt: skip
    assert first.board is board


def test_the_list_is_bounded_and_says_so(board, source):
    tool = board.subscriber("tool")
    source.missed = [str(number) for number in range(5000)]
    assert len(tool.gaps()) == 1001 and "only the first 1000" in tool.gaps()[-1]


def test_a_source_that_cannot_tell_is_a_gap(board, source):
    tool = board.subscriber("tool")
    source.missed = None
    assert "failed to say what it missed" in tool.gaps()[0]


def test_a_silent_board_is_a_gap_for_those_who_had_handlers(board, db):
    early, during, after = map(board.subscriber, ["early", "during", "after"])
    early.register(db, "query", print)
    with board.suspended():
        during.register(db, "query", print).remove()
    after.register(db, "query", print)
    assert (early.gaps(), during.gaps(), after.gaps()) == ([SILENCED], [SILENCED], [])


def test_a_detached_source_is_a_gap_for_its_listeners(board, db, source):
    early, during, elsewhere = map(board.subscriber, ["early", "during", "elsewhere"])
    early.register("loss*", "tick", id)
    elsewhere.register(db, "query", id)
    source.finalize()
    during.register("lossy", "tick", id)
    source.reenable()
    assert (early.gaps(), during.gaps(), elsewhere.gaps()) == ([DETACHED], [DETACHED], [])


def test_dropped_events_are_the_gap_of_the_subscriber_that_lost_them(board, db, query):
    stalled, other, resume = board.subscriber("a"), board.subscriber("b"), threading.Event()
    stalled.register(db, query, lambda events: resume.wait(), batch=True)
    other.register(db, "quit", id, queued=True)
    while not board.stats().dropped:
        for _ in range(10_000):
            query.emit()
    resume.set()
    assert board.flush(None)
    assert stalled.gaps()[0].startswith(f"{board.stats().dropped} queued events")
    assert other.gaps() == []


def test_a_final_collect_delivers_what_was_held_back(board, source):
    seen = []
    board.register("lossy", "tick", lambda event: seen.append(event.data))
    assert board.collect() and seen == []
    assert board.collect(final=True) and seen == ["held back"]
