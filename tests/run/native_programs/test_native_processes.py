"""The commands find every process that uses a runtime, whatever it is written in."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from support import ROOT
from support.nvidia import includes

import switchboard

pytestmark = pytest.mark.unsanitized  # a sanitized library loads only into a sanitized program


def launches(cli, name="fill"):
    return cli.events(cat="device", name=name, ph="X")


def test_a_native_program_is_traced_under_its_own_name(cli, app):
    done = cli("trace", "-o", "run.json", "--", app)
    rows = {row["clock"]: row["count"] for row in cli.rows("run.json") if row["name"] == "fill"}
    assert rows == {"host": 2, "device": 2} and "Not recorded" not in done.err
    names = [each["args"]["name"] for each in cli.events(name="process_name")]
    assert any("opencl_program" in name for name in names), names


def test_its_very_first_call_is_recorded(cli, app):
    cli("trace", "--events", "opencl.runtime", "-o", "run.json", "--", app)
    assert min(cli.events(ph="X"), key=lambda each: each["ts"])["name"] == "clGetPlatformIDs"


def test_its_nvtx_ranges_are_traced(cli, programs):
    cli("trace", "-o", "run.json", "--", programs("nvtx_program.c", *includes(13), "-ldl"))
    assert {"plain", "x", "y"} <= {each["name"] for each in cli.events()}


@pytest.mark.parametrize("parent", ["shell", "python"])
def test_the_native_children_of_any_program_land_in_one_trace(cli, app, parent):
    both = f"{app} && {app}"
    python = sys.executable, "-c", f"import os; exit(os.system({both!r}))"
    cli("trace", "-o", "run.json", "--", *(python if parent == "python" else ("sh", "-c", both)))
    pids = [each["pid"] for each in launches(cli)]
    assert len(pids) == 4 and len(set(pids)) == 2


def test_a_program_that_calls_no_runtime_loads_nothing_of_ours(cli):
    maps = cli("trace", "--", "cat", "/proc/self/maps").out
    assert "libc.so" in maps and "switchboard" not in maps and "python" not in maps


@pytest.mark.pyopencl
def test_a_python_without_site_is_reached_through_its_runtime(cli):
    cli.environment["PYTHONPATH"] = sysconfig.get_path("purelib")
    command = "trace", "-o", "run.json", "--", sys.executable, "-S"
    done = cli(*command, ROOT / "docs/examples/saxpy.py")
    assert len(launches(cli, "saxpy")) == 6 and "step 6: y = 13.0" in done.out
    assert "Not recorded" in done.err and "its own Python" in done.err


def test_a_native_launch_is_dumped_and_replays(cli, app):
    cli("dump", "--kernel", "fi*", "--nth", "1", "-o", "dumps", "--", app)
    assert "match" in cli("replay", "dumps/launch-0").out
    (cli.folder / "new.cl").write_text("kernel void fill(global int *x) { x[0] = 1; }")
    assert "differ" in cli("replay", "dumps/launch-0", "--with", "new.cl", status=1).out


@pytest.mark.parametrize(("value", "status"), [("6 * 7", 0), ("41", 1)])
def test_a_native_programs_kernel_is_replaced(cli, app, value, status):
    source = f"kernel void fill(global int *x) {{ x[get_global_id(0)] = {value}; }}"
    (cli.folder / "new.cl").write_text(source)
    assert "replaced fill" in cli("replace", "fill=new.cl", "--", app, status=status).err


def test_a_native_programs_kernel_is_profiled(cli, app):
    assert "fill" in cli("profile", "--kernel", "fill", "--", app).err


@pytest.fixture
def static_python(cli):
    """An installation like this one, but with no libpython."""
    prefix, version = cli.folder / "static", sysconfig.get_config_var("LDVERSION")
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib").mkdir()
    standard = Path(sysconfig.get_path("stdlib"))
    (prefix / "lib" / standard.name).symlink_to(standard)
    cli.python = shutil.copy(sys._base_executable, prefix / f"bin/python{version}")
    path = Path(switchboard.__file__).parents[1], sysconfig.get_path("purelib")
    cli.environment["PYTHONPATH"] = os.pathsep.join(map(str, path))
    cli.environment["LD_LIBRARY_PATH"] = sysconfig.get_config_var("LIBDIR")


def test_doctor_says_that_native_programs_can_be_reached(cli):
    assert "native programs: ok" in cli("doctor").out


def test_without_a_shared_python_both_doctor_and_the_commands_give_the_cure(
    cli, app, static_python
):
    told = (
        cli("doctor").out,
        cli("trace", "--", app).err,
        cli("dump", "-o", "dumps", "--", app, status=1).err,
    )
    for text in told:
        assert "has no shared library" in text and "--enable-shared" in " ".join(text.split())
