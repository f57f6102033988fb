import shutil
import subprocess
import sys

import pytest
from support import TESTS


@pytest.fixture(scope="session")
def gpu():
    if not shutil.which("nvidia-smi"):
        pytest.skip("needs an NVIDIA GPU")
    check = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    if subprocess.run([sys.executable, "-c", check], capture_output=True).returncode:
        pytest.skip("needs a GPU and a CUDA build of PyTorch")


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    library = tmp_path_factory.mktemp("cuda") / "program.so"
    flags = ["-arch=native", "-shared", "-Xcompiler", "-fPIC"]
    subprocess.run(["nvcc", *flags, TESTS / "native/cuda_program.cu", "-o", library], check=True)
    return library
