import ctypes

import pytest
from hypothesis import settings
from support import Native, compile_library

from switchboard import Switchboard

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="fail a test that skips, unless it needs a GPU"
    )


def refuse_skip(node, report):
    if report.skipped and node.config.getoption("--no-skips") and "gpu" not in node.keywords:
        report.outcome = "failed"
        report.longrepr = f"a skip is not allowed here: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return refuse_skip(item, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return refuse_skip(collector, (yield))


@pytest.fixture
def board():
    board = Switchboard()
    yield board
    assert board.flush()


@pytest.fixture
def db(board):
    return board.add_domain("db", ["connect", "query", "quit"])


@pytest.fixture
def query(db):
    return db["query"]


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    """Compiles a file of tests/native once, and gives the library's path."""
    folder = tmp_path_factory.mktemp("native")

    def library(source, *flags):
        path = folder / f"{source.partition('.')[0]}.so"
        return path if path.exists() else compile_library(source, path, *flags)

    return library


@pytest.fixture(scope="session")
def native(libraries):
    return Native(libraries("emitter.c"))


@pytest.fixture
def counter():
    return ctypes.c_long()
