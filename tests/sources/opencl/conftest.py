from pathlib import Path

import pytest
from support.shared_board import board, listen, pocl, tool  # noqa: F401

import switchboard
from switchboard import SourceError


@pytest.fixture(scope="session", autouse=True)
def source():
    try:
        return switchboard.default().attach("opencl")
    except SourceError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def system_headers():
    if not Path("/usr/include/CL/cl_icd.h").exists():
        pytest.skip("needs the OpenCL headers and loader (Debian: ocl-icd-opencl-dev)")


@pytest.fixture(scope="session")
def c_program(libraries, system_headers):
    if not any(Path("/etc/OpenCL/vendors").glob("*.icd")):
        pytest.skip("needs an OpenCL platform for the system's loader (Debian: pocl-opencl-icd)")
    return libraries("opencl_program.c", "-lOpenCL")
