"""A traced program behaves as it would untraced, and loses no event however it ends."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from support import PATIENCE, wait_until

DB = "--source", "nvtx", "--events", "db"


@pytest.mark.parametrize("form", [["app.py"], ["-m", "app"], ["--", sys.executable, "app.py"]])
def test_arguments_streams_and_status_are_the_programs_own(cli, form):
    cli.program("""
        query.emit("x")
        print(sys.argv[1:], input(), __name__, [p for p in sys.path if "_run/startup" in p])
        sys.exit(3)
    """)
    done = cli("trace", *DB, *form, "--stacks", "-o", "a b", input="typed\n", status=3)
    assert done.out == "['--stacks', '-o', 'a b'] typed __main__ []\n"
    assert done.err.split()[-4:] == ["db", "query", "host", "1"]


@pytest.mark.slow_native
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("os._exit(7)", 7),
        ("import ctypes; ctypes.string_at(8)", -signal.SIGSEGV),
        ("os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL),
    ],
)
def test_a_sudden_death_loses_nothing_and_shows_what_was_running(cli, ending, status):
    script = f"""
        for number in range(50_000):
            query.emit("done")
        with query.span("fatal"):
            {ending}
    """
    assert "unfinished" in cli.trace(script, *DB, status=status).err
    assert len(cli.events(ph="i")) == 50_000
    assert [event["args"] for event in cli.events(ph="X")] == [
        {"data": "fatal", "unfinished": True}
    ]


def test_an_exception_is_a_failed_call(cli):
    done = cli.trace("with query.span({'id': 1.5}): 1 / 0", *DB, status=1)
    expected = {"data": {"id": 1.5}, "error": "ZeroDivisionError", "failed": True}
    assert "Traceback" in done.err and cli.events(ph="X")[0]["args"] == expected


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_us_or_to_the_group_reaches_the_program_once(cli, send, number):
    cli.program(f"""
        signal.signal({number}, lambda *_: query.emit("signal"))
        signal.signal(signal.SIGWINCH, lambda *_: os._exit(0))
        print("ready", flush=True)
        for _ in range(10_000):
            time.sleep(0.01)
        sys.exit("the last signal never came")
    """)
    process = cli.start("trace", "-o", "run.json", *DB, "app.py", start_new_session=True)
    process.stdout.readline()
    send(process.pid, number)
    os.kill(process.pid, signal.SIGWINCH)  # Its number is higher, so it is passed on last.
    process.communicate(timeout=PATIENCE)
    assert process.returncode == 0 and len(cli.events(ph="i")) == 1


def test_ctrl_c_ends_it_as_it_ends_python(cli):
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with query.span():
            signal.raise_signal(signal.SIGINT)
    """
    cli.trace(script, *DB, status=-signal.SIGINT)
    assert cli.events(ph="X")[0]["args"]["error"] == "KeyboardInterrupt"


def test_children_and_threads_land_in_one_trace_on_one_clock(cli):
    script = """
        import multiprocessing, subprocess
        def work(name):
            query.emit(name)
        if sys.argv[1:] == ["child"]:
            work("subprocess")
        elif __name__ == "__main__":
            with query.span("all"):
                workers = [threading.Thread(target=work, args=["thread"], name="loader")]
                for method in ("fork", "spawn"):
                    context = multiprocessing.get_context(method)
                    workers.append(context.Process(target=work, args=[method]))
                for worker in workers:
                    worker.start()
                    worker.join()
                subprocess.run([sys.executable, __file__, "child"], check=True)
    """
    cli.trace(script, *DB)
    marks, (span,) = sorted(cli.events(ph="i"), key=lambda e: e["ts"]), cli.events(ph="X")
    assert [mark["args"]["data"] for mark in marks] == ["thread", "fork", "spawn", "subprocess"]
    assert span["ts"] < marks[0]["ts"] and marks[-1]["ts"] < span["ts"] + span["dur"]
    assert {e["pid"] for e in cli.events(ph="M") if e["name"] == "process_name"} == {
        mark["pid"] for mark in marks
    }
    assert cli.events(ph="M", tid=marks[0]["tid"])[0]["args"]["name"] == "loader"


@pytest.mark.slow_native
def test_torchrun_workers_are_followed(cli):
    pytest.importorskip("torch")
    cli.program("query.emit(os.environ['RANK'])")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = "--master-addr=127.0.0.1", "--master-port=0"  # Another suite may be running too.
    cli("trace", "-o", "run.json", *DB, "--", *torchrun, *address, "app.py")
    assert sorted(event["args"]["data"] for event in cli.events(ph="i")) == ["0", "1"]


