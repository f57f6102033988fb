import ctypes
import gc
import sys

import pytest
from support import delivery_held, run_python

from switchboard import ArgumentValueError, ConflictError, LimitError

both_deliveries = pytest.mark.parametrize("queued", [False, True])


def frames_here():
    frame, frames = sys._getframe(1), []
    while frame is not None:
        frames.append((frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_qualname))
        frame = frame.f_back
    return tuple(frames)


@both_deliveries
@pytest.mark.parametrize("emitter", ["Python", "C", "C with the GIL"])
def test_it_is_the_stack_that_python_sees(board, query, native, queued, emitter):
    stacks, callback = [], native.find(board, "db", "query")
    board.register("db", "query", lambda e: stacks.append(e.stack), stack=1000, queued=queued)
    emit, arguments = {
        "Python": (query.emit, ()),
        "C": (native.lib.emit, (callback, None)),
        "C with the GIL": (native.held.emit, (callback, None)),
    }[emitter]

    def generator():
        yield emit(*arguments), frames_here()

    expected = [next(generator())[1] for _ in range(200)]  # enough to be specialized
    assert board.flush() and stacks == expected and len(expected[0]) > 10


@both_deliveries
def test_each_handler_gets_its_own_depth_at_each_end_of_a_span(board, query, queued):
    seen = {0: [], 1: [], 3: []}
    for depth in (3, 0, 1):
        handler = lambda event, depth=depth: seen[depth].append(event.stack)  # noqa: E731
        board.register("db", "query", handler, stack=depth, queued=queued)
    span, first = query.span().__enter__(), frames_here()
    _, second = span.__exit__(None, None, None), frames_here()
    assert board.flush()
    assert seen == {0: [None] * 2, 1: [first[:1], second[:1]], 3: [first[:3], second[:3]]}


def test_it_outlives_its_code_with_any_names_and_line_gaps(board, query):
    seen, source, lines = [], "def größe_π():\n", []
    for gap in (0, 1, 2, 3, 40, 5000):
        source += "\n" * gap + "    emit(\n        0,\n    )\n"
        lines.append(source.count("\n") - 2)
    board.register("db", "query", seen.append, stack=1, queued=True)
    with delivery_held(board):
        exec(compile(source + "größe_π()", "😀.py", "exec"), {"emit": query.emit})
        gc.collect()
    assert board.flush()
    frames = [frame for event in seen for frame in event.copy().stack]
    assert [(f.filename, f.lineno, f.name) for f in frames] == [
        ("😀.py", n, "größe_π") for n in lines
    ]


@both_deliveries
def test_a_thread_that_python_did_not_start_has_no_frames(board, query, native, queued):
    seen = []
    board.register("db", "query", lambda event: seen.append(event.stack), stack=5, queued=queued)
    native.lib.run_emitters(native.find(board, "db", "query"), 1, 2)
    assert board.flush() and seen == [(), ()]


def test_capturing_does_not_wait_for_the_gil_and_is_safe_at_exit(native):
    """The worker has Python frames, and emits while the main thread holds the GIL and waits."""
    script = """
        import ctypes, sys, threading
        from support import Native, wait_until
        from switchboard import Switchboard
        native, board, seen, counter = Native(sys.argv[1]), Switchboard(), set(), ctypes.c_long()
        board.add_domain("db", ["query"])
        board.register("db", "query", lambda e: seen.add(e.stack[0].name), stack=9, queued=True)
        board.register("db", "query", native.counting(counter))
        def work():
            native.lib.emit_for_ever(native.find(board, "db", "query"))
        threading.Thread(target=work, daemon=True).start()
        wait_until(lambda: counter.value)
        native.held.wait_for_more(ctypes.byref(counter), 100)
        assert board.flush(60) and seen == {"work"}
    """
    run_python(script, native.path)


def test_bad_depths_change_nothing(board, query, native):
    board.register("db", "query", print, stack=2)
    with pytest.raises(ConflictError):
        board.register("db", "query", print, stack=3)
    for depth in (-1, 1001):
        with pytest.raises(LimitError, match="1000 frames"):
            board.register("db", "query", repr, stack=depth)
    with pytest.raises(ArgumentValueError, match="Python handlers only"):
        board.register("db", "query", native.counting(ctypes.c_long()), stack=1)
    assert board.stats().registrations == 1
