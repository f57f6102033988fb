"""`snapshot`: reading a recording from outside, while its program runs and after a kill."""

import os
import random
import re
import signal
import time
from itertools import pairwise

import pytest
from support import PATIENCE, wait_until
from traced_job import data_of

from switchboard._run import messages
from switchboard.cli import main

pytestmark = pytest.mark.slow

HUNG = """
    import ctypes
    query.emit("old"), query.emit("new")
    with query.span("outer"):
        with query.span("inner"):
            ready()
            ctypes.PyDLL(None).read(0, ctypes.c_buffer(1), 1)  # which keeps the GIL
"""
IDLE = "query.emit(1); ready(); sys.stdin.read()"


@pytest.mark.parametrize("options", [["--ring", "1M"], []])
def test_it_needs_nothing_from_a_program_that_holds_the_gil_or_is_stopped(cli, traced, options):
    with traced(HUNG, "--stacks", *options) as job:
        os.kill(job.pid, signal.SIGSTOP)
        table = job.snapshot(pid=job.command.pid)
        assert table.startswith("Open calls") and sorted(data_of(cli)) == [
            "inner",
            "new",
            "old",
            "outer",
        ]
        assert re.findall(r"MainThread +db +query .*app.py:(\d+)", table) == ["7", "8"]
        assert cli("report", "now.json").out == table
        first = job.calls()
        os.kill(job.pid, signal.SIGCONT)
        age = time.monotonic_ns() - first[0]["time_ns"]
        (new,) = [e for e in cli.events("now.json", cat="db") if e["args"]["data"] == "new"]
        job.snapshot("--last", "1ms")
        assert sorted(data_of(cli)) == ["inner", "outer"] and job.calls()[0]["age_ns"] > age
        assert new["ts"] * 1000 < first[0]["time_ns"]
        assert re.search(rf"{job.command.pid} +running .* app.py", cli("snapshot").out)
        assert "Open calls" not in job.end()
    assert "no recordings" in cli("snapshot").out and not list(traced.scratch.glob(".switch*"))


def test_any_process_under_the_command_stands_for_them_all(cli, traced):
    script = """
        import subprocess
        query.emit("parent")
        if os.fork() == 0:
            with query.span("child"):
                os._exit(0)
        os.wait()
        sleeper = subprocess.Popen(["cat"])
        print(sleeper.pid, flush=True)
        sleeper.wait()
    """
    with traced(script, "--ring", "1M") as job:
        assert re.search(r"\d+ \(ended\) +MainThread +db", job.snapshot())
        assert sorted(data_of(cli)) == ["child", "parent"]


def test_after_a_kill_it_still_gives_the_trace_until_it_is_removed(cli, traced):
    with traced(HUNG, "--ring", "1M") as job:
        job.kill()
    wait_until(lambda: " ended " in cli("snapshot").out, PATIENCE)
    for pid in (job.pid, job.command.pid):
        job.snapshot(pid=pid)
        assert sorted(data_of(cli)) == ["inner", "new", "old", "outer"] and len(job.calls()) == 2
    assert "has ended" in cli("snapshot", job.pid, "--next", "1s", status=2).err
    (folder,) = traced.scratch.glob(".switchboard-*")
    assert folder.stat().st_mode & 0o077 == 0 == (traced.scratch / "list").stat().st_mode & 0o077
    messages.send(str(folder), messages.Started(1, "one that had this id before"))
    said = cli("snapshot", os.getpid(), status=2).err
    assert "is not being recorded" in said and f"snapshot {folder}`" in said
    assert "Open calls" in cli("snapshot", folder).out
    os.utime(folder / "heartbeat", (0, time.time() - 800 * 86400))
    cli.trace("pass")
    assert re.search(r"take [\d.]+ KiB. `switchboard snapshot --remove`", cli("snapshot").out)
    with traced(IDLE) as running:
        assert "still running" in cli("snapshot", "--remove", running.pid, status=2).err
        assert "Recordings removed: 1, of" in cli("snapshot", "--remove").out
        assert "db" in running.snapshot() and running.end()
    assert not folder.exists() and not os.listdir(traced.scratch / "list")
    assert "no recording of one" in cli("snapshot", job.pid, status=2).err


