"""Each scenario has a process and a timeout, so a crash or a hang costs only its own test."""

import os
import shutil
import subprocess
import sys
import textwrap
import time

import pytest
from processes import DEADLINE, NO_GPU, run_bounded
from support import SLOWDOWN, TESTS
from support.cuda import SKIPPED
from support.nvidia import build_stand_in

SECONDS = float(os.environ.get("SWITCHBOARD_GPU_TIMEOUT", 60 * SLOWDOWN))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "gpu" in item.fixturenames:
            item.add_marker(pytest.mark.gpu)


@pytest.fixture(scope="session")
def gpu():
    check = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    if not shutil.which("nvidia-smi"):
        pytest.skip(NO_GPU)
    if subprocess.run([sys.executable, "-c", check], capture_output=True, timeout=120).returncode:
        pytest.skip(f"{NO_GPU}, and a CUDA build of PyTorch")


@pytest.fixture(scope="session")
def program(gpu, tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    library = tmp_path_factory.mktemp("cuda") / "program.so"
    flags = ["-arch=native", "-shared", "-Xcompiler", "-fPIC"]
    subprocess.run(
        ["nvcc", *flags, TESTS / "support/native/cuda_program.cu", "-o", library], check=True
    )
    return library


@pytest.fixture
def scenario(tmp_path, record_property):
    """Runs a script in the test's folder. What it prints goes into the report."""

    def run(script, *arguments):
        seconds = min(SECONDS, float(os.environ.get(DEADLINE, "inf")) - time.time())
        if seconds <= 0:
            pytest.fail("there was no time left to run it", pytrace=False)
        (tmp_path / "scenario.py").write_text(textwrap.dedent(script))
        path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-X", "faulthandler", "scenario.py", *map(str, arguments)]
        variables = {"PYTHONPATH": path, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        done = run_bounded(command, seconds, cwd=tmp_path, env=os.environ | variables)
        if done.status == SKIPPED:
            pytest.skip(done.out.strip())
        record_property("printed", done.out.strip())
        if done.status != 0:
            pytest.fail(f"{done.ending}\n{done.err}", pytrace=False)

    return run


@pytest.fixture
def on_gpu(gpu, scenario):
    return scenario


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    return build_stand_in(tmp_path_factory.mktemp("cupti"))


@pytest.fixture(params=[pytest.param("gpu", marks=pytest.mark.gpu), "stand_in"])
def on_both(request, scenario):
    """For scripts that use only the driver. Running them on the stand-in too keeps them correct."""
    library = request.getfixturevalue(request.param)
    first = f"import ctypes; ctypes.CDLL({str(library)!r})" if library else "import torch"
    return lambda *parts: scenario("\n".join([first, *map(textwrap.dedent, parts)]))
