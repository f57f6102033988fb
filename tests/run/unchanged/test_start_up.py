"""A command leaves the first moves to its program, and attaches when that loads a runtime."""

import subprocess
import sys

import pytest
from support import FREE_THREADED, ROOT
from support.nvidia import build_stand_in

pytestmark = pytest.mark.slow

SAXPY = (ROOT / "docs/examples/saxpy.py").read_text()
COMMANDS = [["trace"], ["dump", "--nth", "1"], ["profile", "--nth", "1"]]
LOADED = """
import sys
print(*sorted({name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names))
maps = open("/proc/self/maps").read()
print(*[name for name in ("libcupti", "libOpenCL", "libtorch") if name in maps])
"""
BY_CTYPES = """
    import ctypes
    count = ctypes.c_uint()
    ctypes.{}("libOpenCL.so.1").clGetPlatformIDs(0, None, ctypes.byref(count))
"""
OTHER_THREAD = "\n    threading.Thread(target=threading.Event().wait, daemon=True).start()"

# The thread that attaches has its name by the time that it adds the domain.
UNTIL_ATTACHED = """
    from support import wait_until
    from switchboard._base.procfs import read
    names = lambda: [read(os.getpid(), f"task/{id}/comm") for id in os.listdir("/proc/self/task")]
    board = switchboard.default()
    wait_until(lambda: "opencl.runtime" in [each.name for each in board.domains])
    wait_until(lambda: b"sb-attach\\n" not in names())
"""


@pytest.mark.parametrize(
    "command",
    [*COMMANDS, ["trace", "--source", "opencl,nvtx", "--print"], ["trace", "--source", "torch"]],
    ids=" ".join,
)
def test_at_the_first_line_only_switchboard_is_loaded(cli, command):
    if "torch" in command:
        pytest.importorskip("torch")
    (cli.folder / "first.py").write_text(LOADED)
    plain = subprocess.check_output([sys.executable, cli.folder / "first.py"], text=True)
    found = cli(*command, "first.py", status=int(command[0] != "trace")).out
    extra = set(found.split()) - set(plain.split())
    assert {name for name in extra if "cython" not in name} <= {"switchboard", "sitecustomize"}


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
@pytest.mark.pyopencl
def test_modules_beside_the_script_are_the_programs_and_the_tool_still_works(cli, command):
    (cli.folder / "app").mkdir()
    for name in "attr", "attrs", "structlog":
        (cli.folder / "app" / f"{name}.py").write_text("OWNER = 'program'")
    script = f"import attr\n{SAXPY}\nimport attrs, structlog\nprint(attr.OWNER, attrs.OWNER)"
    (cli.folder / "app/main.py").write_text(script)
    done = cli(*command, "app/main.py")
    assert done.out.endswith("program program\n") and "saxpy" in done.err


def test_so_is_one_named_like_a_standard_module_that_we_use(cli):
    (cli.folder / "app").mkdir()
    (cli.folder / "app/weakref.py").write_text("OWNER = 'program'")
    (cli.folder / "app/main.py").write_text("import weakref; print(weakref.OWNER)")
    assert cli("trace", "app/main.py").out == "program\n"


def test_what_the_program_sets_before_its_imports_is_in_time(cli):
    pytest.importorskip("torch")
    script = """
        os.environ["OMP_NUM_THREADS"] = "1"
        import torch
        print(torch.get_num_threads(), type(torch.__loader__).__name__, torch.ones(1).item())
    """
    assert cli.trace(script, "--source", "torch").out == "1 SourceFileLoader 1.0\n"
    assert cli.events(name="aten.ones.default")


@pytest.mark.parametrize(
    "script", [BY_CTYPES.format("PyDLL"), OTHER_THREAD + BY_CTYPES.format("CDLL")]
)
def test_a_runtime_that_is_loaded_without_an_import_is_heard_from_its_first_call(cli, script):
    done = cli.trace(script, "--events", "opencl.runtime")
    assert len(cli.events(name="clGetPlatformIDs")) == 1 and "Not recorded" not in done.err


def test_where_waiting_could_deadlock_the_trace_says_what_it_missed(cli):
    script = OTHER_THREAD + BY_CTYPES.format("PyDLL") + UNTIL_ATTACHED + BY_CTYPES.format("CDLL")
    done = cli.trace(script, "--events", "opencl.runtime")
    heard = len(cli.events(name="clGetPlatformIDs"))
    if not (FREE_THREADED and heard == 2):  # With no GIL to hold it up, the attach may be in time.
        assert heard == 1 and "Not recorded: opencl: its first calls are missing" in done.err


def test_cuda_attaches_as_the_driver_starts_through_the_programs_own_cupti(cli):
    driver = build_stand_in(cli.folder)
    script = """
        import ctypes
        driver = ctypes.CDLL(sys.argv[1])
        driver.cuInit(0)
        driver.launch(ctypes.c_long(2))
    """
    cli.trace(script, arguments=[driver])
    assert len(cli.events(cat="device")) == 2