def test_the_ring_of_a_killed_program_stays_if_no_file_has_it(cli, traced):
    with traced(IDLE, "--ring", "1M") as job:
        os.kill(job.pid, signal.SIGKILL)
        assert "the events are kept" in job.command.communicate()[1]
    assert "killed by SIGKILL" in job.snapshot() and sorted(data_of(cli)) == [1]


def test_only_a_recording_is_removed(cli):
    assert "no recording's folder" in cli("snapshot", "--remove", ".", status=2).err


def test_a_list_that_others_can_write_to_is_not_trusted(cli, traced):
    (traced.scratch / "list").mkdir()
    (traced.scratch / "list").chmod(0o777)
    assert "others can write to it" in cli("snapshot", status=2).err
    said = cli.trace("query.emit()", "--events", "db", "--ring", "1M").err
    assert "a snapshot needs the folder" in said and cli.events(cat="db")


@pytest.mark.parametrize("options", [["--ring", "1M"], []])
def test_a_damaged_recording_gives_a_trace_or_a_message(traced, capfd, options):
    with traced(HUNG, "--stacks", *options) as job:
        job.kill()
    (folder,) = traced.scratch.glob(".switchboard-*")
    (journal,) = folder.glob("0/*.journal")
    whole, chance, statuses = journal.read_bytes(), random.Random(1), set()
    for _ in range(200):
        damaged = bytearray(whole)
        for _ in range(3):
            place = chance.choice([chance.randrange(56), 65536 + chance.randrange(900)])
            damaged[place] = chance.choice([0, 255, chance.randrange(256)])
        journal.write_bytes(damaged[: chance.choice([None, None, None, 65536 + 300])])
        statuses.add(status := main(["snapshot", str(folder)]))
        assert ("is damaged" in capfd.readouterr().err) == (status == 2)
    assert statuses == {0, 2}
    (folder / "plan").write_bytes(b"?")
    assert main(["snapshot", str(folder)]) == 2 and "is damaged" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("abc", "neither a process's id"),
        (".", "cannot read a recording"),
        ("1", "not being recorded"),
        ("--last 5s", "give the id"),
        ("{} --last 5", "as in 500ms"),
        ("{} --next 5", "trace --standby"),
        ("{} -o nowhere/now.json", "No such file"),
    ],
)
def test_mistakes_get_a_message(cli, traced, arguments, cause):
    with traced(IDLE) as job:
        assert cause in cli("snapshot", *arguments.format(job.pid).split(), status=2).err


def test_snapshots_beside_threads_that_emit_flat_out_are_whole(cli, traced, request, monkeypatch):
    """`make soak` takes a thousand."""
    script = """
        import itertools
        def emit(name):
            with query.span(name):
                for number in itertools.count():
                    query.emit([number, name * (number % 9), number])
        def start(name):
            threading.Thread(target=emit, args=[name], daemon=True).start()
        from support import Native
        native, board = Native(sys.argv[1]), switchboard.default()
        board.add_domain("native", ["call"])
        start("a"), start("b"), native.start(native.find(board, "native", "call"), 2, spans=True)
        ready(), sys.stdin.read(), os._exit(0)
    """
    options = "--ring", "1M", "--events", "native"
    with traced(script, *options, arguments=[request.getfixturevalue("native").path]) as job:
        monkeypatch.setenv("SWITCHBOARD_RECORDINGS", cli.environment["SWITCHBOARD_RECORDINGS"])
        left, deadline = 1000 if request.config.getoption("--full-soak") else 5, None
        while left:
            assert main(["snapshot", str(job.pid), "-o", str(cli.folder / "now.json")]) == 0
            threads = {}
            for event in cli.events("now.json"):
                threads.setdefault((event.get("cat"), event.get("tid")), []).append(event)
            python = [events for (domain, _), events in threads.items() if domain == "db"]
            if len(python) == 2 == len([key for key in threads if key[0] == "native"]):
                left, deadline = left - 1, None
            else:  # A thread has yet to run.
                assert time.monotonic() < (deadline := deadline or time.monotonic() + PATIENCE)
            for *instants, span in python:
                name, data = span["args"]["data"], [each["args"]["data"] for each in instants]
                assert all(each == [each[0], name * (each[0] % 9), each[0]] for each in data)
                assert all(b[0] == a[0] + 1 for a, b in pairwise(data))
                assert span["args"]["unfinished"]
            for key, events in threads.items():
                if key[0] == "native":
                    assert sum("unfinished" in each.get("args", ()) for each in events) <= 1
