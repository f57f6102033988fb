"""Every figure is a ratio to a peer, with the two measured in alternating rounds."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from natives import Natives, build
from rows import HEADINGS, Row

from switchboard import Switchboard

ROOT = Path(__file__).parents[1]
RELEASE = "b3e6a16"


class Peer(NamedTuple):
    """`run` does one batch, and returns the nanoseconds of one operation.

    The target is to be `faster` times as fast, or to take at most `within` times as long.
    """

    name: str
    run: object
    faster: float | None = None
    within: float | None = None


ROWS = []


def row(path, ours, peer, theirs):
    target, met = "", None
    if peer.faster:
        target, met = f"{peer.faster:g}× faster", theirs / ours >= peer.faster
    elif peer.within:
        target, met = f"at most {peer.within:g}×", ours / theirs <= peer.within
    return Row(path, target, met, peer=peer.name, ours=ours, theirs=theirs)


@pytest.fixture
def race(benchmark):
    """Single threads are compared by their minima. A minimum would hide contention."""

    def race(path, run, *peers, rounds=200, statistic=min):
        peers = [Peer(*peer[:2], **peer[2]) for peer in peers]
        ours, theirs = [], {peer: [] for peer in peers}

        def run_peers():
            for peer in peers:
                theirs[peer].append(peer.run())

        benchmark.pedantic(lambda: ours.append(run()), setup=run_peers, rounds=rounds)
        benchmark.extra_info["ns"] = statistic(ours)
        for peer, times in theirs.items():
            benchmark.extra_info[f"{peer.name}, ns"] = statistic(times)
            ROWS.append(row(path, statistic(ours), peer, statistic(times)))

    return race


@pytest.fixture
def report():
    """For a figure that is a count, not a time."""

    def report(path, figure, target, met):
        ROWS.append(Row(path, target, bool(met) if target else None, figure=figure))

    return report


@pytest.fixture(scope="session")
def natives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    build(folder)
    return Natives(folder)


@pytest.fixture(scope="session")
def release():
    """A built copy of the release before the fast path took several handlers."""
    folder = ROOT / ".checks" / f"release-{RELEASE}"
    if not any(folder.glob("switchboard/**/*.so")):
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
        if archive.returncode:
            pytest.skip(f"needs the commit {RELEASE} in git's history")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
        build = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
        subprocess.run(build, cwd=folder, check=True)
    return folder


@pytest.fixture
def board():
    return Switchboard()


def pytest_addoption(parser):
    parser.addoption("--rows", help="a file to add each row to, as a line of JSON")


def pytest_sessionfinish(session):
    if path := session.config.getoption("--rows"):
        with open(path, "a") as file:
            file.writelines(json.dumps(each._asdict()) + "\n" for each in ROWS)
    if any(each.met is False for each in ROWS):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("each figure beside its peer's")
    lines = [HEADINGS, *(each.cells() for each in ROWS)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in lines:
        terminalreporter.line("  ".join(map(str.ljust, cells, widths)).rstrip())
    if missed := sum(each.met is False for each in ROWS):
        terminalreporter.line(f"\nFAILED: {missed} of the targets were missed", red=True)
