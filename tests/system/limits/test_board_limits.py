"""The rows of limits.md for the board, the queue and the C API, at and just past each."""

import textwrap
from pathlib import Path

import pytest
from support import compile_library
from support.capped import run_capped

PRELUDE = """
import ctypes, itertools, sys
import switchboard
from support import Native, delivery_held
from switchboard import ALL, CHandler, LimitError, Site

board, native, seen = switchboard.default(), Native(sys.argv[1]), []
query = board.add_domain("db", ["query"])["query"]

def refusal(function, *arguments):
    before = board.domains, len(board.domain("db")), board.stats()
    try:
        function(*arguments)
    except switchboard.SwitchboardError as error:
        assert (board.domains, len(board.domain("db")), board.stats()) == before
        return f"{type(error).__name__}: {error}"

def structure(*fields, **attributes):
    return type("Payload", (ctypes.Structure,), {"_fields_": fields, **attributes})

def nested(levels):
    return structure(("a", nested(levels - 1) if levels > 1 else ctypes.c_int))

def with_layout(layout):
    board.domain("db").add(f"call{len(board.domain('db'))}", layout=layout)

Text = structure(("text", ctypes.c_char_p))
board.add_domain("c", ["text", "bare"], layouts={"text": Text}, queued=True)
"""
FIELDS = "with_layout(structure(*[(f'f{i}', ctypes.c_int8) for i in range(n)]))"
ARRAY = "with_layout(structure(('a', ctypes.POINTER(ctypes.c_int)), _arrays_={'a': n}))"


@pytest.fixture
def capped(native):
    return lambda script, **caps: run_capped(PRELUDE + textwrap.dedent(script), native.path, **caps)


@pytest.mark.parametrize(
    ("call", "limit", "words"),
    [
        ("board.add_domain('x' * n)", 255, "limit of 255 bytes"),
        ("board.domain('db').add('é' * (n // 2) + 'x' * (n % 2))", 255, "limit of 255 bytes"),
        ("board.subscriber('x' * n)", 255, "limit of 255 bytes"),
        ("board.register('db', '*' * n, print)", 255, "limit of 255 bytes"),
        ("with_layout(structure(('x' * n, ctypes.c_int)))", 255, "1 to 255 bytes"),
        ("board.domain('db').add(f'id{n}', n)", 1_048_575, "0 to 1048575"),
        ("board.register('db', ALL, lambda e: 0, priority=n)", 2**31 - 1, "32 bits"),
        ("board.register('db', ALL, lambda e: 0, priority=-n)", 2**31, "32 bits"),
        ("with_layout(structure(('a', ctypes.c_char * n)))", 1 << 20, "1048576 bytes"),
        ("with_layout(nested(n))", 8, "8 levels"),
        (FIELDS, 4096, "4096 fields"),
        (ARRAY, 1 << 20, "0 to 1048576"),
    ],
)
def test_an_argument(capped, call, limit, words):
    done = capped(f"call = lambda n: {call}; call({limit}); print(refusal(call, {limit + 1}))")
    assert words in done.stdout


def test_domains(capped):
    done = capped("""
        for number in range(65_535 - len(board.domains)):
            board.add_domain(f"d{number}")
        print(refusal(board.add_domain, "more"))
    """)
    assert "LimitError: a board holds 65535 domains" in done.stdout


@pytest.mark.slow_native
def test_callbacks_in_a_domain_and_an_endless_list_of_them(capped):
    script = """
        names = lambda: map(str, itertools.count())
        print(refusal(board.add_domain, "endless", names()))
        assert len(board.add_domain("full", itertools.islice(names(), 1 << 20))) == 1 << 20
        print(refusal(board.domain("full").add, "more"))
    """
    assert capped(script, megabytes=1024, seconds=30).stdout.count("LimitError") == 2


def test_frames_in_a_stack(capped):
    done = capped("""
        sys.setrecursionlimit(2000)
        register = lambda n: board.register("db", ALL, lambda e: seen.append(len(e.stack)), stack=n)
        descend = lambda n: descend(n - 1) if n else query.emit()
        print(refusal(register, 1001))
        register(1000)
        for frames in 999, 1000, 1001:
            descend(frames - 2)
        assert seen == [999, 1000, 1000], seen
    """)
    assert "0 to 1000 frames" in done.stdout


def test_emits_nested_in_python_handlers(capped):
    done = capped("""
        board.register("db", ALL, lambda event: event.data > 1 and query.emit(event.data - 1))
        query.emit(256)
        assert board.stats().errors == 0
        query.emit(257)
        assert board.stats().errors == 1
    """)
    assert "nested more than 256" in done.stderr


def test_emits_nested_in_c_handlers(capped):
    capped("""
        callback = native.find(board, "db", "query")
        recursion = (ctypes.c_long * 3)(callback.value)
        board.register("db", ALL, CHandler(native.lib.emit_again, recursion))
        native.emit(callback)
        assert list(recursion[1:]) == [256, -5]  # calls, and SB_LIMIT for the next
    """)


def test_spans_nest_without_a_limit(capped):
    capped("""
        board.register("db", ALL, lambda event: seen.append(event.data), site=Site.EXIT)
        spans = [query.span(depth).__enter__() for depth in range(100_000)]
        while spans:
            spans.pop().__exit__(None, None, None)
        assert seen == list(reversed(range(100_000)))
    """)


def test_a_callback_has_no_limit_on_handlers(capped):
    capped("""
        for number in range(2000):
            board.register("db", ALL, lambda event, number=number: seen.append(number))
        query.emit()
        assert seen == list(range(2000))
    """)


def test_the_queue(capped):
    script = """
        delivered, bare = itertools.count(), native.find(board, "c", "bare")
        board.register("c", "bare", lambda event: next(delivered))
        emit = lambda count: native.held.run_emitters(bare, 1, ctypes.c_long(count))
        room, flood = (64 << 20) // 72, 10_000_000
        with delivery_held(board):
            emit(room - 10)
            assert board.stats().dropped == 0
            emit(11)
            assert board.stats().dropped > 0
            emit(flood)
        assert board.flush(None) and next(delivered) + board.stats().dropped == room + 1 + flood
    """
    assert capped(script, megabytes=200).stderr.count("events were dropped") == 1


def test_one_queued_event(capped):
    capped("""
        board.register("c", "text", lambda event: seen.append(len(event.data.text)))
        longest = (4 << 20) - 72 - ctypes.sizeof(Text) - 1
        for size in longest, longest + 1:
            native.emit(native.find(board, "c", "text"), Text(b"x" * size))
        assert board.flush(None) and seen == [longest] and board.stats().dropped == 1
    """)


def test_the_c_api(tmp_path):
    script = """
        import ctypes, sys
        line = ctypes.PyDLL(sys.argv[1]).limits()
        assert line == 0, f"line {line} of limits.c"
    """
    run_capped(
        script, compile_library(Path(__file__).with_name("limits.c"), tmp_path / "limits.so")
    )
