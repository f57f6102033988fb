import ctypes
import enum
import gc
import weakref

import pytest
from support import collect_until, run_python

import switchboard
from switchboard import (
    ALL,
    ArgumentTypeError,
    ArgumentValueError,
    ConflictError,
    LimitError,
    Switchboard,
    UnknownNameError,
)


class Ids(enum.IntEnum):
    connect = 3
    query = 7
    ask = 7


class Payload(ctypes.Structure):
    _fields_ = [("x", ctypes.c_int)]


def contents(domain):
    return {callback.name: callback.id for callback in domain}


@pytest.mark.parametrize(
    ("callbacks", "expected"),
    [
        (["connect", "query"], {"connect": 0, "query": 1}),
        ({"query": 7, "last": 1_048_575}, {"query": 7, "last": 1_048_575}),
        (Ids, {"connect": 3, "query": 7}),
        (["größe", "x" * 255], {"größe": 0, "x" * 255: 1}),
        ([], {}),
    ],
)
def test_callbacks_come_from_a_list_a_dict_or_an_enum(board, callbacks, expected):
    domain = board.add_domain("db", callbacks)
    assert contents(domain) == expected
    assert all(domain[name] is domain[id] for name, id in expected.items())


def test_a_domain_is_found_by_name_id_or_itself(board, db):
    other = board.add_domain("other", ["x"])
    assert board.domain("db") is board.domain(db.id) is board.domain(db) is db
    assert board.domains == (db, other)
    assert "query" in db and "nothing" not in db and -1 not in db


def test_an_identical_repeat_returns_the_same_domain_even_after_it_grew(board, db):
    db.add("later")
    assert board.add_domain("db", ["connect", "query", "quit"]) is db
    assert board.add_domain("db", {"quit": 2, "connect": 0, "query": 1, "later": 3}) is db


@pytest.mark.parametrize(
    ("callbacks", "options", "cause"),
    [
        (["connect", "query"], {}, "also has the callback 'quit'"),
        (["connect", "query", "quit", "more"], {}, "without the callback 'more'"),
        (["query", "connect", "quit"], {}, "'query' has the id 1, not 0"),
        (["connect", "query", "quit"], {"queued": True}, "queued"),
        (["connect", "query", "quit"], {"layouts": {"quit": Payload}}, "'quit' has another layout"),
    ],
)
def test_a_conflicting_repeat_names_the_difference(board, db, callbacks, options, cause):
    with pytest.raises(ConflictError, match=cause):
        board.add_domain("db", callbacks, **options)
    assert contents(board.domain("db")) == {"connect": 0, "query": 1, "quit": 2}


@pytest.mark.parametrize(
    ("name", "callbacks", "error", "cause"),
    [
        (5, ["a"], ArgumentTypeError, "domain name must be a str"),
        ("", ["a"], ArgumentValueError, "needs a name"),
        ("a\0b", ["a"], ArgumentValueError, "unprintable"),
        ("x" * 256, ["a"], LimitError, "255 bytes"),
        ("db", "query", ArgumentTypeError, "list of names"),
        ("db", {"a", "b"}, ArgumentTypeError, "not set"),
        ("db", ["a", None], ArgumentTypeError, "callback name must be a str"),
        ("db", ["a", "a"], ConflictError, "two callbacks named 'a'"),
        ("db", {"a": 1, "b": 1}, ConflictError, "both 'a' and 'b' have the id 1"),
        ("db", {"a": 1_048_576}, LimitError, "1048575"),
        ("db", {"a": ALL}, LimitError, "1048575"),
        ("db", {"a": -1}, LimitError, "1048575"),
        ("db", {"a": 1.5}, ArgumentTypeError, "must be an int"),
    ],
)
def test_a_bad_declaration_changes_nothing(board, name, callbacks, error, cause):
    with pytest.raises(error, match=cause):
        board.add_domain(name, callbacks)
    assert board.domains == ()


