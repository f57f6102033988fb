"""These tests cover importing, forking and exiting."""

import shutil

import pytest
from support import ROOT, run_python

import switchboard


@pytest.mark.unemulated("has a thread of its own in the process")
def test_importing_and_emitting_inline_are_quiet():
    done = run_python("""
        import os, sys
        before = dict(os.environ)
        import switchboard
        board = switchboard.default()
        board.add_domain("db", ["query"])
        with board.register("db", "query", lambda event: None):
            board.domain("db")["query"].emit()
        assert board.finalize()
        assert len(os.listdir("/proc/self/task")) == 1 and os.environ == before
        required = {"attrs", "cuda", "numpy", "rich", "structlog"}
        assert not {"logging", "ctypes", *required} & sys.modules.keys()
        assert "opencl" not in open("/proc/self/maps").read().lower()
    """)
    assert done.stdout == done.stderr == ""


def test_every_public_name_exists_and_every_error_has_both_bases():
    public = [getattr(switchboard, name) for name in switchboard.__all__]
    errors = [each for each in public if isinstance(each, type) and issubclass(each, Exception)]
    assert len(errors) > 1
    assert all(issubclass(each, switchboard.SwitchboardError) for each in errors)
    assert all(len(each.__bases__) == 2 for each in errors if each.__name__ != "SwitchboardError")


def test_an_unbuilt_source_folder_says_so(tmp_path):
    ignore = shutil.ignore_patterns("*.so")
    shutil.copytree(ROOT / "switchboard", tmp_path / "switchboard", ignore=ignore)
    script = "import sys; sys.path.insert(0, sys.argv[1]); import switchboard"
    assert "has not been built" in run_python(script, tmp_path, status=1).stderr


@pytest.mark.unemulated("aborts when the child of a threaded process starts a thread")
def test_a_child_discards_inherited_events_and_delivers_its_own():
    done = run_python("""
        import os, sys, threading
        from support import delivery_held
        from switchboard import Switchboard
        board, seen = Switchboard(), []
        query = board.add_domain("db", ["query"], queued=True)["query"]
        registration = board.register("db", "query", seen.append)
        with delivery_held(board), query.span("inherited"):
            child = os.fork()
        if child:
            assert os.waitpid(child, 0)[1] == 0
        query.emit("own")
        assert registration.remove()
        assert seen[-1].thread == threading.get_native_id()
        print([event.data for event in seen])
    """)
    assert done.stdout == "['own']\n['inherited', 'inherited', 'own']\n"


def test_a_handler_may_fork():
    done = run_python("""
        import os
        from switchboard import Switchboard
        board = Switchboard()
        db = board.add_domain("db", ["fork", "report"])
        board.register("db", "report", lambda event: os.write(1, event.data), queued=True)
        def fork(event):
            if (child := os.fork()) == 0:
                os.write(1, event.data)
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        for queued in (False, True):
            with board.register("db", "fork", fork, queued=queued):
                db["fork"].emit(b"child ")
            db["report"].emit(b"parent ")
            assert board.flush()
    """)
    assert done.stdout.split() == ["child", "parent"] * 2


def test_a_stuck_handler_cannot_keep_the_process_alive():
    run_python("""
        import threading
        from switchboard import Switchboard
        board = Switchboard()
        query = board.add_domain("db", ["query"], queued=True)["query"]
        board.register("db", "query", lambda event: threading.Event().wait())
        query.emit()
    """)


def test_python_may_emit_while_the_interpreter_is_being_torn_down():
    done = run_python("""
        import os
        from switchboard import Switchboard
        class Late:
            def __init__(self):
                self.board = Switchboard()
                self.query = self.board.add_domain("db", ["query"])["query"]
                self.board.register("db", "query", lambda event: 0, queued=True)
                self.write = os.write
            def __del__(self):
                self.query.emit()
                self.write(1, b"survived")
        late = Late()
    """)
    assert (done.stdout, done.stderr) == ("survived", "")


@pytest.mark.slow_native
@pytest.mark.unemulated("aborts when the child of a threaded process starts a thread")
@pytest.mark.unsanitized
def test_a_fork_never_meets_a_native_thread_making_its_python_state(native):
    script = """
        import os, signal, sys, threading, warnings
        from support import Native
        from switchboard import Switchboard
        warnings.simplefilter("ignore", DeprecationWarning)
        native, board = Native(sys.argv[1]), Switchboard()
        board.add_domain("db", ["query"])
        board.register("db", "query", lambda event: None)
        def keep_starting_threads():
            while True:
                native.lib.run_emitters(native.find(board, "db", "query"), 8, 1)
        threading.Thread(target=keep_starting_threads, daemon=True).start()
        signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
        for _ in range(1000):
            if (child := os.fork()) == 0:
                os._exit(0)
            signal.alarm(100)
            assert os.waitpid(child, 0)[1] == 0
    """
    run_python(script, native.path)
