"""A board drives a source. The one here only records its steps, and can refuse them."""

import os
import threading

import pytest
from support import run_python

from switchboard import (
    ALL,
    ArgumentTypeError,
    ConflictError,
    Source,
    SourceError,
    SourceStatus,
    StateError,
    Switchboard,
)


class Runtime(Source):
    name = "runtime"

    def __init__(self, refuses=()):
        self.steps, self.threads, self.refuses = [], [], refuses

    def step(self, what):
        if what in self.refuses:
            raise SourceError(f"cannot {what}")
        self.steps.append(what)
        self.threads.append(threading.get_ident())

    def open(self):
        self.domain = self.add_domain("rt", ["a", "b", "freed"], queued=False, always=["freed"])
        self.step("open")

    def connect(self):
        self.step("connect")

    def update(self, wanted):
        self.step(sorted(wanted["rt"]))

    def disconnect(self):
        self.step("disconnect")

    def describe(self):
        return SourceStatus(version="1.0")

    def taken(self):
        steps, self.steps = self.steps, []
        return steps


@pytest.fixture
def source(board):
    source = board.attach(Runtime())
    assert source.taken() == ["open", "connect", []]
    return source


def ignore(event):
    pass


def test_it_is_asked_for_just_what_has_a_live_unmuted_handler(board, source):
    tool = board.subscriber("tool")
    first = board.register("rt", ["a", "b"], ignore)
    tool.disable("rt", "freed")
    tool.register("rt", ALL, ignore)
    first.remove()
    assert source.taken() == [[0, 1]]
    tool.enable("rt")
    tool.disable("rt", "a")
    tool.close()
    assert source.taken() == [[0, 1, 2], [1, 2], []]


def test_it_keeps_delivering_for_an_exit_that_is_owed(board, source):
    board.register("rt", "a", ignore)
    with source.domain["a"].span():
        board.disable("rt")
        assert source.taken() == [[0]]
    assert board.flush() and source.taken() == [[]]


def test_reenable_tells_a_fresh_attachment_the_present_state(board, source):
    board.register("rt", ALL, ignore)
    source.taken()
    assert board.finalize() and board.finalize() and not source.status.attached
    board.disable("rt", "b")
    board.reenable()
    board.reenable()
    assert source.taken() == ["disconnect", "connect", [0, 2]]
    assert source.status == SourceStatus(attached=True, version="1.0")


def test_a_change_inside_a_handler_reaches_the_source_from_another_thread(board, source, query):
    active = []

    @board.on("db", "query")
    def handler(event):
        board.register("rt", "a", ignore) if event.data else board.finalize()
        active.append(source.domain["a"].active)

    for data in (True, False):
        query.emit(data)
        assert board.flush()
    assert active == [True, False] and source.taken() == [[0], "disconnect"]
    assert threading.get_ident() not in source.threads[-2:]


def test_a_refused_change_raises_and_changes_nothing(board, source):
    board.disable("rt", "b")
    board.register("rt", "b", ignore)
    source.refuses = ([0], [1])
    with pytest.raises(SourceError, match=r"cannot \[0\]"):
        board.register("rt", "a", ignore)
    with pytest.raises(SourceError, match=r"cannot \[1\]"):
        board.enable("rt")
    assert board.stats().registrations == 1 and not board.is_enabled("rt", "b")
    assert not any(callback.active for callback in source.domain)


def test_taking_a_handler_away_works_even_if_the_source_refuses(board, source, caplog):
    registration = board.register("rt", "a", ignore)
    source.refuses = ([],)
    assert registration.remove() and not source.domain["a"].active
    assert "cannot []" in caplog.text


@pytest.mark.parametrize("whole_board", [False, True])
@pytest.mark.parametrize("refused", ["connect", [0]])
def test_a_refused_reenable_leaves_it_finalized(board, source, whole_board, refused):
    owner = board if whole_board else source
    board.register("rt", "a", ignore)
    owner.finalize()
    source.refuses = (refused,)
    with pytest.raises(SourceError, match="cannot"):
        owner.reenable()
    assert not source.status.attached and source.domain["a"].active != whole_board
    source.refuses = ()
    owner.reenable()
    assert source.status.attached and source.taken()[-2:] == ["connect", [0]]


@pytest.mark.parametrize("refused", ["open", "connect"])
def test_a_failed_attach_leaves_nothing_and_may_be_tried_again(board, refused):
    board.register("rt", "b", ignore, pending=True)
    source = Runtime(refuses=[refused])
    with pytest.raises(SourceError, match=f"cannot {refused}"):
        board.attach(source)
    assert board.domains == ()
    with pytest.raises(StateError, match="not been attached"):
        source.finalize()
    source.refuses = ()
    assert board.attach(source).taken()[-1] == [1]


