"""These tests say when `trace --stuck` raises its alarm."""

import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support.stuck import alarms_of

from switchboard.tools.trace._formats.metadata import OpenCall
from switchboard.tools.trace._watchdog import StuckCalls, is_stuck

LIMIT = 10**9


@pytest.mark.parametrize(
    ("role", "quiet_ns", "expected"),
    [("range", 0, False), ("module", 0, False), ("range", LIMIT, True), ("operator", 0, True)],
)
def test_a_range_may_last_as_long_as_its_thread_is_busy(role, quiet_ns, expected):
    call = OpenCall("open", 1, 1, role, "domain", "epoch", None, 0, 50 * LIMIT, quiet_ns)
    assert is_stuck(call, LIMIT) == expected


def test_imports_are_progress_for_as_long_as_they_move_on(tmp_path):
    step = "print(flush=True), input()"
    for name in "first", "second":
        (tmp_path / f"{name}.py").write_text(step)
    command = sys.executable, "-c", f"import first, second; {step}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, bufsize=0, **pipes) as child:
        process = SimpleNamespace(pid=child.pid, rank=None, ending="running")
        options = SimpleNamespace(settings=SimpleNamespace(stuck_ns=LIMIT))
        run = SimpleNamespace(options=options, processes=[process], folder=str(tmp_path))
        stuck, times = StuckCalls(run, ["unused"]), iter(range(LIMIT, 99 * LIMIT, 2 * LIMIT))

        def is_quiet():
            return bool(stuck.newly_quiet([], next(times)))

        child.stdout.readline()
        assert [is_quiet() for _ in range(3)] == [False, False, True]  # The first only takes note.
        child.stdin.write(b"\n"), child.stdout.readline()
        assert [is_quiet() for _ in range(2)] == [False, True]
        child.stdin.write(b"\n"), child.stdout.readline()
        assert is_quiet()
        child.stdin.write(b"\n")


@pytest.mark.slow
def test_a_stuck_call_is_reported_once_and_the_job_goes_on(cli):
    script = """
        with query.span("slow"):
            with query.span("slower"):
                input()
            with query.span("another"):
                sys.stdin.read()
        print("went on")
    """
    options = "--events", "db", "--stuck", "500ms", "--stacks", "-o", "run.json"
    with alarms_of(cli, *options, cli.program(script)) as alarms:
        message = r"stuck\? query \(.*app.py:{}\) has been open for .*MainThread"
        (path,) = alarms.next_snapshot(message.format(4), message.format(5))
        print(file=alarms.command.stdin, flush=True)
        alarms.next_snapshot(message.format(7))
        assert alarms.finish() == "went on\n"
    assert len(re.findall(message.format(4), alarms.said)) == 1
    cli.trace("query.emit()", "--events", "db")  # as when a scheduler starts the job again
    assert "Open calls" in cli("report", path).out
    last = max(cli.folder.glob("later-*-run.json"), key=lambda each: int(each.name.split("-")[1]))
    assert "db" in (table := cli("report", last).out) and "Open calls" not in table
