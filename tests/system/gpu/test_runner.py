"""`make test-gpu` itself. `make rehearse-gpu` runs all of it, without a network."""

import os
import zipfile

import pytest
import run
from dependencies import supply
from support import ROOT

SAMPLES = """
    import pytest
    def test_crash(scenario): scenario("import ctypes; ctypes.string_at(8)")
    def test_hang(scenario): scenario("import os, time; os.fork(); time.sleep(600)")
    def test_lack(scenario): scenario("import sys; print('needs two devices'); sys.exit(77)")
    def test_good(scenario): scenario("import os; print(os.environ['PYTHONPATH'])")
    def test_no_gpu(): pytest.skip("needs an NVIDIA GPU")
"""


@pytest.mark.offline
def test_the_build_and_its_dependencies_work(scenario):
    scenario("""
        import subprocess, sys, cuda.pathfinder, numpy, switchboard
        board = switchboard.default()
        query = board.add_domain("db", ["query"])["query"]
        board.register("db", "query", lambda event: 1 / 0)
        query.emit()  # the error is logged through structlog
        assert board.stats().errors == 1
        with open("app.py", "w") as file:
            file.write("import switchboard as s; s.default().add_domain('db', ['q'])[0].emit()")
        command = [sys.executable, "-m", "switchboard", "trace", "--events", "db", "app.py"]
        table = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "db" in table.split() and "nothing was recorded" not in table, table
    """)


@pytest.fixture
def outcome(tmp_path, monkeypatch):
    """Runs those of the samples, and gives the exit status and the report."""
    (tmp_path / "test_samples.py").write_text(SAMPLES.replace("\n    ", "\n"))
    path = [str(ROOT / "tests/system/gpu"), str(ROOT / "tests"), "/the/callers/own"]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(path))

    def outcome(chosen, seconds=200):
        report = run.Report(tmp_path / "report.txt")
        # By their ids, since -k would also match the names of the folders around them.
        samples = [f"{tmp_path}/test_samples.py::test_{name}" for name in chosen.split(" or ")]
        arguments = ["-p", "conftest", *samples]
        run.run_pytest(report, arguments, seconds, tmp_path)
        return report.conclude(), (tmp_path / "report.txt").read_text()

    return outcome


@pytest.mark.unsanitized
def test_it_goes_on_after_a_crash_and_a_hang(outcome, monkeypatch):
    monkeypatch.setenv("SWITCHBOARD_GPU_TIMEOUT", "2")
    status, text = outcome("crash or hang or good")
    assert status == 1 and text.endswith("FAILED: 2 failed, 1 passed\n")
    assert "crashed: Segmentation fault" in text and "timed out after 2 s" in text
    assert "/the/callers/own" in text


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("chosen", "status", "last"),
    [
        ("good or lack", 0, "PASSED: 1 passed, 1 skipped"),
        ("good or no_gpu", 1, "FAILED: 1 passed, 1 skipped for want of a GPU"),
        ("lack", 1, "FAILED: 1 skipped"),
    ],
)
def test_it_passes_only_if_something_ran_and_nothing_lacked_a_gpu(outcome, chosen, status, last):
    found, text = outcome(chosen)
    assert (found, text.splitlines()[-1]) == (status, last)


def test_only_what_the_caller_lacks_is_unpacked_and_the_rest_is_named(tmp_path):
    for name, tag, needs in [
        ("attrs-999", "py3-none-any", []),
        ("numpy-999", "py3-none-any", []),
        ("absent-1", "py3-none-any", ["numpy>=999", "foreign", "optional; extra == 'more'"]),
        ("foreign-1", "cp27-cp27m-win32", []),
    ]:
        lines = [f"Version: {name.split('-')[1]}", *(f"Requires-Dist: {each}" for each in needs)]
        with zipfile.ZipFile(tmp_path / f"{name}-{tag}.whl", "w") as wheel:
            wheel.writestr(f"{name}.dist-info/METADATA", "\n".join(lines))
    assert supply(["attrs", "absent"], tmp_path, tmp_path / "site") == ["foreign"]
    assert sorted(os.listdir(tmp_path / "site")) == ["absent-1.dist-info", "numpy-999.dist-info"]
