"""The commands on a C program that uses CUDA's driver."""

import pytest
from support import compile_program
from support.nvidia import includes

from switchboard.tools.kernels import load

pytestmark = pytest.mark.unsanitized

KERNEL = "scale(float*, int)"


@pytest.fixture(scope="module")
def app(library, cubins, tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "libcuda.so.1").symlink_to(library())
    flags = *includes(13), library(), f"-Wl,-rpath,{folder}", "-ldl"
    return "--", compile_program("cuda_program.c", folder / "app", *flags), cubins / "times2.cubin"


def test_it_is_traced_with_its_ranges(cli, app):
    assert cli("trace", "-o", "run.json", *app).out == "2\n"
    rows = {(row["name"], row["clock"]): row["count"] for row in cli.rows("run.json")}
    assert rows[KERNEL, "host"] == rows[KERNEL, "device"] == rows["step", "host"] == 1


def test_its_launch_is_dumped(cli, app):
    assert cli("dump", "--arg", "0=f32[256]", "-o", "dumps", *app).out == "2\n"
    values = load(cli.folder / "dumps/launch-0")[0]
    assert (values.before.sum(), values.after.sum()) == (256, 512)


def test_its_kernel_is_replaced(cli, app, cubins):
    assert cli("replace", f"scale={cubins / 'times3.cubin'}", *app).out == "3\n"


def test_its_kernel_is_profiled(cli, app):
    assert KERNEL in cli("profile", *app).err
