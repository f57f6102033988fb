"""The verdict is given on simulated jobs, whose calls return at once, and on PyTorch's dumps."""

import json
import os
import pickle
import random
from pathlib import Path

import pytest
from made_traces import process, report, run, save, span
from readers import FORMATS

from switchboard.tools.trace._job.records import (
    CollectiveCall,
    ProcessRecord,
    ThreadRecord,
    as_json,
)

pytestmark = pytest.mark.slow

SECOND = 10**9
STEP = SECOND // 100


class Job:
    """The ranks follow one script. A call blocks its rank's device, and the host runs ahead."""

    def __init__(self, size):
        self.ranks = [ProcessRecord(rank, "running", 100 + rank, "node") for rank in range(size)]
        self.clocks = [0] * size
        self.lead = [None] * size  # how many more calls each host makes, once its device waits

    def enqueue(self, rank, members, operation, peer=None, tensors="float32[4]", group=None):
        if self.lead[rank] == 0:
            return False
        record, group = self.ranks[rank], group or str(members)
        record.groups[group] = tuple(members)
        call = CollectiveCall(
            group, 0, operation, peer, True, tensors, "/src/train.py:41", self.clocks[rank]
        )
        record.counts[call.series] = sequence = record.count(call.series) + 1
        record.calls.append(call._replace(sequence=sequence))
        return True

    def meet(self, made, ahead=0):
        is_held = not all(made.values()) or any(self.lead[rank] is not None for rank in made)
        end = max(self.clocks[rank] for rank in made) + STEP
        for rank in (each for each in made if made[each]):
            self.clocks[rank] = end
            if is_held:
                self.lead[rank] = ahead if self.lead[rank] is None else self.lead[rank] - 1

    def collective(self, members, ahead=0, **options):
        self.meet({r: self.enqueue(r, members, "all_reduce", **options) for r in members}, ahead)

    def message(self, sender, receiver, ahead=0):
        world = list(range(len(self.ranks)))
        made = {sender: self.enqueue(sender, world, "send", receiver)}
        self.meet(made | {receiver: self.enqueue(receiver, world, "recv", sender)}, ahead)

    def save(self, folder, without=(), calls=()):
        for each in self.ranks:
            each.end_ns = each.end_ns or max(self.clocks) + 60 * SECOND
        facts = {"format": 1, "lost": 0, "snapshot": True, "calls": calls}
        facts["job"] = as_json(each for each in self.ranks if each.rank not in without)
        first = {"ph": "M", "name": "switchboard_format", "args": facts}
        named = [process(call["pid"], call["pid"] - 100) for call in calls]
        (folder / "job.json").write_text(json.dumps({"traceEvents": [first, *named]}))
        return folder / "job.json"

    def verdict(self, folder, without=()):
        found = report(self.save(folder, without))["verdict"]
        return found["kind"], found["ranks"]


def random_job(seed, fault):
    chance = random.Random(seed)
    size = chance.randint(3, 9)
    job, victim, due = Job(size), chance.randrange(size), chance.randrange(1, 8)
    groups = [sorted(chance.sample(range(size), chance.randint(2, size))) for _ in range(4)]
    for step in range(10):
        if fault == "late":
            job.clocks[victim] += 30 * STEP
        elif fault in ("missing", "died") and step == due:
            job.lead[victim] = 0
            if fault == "died":
                job.ranks[victim].state, job.ranks[victim].end_ns = "died", job.clocks[victim]
        elif fault == "mismatch" and step == due:
            for rank in range(size):
                tensors = f"float32[{4 + (rank == victim)}]"
                job.enqueue(rank, list(range(size)), "all_reduce", tensors=tensors)
        for members in chance.sample(groups, 3):
            job.collective(members, chance.randrange(4))
        for stage in range(size - 1) if seed % 2 else ():
            job.message(stage, stage + 1, chance.randrange(4))
        job.collective(list(range(size)), chance.randrange(4))
    return job, victim


@pytest.mark.parametrize("fault", ["none", "late", "missing", "died", "mismatch"])
def test_a_planted_fault_is_found_across_groups_and_pipelines(tmp_path, fault):
    for seed in range(25):
        job, victim = random_job(seed, fault)
        assert job.verdict(tmp_path) == (fault, [victim] * (fault != "none")), seed


def test_no_rank_is_named_when_a_file_is_absent(tmp_path):
    for seed in range(10):
        job, victim = random_job(seed, "missing")
        assert job.verdict(tmp_path, without=[victim]) == ("unknown", []), seed


