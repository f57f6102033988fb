import ctypes
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import SANITIZERS, Native, compile_library

from switchboard import Switchboard

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# These need spin or a sanitizer, and run when they are named.
collect_ignore = ["system/races/test_spin.py"]
if not SANITIZERS:
    collect_ignore.append("system/races/test_sanitized.py")


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="fail a test that skips, unless it needs a GPU"
    )
    parser.addoption(
        "--without", action="append", default=[], help="a package whose absence excuses a skip"
    )
    parser.addoption("--emulated", action="store_true", help="this runs under qemu-user")
    parser.addoption(
        "--full-soak", action="store_true", help="run tests/system/soak at its full size"
    )


def pytest_configure(config):
    # A shell starts a background job with SIGINT ignored, which every child would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "handler_errors: handlers on the `board` fixture may raise")
    config.addinivalue_line("markers", "unsanitized: cannot run under a sanitizer's runtime")
    config.addinivalue_line("markers", "pyopencl: needs the GIL, since pyopencl does")
    config.addinivalue_line("markers", "unemulated(limit): that limit of qemu-user's stops it")


def pytest_runtest_setup(item):
    if item.config.getoption("--emulated") and (marker := item.get_closest_marker("unemulated")):
        pytest.skip(f"qemu-user {marker.args[0]}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    marks = {"unsanitized"} if SANITIZERS else set()
    if getattr(sys.flags, "gil", None) == 0:
        marks.add("pyopencl")
    left_out = {item for item in items if any(map(item.get_closest_marker, marks))}
    items[:] = [item for item in items if item not in left_out]
    config.hook.pytest_deselected(items=list(left_out))


def refuse_skip(node, report):
    if report.skipped and node.config.getoption("--no-skips") and "gpu" not in node.keywords:
        reason = report.longrepr[2]
        if not any(package in reason.lower() for package in node.config.getoption("--without")):
            report.outcome = "failed"
            report.longrepr = f"a skip is not allowed here: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return refuse_skip(item, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return refuse_skip(collector, (yield))


@pytest.fixture(scope="session", autouse=True)
def own_recordings(tmp_path_factory):
    """So that the tests neither see nor remove the developer's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWITCHBOARD_RECORDINGS", str(tmp_path_factory.mktemp("recordings")))
        patch.setenv("TMPDIR", os.environ.get("TMPDIR") or str(tmp_path_factory.mktemp("tmp")))
        yield


@pytest.fixture
def emulator(request):
    """The words that go before a program that the test has compiled."""
    return ["emulate"] if request.config.getoption("--emulated") else []


@pytest.fixture
def board(request, caplog):
    """A handler that raises fails the test, but for `1 / 0`, with which tests do so on purpose."""
    board = Switchboard()
    yield board
    assert board.flush()
    if not request.node.get_closest_marker("handler_errors"):
        for record in caplog.get_records("call") + caplog.records if board.stats().errors else ():
            if hasattr(record, "handler") and record.exc_info[0] is not ZeroDivisionError:
                raise record.exc_info[1]


@pytest.fixture
def db(board):
    return board.add_domain("db", ["connect", "query", "quit"])


@pytest.fixture
def query(db):
    return db["query"]


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    """Compiles a file of tests/support/native once, and gives the library's path."""
    folder = tmp_path_factory.mktemp("native")

    def library(source, *flags):
        path = folder / f"{source.partition('.')[0]}.so"
        return path if path.exists() else compile_library(source, path, *flags)

    return library


@pytest.fixture(scope="session")
def system_headers():
    if not Path("/usr/include/CL/cl_icd.h").exists():
        pytest.skip("needs the OpenCL headers and loader (Debian: ocl-icd-opencl-dev)")


@pytest.fixture(scope="session")
def system_platform(system_headers):
    """A C program needs this to use OpenCL, since pip's simulator serves pyopencl alone."""
    if not any(Path("/etc/OpenCL/vendors").glob("*.icd")):
        pytest.skip("needs an OpenCL platform for the system's loader (Debian: pocl-opencl-icd)")


@pytest.fixture(scope="session")
def native(libraries):
    return Native(libraries("emitter.c"))


@pytest.fixture(scope="session")
def stress_library(libraries):
    return libraries("stress.c", *([f"-fsanitize={SANITIZERS}", "-g1"] if SANITIZERS else []))


@pytest.fixture
def counter():
    return ctypes.c_long()
