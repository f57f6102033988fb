"""These test `switchboard watch`. They are few, since each takes seconds to import PyTorch."""

import json
import os
import sys
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.slow

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs torch")

MODEL = """
import torch
from torch import nn

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
        self.head = nn.Linear(2, 2)
        self.head.weight = self.encoder[1].weight

    def loss(self, x):
        return self.head(self.encoder(x)).sum()
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "say what to watch"),
        (["--nonfinite", "--gradients"], "--gradients goes with --tensor"),
        (["--nonfinite", "--dump-nums", "0"], "--dump-nums goes with --tensor"),
        (["--tensor", "*", "--content"], "give -o"),
        (["--tensor", "*", "--dump-nums", "-2"], "0 or more"),
        (["--tensor", "*", "-o", "."], "index.jsonl exists"),
        (["--nonfinite", "-o", "index.jsonl/calls"], "cannot write to"),
    ],
)
def test_bad_options_are_refused_before_the_program_runs(cli, arguments, message):
    (cli.folder / "index.jsonl").touch()
    done = cli("watch", *arguments, cli.program("print('ran')"), status=2)
    assert message in done.err and done.out == ""


@pytest.mark.parametrize(("ending", "status"), [("", 2), ("sys.exit(5)", 5)])
def test_a_program_without_a_framework_loads_none_and_is_no_all_clear(cli, ending, status):
    program = cli.program(f"print({{'numpy', 'torch'}} & set(sys.modules))\n{ending}")
    done = cli("watch", "--nonfinite", program, status=status)
    assert done.out == "set()\n" and "nothing was watched" in done.err


@needs_torch
@pytest.mark.unsanitized
def test_a_healthy_program_keeps_its_status_and_hears_what_was_let_pass(cli):
    script = """
model, scaler = Model(), torch.amp.GradScaler("cpu", init_scale=2.0**127)
optimizer = torch.optim.SGD(model.parameters())
scaler.scale(model.loss(torch.ones(8, 2)) * 4).backward()
scaler.step(optimizer), scaler.update(), optimizer.zero_grad()
torch.compile(model.encoder, backend="eager", fullgraph=True)(torch.ones(2)).sum().backward()
optimizer.step()
print(torch.arange(2.0).log().exp().tolist())
loader = torch.utils.data.DataLoader([0], num_workers=1, collate_fn=lambda _: torch.zeros(1) / 0)
print([batch.nan_to_num().item() for batch in loader])
sys.exit(3)
"""
    done = cli("watch", "--nonfinite", "--tensor", "*", cli.program(MODEL + script), status=3)
    assert done.out == "[0.0, 1.0]\n[0.0]\n"
    lines = done.err.splitlines()
    assert all(line.startswith("switchboard: ") for line in lines), done.err
    for words in (
        "no NaN or infinity mattered",
        "no write to the watched tensors, but for the optimizer's",
        "which the GradScaler skipped (1 of 1 steps)",
        "aten.log.default at app.py:23 made -inf in 1 call, and the program discarded it",
        "made nan in a data loader's worker",
    ):
        assert words in done.err


@needs_torch
@pytest.mark.unsanitized
def test_it_stops_the_rank_that_made_the_nan_and_saves_its_call(cli):
    script = """
def main(rank):
    os.environ["RANK"] = str(rank)
    model = Model()
    model.encoder[0].weight.data.fill_(3e38 * rank)
    try:
        model.loss(torch.ones(2)).backward()
    except Exception:
        pass
    print("rank", rank, "went on", flush=True)

for rank in 0, 1:
    child = torch.multiprocessing.get_context("fork").Process(target=main, args=[rank])
    child.start(), child.join()
"""
    done = cli("watch", "--nonfinite", "-o", "calls", cli.program(MODEL + script), status=1)
    assert done.out == "rank 0 went on\n"
    assert "module    encoder.0 (Linear)\n  line      app.py:15\n" in done.err
    assert "found: rank 1, pid " in done.err and "stopped there" in done.err
    (saved,) = os.listdir(cli.folder / "calls")
    assert f"calls/{saved}\n" in done.err


@needs_torch
@pytest.mark.unsanitized
def test_who_writes_the_parameters_of_a_childs_models(cli):
    script = """
import gc, weakref
model, teacher = Model(), Model()
optimizer = torch.optim.SGD(model.parameters())
for step in range(3):
    (model.loss(torch.ones(2)) + teacher.loss(torch.ones(2))).backward()
    optimizer.step()
    model.encoder[0].weight.data.mul_(0.5), model.encoder[0].bias.data.add_(1)
teacher.head.weight.data.zero_()
alive, teacher = weakref.ref(teacher), None
print(alive())
"""
    globs = "--tensor", "encoder.*.weight", "--tensor", "0.bias"
    child = "--", "sh", "-c", f'"$0" {cli.program(MODEL + script)}; true', sys.executable
    done = cli("watch", *globs, "-o", "dumps", "--dump-nums", "1", *child, status=1)
    assert done.out == "None\n" and done.err.count("encoder.0.weight was changed by") == 1
    assert done.err.splitlines()[-3:] == [
        "switchboard: found: encoder.0.weight changed by aten.mul_.Tensor at app.py:23 (3 times)",
        "switchboard: found: Model#2.encoder.1.weight changed by aten.zero_.default at app.py:24",
        "switchboard: no tensor matched '0.bias': a glob is for the whole name, so try '*.0.bias'",
    ]
    rows = map(json.loads, (cli.folder / "dumps/index.jsonl").read_text().splitlines())
    assert len({row["name"] for row in rows}) == 4