def test_the_words_follow_the_waits_to_the_root(tmp_path):
    job = Job(4)
    job.collective([0, 1])
    job.lead[1] = 0
    job.collective([0, 1]), job.collective([0, 2, 3])
    frames = ("/lib/site-packages/a.py", 1, "put"), ("/src/train.py", 28, "upload_metrics")
    job.ranks[1].threads = [ThreadRecord(101, True, frames)]
    for rank in 2, 3:
        job.ranks[rank].threads = [
            ThreadRecord(100 + rank, False, (("/src/train.py", 41, "step"),))
        ]
    shown = run("report", job.save(tmp_path)).splitlines()
    assert shown[:3] == [
        "Rank 1 is missing from all_reduce #2 of group [0, 1] (float32[4], train.py:41). "
        "Rank 0 waits there, for 60.0 s so far.",
        "Rank 1 has not arrived: it is in upload_metrics (train.py:28), holding the GIL.",
        "Ranks 2 and 3 wait for rank 0.",
    ]
    assert shown[shown.index("  Main thread of ranks 2 and 3:") + 1] == "    step (train.py:41)"


def test_a_cycle_is_a_deadlock_only_if_each_rank_is_known_to_wait(tmp_path):
    job = Job(4)
    for rank in range(3):
        job.enqueue(rank, sorted([rank, (rank + 1) % 3]), "barrier")
    job.enqueue(3, [0, 3], "barrier"), job.enqueue(1, [1, 3], "barrier")
    assert job.verdict(tmp_path) == ("deadlock", [0, 1, 2])
    job.ranks[2].calls[0] = job.ranks[2].calls[0]._replace(blocking=False)
    assert job.verdict(tmp_path) == ("unknown", [])


def test_a_moment_of_waiting_and_a_job_that_is_killed_whole_blame_nobody(tmp_path):
    job = Job(2)
    job.collective([0, 1]), job.enqueue(0, [0, 1], "all_reduce")
    job.ranks[0].end_ns, job.ranks[1].end_ns = 5 * STEP, 4 * STEP
    assert job.verdict(tmp_path) == ("none", [])
    job.ranks[0].state = job.ranks[1].state = "died"
    assert job.verdict(tmp_path) == ("unknown", [])


@pytest.mark.parametrize(
    ("oldest", "kind", "ranks"),
    [
        (["ncclDevKernel_AllReduce", "gemm", "ncclDevKernel_AllReduce"], "missing", [1]),
        (["ncclDevKernel_AllReduce"] * 3, "unknown", []),
        (["ncclDevKernel_AllReduce", "custom_all_reduce", "custom_all_reduce"], "unknown", []),
    ],
)
def test_a_collective_is_open_until_its_kernel_has_ended(tmp_path, oldest, kind, ranks):
    """Every host has made the call. Each device's second stream waits for its first."""
    (job := Job(3)).collective([0, 1, 2])
    common = {"state": "open", "tid": 9, "role": "plain", "domain": "device.stall", "line": None}
    common |= {"time_ns": 0, "age_ns": 60 * SECOND, "quiet_ns": 0}
    calls = [
        {**common, "pid": 100 + rank, "name": name}
        for rank, first in enumerate(oldest)
        for name in (first, "gemm" if first.startswith("nccl") else "ncclDevKernel_AllReduce")
    ]
    found = report(job.save(tmp_path, calls=calls))["verdict"]
    assert (found["kind"], found["ranks"]) == (kind, ranks)
    assert ("Rank 1's device has not finished gemm" in found["text"]) == (kind == "missing")


def test_a_wait_for_a_graphs_collective_is_no_work_and_leaves_the_verdict_open(tmp_path):
    events = [process(1, 0), process(2, 1)]
    for pid, work_us, wait_us in (1, 100, 900), (2, 990, 10):
        kernel = span("ncclDevKernel", work_us, 1000, "device.completed", 1 << 23, pid)
        half = work_us + wait_us // 2
        waits = (
            span("sync", work_us, half, "device", pid=pid),
            span("copy", half, 1000, "device", pid=pid),
        )
        events += [span("step", 0, work_us, pid=pid), kernel, *waits]
    (job := Job(2)).collective([0, 1])
    events.append(span("<graph>", 0, 0, "device"))
    found = report("--by", "rank", save(tmp_path / "job.json", events, job=as_json(job.ranks)))
    assert found["verdict"]["kind"] == "unknown" and "a graph replays" in found["verdict"]["text"]
    assert found["ranks"] == [
        {"rank": 1, "busy_us": 990, "collectives_us": 10},
        {"rank": 0, "busy_us": 100, "collectives_us": 900},
    ]


