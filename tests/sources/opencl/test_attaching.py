"""Each scenario needs a process in which OpenCL has not started."""

import subprocess
import sys

import pytest
from support import ROOT, compile_library, run_python

pytestmark = pytest.mark.pyopencl

REFUSED = """
    import os, pytest, switchboard
    board = switchboard.default()
    with pytest.raises(switchboard.SourceError) as raised:
        board.attach("opencl")
    assert board.domains == () and "OPENCL_LAYERS" not in os.environ
    print(raised.value)
"""
HEARS_PYOPENCL = """
    import switchboard
    board, seen = switchboard.default(), []
    source = board.attach("opencl")
    board.register("opencl.runtime", "clGetPlatformIDs", seen.append)
    import pyopencl
    pyopencl.get_platforms()
    assert board.flush() and seen
"""


@pytest.mark.parametrize("first", ["pass", "import pyopencl"])
def test_it_attaches_before_or_after_the_import(first):
    run_python(f"\n    {first}{HEARS_PYOPENCL}")


def test_attaching_does_not_start_the_runtime():
    run_python("""
        import os, switchboard
        source = switchboard.default().attach("opencl")
        assert source.status == switchboard.SourceStatus(attached=True)
        assert len(os.listdir("/proc/self/task")) == 1
    """)


def test_too_late_is_an_error_whose_cure_works():
    started = "\n    import pyopencl; pyopencl.get_platforms()"
    message = run_python(started + REFUSED).stdout
    assert "too late" in message
    run_python(started + HEARS_PYOPENCL, OPENCL_LAYERS=message.split("OPENCL_LAYERS=")[1].strip())


def test_no_platform_is_an_error(c_program, tmp_path):
    hide_pyopencl = "\n    import sys; sys.modules['pyopencl'] = None"
    assert (
        "no platform" in run_python(hide_pyopencl + REFUSED, OCL_ICD_VENDORS=str(tmp_path)).stdout
    )


def test_a_loader_without_layers_is_an_error(tmp_path):
    (source := tmp_path / "old.c").write_text("void clGetExtensionFunctionAddress(void) {}\n")
    old = compile_library(source, tmp_path / "libOpenCL.so.1")
    done = run_python("\n    import ctypes, sys; ctypes.CDLL(sys.argv[1])" + REFUSED, old)
    assert f"{old} does not support layers" in done.stdout


def test_it_is_inert_in_a_child_only_if_it_had_started():
    run_python("""
        import os, pytest, switchboard, pyopencl
        board, seen = switchboard.default(), []
        source = board.attach("opencl")
        board.register("opencl.runtime", "clGetPlatformIDs", seen.append)
        for started in (False, True):
            seen.clear()
            if (child := os.fork()) == 0:
                with board.suspended():
                    pass
                pyopencl.get_platforms()
                assert board.flush() and bool(seen) == source.status.attached != started
                if started:
                    with pytest.raises(switchboard.SourceError, match="spawn"):
                        board.attach("opencl")
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
            pyopencl.get_platforms()
            assert board.flush() and seen
    """)


def test_make_runs_example_shows_both_handlers_and_the_silence():
    example = ROOT / "docs/examples/share_opencl.py"
    output = subprocess.check_output([sys.executable, example], text=True)
    before, silent, after = output.replace("reenable()", "finalize()").split("finalize()")
    assert [part.count("device.launch") for part in (before, silent, after)] == [2, 0, 2]
    assert "step 4: y = 9.0" in silent and "Python" not in silent
    assert "4 clEnqueueNDRangeKernel" in after
