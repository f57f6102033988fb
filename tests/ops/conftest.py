from pathlib import Path

import pytest
from support import collect_until, compile_library

from switchboard.ops import Registry

SMALL_LIBRARY = """
#include <switchboard_ops.h>
__attribute__((unused)) static const sbo_class thing = {"small::Thing", NULL};
static sbo_value one(sbo_scope *scope, const sbo_value *args, size_t count) {
    return (void)scope, (void)args, (void)count, sbo_int(1);
}
SBO_LIBRARY(library) {
    sbo_impl(library, "small::one", NULL, one, 0);
    %s;
}
"""


@pytest.fixture(scope="session")
def demo_library(tmp_path_factory):
    """It is linked so that any symbol that libc lacks, such as one of Python's, is an error."""
    output = tmp_path_factory.mktemp("ops") / "libdemo.so"
    return compile_library(Path(__file__).parent / "native/demo.c", output, "-Wl,--no-undefined")


@pytest.fixture
def small_library(tmp_path):
    """Build a library with the operator small::one and those further declarations."""

    def build(declarations="", *flags, name="small"):
        source = tmp_path / f"{name}.c"
        source.write_text(SMALL_LIBRARY % declarations)
        return compile_library(source, tmp_path / f"lib{name}.so", *flags)

    return build


@pytest.fixture
def ops(board):
    return Registry(board=board)


@pytest.fixture
def demo(ops, demo_library):
    """Give a registry with the library loaded, and fail if a buffer or an instance outlives it."""
    ops.load_library(demo_library)
    yield ops
    collect_until(lambda: ops["demo::live"]() == (0, 0))


@pytest.fixture(params=["numpy", "torch"])
def xp(request):
    """Give an array library."""
    return pytest.importorskip(request.param)
