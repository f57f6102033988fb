from pathlib import Path

import pytest

import switchboard
from switchboard import ALL, SourceError


@pytest.fixture(scope="session", autouse=True)
def source():
    """A runtime attaches once in a process, so these tests share the default board."""
    try:
        return switchboard.default().attach("opencl")
    except SourceError as error:
        pytest.skip(str(error))


@pytest.fixture
def board():
    board = switchboard.default()
    before = board.stats()
    yield board
    assert board.flush() and board.stats() == before


@pytest.fixture
def tool(board):
    with board.subscriber("test") as tool:
        yield tool


@pytest.fixture
def listen(board, tool):
    """Gives a function that returns the events since it was last called."""

    def listen(domain, callback=ALL, **options):
        events = []
        tool.register(domain, callback, lambda event: events.append(event.copy()), **options)

        def taken():
            assert board.flush()
            return [events.pop(0) for _ in range(len(events))]

        return taken

    return listen


@pytest.fixture(scope="session")
def system_headers():
    if not Path("/usr/include/CL/cl_icd.h").exists():
        pytest.skip("needs the OpenCL headers and loader (Debian: ocl-icd-opencl-dev)")


@pytest.fixture(scope="session")
def c_program(libraries, system_headers):
    if not any(Path("/etc/OpenCL/vendors").glob("*.icd")):
        pytest.skip("needs an OpenCL platform for the system's loader (Debian: pocl-opencl-icd)")
    return libraries("opencl_program.c", "-lOpenCL")
