"""Every figure is a ratio to a peer, with the two measured in alternating rounds."""

import json

import pytest
from natives import Natives, build
from rows import HEADINGS, Row

from switchboard import Switchboard

ROWS = []


def add_row(path, peer, ours, theirs):
    ROWS.append(Row(path, ours / theirs, peer, ours, theirs))


@pytest.fixture
def race(benchmark):
    """Time our way and its peers. Each runs one batch, and returns one operation's nanoseconds.

    A peer is its name and that function. Single threads are compared by their minima. With more, a
    minimum would hide contention.
    """

    def race(path, run, *peers, rounds=200, statistic=min):
        ours, theirs = [], {name: [] for name, _ in peers}

        def run_peers():
            for name, peer in peers:
                theirs[name].append(peer())

        benchmark.pedantic(lambda: ours.append(run()), setup=run_peers, rounds=rounds)
        benchmark.extra_info["ns"] = statistic(ours)
        for name, times in theirs.items():
            benchmark.extra_info[f"{name}, ns"] = statistic(times)
            add_row(path, name, statistic(ours), statistic(times))

    return race


@pytest.fixture
def compare():
    """Report the median of several processes, given our time and the peer's in each."""

    def compare(path, peer, pairs):
        add_row(path, peer, *sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2])

    return compare


@pytest.fixture
def report():
    """Report a figure in words, with the number that its guard bounds from above."""
    return lambda path, figure, cost: ROWS.append(Row(path, float(cost), figure=figure))


@pytest.fixture(scope="session")
def natives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    build(folder)
    return Natives(folder)


@pytest.fixture
def board():
    return Switchboard()


def pytest_addoption(parser):
    parser.addoption("--rows", help="a file to add each row to, as a line of JSON")


def pytest_sessionfinish(session):
    if path := session.config.getoption("--rows"):
        with open(path, "a") as file:
            file.writelines(json.dumps(each._asdict()) + "\n" for each in ROWS)
    if any(each.fault for each in ROWS):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("each figure beside its peer's")
    lines = [HEADINGS, *(each.cells() for each in ROWS)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in lines:
        terminalreporter.line("  ".join(map(str.ljust, cells, widths)).rstrip())
    for each in ROWS:
        if each.fault:
            terminalreporter.line(f"FAILED: {each.name}: {each.fault}.", red=True)
