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
def c_program(libraries, system_platform):
    return libraries("opencl_program.c", "-lOpenCL")
