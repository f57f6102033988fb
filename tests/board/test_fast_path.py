"""These tests cover native spans to several C handlers, and the times of native events."""

import ctypes
import itertools
import time

import pytest
from support import CLOCK_ERROR_NS, in_threads
from test_sources import Runtime

from switchboard import CHandler, Site

HANDLER = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


class Event(ctypes.Structure):
    _fields_ = [
        ("head", ctypes.c_uint32 * 3),
        *((name, ctypes.c_uint16) for name in ("site", "flags")),
        *((name, ctypes.c_uint64) for name in ("correlation", "data", "result")),
        ("slot", ctypes.POINTER(ctypes.c_uint64)),
        ("native", ctypes.c_uint64),
        ("name", ctypes.c_char_p),
    ]


@pytest.fixture
def listen(board, query):
    """Register C handlers that note (number, site, slot), and then call `listen.then(number)`."""

    @HANDLER
    def note(address, user):
        event = Event.from_address(address)
        assert (event.name, event.flags, event.native) == (b"query", 0, 0)
        listen.calls.append((user, Site(event.site), event.slot[0]))
        event.slot[0] = 100 + user
        listen.then(user)

    def listen(*sites):
        address = ctypes.cast(note, ctypes.c_void_p).value
        return [
            board.register("db", "query", CHandler(address, number), site=site)
            for number, site in enumerate(sites, 1)
        ]

    listen.calls, listen.then = [], lambda number: None
    return listen


@pytest.mark.slow_native
@pytest.mark.parametrize("padding", range(5))
def test_every_mixture_of_sites(board, native, listen, padding):
    callback = native.find(board, "db", "query")
    for chosen in itertools.product([None, *Site], repeat=3):
        sites = [*chosen, *[None, Site.ENTER, Site.EXIT, None][:padding]]
        registrations = listen(*sites)
        native.emit(callback)
        native.exit(native.enter(callback))

        def heard(site, sites=sites):
            return [
                (number, site, (100 + number) * (site is Site.EXIT and own is None))
                for number, own in enumerate(sites, 1)
                if own in (None, site)
            ]

        assert listen.calls == heard(Site.INSTANT) + heard(Site.ENTER) + heard(Site.EXIT)[::-1]
        listen.calls.clear()
        assert all(each.remove() for each in registrations)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("change", ["remove", "suspend", "mute", "elsewhere"])
def test_a_change_while_the_span_is_open(board, native, listen, counter, change, count):
    first, *_ = listen(*[None] * count)
    span = native.enter(native.find(board, "db", "query"))
    {
        "remove": first.remove,
        "suspend": lambda: (board.finalize(), board.reenable()),
        "mute": lambda: board.disable("db"),
        "elsewhere": lambda: board.register("db", "quit", native.counting(counter)),
    }[change]()
    native.exit(span)
    last = {"remove": 1, "suspend": count}.get(change, 0)
    assert [number for number, *_ in listen.calls[count:]] == list(range(count, last, -1))


@pytest.mark.parametrize(("remover", "expected"), [(1, [1, 3, 3, 1]), (3, [1, 2, 3, 3, 1])])
def test_a_handler_removes_another(board, native, listen, remover, expected):
    registrations = listen(None, None, None)
    listen.then = lambda number: number == remover and registrations[1].remove()
    native.exit(native.enter(native.find(board, "db", "query")))
    assert [number for number, *_ in listen.calls] == expected


@pytest.mark.parametrize("count", [1, 3])
def test_a_source_delivers_until_a_span_ends_on_another_thread(board, native, count):
    source = board.attach(Runtime())
    counters = [ctypes.c_long() for _ in range(count)]
    for each in counters:
        board.register("rt", "a", native.counting(each))
    callback = native.find(board, "rt", "a")
    native.exit(native.enter(callback))
    span = native.enter(callback)
    board.disable("rt")
    assert source.steps[-1] == [0]
    in_threads(lambda: native.exit(span))
    assert board.flush() and source.steps[-1] == []
    assert [each.value for each in counters] == [4] * count


def test_times_follow_the_kernels_clock(board, query, native):
    """It runs for long enough that the cycle counter takes over, and across sleeps."""
    batches, bounds, callback = [], [], native.find(board, "db", "query")
    board.register("db", "query", batches.append, batch=True)
    for number in range(30_000):
        before = time.monotonic_ns()
        native.held.emit(callback, None)
        bounds.append((before - CLOCK_ERROR_NS, time.monotonic_ns() + CLOCK_ERROR_NS))
        if number % 3000 == 0:
            time.sleep(0.003)
    assert board.flush()
    times = [each for batch in batches for each in batch["time_ns"].tolist()]
    assert times == sorted(times)
    assert all(low <= each <= high for each, (low, high) in zip(times, bounds, strict=True))
