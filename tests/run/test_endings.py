"""Each tool, against each way to end, in each output: the result is right, or the gap is said."""

import json
import os
import signal
import sys
from contextlib import suppress
from importlib.util import find_spec

import pytest
from support import ROOT, wait_until
from support.cli import TIMEOUT, state_of, wait_for_supervision

pytestmark = pytest.mark.slow

KERNEL = (ROOT / "docs/examples/saxpy.py").read_text()
CHILD = "[sys.executable, 'app.py', {!r}]"
# Each is what the program does after its work, its status, and words of the gap.
ENDINGS = {
    "cleanly": ("", 0, None),
    "os._exit": ("os._exit(0)", 0, "(python app.py), which a signal, os._exit or exec cut short"),
    "a kill": (
        "os.kill(os.getpid(), 9)",
        -9,
        "the end of the program, which was killed by SIGKILL",
    ),
    "a killed child": (f"subprocess.run({CHILD.format('die')})", 0, "the end of process"),
    "a child that stays": (
        "subprocess.Popen(['sleep', '900'], stdout=-3, stderr=-3)",
        0,
        "(sleep), which outlived the program",
    ),
}


def program(cli, work, ending):
    source = f"import subprocess\n{work}\nif sys.argv[1:]: os.kill(os.getpid(), 9)\n{ending}"
    return cli.program(source)


def run_to_its_end(cli, *arguments, status):
    process = cli.start(*arguments, start_new_session=True)
    try:
        _, errors = process.communicate(timeout=TIMEOUT)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == status, errors
    return errors.replace(os.path.basename(sys.executable), "python")


@pytest.mark.parametrize("name", ENDINGS)
@pytest.mark.pyopencl
def test_a_trace_a_dump_a_profile_and_a_strangers_tool(cli, counted, name):
    ending, status, gap = ENDINGS[name]
    app = program(cli, f"{KERNEL}\nimport nvtx; nvtx.mark('done')", ending)
    tools = "trace -o t.json -o t.pftrace", "dump --nth 1 -o {pid}", "profile --nth 1 -o p.json"
    options = [word for tool in (*tools, "count.py") for word in ("--tool", tool)]
    errors = run_to_its_end(cli, "run", *options, app, status=status)
    assert "dumped launch 0" in errors and cli.events("t.json", name="done")
    reports = [["--format", format] for format in ("table", "json", "csv", "folded")]
    reports += [["--diff", "t.json"], ["--format", "json", "--diff", "t.json"]]
    texts = [(done := cli("report", *each, "t.pftrace")).out + done.err for each in reports]
    texts += [(cli.folder / file).read_text() for file in ("t.json", "p.json", "count.json")]
    if gap is None:
        assert counted() == {"processes": [["finished", None, ["done"]]], "gaps": []}
        assert not any("Not recorded" in text or "not seen" in text for text in [errors, *texts])
    else:
        assert errors.count(gap) == 3, errors
        assert all(
            gap in text.replace(os.path.basename(sys.executable), "python") for text in texts
        )


@pytest.mark.parametrize("name", ["os._exit", "a kill"])
@pytest.mark.pyopencl
def test_a_replacement(cli, write, name):
    ending, status, gap = ENDINGS[name]
    write("new.cl", "kernel void saxpy(float a, global const float *x, global float *y) {}")
    errors = run_to_its_end(
        cli, "replace", "saxpy=new.cl", program(cli, KERNEL, ending), status=status
    )
    assert "replaced saxpy" in errors and gap in errors


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
@pytest.mark.unsanitized
@pytest.mark.parametrize("name", [name for name in ENDINGS if name != "cleanly"])
def test_watch_gives_no_all_clear_without_a_whole_run(cli, name):
    ending, status, gap = ENDINGS[name]
    app = program(cli, "import torch; torch.ones(2) + 1", ending)
    errors = run_to_its_end(cli, "watch", "--nonfinite", app, status=status or 2)
    assert gap in errors and "not checked: " in errors and "no NaN or infinity" not in errors


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ("trace", "nothing was recorded"),
        ("watch --nonfinite", "nothing was watched"),
        ("dump", "no launch matched, and none was seen"),
        ("count.py", "the tool count.py started in no process. nvtx: not used by the program"),
    ],
)
def test_a_missing_script(cli, counted, tool, words):
    assert words in cli("run", "--tool", tool, "missing.py", status=2).err


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_workers_that_are_ended_by_design_finish_and_a_killed_one_dies(cli, counted, method):
    app = cli.program(f"""
        import multiprocessing, subprocess, nvtx
        def work(name, started):
            nvtx.mark(name), started.set(), time.sleep(600)
        if __name__ == "__main__":
            nvtx.mark("parent")
            subprocess.run(["true"], preexec_fn=os.setsid)
            context = multiprocessing.get_context({method!r})
            with context.Pool(1) as pool:
                pool.map(nvtx.mark, ["pool"])
            for name in ["daemon", *sys.argv[1:]]:
                started = context.Event()
                worker = context.Process(target=work, args=[name, started], daemon=True)
                worker.start(), started.wait()
                if name == "killed":
                    worker.kill(), worker.join()
    """)
    cli("run", "--tool", "count.py", app)
    results = [result for ending, _, result in counted()["processes"] if result]
    assert (sorted(results), counted()["gaps"]) == ([["daemon"], ["parent"], ["pool"]], [])
    cli("run", "--tool", "count.py", app, "killed")
    assert counted()["processes"].count(["died", None, None]) == 1 == len(counted()["gaps"])


