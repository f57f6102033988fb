"""Where the time went. The events and the samples are made up, so each figure is exact."""

import io
import json

import pytest
from made_traces import process, report, run, save, span

from switchboard.tools.trace import TraceError, load
from switchboard.tools.trace._analysis.leaks import MemoryBlock, find_held
from switchboard.tools.trace._analysis.survey import Life, Survey
from switchboard.tools.trace._formats.batches import nested, no_progress
from switchboard.tools.trace._formats.metadata import Facts
from switchboard.tools.trace._formats.reader import read_batches
from switchboard.tools.trace._formats.writer import write
from switchboard.tools.trace._sampler import Birth, Sample, Samples
from switchboard.tools.trace._stacks import Frame
from switchboard.tools.trace._views.overview import print_lines

MS = 1000  # microseconds, as `span` takes them
ROLES = {"libtorch.op": "operator", "libtorch.range": "range", "libtorch.collective": "collective"}
ROLES |= {"python.gc": "background"}
BACKWARD = "autograd::engine::evaluate_function: MmBackward0"
STEP, FETCH = "Optimizer.step#SGD.step", "enumerate(DataLoader)#_Iter.__next__"
TRAIN, UPLOAD = Frame("train.py", 30, "<module>"), Frame("train.py", 20, "upload")


def at(kind, name, start, end, **place):
    return span(name, start * MS, end * MS, f"libtorch.{kind}", **place)


def training(count, pauses=(), forward=2, pid=1):
    """Return the events and the end of a run that starts up for 100 ms, and has steps of 10 ms."""
    events, now = [at("op", "aten::uniform_", 20, 30, pid=pid)], 100
    for step in range(count):
        events += [
            at("range", FETCH, now, now + 1, pid=pid),
            at("op", "aten::stack", now + 0.25, now + 0.75, pid=pid),
            at("model", "Net", now + 1, now + 1 + forward, pid=pid),
            at("op", "aten::mm", now + 1, now + 1 + forward, pid=pid),
        ]
        now += forward - 2
        events += [
            at("op", BACKWARD, now + 3, now + 7, pid=pid),
            at("op", "aten::mm", now + 4, now + 6, pid=pid),
            at("range", STEP, now + 7, now + 10, pid=pid),
            at("op", "aten::add_", now + 8, now + 9, pid=pid),
        ]
        now += 10 + dict(pauses).get(step, 0)
    return events, now


def sample(ms, own, library=None, drivers=(), pid=1, is_fetch=False):
    time = int(ms * 10**6)
    return Sample(pid, 1, time, time, 10**7, own, library, list(drivers), False, False, is_fetch)


@pytest.fixture
def surveyed(tmp_path):
    def surveyed(events, end, samples=(), name="run.json", window=None, problem=None):
        facts, path = Facts(), tmp_path / name
        source = save(tmp_path / f"plain-{path.stem}.json", events, roles=ROLES)
        lives = dict.fromkeys([1, 2], Life(1, int(end * 10**6) + 1, True, True))
        known = Samples(list(samples), {9: Birth(9, 1, 0)}, problem)
        survey = Survey(facts, ROLES, {} if window else lives, known, window)
        batches = survey.forwards(read_batches(source, facts, True, no_progress))
        with nested(batches, facts, no_progress, see_backwards=survey.see_backwards) as trace:
            facts.overview = survey.overview({})
            write(trace, [str(path)])
        return path

    return surveyed


def phases_of(path, **which):
    ranks = report(path)["summary"]["ranks"]
    (found,) = (each for each in ranks if which.items() <= each.items())
    assert sum(found["phases"].values()) == pytest.approx(found["wall_us"])
    return {name: round(us / MS) for name, us in found["phases"].items() if round(us / MS)}


