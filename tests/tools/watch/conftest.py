import ctypes
import sys

import pytest
from support.cli import cli  # noqa: F401
from support.shared_board import board, listen, pocl, tool  # noqa: F401

from switchboard.tools.watch import Watcher


@pytest.fixture(autouse=True)
def operators(board):  # noqa: F811
    """The watcher leaves the torch source attached, and other tests finalize it."""
    source = board.attach("torch") if "torch" in sys.modules else None
    if source:
        source.reenable()
    yield
    if source:
        source.finalize()


@pytest.fixture(scope="session")
def fill(libraries):
    """This C function writes one element more than it is asked to."""
    fill = ctypes.CDLL(str(libraries("overrun.c"))).fill
    fill.argtypes = [ctypes.c_void_p, ctypes.c_long, ctypes.c_float]
    return fill


@pytest.fixture
def watcher():
    with Watcher() as watcher:
        yield watcher


@pytest.fixture(autouse=True)
def no_handler_fails(caplog):
    """The board logs a handler's error and goes on, so a test that expects silence would pass."""
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []
