import collections
import ctypes
import gc
import threading
import time
import weakref

import pytest
from support import CLOCK_ERROR_NS, wait_until

from switchboard import (
    ALL,
    ArgumentTypeError,
    ArgumentValueError,
    CHandler,
    ConflictError,
    LimitError,
    Site,
    StateError,
    SwitchboardError,
    UnknownNameError,
)


def heard(domain, seen):
    """Return the names that reach a handler which appends to `seen`."""
    seen.clear()
    for callback in domain:
        callback.emit()
    return [event.name for event in seen]


def test_an_event_describes_its_emit(board, db, query):
    seen, payload = [], object()
    assert board.on("db", "query")(handler := seen.append) is handler
    before = time.monotonic_ns() - CLOCK_ERROR_NS
    query.emit(payload)
    query.emit(data=2)
    after = time.monotonic_ns() + CLOCK_ERROR_NS
    first, second = seen
    assert (first.domain, first.name, first.id, first.site) == ("db", "query", 1, Site.INSTANT)
    assert (first.data, second.data, first.result, first.error) == (payload, 2, None, None)
    assert before <= first.time_ns <= second.time_ns <= after
    assert first.thread == threading.get_native_id()
    assert first.correlation != second.correlation
    assert f"{first.site} {first.site!s}" == "Site.INSTANT Site.INSTANT"


def test_an_event_that_nobody_keeps_keeps_nothing(board, query):
    board.register("db", "query", lambda event: setattr(event, "slot", event.data))
    payload = threading.Event()
    alive = weakref.ref(payload)
    query.emit(payload)
    with query.span(payload) as span:
        span.result = payload
    del payload, span
    assert alive() is None


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("query", ["query"]),
        (1, ["query"]),
        ("qu*", ["query", "quit", "queue"]),
        ("qu?t", ["quit"]),
        (["connect", 2, "qui*"], ["connect", "quit"]),
        (ALL, ["connect", "query", "quit", "queue", "x[0]"]),
    ],
)
def test_selectors_cover_present_and_later_callbacks(board, db, selector, names):
    seen = []
    board.register(db, selector, seen.append)
    db.add("queue")
    db.add("x[0]")
    assert heard(db, seen) == names


def test_a_callbacks_own_name_is_never_a_glob(board):
    seen, domain = [], board.add_domain("ops", ["a*", "ab"])
    board.register("ops", "a*", seen.append)
    domain.add("ac")
    assert heard(domain, seen) == ["a*"]


def test_priority_then_registration_decide_the_order_across_c_and_python(board, query):
    order = []
    c_type = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
    for label, priority in [("a", 0), ("C", 0), ("b", 5), ("d", 0), ("E", 9), ("f", -1)]:
        handler = lambda *event, label=label: order.append(label)  # noqa: E731
        wrapped = CHandler(c_type(handler)) if label.isupper() else handler
        board.register("db", "query", wrapped, priority=priority)
    with query.span():
        order.append("|")
    assert "".join(order) == "EbaCdf|fdCabE"


def test_an_identical_call_returns_the_same_registration(board, db, native, counter):
    seen = []
    first = board.register("db", ["query", "quit"], seen.append)
    assert board.register(db.id, [2, db["query"]], seen.append, queued=False) is first
    from_c = board.register("db", ALL, native.counting(counter))
    assert board.register("db", ALL, native.counting(counter)) is from_c
    assert heard(db, seen) == ["query", "quit"] and counter.value == 3


def test_overlapping_registrations_call_once_and_end_separately(board, db):
    seen = []
    wide = board.register("db", ALL, seen.append)
    narrow = board.register("db", "query", seen.append)
    assert heard(db, seen) == ["connect", "query", "quit"]
    with db["query"].span():
        wide.remove()
    assert [event.site for event in seen[3:]] == [Site.ENTER, Site.EXIT]
    assert heard(db, seen) == ["query"]
    narrow.remove()
    assert heard(db, seen) == []


@pytest.mark.parametrize(
    "options", [{"priority": 1}, {"once": True}, {"queued": True}, {"site": Site.EXIT}]
)
@pytest.mark.parametrize("selector", ["query", ALL])
def test_the_same_handler_with_other_options_is_an_error(board, db, selector, options):
    seen = []
    board.register("db", "query", seen.append)
    with pytest.raises(ConflictError, match=r"db\.query with other options"):
        board.register("db", selector, seen.append, **options)
    assert heard(db, seen) == ["query"]