def test_two_ranks_that_disagree_are_both_named_and_shapes_may_differ(tmp_path):
    job = Job(2)
    for rank, tensors in enumerate(["float32[2,3]", "float32[6]"]):
        job.enqueue(rank, [0, 1], "all_reduce", tensors=tensors)
        job.enqueue(rank, [0, 1], "all_to_all", tensors=f"float32[{rank}]")
    assert job.verdict(tmp_path) == ("none", [])
    job.enqueue(0, [0, 1], "barrier"), job.enqueue(1, [0, 1], "all_reduce")
    assert job.verdict(tmp_path) == ("mismatch", [0, 1])


def test_a_rank_that_receives_from_anyone_is_not_blamed(tmp_path):
    job = Job(3)
    job.enqueue(0, [0, 1, 2], "recv"), job.enqueue(1, [0, 1], "barrier")
    assert job.verdict(tmp_path) == ("unknown", [])


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_keeps_the_record(tmp_path, suffix):
    job, victim = random_job(1, "missing")
    run("convert", job.save(tmp_path), path := tmp_path / f"other.{suffix}")
    assert report(path)["verdict"]["ranks"] == [victim]


def refusal(path, capfd):
    run("report", path, status=2)
    return capfd.readouterr().err


def test_a_damaged_record_is_refused(tmp_path, capfd):
    path = save(tmp_path / "t.json", [], job={"processes": [{"rank": "0"}], "stacks": []})
    assert "collectives and stacks is damaged" in refusal(path, capfd)


def dump(folder, rank, enqueued, completed):
    entries = [
        {
            **{"record_id": n, "pg_id": 0, "process_group": ("0", "default_pg"), "is_p2p": False},
            **{"collective_seq_id": n, "p2p_seq_id": 0, "profiling_name": "nccl:all_reduce"},
            **{"time_created_ns": n, "input_sizes": [[8]], "input_dtypes": ["Float"]},
            **{"state": "scheduled", "retired": False},
            "frames": [{"filename": "/src/train.py", "line": 7, "name": "step"}],
        }
        for n in range(completed + 1, enqueued + 1)
    ]
    status = {"last_enqueued_collective": enqueued, "last_completed_collective": completed}
    content = {"entries": entries, "pg_config": {"0": {"ranks": "[0, 1, 2]"}}}
    content["pg_status"] = {"0": status}
    path = folder / f"dump_{rank}"
    path.write_bytes(json.dumps(content).encode() if rank % 2 else pickle.dumps(content, 2))
    return path


@pytest.mark.parametrize(
    ("progress", "kind", "ranks"),
    [
        ([(6, 5), (5, 5), (6, 5)], "missing", [1]),
        ([(6, 6), (6, 6), (6, 5)], "missing", [2]),
        ([(6, 5), (6, 5), (6, 5)], "unknown", []),
        ([(6, 5), (6, 5)], "unknown", []),
        ([(6, 6), (6, 6), (6, 6)], "none", []),
    ],
)
def test_dumps_of_open_calls_as_pickles_and_as_json(tmp_path, progress, kind, ranks):
    found = report(*(dump(tmp_path, rank, *each) for rank, each in enumerate(progress)))["verdict"]
    assert (found["kind"], found["ranks"]) == (kind, ranks)
    assert ("#6 of group [0, 1, 2] (float32[8], train.py:7)" in found["text"]) == bool(ranks)


def test_nothing_in_a_pickle_is_run_and_a_damaged_one_is_refused(tmp_path, capfd):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    path = dump(tmp_path, 0, 6, 5)
    whole = path.read_bytes()
    path.write_bytes(pickle.dumps(MakesFolder()))
    assert "never run" in refusal(path, capfd) and not (tmp_path / "made").exists()
    for content in whole[:40], pickle.dumps([1]):
        path.write_bytes(content)
        assert f"cannot read {path}" in refusal(path, capfd)
    (tmp_path / "dump").write_bytes(whole)
    assert "must end with its rank" in refusal(tmp_path / "dump", capfd)


@pytest.mark.parametrize(("case", "ranks"), [("gpu_error_1st", [12]), ("lock_gil_1st", [9, 14])])
def test_real_hangs_under_nccl(case, ranks):
    if "SWITCHBOARD_PUBLIC_DATA" not in os.environ:
        pytest.skip("SWITCHBOARD_PUBLIC_DATA names no folder with NVIDIA's recordings")
    paths = sorted(Path(os.environ["SWITCHBOARD_PUBLIC_DATA"], "nccl-hangs", case).iterdir())
    found = report(*paths)["verdict"]
    assert (found["kind"], found["ranks"]) == ("missing", ranks)
    others = [path for path in paths if path.name != f"_dump_{ranks[0]}"]
    assert report(*others)["verdict"]["kind"] == "unknown"
