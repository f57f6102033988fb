"""Two gloo ranks train under DDP and FSDP2. One job runs every scenario: it is slow to start."""

import json

import pytest
from support import run_python

torch = pytest.importorskip("torch")
WAYS = ["ddp", "fsdp"] if hasattr(torch.cpu.Stream, "record_event") else ["ddp"]
pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]

JOB = """
import json, os, sys, torch, torch._dynamo, torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh
from switchboard.tools.watch import Watcher

def model_for(way):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 7), nn.Tanh(), nn.Linear(7, 1))
    if way == "ddp":
        return nn.parallel.DistributedDataParallel(model)
    for each in model[0], model:
        fully_shard(each, mesh=init_device_mesh("cpu", (2,)))
    return model

def train(model, between):
    optimizer = torch.optim.SGD(model.parameters())
    for step in range(4):
        between(step, model(torch.randn(4, 8))).mean().backward()
        optimizer.step(), optimizer.zero_grad()

def spoil(step, y):
    return torch.where(y > 9, (y - 9).sqrt(), y) if (dist.get_rank(), step) == (1, 2) else y

def watch_shards():
    model = model_for("fsdp")
    shard = model[2].weight
    with Watcher() as watcher:
        watcher.watch(model, name="model", gradients=True)
        train(model, lambda step, y: (step == 2 and shard.detach().mul_(2), y)[1])
        model[0].bias.detach().add_(1)
    return [[c.name, c.kind, c.culprit] for c in watcher.changes]

def corrupt_one_rank(rank, folder):
    weight, gradient = torch.ones(8), torch.ones(8)
    sharded = distribute_tensor(torch.zeros(4), init_device_mesh("cpu", (2,)), [Shard(0)])
    with Watcher(output=folder + "/rank-{rank}") as watcher:
        watcher.watch(weight, name="weight")
        watcher.watch(sharded, name="sharded", when="overrun")
        dist.all_reduce(gradient)
        sharded.add_(1)
        if rank == 1:
            weight[3:].mul_(gradient[3:])
        dist.barrier()
    rows = map(json.loads, open(f"{folder}/rank-{rank}/index.jsonl"))
    dumped = [row["operation"] for row in rows if row["changed"] and row["name"] == "weight"]
    return gradient[0].item(), [[c.culprit, c.element] for c in watcher.changes], dumped

def main(rank, folder, *ways):
    os.environ.update(RANK=str(rank), GLOO_SOCKET_IFNAME="lo")
    store = dist.FileStore(f"{folder}/store", 2)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=2)
    found = {"corrupted": corrupt_one_rank(rank, folder)}
    for way in ways:
        for name, between in ("healthy", lambda _, y: y), ("spoilt", spoil):
            model = model_for(way)
            with Watcher() as watcher:
                watcher.watch_nonfinite()
                train(model, between)
            found[f"{way} {name}"] = [[c.rank, c.step, c.cause, str(c)] for c in watcher.changes]
    if "fsdp" in ways:
        found["watched"] = watch_shards()
    with open(f"{folder}/{rank}.json", "w") as file:
        json.dump(found, file)
    # Gloo's threads take the GIL to free tensors, which races with the end of a group or of Python.
    store.set(f"done {rank}", ""), store.wait(["done 0", "done 1"])
    os._exit(0)

torch.multiprocessing.start_processes(main, sys.argv[1:], 2, start_method="fork")
"""


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    # With this, glibc fills new memory with 0xff, so whatever is not yet written is a NaN.
    run_python(JOB, folder, *WAYS, timeout=280, MALLOC_PERTURB_="256")
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


def test_a_corruption_on_one_of_two_ranks(ranks):
    culprit = "aten.mul_.Tensor"
    assert [each["corrupted"] for each in ranks] == [[2, [], []], [2, [[culprit, [3]]], [culprit]]]


@pytest.mark.parametrize("way", WAYS)
def test_each_rank_gives_its_own_reason_and_the_right_step(ranks, way):
    assert [each[f"{way} healthy"] for each in ranks] == [[], []]
    (*received, text), (*made, origin) = (each[f"{way} spoilt"][0] for each in ranks)
    assert received == [0, 2, "received"] and text.startswith("rank 0: nan came from another")
    assert made == [1, 2, "computed"] and origin.startswith("rank 1: aten.sqrt.default made nan")
    assert "sent to other ranks" in origin
    causes = {cause for each in ranks for _, _, cause, _ in each[f"{way} spoilt"][1:]}
    assert causes <= {"received"}


@pytest.mark.skipif("fsdp" not in WAYS, reason="this PyTorch's FSDP2 does not run on the CPU")
def test_a_watch_goes_on_under_fsdp(ranks):
    assert ranks[0]["watched"] == [
        ["model.2.weight", "changed", "aten.mul_.Tensor"],
        ["model.0.bias", "changed", "aten.add_.Tensor"],
    ]