@pytest.mark.parametrize("name", ["run.json", "run.pftrace", "run.parquet"])
def test_each_moment_has_one_phase_and_a_stall_belongs_to_the_step_before_it(surveyed, name):
    if name.endswith(".parquet"):
        pytest.importorskip("pyarrow", reason="needs the extra readers")
    path = surveyed(*training(10, {6: 500}), [sample(400, UPLOAD)], name)
    expected = {"startup": 100, "data": 10, "forward": 20, "backward": 40, "optimizer": 30}
    assert phases_of(path) == expected | {"python": 500}
    steps = {"count": 10, "median_us": 10 * MS, "slowest": 6, "slowest_us": 510 * MS}
    assert report(path)["summary"]["steps"] == steps | {"found_by": "optimizer"}
    lines = run("report", path).splitlines()
    assert lines[0].startswith(
        "700 ms: 100 ms before the first step, then 10 steps. Median 10.0 ms"
    )
    assert lines[1].split() == (
        f"71% 500 ms {'█' * 11} Python, outside operators train.py:20 upload".split()
    )
    assert "Step 6 spent 500 ms more than the median in Python, at train.py:20 upload." in lines
    by_step = report(path, "--by", "step")
    assert [row["total_us"] / MS for row in by_step["steps"]] == [10] * 6 + [510] + [10] * 3
    counts = {row["step"]: row["count"] for row in by_step["rows"] if row["name"] == "aten::mm"}
    assert counts == dict.fromkeys(range(10), 2)
    assert run("report", path, "--by", "step", "--top", "1").splitlines()[2].split()[0] == "6"
    assert repr(load(path)) == "\n".join(lines) and load(path).steps == by_step["steps"]


def test_a_few_samples_speak_for_all_the_pauses_at_one_place(surveyed):
    events, end = training(20, dict.fromkeys(range(20), 40))
    path = surveyed(events, end, [sample(130 + 50 * step, UPLOAD) for step in (2, 9, 15)])
    (line,) = report(path)["summary"]["lines"]
    assert (line["line"], round(line["time_us"] / MS)) == ("train.py:20 upload", 800)


def test_the_line_that_runs_the_whole_loop_is_not_blamed_for_a_librarys_stall(surveyed):
    logger = Frame("logger/api.py", 7, "push")
    samples = [sample(102, TRAIN, drivers=[TRAIN]), sample(400, TRAIN, logger)]
    text = run("report", surveyed(*training(10, {6: 500}), samples))
    assert "logger/api.py:7 push" in text and "train.py" not in text


def test_a_healthy_run_blames_nothing_and_fits_a_screen(surveyed):
    events, end = training(50)
    events += [at("op", f"aten::{'long' * 60}{n}", 40 + n, 41 + n) for n in range(40)]
    lines = run(
        "report", surveyed(events, end, [sample(t, TRAIN) for t in (102, 105)])
    ).splitlines()
    assert not any("train.py" in line or line.startswith("Step") for line in lines)
    assert max(map(len, lines)) <= 100 and len(lines) < 35


def test_a_wait_for_data_is_put_down_to_the_workers_line(surveyed):
    events, end = training(2)
    fetch = Frame("data.py", 5, "__getitem__")
    samples = [sample(60, fetch, pid=9, is_fetch=True), sample(61, UPLOAD, pid=8, is_fetch=True)]
    path = surveyed([*events, at("range", FETCH, 40, 100)], end, samples)
    assert [(e["phase"], e["line"]) for e in report(path)["summary"]["lines"]] == [
        ("data", "data.py:5 __getitem__")
    ]


def test_passes_inside_an_optimizers_closure_are_not_the_optimizers(surveyed):
    events = [
        event
        for now in (100, 110)
        for event in (
            at("range", STEP, now, now + 10),
            at("op", "aten::mm", now, now + 3),
            at("op", BACKWARD, now + 3, now + 8),
        )
    ]
    expected = {"startup": 100, "forward": 6, "backward": 10, "optimizer": 4}
    assert phases_of(surveyed(events, 120)) == expected


def test_work_on_other_threads_explains_only_a_wait(surveyed):
    events = [
        at("op", "aten::mm", 100, 110),
        at("op", BACKWARD, 105, 130, tid=2),
        at("collective", "gloo:all_reduce", 120, 150, tid=3),
        at("op", "aten::pin_memory", 150, 160, tid=4),
        span("sync", 160 * MS, 167 * MS, "device"),
        span("gc of generation 2", 170 * MS, 173 * MS, "python.gc"),
    ]
    expected = {"startup": 100, "forward": 10, "backward": 20, "collective": 20, "device_wait": 7}
    assert phases_of(surveyed(events, 180)) == expected | {"gc": 3, "python": 20}


def test_with_no_optimizer_the_steps_are_the_longest_models_calls(surveyed):
    events = [at("model", "Encoder", 10, 90), at("op", "aten::mm", 10, 90)]
    for now in range(100, 170, 10):
        events += [at("model", "Decoder", now, now + 8), at("model", "Loss", now + 8, now + 9)]
    steps = report(surveyed(events, 170))["summary"]["steps"]
    assert (steps["count"], steps["median_us"], steps["found_by"]) == (7, 10 * MS, "model")


