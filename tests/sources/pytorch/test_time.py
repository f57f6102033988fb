"""A trace tells where a PyTorch program's time went. A stall lasts until it has been sampled."""

import json
import textwrap

import pytest
from support import run_python

pytest.importorskip("torch")
pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]

STALL = """
import glob, torch
def stall(name):
    files = os.environ["SWITCHBOARD_RUNS"] + "/**/samples"
    seen = lambda: sum(open(f).read().count(f'"{name}"') for f in glob.glob(files, recursive=True))
    goal = seen() + 5
    while seen() < goal:
        yield
"""


def summary_of(cli):
    return json.loads(cli("report", "--format=json", "run.json").out)["summary"]


def test_a_stall_a_workers_line_a_recompile_and_a_leak_are_named(cli):
    source = """
        class Data(torch.utils.data.Dataset):
            def __len__(self): return 12
            def __getitem__(self, i):
                for _ in stall("__getitem__") if i == 1 else (): time.sleep(0.5)
                return torch.ones(5 if i == 8 else 4, 64)
        def upload():
            for _ in stall("upload"): time.sleep(0.5)
        model, kept = torch.nn.Linear(64, 64), []
        optimizer = torch.optim.SGD(model.parameters())
        squash = torch.compile(lambda x: x.tanh(), backend="eager", dynamic=False)
        for step, x in enumerate(torch.utils.data.DataLoader(Data(), None, num_workers=1)):
            if step == 2: torch.compiler.reset()
            squash(model(x)).sum().backward()
            optimizer.step()
            kept.append(torch.ones(256))
            if step == 5: upload()
    """
    table = cli.trace(STALL + textwrap.dedent(source), "--memory").err
    summary = summary_of(cli)
    assert sum(summary["phases"].values()) == pytest.approx(summary["wall_us"])
    assert (summary["steps"]["count"], summary["steps"]["found_by"]) == (12, "optimizer")
    assert [(each["step"], bool(each["reason"])) for each in summary["compiles"]] == [
        (0, False),
        (2, False),
        (8, True),
    ]
    assert "size mismatch" in summary["compiles"][2]["reason"] and " in step 8, " in table
    assert [each["bytes_per_step"] for each in summary["held"] if each["bytes_per_step"]] == [1024]
    (timing,) = cli.events(name="switchboard_format")[0]["args"]["overview"]["timings"]
    lines = {(each["phase"], each["place"].split()[-1]) for each in timing["lines"]}
    assert {("python", "upload"), ("data", "__getitem__")} <= lines
    assert max(map(len, table.splitlines())) <= 100


@pytest.mark.parametrize("is_training", [False, True])
def test_skip_and_count_go_by_steps(cli, is_training):
    source = f"""
        import torch
        model, loss = torch.nn.Linear(4, 4), torch.nn.MSELoss()
        optimizer = torch.optim.SGD(model.parameters()) if {is_training} else None
        for step in range(8):
            for _ in range({1 + is_training}):
                y = model(torch.ones(4))
                loss(y, y.detach()).backward()
            with torch.profiler.record_function(f"step {{step}}"): pass
            if optimizer: optimizer.step()
    """
    cli.trace(source, "--skip=3", "--count=2")
    names = [each["name"] for each in cli.events(cat="libtorch.range")]
    assert [name for name in names if name.startswith("step")] == ["step 3", "step 4"]
    steps = summary_of(cli)["steps"]
    assert (steps["count"], steps["found_by"]) == (2, "optimizer" if is_training else "model")


def test_two_models_stay_apart_and_a_module_has_its_own_python(cli):
    source = """
        import torch
        class Slow(torch.nn.Module):
            def forward(self, x):
                time.sleep(0.05)
                return x
        maker = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh())
        judge = torch.nn.Sequential(torch.nn.Sigmoid(), Slow())
        judge(maker(torch.ones(4)))
    """
    cli.trace(source, "--modules")
    found = json.loads(cli("report", "--format=json", "--by=module", "run.json").out)
    modules = {row["name"]: row["module"] for row in found["rows"]}
    assert (modules["aten::linear"], modules["aten::sigmoid"]) == ("0", "Sequential#2.0")
    python = {row["module"]: row["python_us"] for row in found["modules"]}
    assert python["Sequential#2.1"] >= 45_000  # The sleep and the trace have different clocks.


def test_a_block_gives_its_result_and_leaves_tracebacks_and_compiled_code_alone(tmp_path):
    script = """
        import os, sys, traceback, torch
        from switchboard.tools.trace import load, record
        graphs = []
        model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU())
        backend = lambda graph, _: graphs.append(graph) or graph
        early, late = torch.compile(model, backend=backend), torch.compile(
            lambda x: model(x) + 1, backend=backend, fullgraph=True)
        def failure():
            try:
                model(torch.ones(5))
            except RuntimeError:
                return traceback.format_exc()
        plain, x = failure(), torch.ones(4)
        with record(sys.argv[1]) as result:
            assert failure() == plain
            for _ in range(3): early(x)
        early(x), late(x)
        with record(): early(x), late(x)
        assert len(graphs) == 2
        saved = load(sys.argv[1])
        assert (result.summary, repr(result)) == (saved.summary, repr(saved))
        with record() as result:
            for _ in range(3): model(x)
        assert result.summary["steps"]["count"] == len(result.steps) == 3
        assert result.summary["phases"]["startup"] == 0 and "aten::addmm" in result._repr_html_()
        assert result.to_pandas().set_index("name")["count"]["aten::relu"] == 3
    """
    pytest.importorskip("pandas", reason="needs the extra readers")
    done = run_python(textwrap.dedent(script), str(tmp_path / "run.json"))
    assert "not recorded" not in done.stderr  # as of CUDA, whose library the first block has tried