def test_add_takes_the_next_id_and_a_repeat_is_the_same_callback(board):
    domain = board.add_domain("db", {"query": 7})
    assert domain.add("later").id == 8
    assert domain.add("later") is domain.add("later", 8) is domain[8]
    assert domain.add("low", 2).id == 2
    with pytest.raises(ConflictError, match="another id"):
        domain.add("later", 9)
    with pytest.raises(ConflictError, match="have the id 7"):
        domain.add("clash", 7)
    domain.add("last", 1_048_575)
    with pytest.raises(LimitError, match="past the limit"):
        domain.add("one more")
    assert len(domain) == 4


def test_a_board_holds_65535_domains_and_reuses_a_removed_ones_id(board):
    for number in range(65535):
        board.add_domain(f"d{number}")
    with pytest.raises(LimitError, match="65535 domains"):
        board.add_domain("more")
    freed = board.domain("d9").id
    board.remove_domain("d9")
    assert board.add_domain("more").id == freed


def test_unknown_names_come_with_suggestions(board, db):
    with pytest.raises(LookupError, match="did you mean 'query'"):
        db["qeury"]
    with pytest.raises(LookupError, match="did you mean 'db'"):
        board.domain("dbs")
    with pytest.raises(LookupError, match="there are: connect, query, quit"):
        db["zzz"]
    with pytest.raises(LookupError, match="id 99"):
        board.domain(99)


def test_another_boards_domain_is_refused(db):
    other = Switchboard()
    other.add_domain("db", ["connect"])
    with pytest.raises(UnknownNameError, match="another board"):
        other.register(db, ALL, print)


def test_handles_to_a_removed_domain_do_nothing(board, db, query, native):
    seen = []
    from_c = native.find(board, "db", "query")
    registration = board.register("db", ALL, seen.append)
    with query.span():
        assert board.remove_domain("db")
    again = board.add_domain("db", ["connect", "query"])
    board.register("db", ALL, seen.append)
    query.emit()
    native.emit(from_c)
    native.exit(native.enter(from_c))
    assert len(seen) == 1
    assert not (query.active or native.lib.active(from_c) or registration.active)
    assert again is not db and again.id != db.id
    with pytest.raises(UnknownNameError, match="has been removed"):
        db.add("more")


@pytest.mark.slow_native
def test_domains_subscribers_and_boards_that_come_and_go_leave_nothing():
    run_python("""
        import gc
        from support import assert_flat, resident_bytes
        from switchboard import ALL, Switchboard
        board = Switchboard()
        def use(board):
            domain = board.add_domain("db", [f"call{id}" for id in range(10)])
            tool = board.subscriber("tool")
            tool.register("db", ALL, lambda event: board)
            tool.disable("db", "call1*")
            domain[0].emit()
            return tool
        def rounds(count):
            for round in range(count):
                use(Switchboard())
                with use(board):
                    board.remove_domain("db")
                if round % 200 == 0:
                    gc.collect()
            gc.collect()
            return resident_bytes()
        assert_flat(rounds, 3000, 20_000, limit=2 << 20)
    """)


def test_a_dropped_board_lets_go_of_handlers_that_refer_to_it():
    class Tool:
        def __init__(self):
            self.board = Switchboard()
            self.query = self.board.add_domain("db", ["query"])["query"]
            self.board.register("db", ALL, self.handle)

        def handle(self, event):
            pass

    tool = Tool()
    tool.query.emit()
    alive = weakref.ref(tool)
    del tool
    collect_until(lambda: alive() is None)


def test_a_callback_keeps_its_board_working():
    seen, board = [], Switchboard()
    query = board.add_domain("db", ["query"])["query"]
    board.register("db", ALL, seen.append)
    del board
    gc.collect()
    query.emit()
    assert len(seen) == 1


def test_the_default_board_is_one_for_the_process():
    assert switchboard.default() is switchboard.default() is not Switchboard()