def test_a_worker_that_handles_sigterm_is_heard_to_its_own_end(cli, counted):
    app = cli.program("""
        import multiprocessing, nvtx
        def work():
            signal.signal(signal.SIGTERM, lambda *_: (nvtx.mark("last words"), sys.exit()))
            started.set()
            for _ in range(60_000):  # Python puts off a signal that comes just before a sleep.
                time.sleep(0.01)
        started = multiprocessing.Event()
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start(), started.wait(), worker.terminate(), worker.join()
    """)
    cli("run", "--tool", "count.py", app)
    assert ["finished", None, ["last words"]] in counted()["processes"]


def test_terminate_waits_for_a_worker_whose_thread_has_yet_to_run(cli, counted):
    """The worker's listening thread starts only once its parent has found nobody listening."""
    app = cli.program("""
        import multiprocessing, nvtx
        from switchboard._native.platform import termination
        context = multiprocessing.get_context("fork")
        started, asked, held = context.Event(), context.Event(), []
        listen = termination.call_before_termination
        termination.call_before_termination = lambda *arguments: held.extend(arguments)
        def work():
            nvtx.mark("worker"), started.set(), asked.wait(), listen(*held), time.sleep(600)
        def open_and_tell(*arguments, real=os.open):
            try:
                return real(*arguments)
            finally:
                asked.set()
        worker = context.Process(target=work)
        worker.start(), started.wait()
        os.open, sys.modules["switchboard._run.workers"]._PATIENCE_MS = open_and_tell, 600_000
        worker.terminate(), worker.terminate(), worker.join()
    """)
    cli("run", "--tool", "count.py", app)
    assert ["finished", None, ["worker"]] in counted()["processes"]


def test_a_call_that_a_death_cut_off_ends_there(cli):
    app = cli.program("""
        if (child := os.fork()) == 0:
            with query.span("cut"):
                time.sleep(0.5), query.emit("alive"), time.sleep(0.5), os._exit(0)
        os.waitpid(child, 0), query.emit("dead"), time.sleep(0.5)
    """)
    cli("trace", "--events", "db", "-o", "run.json", app)
    events = {each["args"]["data"]: each for each in cli.events(cat="db")}
    assert (
        events["alive"]["ts"] <= events["cut"]["ts"] + events["cut"]["dur"] < events["dead"]["ts"]
    )


@pytest.mark.parametrize("start", ["PYTHONPATH=. {}", "{} -I", "{} -E"])
def test_a_python_that_replaces_or_ignores_its_path_is_followed(cli, counted, start):
    app = cli.program(
        "import nvtx; nvtx.mark('heard'); print([p for p in sys.path if '_run' in p])"
    )
    line = f"{start.format(sys.executable)} {app}"
    assert cli("run", "--tool", "count.py", "--", "sh", "-c", line).out == "[]\n"
    assert counted() == {"processes": [["finished", None, ["heard"]]], "gaps": []}


# The census can miss a short process. So this program lives until the census has judged it, which
# this tool, in the command, tells it.
AWAIT_CENSUS = """
import os, time
deadline = time.monotonic() + 120
while not os.path.exists("judged") and time.monotonic() < deadline:
    time.sleep(0.01)
"""
CENSUS_SPY = """
import switchboard
from switchboard._run.census import Census
def examine(self, pid, member, fields, real=Census._examine):
    real(self, pid, member, fields)
    if member.unreached or member.is_left_out:
        open("judged", "w").close()
Census._examine = examine
class Spy(switchboard.Tool):
    sources = ["nvtx"]
"""


@pytest.fixture
def gaps_of(cli, write):
    """Trace a Python that a shell starts in that way, and return the gaps."""

    def gaps_of(start):
        tools = "--tool", "trace -o run.json", "--tool", write("spy.py", CENSUS_SPY)
        line = f"{start.format(sys.executable)} {write('app.py', AWAIT_CENSUS)}"
        cli("run", *tools, "--", "sh", "-c", line)
        assert (cli.folder / "judged").exists()
        return json.loads(cli("report", "--format", "json", "run.json").out)["gaps"]

    return gaps_of


@pytest.mark.parametrize(
    ("start", "words"),
    [("env -i {}", "the environment had no SWITCHBOARD_RUNS"), ("{} -S", "without -S")],
)
def test_a_process_that_the_run_cannot_reach_is_named(gaps_of, start, words):
    (gap,) = gaps_of(start)
    assert words in gap


def test_a_child_can_be_left_out_on_purpose(gaps_of):
    assert gaps_of("SWITCHBOARD_RUNS= {}") == []


def test_killing_the_command_ends_what_killing_the_program_would(cli):
    """The children of a killed shell go on, with or without us."""
    line = "(read line; echo went on > child) <&3 & echo $$; wait"
    command = cli.start("trace", "--", "sh", "-c", f"exec 3<&0; {line}")
    shell = int(command.stdout.readline())
    wait_for_supervision(command)
    command.kill()
    wait_until(lambda: state_of(shell) == "Z", TIMEOUT)
    command.communicate("\n", timeout=TIMEOUT)
    assert (cli.folder / "child").read_text() == "went on\n"
    cli("snapshot", "--remove", command.pid)