def test_two_subscribers_each_get_their_call_and_close_separately(board, db):
    seen = []
    with board.subscriber("tool") as first, board.subscriber("tool") as second:
        first.register("db", "query", seen.append)
        second.register("db", "query", seen.append, priority=1)
        assert not board.unregister("db", "query", seen.append)
        assert heard(db, seen) == ["query", "query"]
        assert first.close() and first.close()
        assert heard(db, seen) == ["query"]
        with pytest.raises(StateError, match="closed"):
            first.register("db", "query", seen.append)
    assert not db["query"].active


def test_unregister_works_by_callback_not_by_registration(board, db):
    seen = []
    registration = board.register("db", ALL, seen.append)
    assert board.unregister("db", "qu*", seen.append)
    assert not board.unregister("db", "query", seen.append)
    db.add("queue")
    db.add("other")
    assert heard(db, seen) == ["connect", "other"]
    assert board.register("db", ALL, seen.append) is registration
    assert len(heard(db, seen)) == 5
    assert board.unregister("db", ALL, seen.append)
    assert not registration.active


def test_a_handler_removed_by_an_earlier_one_is_skipped(board, query):
    seen = []
    board.register("db", "query", lambda event: later.remove())
    later = board.register("db", "query", seen.append)
    query.emit()
    assert seen == []


@pytest.mark.parametrize("change", ["disable", "finalize"])
def test_an_emit_keeps_the_handlers_that_it_began_with(board, query, change):
    seen, arguments = [], ["db"] * (change == "disable")
    board.register("db", "query", lambda event: getattr(board, change)(*arguments))
    board.register("db", "query", seen.append)
    query.emit(1)
    query.emit(2)
    assert [event.data for event in seen] == [1]


def test_a_handler_may_emit(board, query):
    seen = []

    @board.on("db", "query")
    def recurse(event):
        if event.data < 200:
            query.emit(event.data + 1)
        seen.append(event.data)

    query.emit(0)
    assert seen == list(range(200, -1, -1))


def test_removal_releases_the_handler_even_from_inside_it(board, query):
    class Handler:
        def __call__(self, event):
            registration.remove()

    handler = Handler()
    alive = weakref.ref(handler)
    registration = board.register("db", "query", handler)
    del handler
    query.emit()
    wait_until(lambda: alive() is None)


@pytest.mark.parametrize("queued", [False, True])
def test_once_is_one_event_or_one_span_for_the_whole_registration(board, db, query, queued):
    seen = []
    registration = board.register("db", ALL, seen.append, once=True, queued=queued)
    with query.span("first"):
        assert not query.active
        with query.span("second"):
            db["quit"].emit()
    board.flush()
    assert [(e.site, e.data) for e in seen] == [(Site.ENTER, "first"), (Site.EXIT, "first")]
    assert not registration.active


def test_a_once_handler_may_register_itself_again(board, query):
    seen = []

    def handler(event):
        seen.append(event.data)
        if event.data < 2:
            board.register("db", "query", handler, once=True)

    board.register("db", "query", handler, once=True)
    for number in range(5):
        query.emit(number)
    assert seen == [0, 1, 2]


@pytest.mark.parametrize("queued", [False, True])
@pytest.mark.parametrize("once", [False, True])
@pytest.mark.parametrize("site", list(Site))
def test_site_picks_one_site(board, query, site, once, queued):
    seen = []
    registration = board.register("db", "query", seen.append, site=site, once=once, queued=queued)
    for _ in range(2):
        with query.span():
            query.emit()
    board.flush()
    assert [event.site for event in seen] == [site] * (1 if once else 2)
    assert registration.active != once


@pytest.mark.parametrize("queued", [False, True])
def test_weak_handlers_go_with_their_owners(board, query, queued):
    seen, log = [], collections.deque()

    def function(event):
        seen.append(event)

    board.register("db", "query", function, weak=True, queued=queued)
    board.register("db", "query", log.append, weak=True, queued=queued)
    query.emit()
    board.flush()
    assert len(seen) == len(log) == 1
    del function, log
    gc.collect()
    wait_until(lambda: not query.active)


