"""NVIDIA's real driver library starts our injection before it finds that there is no GPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import compile_program
from support.nvidia import WHEELS

from switchboard.sources.cuda import _INJECTION

pytestmark = pytest.mark.unsanitized
DRIVER = Path(sys.prefix, "cuda-driver/cuda-compat/libcuda.so.1")  # `make test` fetches it
NO_DEVICE = 100
# As root the driver would make its device node, and leave it in /dev.
CONFINED = ["setpriv", "--bounding-set=-mknod"] if os.geteuid() == 0 else []

PROGRAM = """
    import ctypes
    def is_loaded(): return "sources/cuda/injection" in open("/proc/self/maps").read()
    {before}
    driver, _ = ctypes.{loader}(sys.argv[1]), ctypes.CDLL(sys.argv[2])
    print(is_loaded(), driver.cuInit(0), is_loaded())
"""
THREAD = "threading.Thread(target=threading.Event().wait, daemon=True).start()"


@pytest.fixture(autouse=True)
def without_a_device():
    if not DRIVER.exists():
        pytest.skip("needs conda-forge's cuda-compat-impl")
    if os.path.exists("/proc/driver/nvidia"):
        pytest.skip("cuda-compat-impl is for a machine without a GPU")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loader", "before"),
    [("CDLL", ""), ("CDLL", THREAD), ("PyDLL", THREAD)],
    ids=["alone", "beside a thread", "with the GIL"],
)
def test_the_source_attaches_as_the_driver_starts_and_says_why_cupti_refuses(cli, loader, before):
    cupti = WHEELS / "cu13/lib/libcupti.so.13"
    program = cli.program(PROGRAM.format(loader=loader, before=before))
    done = cli("trace", "--", *CONFINED, sys.executable, program, DRIVER, cupti)
    assert done.out == f"False {NO_DEVICE} True\n"
    assert re.search(r"cuda: .*(CUPTI cannot subscribe|does not answer).*NVIDIA GPU", done.err)
    assert "first calls" not in done.err


@pytest.mark.slow
def test_the_injection_does_nothing_in_a_process_without_python(tmp_path):
    (source := tmp_path / "start.c").write_text(
        "int cuInit(unsigned); int main(void) { return cuInit(0); }"
    )
    program = compile_program(source, tmp_path / "start", DRIVER, f"-Wl,-rpath,{DRIVER.parent}")
    variables = os.environ | {"CUDA_INJECTION64_PATH": _INJECTION, "LD_DEBUG": "files"}
    done = subprocess.run([*CONFINED, program], env=variables, capture_output=True, text=True)
    assert done.returncode == NO_DEVICE and f"calling init: {_INJECTION}" in done.stderr
    assert "libcupti" not in done.stderr and "libpython" not in done.stderr
