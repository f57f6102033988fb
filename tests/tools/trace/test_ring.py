"""`trace --ring`: what it keeps, and that it stays bounded."""

import json
import re

import pytest
from support import run_python
from traced_job import data_of

from switchboard import Process, Run
from switchboard.tools._quantities import as_bytes, as_ns
from switchboard.tools.trace._monitor import prune

# A thread gives its place in the ring back as it exits, which is after `join` has returned.
JOIN = """
        def join(thread):
            thread.join()
            while os.path.exists(f"/proc/self/task/{thread.native_id}"):
                time.sleep(0.0001)
"""


def test_it_keeps_the_newest_a_quiet_threads_last_and_open_calls_and_counts_the_rest(cli):
    script = """
        def quiet():
            with query.span("waiting"):
                query.emit("last words")
                said.set()
                time.sleep(1000)
        said = threading.Event()
        threading.Thread(target=quiet, name="quiet", daemon=True).start()
        said.wait()
        with query.span("outer"):
            for number in range(200_000):
                query.emit(number)
    """
    table = cli.trace(script, "--events", "db", "--ring", "1M", "--stacks").err
    data = data_of(cli, "run.json")
    numbers = [each for each in data if type(each) is int]
    assert 5000 < len(numbers) < 30_000 and numbers == [*range(200_000 - len(numbers), 200_000)]
    assert {"waiting", "last words", "outer"} <= set(data)
    overwritten = int(re.search(r"overwritten: (\d+)", table)[1])
    assert overwritten == 200_000 - len(numbers) + 1  # and the first copy of the outer enter
    assert re.search(r"quiet +db +query .*app.py:5", table)
    (outer,) = [e for e in cli.events(cat="db", ph="X") if e["args"]["data"] == "outer"]
    assert outer["args"]["line"].endswith("app.py:12") and "unfinished" not in outer["args"]
    assert cli("report", "run.json").out == table


def test_open_calls_give_up_their_stacks_before_any_is_forgotten(cli):
    script = """
        def descend(depth):
            with query.span(f"open {depth}"):
                if depth == 0:
                    return [query.emit(number) for number in range(100_000)]
                eval(compile("descend(depth - 1)", "x" * 400, "eval"))
        descend(20)
    """
    table = cli.trace(script, "--events", "db", "--ring", "1M", "--stacks").err
    assert "overwritten" in table and "Not recorded" not in table
    assert {f"open {depth}" for depth in range(21)} <= set(data_of(cli, "run.json"))


@pytest.mark.slow_native
@pytest.mark.unemulated("keeps memory for every thread that has ended")
def test_disk_and_memory_stay_bounded_as_threads_names_and_stacks_come_and_go(cli):
    script = """
        from support import resident_bytes
        files = [f"<{number}{'x' * 200}>" for number in range(6000)]
        # Beforehand, since a free-threaded Python itself never frees a file's name.
        works = iter([eval(compile("lambda: query.emit(1)", file, "eval")) for file in files])
        def sizes():
            for _, work in zip(range(3000), works):
                thread = threading.Thread(target=work, name=f"worker {time.time()}")
                thread.start(), join(thread)
            files = os.scandir(os.environ["SWITCHBOARD_RUNS"] + "/0")
            return sum(each.stat().st_size for each in files), resident_bytes()
        (disk, memory), (later_disk, later_memory) = sizes(), sizes()
        assert later_disk == disk < 2**20 + 2**14 and later_memory - memory < 2**20
    """
    cli.trace(JOIN + script, "--events", "db", "--ring", "1M", "--stacks")
    names = [event["args"]["name"] for event in cli.events(name="thread_name")]
    assert len(names) > 100 and all(name.startswith("worker ") for name in names)


def test_more_threads_than_a_ring_has_room_for_are_counted_as_lost(cli):
    script = """
        barrier = threading.Barrier(100)
        from support import in_threads
        in_threads(*[lambda: (query.emit(), barrier.wait())] * 100)
    """
    cli.trace(script, "--events", "db", "--ring", "1M")
    report = json.loads(cli("report", "--format=json", "run.json").out)
    assert report["lost"] > 0 and report["rows"][0]["count"] + report["lost"] == 100


