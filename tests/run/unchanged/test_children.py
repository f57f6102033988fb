"""Forked children and multiprocessing's workers."""

import subprocess
import sys

import pytest
from support import run_python


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("first_use", "module"),
    [
        ("query.emit()", "structlog."),
        ("board.stats()", "attr."),
        ("board.attach('nvtx')", "switchboard.sources.nvtx._source"),
    ],
)
def test_a_child_forked_during_one_of_our_imports_can_make_it_afresh(first_use, module):
    run_python(f"""
        import os, signal, sys, threading, switchboard
        board = switchboard.default()
        query = board.add_domain("db", ["query"])["query"]
        board.register("db", "query", lambda event: 1 / 0)
        importing, forked = threading.Event(), threading.Event()
        def pause(event, arguments):
            if event == "import" and arguments[0].startswith({module!r}) and not importing.is_set():
                importing.set()
                forked.wait()
        sys.addaudithook(pause)
        threading.Thread(target=lambda: {first_use}).start()
        assert importing.wait(100)
        if os.fork() == 0:
            signal.alarm(100)
            {first_use}
            os._exit(0)
        forked.set()
        assert os.wait()[1] == 0
    """)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("imported", ["import switchboard", ""])
def test_a_worker_delivers_its_queue_and_that_of_its_threads(tmp_path, method, imported):
    (program := tmp_path / "app.py").write_text(f"""
import multiprocessing, os, threading, time
{imported}
def show(event):
    time.sleep(0.01)
    os.write(1, b".")
def work():
    import switchboard
    query = switchboard.default().add_domain("db", ["query"], queued=True)["query"]
    switchboard.default().register("db", "query", show)
    threading.Timer(0.1, lambda: [query.emit() for _ in range(10)]).start()
if __name__ == "__main__":
    multiprocessing.get_context({method!r}).Process(target=work).start()
""")
    assert subprocess.check_output([sys.executable, program], timeout=120) == b"." * 10


def test_record_leaves_the_program_no_child_to_wait_for(tmp_path):
    script = """
        import os, pytest, signal, sys
        from switchboard.tools.trace import record
        with record(sys.argv[1], sources=["nvtx"]), pytest.raises(ChildProcessError):
            os.wait()
    """
    run_python(script, tmp_path / "run.json")
    assert (tmp_path / "run.json").exists()
