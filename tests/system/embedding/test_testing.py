"""switchboard.testing."""

import ctypes
import textwrap
from xml.etree import ElementTree

import pytest
from support import ROOT, compile_library, delivery_held, run_python

from switchboard import Site, StateError, UnknownNameError
from switchboard.testing import Recorder

SUITE = """
    import ctypes
    import pytest
    from switchboard.testing import Recorder

    def on_query(event): pass
    calls, kept = [], []

    @pytest.fixture
    def db(board):
        assert board.domains == ()
        return board.add_domain("db", ["query"])

    def test_tidy(board, db):
        with board.subscriber("tool") as tool, Recorder(board, db):
            tool.register(db, "query", on_query)

    def test_once_and_weak(board, db):
        class Tool:
            def handle(self, event): pass
        tool = Tool()
        tool.cycle = tool
        board.register(db, "query", tool.handle, weak=True)
        board.register(db, "query", on_query, once=True)
        db["query"].emit()

    def test_decorator(board, db):
        board.on(db)(on_query)

    def test_muted_subscriber(board, db):
        tool = board.subscriber("my tool")
        tool.register(db, "query", on_query)
        tool.disable(db)

    def test_pending(board):
        board.register("later", "query", on_query, pending=True)

    def test_recorder(board, db):
        Recorder(board, db)

    def test_from_c(board, db):
        library = ctypes.PyDLL("./leak.so")
        assert library.leak(ctypes.py_object(board)) == 0

    def test_append(board, db):
        board.register(db, "query", calls.append)
        kept.append(db["query"])

    def test_the_leaked_handler_is_silent():
        kept[0].emit()
        assert calls == []
"""
LEAK = """
#include <switchboard.h>
static void handle(const sb_event *event, void *user) { (void)event, (void)user; }
int leak(void *board) {
    const sb_api *sb = sb_import();
    sb_subscriber tool;
    sb->subscriber(sb->board_of(board), "C", &tool);
    return sb->register_handler(tool, sb_named("db", "query"), handle, NULL, NULL);
}
"""


def run_failing_suite(folder, suite, *options):
    """Run pytest on a user's tests, and return its output and each test's error, by its name."""
    (folder / "conftest.py").write_text('pytest_plugins = ["switchboard.testing"]')
    (folder / "test_theirs.py").write_text(textwrap.dedent(suite))
    script = "import os, sys, pytest; os.chdir(sys.argv[1]); sys.exit(pytest.main(sys.argv[2:]))"
    variables = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = run_python(script, folder, "--junitxml=out.xml", *options, status=1, **variables)
    return done.stdout, {
        case.get("name"): error.text
        for case in ElementTree.parse(folder / "out.xml").iter("testcase")
        for error in case.iter("error")
    }


def test_the_fixture_fails_exactly_the_tests_that_leak(tmp_path):
    (tmp_path / "leak.c").write_text(LEAK)
    compile_library(tmp_path / "leak.c", tmp_path / "leak.so")
    output, errors = run_failing_suite(tmp_path, SUITE)
    assert "9 passed, 6 errors" in output
    opening = "handlers were left on the board: "
    assert {name: text.removeprefix(opening) for name, text in errors.items()} == {
        "test_decorator": "on_query by the board",
        "test_muted_subscriber": "on_query by my tool",
        "test_pending": "on_query by the board",
        "test_recorder": "Recorder._keep by a Recorder",
        "test_from_c": "a handler registered from C",
        "test_append": "list.append by the board",
    }


def test_the_fixture_fails_a_test_whose_handler_raises(tmp_path):
    suite = """
        import pytest

        def check(event):
            assert event.data == "right"

        @pytest.mark.parametrize("queued", [False, True])
        @pytest.mark.parametrize(
            "data", ["right", "wrong", pytest.param("meant", marks=pytest.mark.handler_errors)]
        )
        def test_it(board, queued, data):
            query = board.add_domain("db", ["query"], queued=queued)["query"]
            with board.register("db", "query", check):
                query.emit(data)
    """
    _, errors = run_failing_suite(tmp_path, suite, "--strict-markers")
    assert list(errors) == ["test_it[wrong-False]", "test_it[wrong-True]"]
    assert all("assert 'wrong' == 'right'" in text for text in errors.values())


def test_importing_switchboard_imports_neither_it_nor_pytest():
    run_python("""
        import sys
        from switchboard import *
        assert not {"switchboard.testing", "pytest"} & sys.modules.keys()
    """)


@pytest.mark.parametrize("queued", [False, True])
def test_a_recorder_has_the_chosen_events_at_once(board, db, query, queued):
    with Recorder(board, "db", "query", queued=queued) as recorder:
        db["connect"].emit()
        query.emit("first")
        assert [event.data for event in recorder.take()] == ["first"]
        with query.span("second") as span:
            span.result = 2
    query.emit("after the block")
    assert [(event.site, event.data, event.result) for event in recorder.events] == [
        (Site.ENTER, "second", None),
        (Site.EXIT, "second", 2),
    ]


def test_a_recorder_copies_native_payloads(board, native):
    class Text(ctypes.Structure):
        _fields_ = [("text", ctypes.c_char_p)]

    board.add_domain("c", ["text"], layouts={"text": Text})
    with Recorder(board, "c") as recorder:
        native.emit(native.find(board, "c", "text"), payload := Text(b"then"))
        payload.text = b"now"
    assert [event.data.text for event in recorder.events] == ["then"]


def test_a_recorder_refuses_to_give_an_incomplete_record(board, query):
    def read(event):
        with pytest.raises(StateError, match="incomplete") as raised:
            recorder.take()
        refusals.append(raised)

    refusals = []
    with Recorder(board, "db", queued=True) as recorder, delivery_held(board, recorder._subscriber):
        board.register("db", "query", read, once=True)
        query.emit()
    assert len(refusals) == len(recorder.events) == 1


def test_a_recorder_of_an_unknown_name_suggests_one(board, db):
    with pytest.raises(UnknownNameError, match="did you mean 'query'"):
        Recorder(board, "db", "qeury")