def test_a_thread_that_found_no_room_records_once_the_others_have_ended(cli):
    script = """
        barrier = threading.Barrier(101)
        burst = [threading.Thread(target=lambda: (query.emit(), barrier.wait(), barrier.wait()))
                 for _ in range(100)]
        [thread.start() for thread in burst]
        barrier.wait(), query.emit("lost"), barrier.wait()
        [join(thread) for thread in burst]
        with query.span("outer"):
            for number in range(1000):
                query.emit(number)
    """
    table = cli.trace(JOIN + script, "--events", "db", "--ring", "1M").err
    assert [each for each in data_of(cli, "run.json") if type(each) is int][-200:] == [
        *range(800, 1000)
    ]
    assert "outer" in data_of(cli, "run.json") and "lost" not in data_of(cli, "run.json")
    assert "than the ring has chunks. Use a larger ring." in table


def test_a_call_that_another_thread_ended_is_not_open(cli, native):
    script = """
        from support import Native, in_threads
        native = Native(sys.argv[1])
        span = native.enter(native.find(switchboard.default(), "db", "query"))
        in_threads(lambda: (native.exit(span), [query.emit(n) for n in range(100_000)]))
    """
    table = cli.trace(script, "--events", "db", "--ring", "1M", arguments=[native.path]).err
    assert "overwritten" in table and "Open calls" not in table and "unfinished" not in table


def test_a_program_saves_its_own_last_moments(cli):
    script = """
        import os, sys, time, pytest, switchboard
        from switchboard.tools.trace import TraceError, record
        from unittest import mock
        os.chdir(sys.argv[1])
        query = switchboard.default().add_domain("db", ["query"])["query"]
        with record(None, ring="1M", events=["db"]) as recording, query.span("open"):
            query.emit("old"), time.sleep(0.001)
            a_minute_later = time.monotonic_ns() + 60 * 10**9
            time.sleep(0.001), query.emit("new")
            with mock.patch("switchboard.tools.trace._record.api.time") as clock:
                clock.monotonic_ns.return_value = a_minute_later
                recording.snapshot("last.json", last="60s")
            recording.snapshot("all.json")
            with pytest.raises(TraceError, match="No such file"):
                recording.snapshot("nowhere/all.json")
        with pytest.raises(switchboard.StateError, match="inside the block"):
            recording.snapshot("late.json")
    """
    run_python(script, cli.folder)
    assert sorted(data_of(cli, "last.json")) == ["new", "open"]
    assert sorted(data_of(cli, "all.json")) == ["new", "old", "open"]


def test_only_the_rings_of_processes_that_ended_well_long_ago_are_removed(tmp_path):
    run = Run(str(tmp_path), None, None)
    for pid in range(100, 113):
        run.processes.append(process := Process(pid, "worker", None))
        process.ending, process.last_seen_ns = "died" if pid == 100 else "finished", pid
        (tmp_path / f"{pid}-1.journal").touch()
    prune(run, 10**9)
    assert len(list(tmp_path.iterdir())) == 13
    prune(run, 100 * 10**9)
    kept = sorted(path.name.removesuffix("-1.journal") for path in tmp_path.iterdir())
    assert kept == ["100", *map(str, range(105, 113)), "pruned"]


def test_sizes_and_times_as_people_type_them():
    assert {as_bytes(each) for each in ("64M", "64m", "64 MiB", "64MB", "65536k", 2**26)} == {2**26}
    assert {as_ns(each) for each in ("90s", "1.5m", "1.5 min", "90000ms", ".025H")} == {90 * 10**9}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--ring 64", "from 1M to 64G, not 64 bytes"),
        ("--ring 9999G", "from 1M to 64G"),
        ("--ring big", "as in 64M"),
        ("--stuck 120", "as in 500ms, 30s"),
        ("--stuck 0s", "from 1ms"),
        ("--standby --stuck 1s", "on standby"),
        ("--standby --range step --count 3", "snapshot --next"),
        ("--own torch", "needs stacks"),
        ("--stacks --own a/b", "as it is imported"),
    ],
)
def test_bad_options_are_refused_before_the_program_runs(cli, options, cause):
    done = cli.trace("print('ran')", *options.split(), status=2)
    assert cause in done.err and not done.out
