"""The two profilers of docs/examples."""

import sysconfig

import pytest
from support import ROOT, compile_library, run_python
from support.nvidia import build_stand_in

EXAMPLES = ROOT / "docs/examples"
RUN = "import runpy, sys; sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"


@pytest.fixture(scope="module")
def cprofiler(tmp_path_factory):
    """The folder that holds the module. tests/system/install builds it by its setup.py."""
    folder = tmp_path_factory.mktemp("cprofiler")
    python_h = f"-I{sysconfig.get_paths()['include']}"
    compile_library(EXAMPLES / "cprofiler/cprofiler.c", folder / "cprofiler.so", python_h)
    return folder


def test_the_c_profiler_counts_every_span_of_many_threads(cprofiler, native):
    script = """
        import sys, time, pytest, switchboard, support
        sys.path.append(sys.argv[1])
        import cprofiler
        native, board = support.Native(sys.argv[2]), switchboard.default()
        with pytest.raises(RuntimeError, match="db"):
            cprofiler.start("db")
        db = board.add_domain("db", {"query": 0, "sleep": 1, "unused": 2, "far": 70_000})
        for _ in range(2):
            cprofiler.start("db")
            native.join(native.start(native.find(board, "db", "query"), 4, 10_000, spans=True))
            began = time.monotonic_ns()
            with db["sleep"].span():
                time.sleep(0.01)
            took = time.monotonic_ns() - began
            db["far"].emit()
            table = cprofiler.stop()
            counts = {name: calls for name, (calls, _) in table.items()}
            assert counts == {"query": 40_000, "sleep": 1, "(others)": 1}, counts
            assert 10_000_000 <= table["sleep"][1] <= took and not db["query"].active
    """
    run_python(script, cprofiler, native.path)


@pytest.mark.pyopencl
def test_the_c_profiler_on_opencl(cprofiler):
    script = """
        import runpy, sys
        sys.path.append(sys.argv[1])
        import cprofiler
        cprofiler.start("opencl.runtime", source="opencl")
        runpy.run_path(sys.argv[2])
        calls, ns = cprofiler.stop()["clEnqueueNDRangeKernel"]
        assert calls == 6 and ns > 0
    """
    run_python(script, cprofiler, EXAMPLES / "saxpy.py")


def only_row(done):
    launches, failed, host, device, kernel = done.stderr.splitlines()[-1].split(maxsplit=4)
    assert float(host) > 0 and float(device) > 0
    return kernel, int(launches), int(failed)


@pytest.mark.pyopencl
def test_the_python_profiler_on_opencl():
    done = run_python(RUN, EXAMPLES / "kernel_profiler.py", "opencl", EXAMPLES / "saxpy.py")
    assert only_row(done) == ("saxpy", 6, 0) and "step 6: y = 13.0" in done.stdout


def test_the_python_profiler_on_cuda_when_the_program_exits_early(tmp_path):
    mapped = f"import ctypes; ctypes.CDLL({str(build_stand_in(tmp_path))!r})"
    (program := tmp_path / "app.py").write_text(f"{mapped}.launch(5); raise SystemExit(3)")
    done = run_python(
        f"{mapped}; {RUN}", EXAMPLES / "kernel_profiler.py", "cuda", program, status=3
    )
    assert only_row(done) == ("scale(float*, int)", 5, 0)