def test_a_source_detaches_alone_and_suspensions_nest(board, source, query):
    board.register("db", ALL, ignore)
    with source.suspended(), source.suspended():
        assert query.active
    assert source.taken() == ["disconnect", "connect", []]
    assert source.finalize()
    with source.suspended(), board.suspended():
        pass
    assert source.taken() == ["disconnect"]
    board.finalize()
    source.reenable()
    assert not source.status.attached
    board.reenable()
    assert source.status.attached


def test_tools_hear_of_attaching_and_detaching_while_they_can_still_emit(board, query):
    log, source = [], Runtime()
    board.register("db", ALL, ignore)
    board.register(
        "source", ALL, lambda e: log.append((e.name, e.data.status.attached, query.active))
    )
    board.attach(source)
    with board.suspended():
        pass
    source.finalize()
    assert log == [("attached", True, True), ("detaching", True, True)] * 2


def test_attaching_to_a_finalized_board_connects_at_reenable(board):
    board.finalize()
    source = board.attach(Runtime())
    assert source.taken() == ["open"]
    board.reenable()
    assert source.taken() == ["connect", []]


@pytest.mark.parametrize("queued", [False, True])
def test_calls_made_inside_a_handler_raise_no_echo(board, source, query, queued):
    own, others = [], []

    def handler(event):
        own.append(event.name)
        with source.domain["b"].span():
            source.domain["freed"].emit()
        query.emit()

    board.register("rt", ALL, handler, queued=queued)
    for domain in ("rt", "db"):
        board.register(domain, ALL, lambda event: others.append(event.name), priority=1)
    source.domain["a"].emit()
    assert board.flush() and board.flush()
    assert own == ["a"] and sorted(others) == ["a", "freed", "query"]


def test_a_handler_of_an_ordinary_domain_is_no_echo(board, source, query):
    seen = []
    board.register("db", ALL, lambda event: source.domain["a"].emit())
    board.register("rt", ALL, seen.append)
    query.emit()
    assert len(seen) == 1


def test_a_source_has_one_board_and_its_domains_stay(board, source):
    assert board.attach(source) is board.attach("runtime") is source
    with pytest.raises(SourceError, match="another board"):
        Switchboard().attach(source)
    for domain in ("rt", "source"):
        with pytest.raises(ConflictError, match="belongs to a source"):
            board.remove_domain(domain)
    with pytest.raises(ConflictError, match="source's"):
        board.add_domain("rt", ["a", "b", "freed"])


def test_what_is_no_source_is_refused(board):
    with pytest.raises(SourceError, match="did you mean 'opencl'"):
        board.attach("opengl")
    with pytest.raises(ArgumentTypeError, match="a name or a Source"):
        board.attach(Runtime)


def test_third_parties_are_found_through_the_entry_point(tmp_path):
    (metadata := tmp_path / "plugin-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[switchboard.declarations]\nruntime = plugin:runtime\nbroken = nowhere:Nothing\n"
    )
    (tmp_path / "plugin.py").write_text(
        "import switchboard\nruntime = switchboard.Declaration('test_sources:Runtime')"
    )
    script = """
        import sys, pytest, switchboard
        sys.path += sys.argv[1:]
        board = switchboard.default()
        with pytest.raises(switchboard.ArgumentTypeError, match="'runtime'.*'colour'"):
            board.attach("runtime", colour=1)
        assert board.attach("runtime") is board.attach("runtime")
        with pytest.raises(switchboard.SourceError, match="another board"):
            switchboard.Switchboard().attach("runtime")
        with pytest.raises(switchboard.SourceError, match="No module named 'nowhere'"):
            board.attach("broken")
    """
    run_python(script, tmp_path, os.path.dirname(__file__))


def test_a_growing_source_learns_of_listeners_that_wait_for_later_callbacks(board):
    heard = []

    class Growing(Source):
        name = "growing"

        def open(self):
            self.add_domain("grows", pending=True)

        def update(self, wanted):
            heard.append(self.has_listeners)

    board.attach(Growing())
    with board.register("grows", "not yet*", print):
        board.disable("grows")
        board.enable("grows", "n*")
    assert heard == [False, True, False, True, False]


def test_a_source_learns_which_of_its_domains_have_listeners(board):
    heard = []

    class Growing(Source):
        name = "growing"

        def open(self):
            self.add_domain("ranges", pending=True)
            self.add_domain("operators", pending=True)

        def update(self, wanted):
            heard.append([name for name in wanted if self.has_listeners_in(name)])

    board.attach(Growing())
    with board.register("ranges", ALL, ignore):
        board.register("operators", "later", ignore)
    assert heard == [[], ["ranges"], ["ranges", "operators"], ["operators"]]
