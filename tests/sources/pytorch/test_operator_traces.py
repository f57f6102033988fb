"""These tests read what a trace and its reports show of a PyTorch program."""

import json
import re
import sys
from collections import Counter
from importlib.util import find_spec

import pytest
from support import run_python
from support.stuck import alarms_of

from switchboard.tools._text import duration

pytestmark = pytest.mark.slow

pytest.importorskip("torch")

TRAINING = """
    import gc, torch
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = torch.nn.ModuleList([torch.nn.Linear(64, 32), torch.nn.Tanh()])
        def forward(self, x):
            x = self.blocks[0](x)  # line 10
            return self.blocks[1](x)
    model = Model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(6):
        with torch.profiler.record_function("step"):
            model(torch.ones(step + 1, 64)).sum().backward()
            optimizer.step()
    torch.empty(1 << 20, dtype=torch.uint8)
    gc.collect()
"""
RANKS = """
    import torch, torch.distributed as dist
    began = time.monotonic()
    dist.init_process_group("gloo")
    dist.barrier()
    if dist.get_rank() == 1:
        with torch.profiler.record_function("load a batch"):
            while not os.path.exists("waiting"): time.sleep(0.01)
            {delay}
    kept = torch.ones(4)  # PyTorch 2.6 itself can deadlock if gloo's thread is left to free it
    work = dist.all_reduce(kept, async_op=True)
    open("waiting", "w").close(), work.wait()
    dist.destroy_process_group()
"""
TORCHRUN = "--", sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"
TORCHRUN += ("--local-addr=127.0.0.1",)


def by(cli, split, name, *options):
    rows = cli.rows("--by", split, *options, "run.json")
    return {row[split]: row for row in rows if row["name"] == name}


def test_many_modules_do_not_bury_the_table(cli):
    program = (
        "import torch; torch.nn.Sequential(*(torch.nn.Tanh() for _ in range(29)))(torch.ones(1))"
    )
    table = cli.trace(program, "--modules").err
    assert 0 < table.count("libtorch.module") <= 8 and "more rows: use report --sort" in table
    assert cli("report", "--sort=total", "run.json").out.count("libtorch.module") == 30


def test_modules_lines_shapes_and_memory_in_every_format(cli):
    others = ["run.pftrace"] + ["run.parquet"] * bool(find_spec("pyarrow"))
    outputs = [f"--output={name}" for name in others]
    table = cli.trace(TRAINING, "--shapes", "--modules", "--memory", "--stacks", *outputs).err
    _, operators, rest = table.split("\n\n")
    rows = [row for row in cli.rows("--sort", "self", "run.json") if row["domain"] == "libtorch.op"]
    # Any operator may come first, and a long name is shortened, so its row is known by its time.
    assert duration(rows[0]["self_us"] * 1000) in operators.splitlines()[2]
    assert "libtorch.range" not in operators
    whole = cli("report", "--sort=total", "run.json").out
    assert "gc of generation 2" in rest and "Optimizer.step#SGD.step" in whole
    assert re.search(r"libtorch.module +blocks.0 +host +6 ", whole)
    assert "Peak of tensor memory: 1.0 MiB" in rest
    assert by(cli, "module", "aten::addmm").keys() == by(cli, "module", "aten::mm").keys()
    assert by(cli, "module", "aten::mm").keys() == {"blocks.0"}
    assert by(cli, "module", "aten::tanh_backward").keys() == {"blocks.1"}
    assert by(cli, "line", "aten::mm").keys() == {f"{cli.folder}/app.py:10"}
    assert by(cli, "range", "aten::mm").keys() == {"step"}
    shapes = by(cli, "shape", "aten::tanh")
    assert {shape: row["allocated"] for shape, row in shapes.items()} == {
        f"float32[{rows},32]": rows * 32 * 4 for rows in range(1, 7)
    }
    assert max(event["args"]["bytes"] for event in cli.events(ph="C")) >= 1 << 20
    for split in ("module", "shape"):
        expected = cli("report", "--by", split, "run.json").out
        assert [cli("report", "--by", split, each).out for each in others] == [expected] * len(
            others
        )
    (line,) = by(cli, "line", "aten::mm", "--own", "torch.nn")
    assert "torch/nn/modules/linear.py:" in line
    assert "no line is in" in cli("report", "--by=line", "--own=troch", "run.json").err