def test_pending_waits_for_a_domain_or_a_name_each_time_it_appears(board):
    seen = []
    registration = board.register("later", ["b", "z*", 0], seen.append, pending=True)
    assert board.register("later", ["b", "z*", 0], seen.append, pending=True) is registration
    for _ in range(2):
        domain = board.add_domain("later", ["a", "b", "c"])
        domain.add("zoo")
        assert heard(domain, seen) == ["a", "b", "zoo"]
        board.remove_domain(domain)
    assert board.unregister("later", ALL, seen.append)
    assert heard(board.add_domain("later", ["a"]), seen) == []


async def coroutine(event):
    pass


C_FUNCTION = ctypes.CDLL(None).getpid


@pytest.mark.parametrize(
    ("arguments", "options", "error", "cause"),
    [
        (("bd", "query", print), {}, UnknownNameError, "unknown domain 'bd'.*db"),
        ((99, "query", print), {}, UnknownNameError, "no domain has the id 99"),
        ((None, "query", print), {}, ArgumentTypeError, "a domain is a name"),
        (("db", ["quit", "qeury"], print), {}, UnknownNameError, "did you mean 'query'"),
        (("db", "x*", print), {}, UnknownNameError, r"'x\*'"),
        (("db", 3, print), {}, UnknownNameError, "id 3"),
        (("db", 2**40, print), {"pending": True}, UnknownNameError, "limit"),
        (("db", -1, print), {}, UnknownNameError, "id -1"),
        (("db", True, print), {}, ArgumentTypeError, "not bool"),
        (("db", [], print), {}, ArgumentValueError, "empty"),
        (("db", "query", 42), {}, ArgumentTypeError, "callable or a CHandler, not int"),
        (("db", "query", coroutine), {}, ArgumentTypeError, "coroutine"),
        (("db", "query", C_FUNCTION), {}, ArgumentTypeError, "wrap it in CHandler"),
        (("db", "query", CHandler(C_FUNCTION)), {"queued": True}, ArgumentValueError, "queued"),
        (("db", "query", [].append), {"weak": True}, ArgumentTypeError, "list objects"),
        (("db", "query", print), {"site": "enter"}, ArgumentTypeError, "Site"),
        (("db", "query", print), {"priority": "high"}, ArgumentTypeError, "priority"),
        (("db", "query", print), {"priority": 2**31}, LimitError, "32 bits"),
    ],
)
def test_a_bad_registration_changes_nothing(board, db, arguments, options, error, cause):
    with pytest.raises(error, match=cause) as raised:
        board.register(*arguments, **options)
    assert isinstance(raised.value, SwitchboardError)
    assert board.stats().registrations == 0
    assert not any(callback.active for callback in db)


def test_a_subscriber_mutes_only_itself(board, db):
    mine, theirs, tool = [], [], board.subscriber("tool")
    tool.disable("db", "connect")
    tool.register("db", ALL, mine.append)
    board.register("db", ALL, theirs.append)
    assert heard(db, mine) == ["query", "quit"] and len(theirs) == 3
    assert not tool.is_enabled("db", "connect") and board.is_enabled("db", "connect")
    assert not tool.is_enabled("db") and tool.is_enabled("db", "qu*")


def test_the_last_call_wins_also_for_later_callbacks(board, db):
    seen = []
    board.register("db", ALL, seen.append)
    board.disable("db")
    board.enable("db", "qu*")
    board.disable("db", "quit")
    db.add("queue")
    db.add("other")
    assert heard(db, seen) == ["query", "queue"]
    assert [callback.name for callback in db if callback.active] == ["query", "queue"]
    with pytest.raises(UnknownNameError):
        board.enable("db", ["connect", "nothing"])
    assert not board.is_enabled("db", "connect")


def test_a_glob_of_domains_covers_those_that_are_there_and_those_to_come(board):
    seen, ticks = [], {}
    ticks["hooks.a"] = board.add_domain("hooks.a", ["tick"])["tick"]
    registration = board.register("hooks.*", "t*", seen.append)
    assert board.register("hooks.*", "t*", seen.append) is registration
    board.register("hooks.a", "tick", seen.append)
    ticks["other"] = board.add_domain("other", ["tick"])["tick"]
    board.add_domain("hooks.b", ["tick"])
    board.remove_domain("hooks.b")
    ticks["hooks.b"] = board.add_domain("hooks.b").add("tick")
    for tick in ticks.values():
        tick.emit()
    assert [event.domain for event in seen] == ["hooks.a", "hooks.b"]
    assert board.unregister("hooks.*", "t*", seen.append)
    assert not registration.active and not ticks["hooks.b"].active
    assert not board.add_domain("hooks.c", ["tick"])["tick"].active
