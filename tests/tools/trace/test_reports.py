"""The figures of `report`, in each format, on traces whose right answers are known."""

import csv
import random
from collections import Counter

import pytest
from made_traces import process, report, run, save, span
from readers import FORMATS

from switchboard.tools.trace._formats import batches as _batches

STEP = [
    span("step", 0, 100, "nvtx"),
    span("forward", 10, 50, "nvtx"),
    *(span("query", start, start + 5) for start in (11, 20, 30)),
    span("commit", 60, 90),
    span("query", 70, 72),
    span("query", 0, 45, tid=2),
]


@pytest.fixture(params=FORMATS)
def path(request, tmp_path):
    return tmp_path / f"run.{request.param}"


def column(name, *arguments):
    return [row[name] for row in report(*arguments)["rows"]]


def test_self_time_leaves_out_what_is_inside_on_the_same_thread(path):
    rows = report(save(path, STEP))["rows"]
    assert [(row["name"], row["total_us"], row["self_us"]) for row in rows] == [
        ("step", 100, 30),
        ("query", 62, 62),
        ("forward", 40, 25),
        ("commit", 30, 28),
    ]


def test_self_time_across_batches_is_what_counting_each_moment_gives(path, monkeypatch):
    monkeypatch.setattr(_batches, "ROWS", 100)  # so that most batches wait in a file
    chance, spans, own = random.Random(2), [], Counter()

    def fill(start, end, depth):
        name = f"depth {depth}"
        spans.append(span(name, start, end))
        own[name] += end - start
        cuts = sorted(chance.sample(range(start + 1, end), min(end - start - 1, 20) // 2 * 2))
        for first, last in zip(cuts[::2], cuts[1::2], strict=True) if depth < 4 else ():
            own[name] -= last - first
            fill(first, last, depth + 1)

    fill(0, 40_000_000, 0)
    assert len(spans) > 5000
    assert {row["name"]: row["self_us"] for row in report(save(path, spans))["rows"]} == own


def test_sort_and_top(path):
    save(path, STEP)
    first = {by: column("name", path, "--sort", by, "--top", 2) for by in ("self", "mean", "worst")}
    assert first == {
        "self": ["query", "step"],
        "mean": ["step", "forward"],
        "worst": ["step", "query"],
    }
    assert column("count", path, "--sort", "count") == [5, 1, 1, 1]


def test_by_range_takes_the_innermost_of_the_same_thread(path):
    rows = report(save(path, STEP), "--by", "range")["rows"]
    counts = {row["range"]: row["count"] for row in rows if row["name"] == "query"}
    assert counts == {"forward": 3, "step": 1, "(no range)": 1}


def test_by_thread_process_and_rank(path):
    work = [span("work", 0, 10 * pid, pid=pid, tid=tid) for pid in (1, 3, 2) for tid in (7, 8)]
    save(path, [*work, *(process(pid, pid - 1) for pid in (1, 2, 3))], host="node")
    assert column("process", path, "--by", "process") == [f"job (node:{pid})" for pid in (3, 2, 1)]
    assert column("thread", path, "--by", "thread")[0] == "native thread 7 (node:3:7)"
    assert column("rank", path, "--by", "rank") == [2, 1, 0]
    assert "Slowest: rank 2, with 60.0 us" in run("report", path, "--by", "rank")


def test_a_table_shortens_the_shapes_of_long_lists_and_keeps_them_apart(tmp_path):
    many = ["float32[32,32]"] * 40
    shapes = [", ".join([*many, f"int64[{size}]", *many]) for size in (1, 2)] + ["float32[8]"]
    spans = [span("norm", 10 * at, 10 * at + 9 - at, shapes=each) for at, each in enumerate(shapes)]
    path = save(tmp_path / "run.json", spans)
    lines = run("report", path, "--by", "shape").splitlines()
    shown = [line.partition("   ")[0] for line in lines[2:]]
    assert max(map(len, shown)) <= 60 and len(set(shown)) == 3 and shown[2] == "float32[8]"
    assert column("shape", path, "--by", "shape") == shapes


def test_folded_has_each_path_with_its_self_time(path):
    save(path, [*STEP, span("a;b\nc", 200, 203)])
    assert run("report", path, "--format", "folded").splitlines() == [
        "a:b\\nc 3",
        "query 45",
        "step 30",
        "step;commit 28",
        "step;commit;query 2",
        "step;forward 25",
        "step;forward;query 15",
    ]


def test_diff_takes_any_two_formats(path):
    before = save(path.with_name("before.json"), STEP)
    assert run("report", "--diff", before, save(path, STEP)) == "Nothing changed.\n"
    (row,) = report("--diff", before, save(path, STEP[:-1]))["rows"]
    assert (row["name"], row["count_after"], row["change_us"]) == ("query", 4, -45)


def test_self_time_is_the_last_column_of_csv(tmp_path):
    path = save(tmp_path / "run.json", STEP)
    heading, first, *_ = csv.reader(run("report", path, "--format", "csv").splitlines())
    assert (heading[-2:], first[-1]) == (["unfinished", "self_us"], "30.0")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by", "rank"], "no traced process had RANK"),
        (["--by", "line"], "--stacks"),
        (["--format", "folded", "--top", "1"], "takes no"),
    ],
)
def test_what_cannot_be_shown_is_refused(tmp_path, capfd, options, cause):
    run("report", save(tmp_path / "run.json", STEP), *options, status=2)
    assert cause in capfd.readouterr().err