def test_a_window_of_record_function_ranges_and_own_packages(cli):
    window = "--range", "step", "--skip", "2", "--count", "3"
    cli.trace(TRAINING, *window, "--shapes", "--stacks", "--own", "torch.nn")
    assert by(cli, "shape", "aten::tanh").keys() == {f"float32[{n},32]" for n in (3, 4, 5)}
    assert all("linear.py:" in line for line in by(cli, "line", "aten::addmm"))
    assert "--modules" in cli("report", "--by", "module", "run.json", status=2).err


def test_record_counts_as_torch_profilers_events_do_and_never_imports_torch(cli):
    script = """
        import collections, json, sys
        from switchboard.tools.trace import record
        with record(sys.argv[1] + "/early.json"):
            assert "torch" not in sys.modules
            import torch
        layer, x = torch.nn.TransformerEncoderLayer(8, 2, 16), torch.ones(3, 2, 8)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            with record(sys.argv[1] + "/run.json"):
                layer(x).sum().backward()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            layer.zero_grad()
            layer(x).sum().backward()
        names = [event.name() for event in profile.profiler.kineto_results.events()]
        print(json.dumps(collections.Counter(names)))
    """
    done = run_python(script, cli.folder)
    ours = Counter(event["name"] for event in cli.events(cat="libtorch.op"))
    assert ours == json.loads(done.stdout)
    assert "imported inside the block" in done.stderr


@pytest.mark.unsanitized
def test_a_collective_lasts_until_its_work_ends_and_names_the_slow_rank(cli):
    delay = "time.sleep(0.6 + 4 * (time.monotonic() - began))"  # It outweighs any earlier wait.
    cli("trace", "-o", "run.json", *TORCHRUN, cli.program(RANKS.format(delay=delay)))
    (loading,) = cli.events(name="load a batch")
    first = min(cli.events(name="gloo:all_reduce"), key=lambda event: event["ts"])
    assert first["pid"] != loading["pid"]
    assert first["ts"] + first["dur"] > loading["ts"] + loading["dur"]
    assert by(cli, "rank", "gloo:all_reduce")[0]["total_us"] == pytest.approx(first["dur"], abs=1)
    assert "The others waited for rank 1." in cli("report", "--by", "rank", "run.json").out


@pytest.mark.unsanitized
def test_a_stuck_collective_shows_who_waits_and_what_the_other_rank_does(cli):
    program = cli.program(RANKS.format(delay="sys.stdin.read()"))
    options = "--ring", "4M", "--stuck", "2s", "--stacks", "-o", "hang-{rank}.json"
    message = r"stuck\? {} .* open for .*, in rank {}"
    with alarms_of(cli, *options, *TORCHRUN, program) as alarms:
        both = message.format("gloo:all_reduce", 0), message.format("load a batch", 1)
        paths = alarms.next_snapshot(*both)
        alarms.finish()
    shown = cli("report", *paths).out
    assert "Rank 1 is missing from all_reduce #2 of group [0, 1] (float32[4], app.py:" in shown
    assert re.search(r"Rank 1 has not arrived: it has been in load a batch \(.*app.py:9\)", shown)


def test_work_on_a_device_is_credited_to_the_operator_around_its_launch(cli, tmp_path_factory):
    from support.nvidia import build_stand_in

    stand_in = build_stand_in(tmp_path_factory.mktemp("cupti"))
    cli.environment["LD_PRELOAD"] = str(stand_in)
    script = """
        import torch
        from support.nvidia import StandIn
        cupti, library = StandIn(sys.argv[1]), torch.library.Library("mine", "DEF")
        library.define("scale(Tensor x, int launches) -> Tensor")
        library.impl("scale", lambda x, launches: (cupti.launch(launches), x.clone())[1], "CPU")
        torch.ops.mine.scale(torch.ones(2), 3), torch.ops.mine.scale(torch.ones(2), 2)
        cupti.launch(1)
    """
    table = cli.trace(script, "--source", "cuda,libtorch", arguments=[stand_in]).err
    times = {row["name"]: row["device_us"] for row in cli.rows("run.json") if row["device_us"]}
    assert times == {"mine::scale": 5}  # each of the stand-in's kernels takes a microsecond
    assert re.search(r"mine::scale .* 5.0 us\n", table)
