"""These tests cover free-threaded builds and subinterpreters, and hold on every build."""

import pytest
from support import FREE_THREADED, run_python

# Free-threaded, a module that a program imports may turn the GIL on after all.
GIL_SETTINGS = ["0", "1"] if FREE_THREADED else [""]

SUBINTERPRETER = """
    import os, sys
    if sys.version_info >= (3, 13):
        import _interpreters as interpreters
        other = interpreters.create(sys.argv[1])
    else:
        import _xxsubinterpreters as interpreters
        other = interpreters.create(isolated=sys.argv[1] == "isolated")
    if sys.argv[2] == "after":
        import switchboard
    interpreters.run_string(other, f'''if True:
        import os, sys
        sys.path[:] = {sys.path!r}
        try:
            import switchboard
        except ImportError as error:
            os.write(1, str(error).encode())
    ''')
    interpreters.destroy(other)
    import switchboard
    board, seen = switchboard.default(), []
    board.add_domain("db", ["query"], queued=True)
    board.register("db", "query", seen.append)
    board.domain("db")["query"].emit()
    assert board.flush() and len(seen) == 1
"""


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("kind", ["isolated", "legacy"])
def test_a_subinterpreter_is_refused_and_the_main_one_unharmed(kind, when):
    assert "cannot be imported in a subinterpreter" in run_python(SUBINTERPRETER, kind, when).stdout


def test_no_extension_module_turns_the_gil_on():
    script = """
        import importlib, sys, switchboard
        from support import ROOT
        for path in (ROOT / "cython_ext").rglob("*.pyx"):
            parts = path.relative_to(ROOT / "cython_ext").with_suffix("").parts
            importlib.import_module(".".join(["switchboard._native", *parts]))
        assert "switchboard._native.api.capi" in sys.modules
        print(getattr(sys, "_is_gil_enabled", lambda: True)())
    """
    done = run_python(script, PYTHON_GIL="")
    assert (done.stdout, done.stderr) == (f"{not FREE_THREADED}\n", "")


@pytest.mark.slow_native
@pytest.mark.parametrize("gil", GIL_SETTINGS)
def test_memory_stays_flat_over_short_lived_threads(native, gil):
    script = """
        import sys, threading
        from support import Native, assert_flat, resident_bytes
        from switchboard import Switchboard
        native, board, local, calls = Native(sys.argv[1]), Switchboard(), threading.local(), [0]
        board.add_domain("db", ["query"])
        @board.on("db", "query")
        def handler(event):
            local.kept = [{"a": (1.5 * calls[0], [])} for _ in range(5)]
            calls[0] += 1
        query = native.find(board, "db", "query")
        def rounds(count):
            calls[0] = 0
            for _ in range(count):
                native.lib.run_emitters(query, 1, 1)
            assert board.flush(None) and calls == [count]
            return resident_bytes()
        assert_flat(rounds, 2000, 20_000, limit=2 << 20)
    """
    run_python(script, native.path, PYTHON_GIL=gil)


@pytest.mark.parametrize("gil", GIL_SETTINGS)
def test_a_native_thread_ends_while_its_joiner_keeps_others_from_collecting(native, gil):
    """Free-threaded, a collection stops the world, and waits for a joiner that has not let go."""
    script = """
        import ctypes, gc, sys, threading
        from support import Gate, Native, wait_until
        from switchboard import CHandler, Switchboard
        native, board, local, ended = Native(sys.argv[1]), Switchboard(), threading.local(), []
        class Witness:
            def __del__(self):
                gc.collect()
                ended.append(True)
        board.add_domain("db", ["query"])
        board.register("db", "query", lambda event: setattr(local, "witness", Witness()))
        for round, collect in enumerate([lambda: None, gc.collect], 1):
            gate = Gate()
            with board.register("db", "query", CHandler(native.lib.wait_at_gate, gate)):
                emitters = native.start(native.find(board, "db", "query"), count=1)
                wait_until(lambda: gate.entered)
                collector = threading.Timer(0.05, collect)
                collector.start()
                native.held.open_gate_and_join(ctypes.byref(gate), 200_000, emitters)
                collector.join()
            wait_until(lambda: len(ended) == round)
    """
    run_python(script, native.path, PYTHON_GIL=gil)


def test_stacks_are_right_while_new_threads_run_the_same_code(native):
    """Free-threaded, each of them makes the code object's table of bytecode copies grow."""
    script = """
        import sys, threading
        from support import Native, in_threads
        from switchboard import Switchboard
        native, board, lines = Native(sys.argv[1]), Switchboard(), []
        board.add_domain("db", ["query"], queued=True)
        board.register("db", "query", lambda event: lines.append(event.stack[0].lineno), stack=1)
        names = {"emit": native.lib.emit, "query": native.find(board, "db", "query")}
        for _ in range(10):
            exec("def work():\\n for _ in range(50):\\n  emit(query, None)", names)
            together = threading.Barrier(70)
            in_threads(*[lambda: (together.wait(), names["work"]())] * 70)
        assert board.flush(60) and lines == [3] * 35_000
    """
    run_python(script, native.path)
