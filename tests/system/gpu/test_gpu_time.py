"""A GPU's time in our trace, beside torch.profiler's trace of the same program."""

PROGRAM = """
import contextlib, sys, time, torch
from torch.profiler import profile, record_function
model, batch = torch.nn.Linear(2048, 2048).cuda(), torch.ones(2048, 2048, device="cuda")
def step():
    loss = model(batch).sum()
    with record_function("backward pass"):
        loss.backward()
    torch.cuda.synchronize()
step(), step()
with profile() if sys.argv[1:] else contextlib.nullcontext() as profiler:
    for _ in range(5):
        with record_function("step"):
            time.sleep(0.1)
            step()
if profiler:
    profiler.export_chrome_trace(sys.argv[1])
"""


def test_busy_time_and_the_cause_of_idle_time_agree_with_the_profiler(on_gpu, tmp_path):
    (tmp_path / "app.py").write_text(PROGRAM)
    script = """
    import json, subprocess, sys
    def run(*arguments):
        return subprocess.check_output([sys.executable, *arguments])
    run("app.py", "theirs.json")
    run("-m", "switchboard", "trace", "-o", "whole.json", "app.py")
    run("-m", "switchboard", "trace", "-o", "ours.json", "--range", "step", "app.py")
    whole, ours, theirs = (
        json.loads(run("-m", "switchboard", "report", "--by", "range", "--format", "json", name))
        for name in ("whole.json", "ours.json", "theirs.json")
    )
    assert whole["never_freed"] == [], whole["never_freed"]
    for found in ours, theirs:
        (device,) = found["devices"]
        print(device)
        assert device["idle_causes"][0]["cause"] == "python" and device["idle_us"] > 400_000
        ranges = {row["range"] for row in found["rows"] if row["clock"] == "device"}
        assert ranges == {"step", "backward pass"}, ranges
    assert 0.5 < ours["devices"][0]["busy_us"] / theirs["devices"][0]["busy_us"] < 2
    """
    on_gpu(script)
