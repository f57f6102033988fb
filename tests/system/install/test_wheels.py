"""The wheels that `make wheels` has left in dist/, each on its own Python and processor."""

import json
import re
import zipfile
from functools import cache
from io import BytesIO

import pytest
from environments import Environment, run
from support import ROOT

pytestmark = pytest.mark.install

WHEELS = sorted((ROOT / "dist").glob("*.whl"))
ARM = [wheel for wheel in WHEELS if "aarch64" in wheel.name]
X86 = [wheel for wheel in WHEELS if wheel not in ARM]
README = re.search(
    r"```python\n(.*?)```\n+```text\n(.*?)```", (ROOT / "README.md").read_text(), re.S
)


def each_of(wheels):
    return pytest.mark.parametrize("wheel", wheels, ids=lambda wheel: wheel.stem.split("-", 3)[3])


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Gives the `bin` of an environment with that wheel. Nothing may be compiled for it."""
    import emulator

    @cache
    def install(wheel):
        folder = tmp_path_factory.mktemp("wheel")
        if wheel in ARM:
            emulator.install(folder / "venv", wheel, wheel, "pyopencl")
            return emulator.write_commands(folder / "venv", wheel, page_size=65536)
        python = emulator.TARGETS / f"{emulator.version_of(wheel)}-x86_64/bin/python"
        Environment(folder, "--only-binary", ":all:", wheel, "pyopencl", python=python)
        return folder / "venv/bin"

    return install


@each_of(WHEELS)
def test_it_runs_doctor_and_the_examples_of_the_readme(wheel, installed, tmp_path):
    python, switchboard = installed(wheel) / "python", installed(wheel) / "switchboard"
    verdicts = run(switchboard, "doctor", cwd=tmp_path).stdout
    assert re.search("^opencl +ok", verdicts, re.M) and "native programs: ok" in verdicts

    run(switchboard, "trace", "-o", "run.json", ROOT / "docs/examples/saxpy.py", cwd=tmp_path)
    report = run(switchboard, "report", "--format", "json", "run.json", cwd=tmp_path).stdout
    rows = [row for row in json.loads(report)["rows"] if row["name"] == "saxpy"]
    assert {row["clock"]: row["count"] for row in rows} == {"host": 6, "device": 6}
    assert run(python, "-c", README[1], cwd=tmp_path).stdout == README[2]


@each_of(ARM)
def test_it_runs_on_the_oldest_glibc_that_it_allows(wheel, tmp_path):
    import emulator

    conda = emulator.TARGETS / f"{emulator.version_of(wheel)}-aarch64"
    system = conda / "aarch64-conda-linux-gnu/sysroot"
    emulator.install(tmp_path / "venv", wheel, wheel)
    commands = emulator.write_commands(tmp_path / "venv", wheel, system)
    version = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
    assert run(commands / "python", "-c", version, cwd=tmp_path).stdout == "glibc 2.28\n"
    assert "native programs: ok" in run(commands / "switchboard", "doctor", cwd=tmp_path).stdout


@each_of(WHEELS)
def test_its_libraries_are_stripped_and_fit_any_page_size(wheel):
    from elftools.elf.elffile import ELFFile

    with zipfile.ZipFile(wheel) as archive:
        files = [archive.read(name) for name in archive.namelist() if name.endswith(".so")]
    assert len(files) > 10
    for library in (ELFFile(BytesIO(file)) for file in files):
        assert not library.has_section(".symtab") and not library.has_section(".debug_info")
        alignments = {segment["p_align"] for segment in library.iter_segments("PT_LOAD")}
        assert min(alignments) >= (65536 if wheel in ARM else 4096)


@each_of(X86)
def test_a_cpp_profiler_builds_with_cmake(wheel, installed):
    folder = installed(wheel).parents[1] / "examples/cpp_profiler"
    package = run(installed(wheel) / "switchboard", "config", "--cmake-dir", cwd=folder).stdout
    run("cmake", "-B", "build", f"-Dswitchboard_DIR={package.strip()}", cwd=folder)
    run("cmake", "--build", "build", cwd=folder)
    sessions = run("build/profiled", cwd=folder).stdout.splitlines()
    assert [line.partition(",")[0] for line in sessions] == [f"count: {n} launches" for n in (3, 5)]


@each_of(X86)
def test_a_c_program_builds_with_pkg_config(wheel, installed):
    folder = installed(wheel).parents[1] / "examples/c_host"
    path = run(installed(wheel) / "switchboard", "config", "--pkgconfig-dir", cwd=folder).stdout
    run("env", f"PKG_CONFIG_PATH={path.strip()}", "make", cwd=folder)
    assert run("./host", cwd=folder).stdout == "query: select 1\n"
