import textwrap
from functools import cache

import pytest
from support import run_python
from support.cli import cli  # noqa: F401
from support.cuda import assemble
from support.nvidia import WHEELS, StandIn, build_stand_in
from support.shared_board import board, listen, tool  # noqa: F401

import switchboard

PRELUDE = """
import ctypes, os, sys, threading, time, numpy as np, pytest, switchboard
from pathlib import Path
from support.cuda import *
from support.nvidia import StandIn
from switchboard.tools.kernels import *
from switchboard.tools.watch import Watcher
cupti, board = StandIn(sys.argv[1]), switchboard.default()
two, three = (f"{sys.argv[2]}/times{factor}.cubin" for factor in (2, 3))
os.chdir(sys.argv[3])
app = Program()
"""
ENDING = """
assert cupti["illegal_calls"] == cupti["runs_of_unloaded_code"] == board.stats().errors == 0
"""


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Gives the stand-in for that version of CUPTI, or else for the newest."""

    @cache
    def build(version):
        major, flags = 12 if 0 < version < 100 else 13, [f"-DVERSION={version}"] * bool(version)
        return build_stand_in(tmp_path_factory.mktemp("cupti"), major, *flags)

    return lambda version=0: build(version)


@pytest.fixture(scope="session")
def cubins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cubins")
    for factor in (2, 3):
        assemble(WHEELS / "cuda_nvcc/bin/ptxas", folder, factor)
    return folder


@pytest.fixture
def run(library, cubins, tmp_path):
    """Runs a script after PRELUDE, in a process with a stand-in of its own."""

    def run(script, version=0):
        whole = PRELUDE + textwrap.dedent(script) + ENDING
        (tmp_path / "scenario.py").write_text(whole)  # so that a traceback shows its lines
        start = "import runpy, sys; runpy.run_path(sys.argv[3] + '/scenario.py')"
        return run_python(start, library(version), cubins, tmp_path)

    return run


@pytest.fixture(scope="session")
def stand_in(library):
    started = StandIn(library())
    started.lib.cuInit(0)
    # By its path, since an earlier test of this process may have loaded the real CUPTI.
    switchboard.default().attach("cuda", library=started.path)
    return started


@pytest.fixture
def cuda(stand_in):
    source = switchboard.default().attach("cuda")
    stand_in["finalizations"] = stand_in["unsafe_finalizations"] = 0
    yield source
    assert source.status.attached and source.status.library == str(stand_in.path)
