"""The verdict is given on real jobs: PyTorch's, and those of a source of the program's own."""

import json
import os
import shutil
import signal
from contextlib import suppress
from importlib.util import find_spec

import gloo_job
import pytest
from support import PATIENCE, wait_until
from support.stuck import alarms_of

from switchboard.tools.trace._job.records import from_json

with_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")

OWN_SOURCE = """
    from switchboard.sources.collective import CALLBACKS, DOMAIN, LAYOUTS, Collective
    call = switchboard.default().add_domain(DOMAIN, CALLBACKS, layouts=LAYOUTS)["call"]
    rank = int(os.fork() > 0)
    def train():
        for sequence in range(1, 2001 + (rank == 0)):
            call.emit(Collective("all", (0, 1), rank, sequence, "all_reduce", None, "", None, True))
        sys.stdin.read()
    train()
    os.wait() if rank else os._exit(0)
"""


def verdict_of(cli, *paths):
    return json.loads(cli("report", "--format", "json", *paths).out)["verdict"]


def run_job(cli, shape, fault, seed, *options):
    """Return the verdict on the job's trace, or on a snapshot if it hangs."""
    command = "trace", *options, "-o", "run.json", gloo_job.__file__, shape, fault, seed
    if fault in ("none", "late", "pause", "died", "mismatch"):
        cli(*command)
        return verdict_of(cli, "run.json")

    def stands_still():
        cli("snapshot", job.pid, "-o", "now.json")
        found.update(verdict_of(cli, "now.json"))
        print(found["text"])  # Until all stand still, any rank may be behind for a while.
        is_placed = fault != "missing" or "holding the GIL" in found["text"]
        return (
            found["kind"] == {"stopped": "missing"}.get(fault, fault)
            and is_placed
            and (found["ranks"] == gloo_job.culprits(fault, seed))
        )

    found = {}
    with cli.start(*command, start_new_session=True) as job:
        try:
            wait_until((cli.folder / "planted").exists, PATIENCE)
            wait_until(stands_still, PATIENCE)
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
        ("pipeline", "died", 5),
        ("ddp", "missing", 7),
        ("returns-at-once", "missing", 5),
    ],
)
def test_a_planted_fault_is_named(cli, shape, fault, seed):
    found = run_job(cli, shape, fault, seed, "--light")
    assert (found["kind"], found["ranks"]) == (fault, gloo_job.culprits(fault, seed)), found["text"]
    assert ("in upload_metrics (gloo_job.py:" in found["text"]) == (fault == "missing")
    assert ("holding the GIL" in found["text"]) == (fault == "missing")
    assert "libtorch.op" not in cli("report", "now.json" if fault == "missing" else "run.json").out


@with_torch
@pytest.mark.slow
@pytest.mark.unsanitized
def test_the_late_rank_is_named_first_and_the_numbers_are_those_of_pytorchs_recorder(cli):
    found = run_job(cli, "groups", "pause", 1, "--light")
    assert found["kind"] == "late"
    assert found["text"].startswith(f"The others waited for rank {gloo_job.plan(1)[0]}.")
    assert_agreement(cli.folder)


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
def test_calls_give_what_they_give_unwatched_and_a_timeout_is_marked(cli):
    script = """
        import datetime, torch, torch.distributed as dist
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        show = lambda event: print(*event.data._asdict().values())
        switchboard.default().register("collective", "failed", show, pending=True)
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
        other = dist.new_group([0, 1])
        dist.send(dense, 0, other) if rank else dist.recv(dense, 1, other)
        dist.barrier()
        while rank and not os.path.exists("gave up"): time.sleep(0.05)
        if rank: os._exit(0)
        options = dist.AllreduceOptions()
        options.timeout = datetime.timedelta(seconds=1.5)
        try: group.allreduce([dense], options).wait()
        except RuntimeError: switchboard.default().flush(), print("timed out")
        try: dist.irecv(dense, 1, other).wait(datetime.timedelta(seconds=0.1))
        except RuntimeError: switchboard.default().flush(), print("timed out")
        open("gave up", "w").close(), os.wait()
    """
    failures = "1 1 all_reduce None\ntimed out\n2 2 recv 1\ntimed out\n"
    assert cli.trace(script).out == "refused\n" + failures
    rows = cli.rows("run.json", "--by", "rank")
    assert {r["rank"]: r["failed"] for r in rows if r["name"] == "gloo:all_reduce"} == {0: 1, 1: 0}
    assert [(r["count"], r["failed"]) for r in rows if r["name"] == "gloo:recv"] == [(2, 1)]
    found = verdict_of(cli, "run.json")
    assert found["ranks"] == [1] and "all_reduce #1 of group [0, 1]" in found["text"]


@pytest.mark.slow_native
@pytest.mark.unsanitized
def test_any_source_can_feed_it_and_stuck_needs_no_open_call(cli):
    options = "--stuck", "3s", "-o", "hang-{rank}.json"
    with alarms_of(cli, *options, cli.program(OWN_SOURCE)) as alarms:
        found = {"text": ""}
        while "all_reduce #2001" not in found["text"] or "app.py:10" not in found["text"]:
            found = verdict_of(cli, *(paths := alarms.next_snapshot(r"stuck\? no event has come")))
        alarms.finish()
    assert "stuck? no event has come from rank" in alarms.said
    assert (found["kind"], found["ranks"]) == ("missing", [1])
    assert "it is in train (app.py:10)" in found["text"]
    assert verdict_of(cli, paths[0])["kind"] == "unknown"


def test_a_launcher_that_a_scheduler_has_numbered_writes_no_other_machines_file(cli):
    script = """
        import subprocess
        query.emit(os.environ.get("RANK", "launcher"))
        for rank in () if "RANK" in os.environ else "23":
            subprocess.run([sys.executable, "app.py"], env=os.environ | {"RANK": rank}, check=True)
    """
    cli.environment["SLURM_PROCID"] = "1"
    cli("trace", "--events", "db", "--ring", "1M", "-o", "{rank}.json", cli.program(script))
    found = {
        path.name: {event["args"]["data"] for event in cli.events(path.name, cat="db")}
        for path in cli.folder.glob("*.json")
    }
    assert found == {"2.json": {"2", "launcher"}, "3.json": {"3"}}