def test_native_threads_lose_nothing_and_payloads_are_whole(cli, native):
    script = """
        from ctypes import *
        from support import Native
        from board.test_payloads import Point
        class Call(Structure):
            _fields_ = [("n", c_int), ("low", c_int, 3), ("points", POINTER(Point)),
                        ("out", POINTER(c_double))]
            _arrays_, _outputs_, _result_ = {"points": "n"}, ["out"], c_char_p
        native, board = Native(sys.argv[1]), switchboard.default()
        board.add_domain("c", ["call"], layouts={0: Call})
        call = Call(2, -2, (Point * 2)((1, b"a"), (2, None)), pointer(c_double(0.5)))
        native.exit(native.enter(native.find(board, "c", "call"), call), c_char_p(b"done"))
        for _ in range(3):
            native.join(native.start(native.find(board, "db", "query"), 4, 10_000, spans=True))
    """
    cli.trace(script, *DB, "--events", "c:ca*", arguments=[native.path])
    assert len(cli.events(cat="db", ph="X")) == 120_000
    points = [{"x": 1, "label": "a"}, {"x": 2, "label": None}]
    expected = {"n": 2, "low": -2, "points": points, "out": 0.5, "result": "done"}
    assert cli.events(cat="c")[0]["args"] == expected


def test_a_full_disk_is_told_and_the_program_goes_on(cli):
    """A limit on the size of files stands in for the disk."""
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
        for number in range(200_000):
            query.emit()
        print("finished")
    """
    done = cli.trace(script, *DB)
    assert done.out == "finished\n" and done.err.count("recording has stopped") == 1
    assert (kept := len(cli.events(ph="i"))) > 0 and f"written: {200_000 - kept}" in done.err


def test_events_are_kept_if_the_trace_itself_does_not_fit(cli):
    script = """
        import resource
        resource.prlimit(os.getppid(), resource.RLIMIT_FSIZE, (100, 100))
        query.emit("kept")
    """
    cli.environment["PYTHONDONTWRITEBYTECODE"] = "1"  # Python would leave truncated .pyc files.
    message = cli.trace(script, *DB).err
    assert re.search(r"db +query +host +1", message)
    assert "File too large" in message and not (cli.folder / "run.json").exists()
    cli(*shlex.split(message.split("`")[1])[1:])
    assert [event["args"]["data"] for event in cli.events(ph="i")] == ["kept"]


def test_the_programs_own_sitecustomize_still_runs(cli):
    (cli.folder / "sitecustomize.py").write_text("print('customized')")
    cli.environment["PYTHONPATH"] = str(cli.folder / "hooks")
    (cli.folder / "hooks").mkdir()
    shutil.move(cli.folder / "sitecustomize.py", cli.folder / "hooks")
    assert cli.trace("", *DB).out == "customized\n" * 2  # once in the command itself


@pytest.mark.parametrize("killed", [False, True])
def test_record_traces_a_region_even_if_the_process_dies_in_it(cli, killed):
    cli.program(f"""
        from switchboard.tools.trace import record
        query.emit("before")
        with record("run.json.gz", sources=["nvtx"], events=["db"]):
            query.emit("inside")
            if {killed}:
                os.kill(os.getpid(), signal.SIGKILL)
        query.emit("after")
        assert os.path.exists("run.json.gz") and not query.active
    """)
    status = subprocess.run([sys.executable, "app.py"], cwd=cli.folder).returncode
    wait_until(lambda: sorted(os.listdir(cli.folder)) == ["app.py", "run.json.gz"], PATIENCE)
    assert status == -signal.SIGKILL * killed
    assert ("the end of process" in cli("report", "run.json.gz").out) == killed
    assert [event["args"]["data"] for event in cli.events("run.json.gz", ph="i")] == ["inside"]


def test_the_output_path_takes_placeholders(cli):
    cli.environment["RANK"] = "3"
    pid = cli("trace", "-o", "{rank}-{pid}-{x}.json", *DB, cli.program("print(os.getpid())")).out
    assert (cli.folder / f"3-{pid.strip()}-{{x}}.json").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give a script"),
        (["-o", "nowhere/run.json", "app.py"], "No such file"),
        (["-o", ".", "app.py"], "not a regular file"),
        (["--source", "opengl", "app.py"], "did you mean 'opencl'"),
        (["--events", ":x", "app.py"], "DOMAIN:GLOB"),
        (["--skip", "-1", "app.py"], "0 or more"),
        (["--", "no-such-command"], "cannot run"),
    ],
)
def test_bad_input_is_refused_before_the_program_runs(cli, arguments, cause):
    cli.program("print('ran')")
    done = cli("trace", *arguments, status=2)
    assert cause in done.err and done.out == ""


def test_an_empty_trace_says_why(cli):
    assert "nvtx: not used" in (error := cli.trace("query.emit()").err) and "--events" in error
    assert "no process was a Python" in cli("trace", "--", "true").err
    assert "no event matched 'db:qeury'" in cli.trace("query.emit()", "--events", "db:qeury").err
