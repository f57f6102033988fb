"""One tool finalizes and comes back, while the others go on."""

import threading

import pytest
from support import Gate, wait_until

from switchboard import ALL, CHandler, Site, Source, SourceError, StateError, Stats


class Device(Source):
    name = "fake"
    is_refusing = False

    def __init__(self):
        self.steps = []

    def open(self):
        self.domain = self.add_device_domain()

    def connect(self):
        if self.is_refusing:
            raise SourceError("it is taken")
        self.steps.append("connect")

    def disconnect(self):
        self.steps.append("disconnect")

    def collect_completed(self, seconds):
        self.domain["completed"].emit("due")
        return True

    def force_completed(self):
        self.domain["completed"].emit("held back")


@pytest.fixture
def tools(board):
    return board.subscriber("first"), board.subscriber("second")


@pytest.fixture
def source(board, tools):
    source = board.attach(Device())
    for tool in tools:
        tool.register("device", "launch", id)
    assert source.steps.pop() == "connect"
    return source


@pytest.mark.parametrize("queued", [False, True])
def test_it_silences_one_tool_and_keeps_its_registrations(board, query, tools, queued):
    (first, second), mine, theirs = tools, [], []
    first.register("db", ALL, lambda event: mine.append((event.site, event.data)), queued=queued)
    second.register("db", ALL, theirs.append, queued=queued)
    with query.span("open"):
        assert first.finalize() and mine == [(Site.ENTER, "open")]
        assert first.is_finalized and not second.is_finalized and not board.is_finalized
        first.register("db", ALL, mine.append, site=Site.INSTANT, priority=1).remove()
        query.emit("unheard")
        first.reenable()
    query.emit("heard")
    assert board.flush() and mine[1:] == [(Site.INSTANT, "heard")] and len(theirs) == 4
    assert first.gaps() == second.gaps() == []


def test_mutes_and_later_registrations_hold_across_it(db, tools):
    tool = tools[0]
    tool.register(db, ["connect", "query"], id)
    tool.disable(db, "connect")
    tool.finalize()
    tool.register(db, "quit", id)
    assert [each.active for each in db] == [False] * 3
    tool.reenable()
    assert [each.active for each in db] == [False, True, True]


def test_it_waits_for_the_tools_c_calls(board, db, native, tools):
    gate = Gate()
    tools[0].register(db, "query", CHandler(native.lib.wait_at_gate, gate))
    emitter = native.start(native.find(board, "db", "query"), count=1)
    wait_until(lambda: gate.entered)
    assert tools[1].finalize() and not tools[0].finalize(0.01)
    gate.open = 1
    assert tools[0].finalize() and gate.left == native.join(emitter) == 1


def test_a_runtime_is_given_back_by_its_last_tool_and_taken_by_the_first(source, tools):
    first, second = tools
    assert first.finalize() and source.steps == []
    assert second.finalize() and source.steps == ["disconnect"] and not source.status.attached
    first.reenable()
    second.reenable()
    assert source.steps == ["disconnect", "connect"] and first.gaps() == []


def test_it_stays_given_back_until_a_new_tool_listens(board, source, tools):
    first, second = tools
    first.finalize()
    second.close()
    assert source.steps == ["disconnect"]
    first.close()
    assert source.steps == ["disconnect"]
    board.subscriber("third").register("device", "copy", id)
    assert source.steps == ["disconnect", "connect"]


def test_a_refusal_leaves_everything_as_it_was(board, source, tools):
    assert all(tool.finalize() for tool in tools)
    source.is_refusing = True
    with pytest.raises(SourceError, match="it is taken"):
        tools[0].reenable()
    with pytest.raises(SourceError, match="it is taken"):
        board.register("device", "copy", id)
    assert tools[0].is_finalized and not any(each.active for each in source.domain)
    source.is_refusing = False
    tools[0].reenable()
    assert source.status.attached


def test_only_the_last_listener_forces_out_what_is_held_back(source, tools):
    heard = [], []
    for tool, events in zip(tools, heard, strict=True):
        tool.register("device", "completed", events.append)
    assert all(tool.finalize() for tool in tools)
    assert [[event.data for event in events] for events in heard] == [
        ["due"],
        ["due", "due", "held back"],
    ]


def test_a_tool_may_finalize_in_its_own_handler(board, source, tools):
    done = threading.Event()
    tools[1].close()
    tools[0].register("device", "sync", lambda event: (tools[0].finalize(), done.set()))
    source.domain["sync"].emit()
    assert done.wait(20) and board.flush()
    wait_until(lambda: source.steps == ["disconnect"])


def test_its_stats_are_its_own(board, query, tools):
    first, second = tools
    first.register("db", ALL, lambda event: 1 / 0)
    second.register("db", "query", id)
    second.register("db", "quit", id)
    query.emit()
    first.close()
    assert (first.stats(), second.stats()) == (Stats(0, 1, 0), Stats(0, 0, 2))
    assert board.stats() == Stats(0, 1, 2)
    for call in (first.finalize, first.reenable):
        with pytest.raises(StateError, match="closed"):
            call()


def test_the_board_tells_whether_it_is_finalized(board):
    with board.suspended():
        assert board.is_finalized
    assert not board.is_finalized
    board.finalize()
    assert board.is_finalized
