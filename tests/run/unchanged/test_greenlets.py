"""Greenlets that are switched out inside handlers do not affect the others on their thread."""

import threading
import weakref

import pytest
from greenlet import GreenletExit, getcurrent, greenlet
from support import wait_until

from switchboard import LimitError, Source, Switchboard

pytestmark = pytest.mark.unsanitized  # greenlet moves stacks behind the sanitizer's back


def park(event):
    getcurrent().parent.switch()


def parked(function, *arguments):
    (started := greenlet(function)).switch(*arguments)
    return started


def test_thousands_can_be_inside_handlers_and_end_in_any_order(board, query):
    def handler(event):
        park(event)

    alive = weakref.ref(handler)
    with board.register("db", "query", handler):
        waiting = [parked(query.emit) for _ in range(2000)]
    del handler
    assert not any(each.dead for each in waiting) and alive() is not None
    for each in waiting[1::2] + waiting[::2]:
        each.switch()
    assert all(each.dead for each in waiting)
    wait_until(lambda: alive() is None)


def test_one_greenlets_own_nesting_is_still_limited():
    board = Switchboard(errors="raise")
    db = board.add_domain("db", ["park", "again"])
    board.register("db", "park", park)
    board.register("db", "again", lambda event: db["again"].emit())
    other = parked(db["park"].emit)
    with pytest.raises(LimitError):
        db["again"].emit()
    other.switch()


def test_another_can_wait_but_the_one_inside_a_handler_cannot(board, db, query):
    flushed, released = [], threading.Event()

    def handler(event):
        park(event)
        db["quit"].emit(60)
        flushed.append(board.flush(None))
        released.set()

    board.register("db", "query", handler)
    board.register("db", "quit", lambda event: released.wait(event.data), queued=True)
    other = parked(query.emit)
    db["quit"].emit(0.05)
    flushed.append(board.flush(None))
    other.switch()
    assert flushed == [True, False]


def test_only_its_own_runtime_calls_are_echoes(board, native):
    class Runtime(Source):
        name = "runtime"

        def open(self):
            self.domain = self.add_domain("rt", ["outer", "inner"], queued=False)

    rt, heard = board.attach(Runtime()).domain, []

    def handler(event):
        park(event)
        rt["inner"].emit("echo")
        native.emit(native.find(board, "rt", "inner"))

    board.register("rt", "outer", handler)
    board.register("rt", "inner", lambda event: heard.append(event.data))
    first, second = parked(rt["outer"].emit), parked(rt["outer"].emit)
    rt["inner"].emit("between")
    first.switch()
    second.switch()
    rt["inner"].emit("after")
    assert heard == ["between", "after"]


def test_a_kill_inside_a_handler_ends_the_greenlet(board, query):
    went_on = []
    board.register("db", "query", park)
    victim = parked(lambda: went_on.append(query.emit()))
    assert isinstance(victim.throw(), GreenletExit)
    assert not went_on and board.stats().errors == 0
