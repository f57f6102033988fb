"""Imports point one way: down the layers of docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name

import pytest
from support import ROOT

CORE, BOARD, SOURCES, HOSTS, TOOLS, COMMAND = range(6)
FOLDERS = {
    "_core": CORE,
    "sources": SOURCES,
    "hooks": HOSTS,
    "ops": HOSTS,
    "tools": TOOLS,
    "cli": COMMAND,
    "__main__": COMMAND,
}
# The core's subfolders are native halves, which nothing below their owner's layer may use.
HALVES = dict.fromkeys(["cuda", "device", "nvtx", "opencl"], SOURCES)
HALVES |= dict.fromkeys(["hooks", "ops"], HOSTS) | dict.fromkeys(["kernels", "trace"], TOOLS)
SHARED = "switchboard._core.cuda.adapters."  # CHandler's own: it loads nothing of the source
RUNTIME = re.compile(r"switchboard\.(sources|_core)\._?(cuda|nvtx|opencl|torch)\b")
CYTHON_IMPORT = re.compile(r"^[ \t]*(from +\S+ +)?c?import +(\([^)]*\)|.+)", re.M)


def layer(module):
    return FOLDERS.get(f"{module}.".split(".")[1], BOARD)


def owner(module):
    half = f"{module}..".split(".")[2]
    return HALVES.get(half, CORE) if layer(module) == CORE else layer(module)


def imports(module, source, cython):
    if cython:
        source = re.sub(r'""".*?"""|#[^\n]*', "", source, flags=re.S)
        source = "\n".join(f"{a}import {b}" for a, b in CYTHON_IMPORT.findall(source))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{base}.{alias.name}" for alias in node.names)


def offences(module, source, cython=False):
    for target in imports(module, source, cython):
        if target.partition(".")[0] != "switchboard" or target.startswith(SHARED):
            continue
        if layer(target) > layer(module) or owner(target) > owner(module):
            yield f"{module} imports {target}, from a layer above it"
        elif owner(module) == TOOLS and RUNTIME.match(target):
            yield f"{module} imports {target}, but a tool names no runtime"


@pytest.mark.parametrize(
    ("folder", "package", "pattern"),
    [
        ("switchboard", "switchboard", "*.py"),
        ("switchboard", "switchboard", "*.pyi"),
        ("cython_ext", "switchboard._core", "*.p[xy][xd]"),
    ],
)
def test_imports_point_down(folder, package, pattern):
    paths, found = sorted((ROOT / folder).rglob(pattern)), []
    for path in paths:
        module = ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts])
        found += offences(module, path.read_text(), folder == "cython_ext")
    assert len(paths) > 0
    assert found == []


def test_every_folder_has_a_layer():
    def folders(name, pattern):
        return {path.relative_to(ROOT / name).parts[0] for path in (ROOT / name).glob(pattern)}

    assert folders("switchboard", "*/*.py") <= FOLDERS.keys()
    assert folders("cython_ext", "*/*.pyx") <= HALVES.keys()


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("_board", "def late():\n    from . import tools"),
        ("__init__", "import switchboard.cli"),
        ("_board", "from ._core.cuda import hook"),
        ("sources.cuda._source", "from ...hooks import PluginManager"),
        ("ops._registry", "from ..tools.trace import record"),
        ("tools.trace._region", "from ...sources import _nvtx"),
        ("_core.table", "def late():\n    import switchboard"),
        ("_core.table", "from .cuda.hook cimport (\n    route,  # (sic)\n)"),
        ("_core.cuda.hook", "cimport switchboard._core.trace.journal"),
        ("_core.trace.recorder", "from .. cimport opencl"),
    ],
)
def test_an_import_that_points_up_is_caught(module, source):
    assert len(list(offences(f"switchboard.{module}", source, module.startswith("_core")))) == 1
