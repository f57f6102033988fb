"""PyTorch beside a device: autograd's own thread, its allocator, and its own profiler."""

import json
from collections import Counter

import pytest
from made_traces import report
from support.cli import Cli
from support.nvidia import build_stand_in

pytest.importorskip("torch")
pytestmark = pytest.mark.slow

PROGRAM = """
    import torch
    from support.cuda import Program
    from support.nvidia import StandIn
    from torch.profiler import profile, record_function
    cupti, app = StandIn(sys.argv[1]), Program()  # It allocates 1024 bytes.
    app.get("cuMemAlloc_v2", 20 << 20)

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            app.get("cuMemAlloc_v2", 300)
            return x * 2

        @staticmethod
        def backward(context, gradient):
            cupti.launch()
            return gradient * 2

    def elsewhere(function, *arguments):
        (thread := threading.Thread(target=function, args=arguments)).start()
        thread.join()

    weight, one = torch.ones(3, requires_grad=True), torch.ones(())
    for name in "first", "second":
        loss = Scale.apply(weight).sum()
        with record_function(name):
            elsewhere(loss.backward, one)
            elsewhere(cupti.launch)

    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.GELU(), torch.nn.Linear(8, 2))
    optimizer, batch = torch.optim.SGD(model.parameters(), 0.1), torch.ones(5, 4)
    with profile(record_shapes=True) as profiler, record_function("both"):
        for _ in range(3):
            torch.cat([model(batch)] * 2).sum().backward()
            optimizer.step()
    profiler.export_chrome_trace("theirs.json")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("run"))
    stand_in = build_stand_in(cli.folder)
    cli.environment["LD_PRELOAD"] = str(stand_in)
    sources = "--source", "cuda", "--source", "libtorch"
    cli.trace(PROGRAM, *sources, "--shapes", arguments=[stand_in])
    return cli.folder


def test_the_thread_of_a_backward_pass_takes_its_callers_range(folder):
    rows = report("--by", "range", folder / "run.json")["rows"]
    kernels = {row["range"]: row["count"] for row in rows if row["name"].startswith("scale")
               if row["clock"] == "device"}  # fmt: skip
    assert kernels == {"first": 1, "second": 1, "(no range)": 2}
    for name in "ScaleBackward", "SumBackward0", "aten::expand":
        assert {"first", "second"} <= {row["range"] for row in rows if row["name"] == name}


def test_the_device_is_in_the_summary(folder):
    found = report(folder / "run.json")
    copying, computing = found["devices"]  # The stand-in runs each for a microsecond.
    assert (copying["device"], copying["busy_us"], copying["idle_us"]) == ("cuda device 0", 1, 0)
    assert (computing["device"], computing["busy_us"]) == ("cuda device 1", 4)
    assert {"python", "launch"} <= {each["cause"] for each in computing["idle_causes"]}


def test_what_pytorch_keeps_is_no_leak(folder):
    assert report(folder / "run.json")["never_freed"] == [{"line": None, "count": 1, "bytes": 1024}]


@pytest.mark.parametrize("by", ["name", "shape"])
def test_the_profilers_trace_of_the_same_run_has_the_same_counts(folder, by):
    """Ours has the whole program, so it is cut to the range that the profiler saw."""
    events = json.loads((folder / "run.json").read_text())["traceEvents"]
    (both,) = (each for each in events if each["name"] == "both")
    inside = [each for each in events if 0 <= each.get("ts", 0) - both["ts"] <= both["dur"]]
    (ours := folder / "cut.json").write_text(json.dumps({"traceEvents": [events[0], *inside]}))

    def counts(path):
        found = Counter()
        for row in report("--by", by, path)["rows"]:
            if row["domain"] in ("libtorch.op", "libtorch.range"):
                # The profiler does not give the types of a list's tensors.
                shape = "" if "[?" in row[by] or row[by].startswith("[") else row[by]
                found[row["domain"], row["name"], shape] += row["count"]
        return found

    assert counts(ours) == counts(folder / "theirs.json") and counts(ours).total() > 200
