"""The verdict on real jobs: PyTorch's, and those of a source of the program's own."""

import json
import os
import shutil
import signal
from contextlib import suppress
from importlib.util import find_spec

import gloo_job
import pytest
from support import wait_until

from switchboard.tools.trace._job.records import from_json

with_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")

OWN_SOURCE = """
    from switchboard.sources.collective import Collective
    call = switchboard.default().add_domain("collective", ["call"])["call"]
    def all_reduce(rank, sequence):
        call.emit(Collective("all", (0, 1), rank, sequence, "all_reduce", None, "", None, True))
    def wait_for_the_snapshot():
        while not os.path.exists("hang-1.json"): time.sleep(0.01)
    rank = int(os.fork() > 0)
    for sequence in range(1, 2001 + (rank == 0)):
        all_reduce(rank, sequence)
    wait_for_the_snapshot()
    os.wait() if rank else os._exit(0)
"""


def verdict_of(cli, *paths):
    return json.loads(cli("report", "--format", "json", *paths).out)["verdict"]


def run_job(cli, shape, fault, seed, *options):
    """Return the verdict on the job's trace, or on a snapshot if it hangs."""
    command = "trace", *options, "-o", "run.json", gloo_job.__file__, shape, fault, seed
    if fault in ("none", "late", "died", "mismatch"):
        cli(*command)
        return verdict_of(cli, "run.json")

    def stands_still():
        cli("snapshot", job.pid, "-o", "now.json")
        found.update(verdict_of(cli, "now.json"))
        return found["kind"] not in ("none", "late")

    found = {}
    with cli.start(*command, start_new_session=True) as job:
        try:
            wait_until((cli.folder / "planted").exists, 100)
            wait_until(stands_still, 100)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
    for folder in cli.folder.glob(".switchboard-*"):
        shutil.rmtree(folder)
    return found


@with_torch
@pytest.mark.slow
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("shape", "fault", "seed"),
    [
        ("groups", "late", 1),
        ("pipeline", "died", 5),
        ("ddp", "missing", 7),
        ("returns-at-once", "missing", 5),
    ],
)
def test_a_planted_fault_is_named(cli, shape, fault, seed):
    found = run_job(cli, shape, fault, seed, "--light")
    assert (found["kind"], found["ranks"]) == (fault, [gloo_job.plan(seed)[0]]), found["text"]
    assert ("in upload_metrics (gloo_job.py:" in found["text"]) == (fault == "missing")
    assert ("holding the GIL" in found["text"]) == (fault == "missing")
    assert "libtorch.op" not in cli("report", "now.json" if fault == "missing" else "run.json").out


def assert_agreement(folder):
    with open(folder / "run.json") as file:
        job = json.load(file)["traceEvents"][0]["args"]["job"]
    records = from_json(job)
    assert sorted(each.rank for each in records) == [0, 1, 2]
    for record in records:
        entries = json.loads((folder / f"recorder_{record.rank}.json").read_text())["entries"]
        theirs = [(e["process_group"][0], e["collective_seq_id"]) for e in entries]
        assert [call[:2] for call in record.calls if not call.is_pair] == theirs


@with_torch
@pytest.mark.slow
@pytest.mark.unsanitized
def test_groups_and_numbers_are_those_of_pytorchs_own_recorder(cli):
    assert run_job(cli, "groups", "none", 3)["kind"] == "none"
    assert_agreement(cli.folder)


@with_torch
@pytest.mark.slow
@pytest.mark.unsanitized
def test_calls_give_what_they_give_unwatched_and_a_timeout_is_marked(cli):
    script = """
        import datetime, torch, torch.distributed as dist
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        rank = int(os.fork() == 0)
        dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
        dense, sparse = torch.ones(2), torch.ones(2).to_sparse()
        with torch.inference_mode():
            dist.all_reduce(dense), dist.all_reduce(sparse)
        assert dense.tolist() == sparse.to_dense().tolist() == [2, 2]
        if rank == 0:
            dist.all_reduce(torch.ones(2, device="meta"))  # which reaches no other rank
            try: dist.broadcast(dense, group_src=5)
            except (RuntimeError, ValueError) as error: print("refused")
        group = dist.new_group([0, 1])
        dist.barrier()
        while rank and not os.path.exists("gave up"): time.sleep(0.05)
        if rank: os._exit(0)
        options = dist.AllreduceOptions()
        options.timeout = datetime.timedelta(seconds=1.5)
        try: group.allreduce([dense], options).wait()
        except RuntimeError: print("timed out")
        open("gave up", "w").close(), os.wait()
    """
    assert cli.trace(script).out == "refused\ntimed out\n"
    rows = cli.rows("run.json", "--by", "rank")
    assert {r["rank"]: r["failed"] for r in rows if r["name"] == "gloo:all_reduce"} == {0: 1, 1: 0}
    found = verdict_of(cli, "run.json")
    assert found["ranks"] == [1] and "all_reduce #1 of group [0, 1]" in found["text"]


@pytest.mark.unsanitized
def test_any_source_can_feed_it_and_stuck_needs_no_open_call(cli):
    said = cli("trace", "--stuck", "3s", "-o", "hang-{rank}.json", cli.program(OWN_SOURCE)).err
    assert "stuck? no event has come from rank" in said
    found = verdict_of(cli, "hang-0.json", "hang-1.json")
    assert (found["kind"], found["ranks"]) == ("missing", [1])
    assert "all_reduce #2001" in found["text"]
    assert "it is in wait_for_the_snapshot (app.py:9)" in found["text"]
    assert verdict_of(cli, "hang-0.json")["kind"] == "unknown"