def test_time_between_the_recorded_ranges_is_no_part_of_the_run(surveyed):
    events = [
        event
        for now in (100, 200, 300)
        for event in (at("range", "tick", now, now + 10), at("op", "aten::mm", now + 1, now + 7))
    ]
    path = surveyed(events, 400, window="tick")
    assert phases_of(path) == {"forward": 18, "python": 12}
    assert report(path)["summary"]["steps"]["count"] == 3


def test_the_rank_that_waits_least_leads(surveyed):
    (quick, _), (slow, end) = training(3, dict.fromkeys(range(3), 20)), training(3, (), 22, pid=2)
    waits = [at("collective", "gloo:all_reduce", now, now + 20, tid=5) for now in (110, 140, 170)]
    path = surveyed([*quick, *slow, *waits, process(1, 0), process(2, 1)], end)
    assert phases_of(path, rank=0)["collective"] == 60 and phases_of(path, rank=1)["forward"] == 66
    assert run("report", path).startswith("Rank 1, which spent least time in collectives:\n")


def test_a_diff_is_by_step_and_fails_only_over_its_limit(surveyed, capfd):
    before = surveyed(*training(10), name="before.json")
    longer = surveyed(*training(30), name="longer.json")
    slower = surveyed(*training(5, forward=4), name="slower.json")
    run("report", "--diff", before, longer, "--fail-over", "0%")
    run("report", "--diff", before, slower, "--fail-over", "21%")
    lines = run("report", "--diff", before, slower, "--fail-over=10%", status=1).splitlines()
    assert lines[0] == "The median step went from 10.0 ms to 12.0 ms (+20.0%)."
    assert lines[1].split() == ["+2.00", "ms", "forward"]
    assert "over the limit of 10%" in capfd.readouterr().err
    assert report("--diff", before, slower)["rows"][0]["name"] in ("Net", "aten::mm")
    run(
        "report",
        "--diff",
        before,
        before.with_name("plain-before.json"),
        "--fail-over=9%",
        status=2,
    )
    assert "earlier release" in capfd.readouterr().err


def test_where_stacks_cannot_be_read_it_says_so(surveyed):
    text = run("report", surveyed(*training(3, {1: 500}), problem="it is not permitted"))
    assert "Python, outside operators\n" in text and "be read:\n  it is not permitted" in text


def test_a_damaged_summary_is_refused(surveyed):
    path = surveyed(*training(3))
    trace = json.loads(path.read_text())
    trace["traceEvents"][0]["args"]["overview"]["timings"][0]["phases"]["data"] = "long"
    path.write_text(json.dumps(trace))
    with pytest.raises(TraceError, match="its summary is damaged"):
        load(path)


@pytest.mark.parametrize("suffix", [".json", ".parquet"])
def test_a_call_inside_one_of_its_name_counts_once(tmp_path, suffix):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow", reason="needs the extra readers")
    events = [
        span("walk", 0, 100),
        span("visit", 5, 95),
        span("walk", 10, 90),
        span("walk", 200, 210),
    ]
    events += [span("walk", 20, 30, tid=2), span("walk", 40, 50, "other")]
    rows = report(save(tmp_path / f"run{suffix}", events))["rows"]
    (walk,) = (row for row in rows if (row["domain"], row["name"]) == ("db", "walk"))
    assert (walk["count"], walk["total_us"], walk["self_us"], len(rows)) == (3, 120, 100, 3)


def test_a_leak_grows_throughout_the_run():
    edges = list(range(100, 301, 10))
    leak = [MemoryBlock(64, time + 1, "leak") for time in edges[:-1]]
    cache = [MemoryBlock(4096, time + 1, "cache") for time in edges[:5]]
    held = find_held([MemoryBlock(10**6, 5, "model"), *cache, *leak], edges)
    assert [(e.line, e.growth) for e in held] == [("leak", 64), ("model", 0), ("cache", 0)]


def test_bars_are_plain_where_the_stream_has_no_blocks():
    print_lines(iter(["▁█ ██"]), file := io.TextIOWrapper(io.BytesIO(), "ascii"))
    file.seek(0)
    assert file.read() == "_# ##\n\n"
