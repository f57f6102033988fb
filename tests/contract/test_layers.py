"""The tree has the shape that docs/internals/architecture.md gives it."""

import ast
import re
import tokenize
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from support import ROOT, run_python

import switchboard

PLATFORM, CORE, API, BOARD, SOURCES, HOSTS, TOOLS, COMMAND = range(8)
FOLDERS = {"_base": PLATFORM, "sources": SOURCES, "hooks": HOSTS, "ops": HOSTS, "tools": TOOLS}
FOLDERS |= {
    "_run": TOOLS,
    "_replay": COMMAND,
    "cli": COMMAND,
    "__main__": COMMAND,
    "testing": COMMAND,
}
NATIVE = {"platform": PLATFORM, "core": CORE, "api": API, "sources": SOURCES, "hosts": HOSTS}
NATIVE |= {"tools": TOOLS, "embedding": COMMAND}
RUNTIMES = "cuda|nvtx|opencl|libtorch|torch"
OF_A_RUNTIME = re.compile(rf"switchboard\.(_native\.)?sources\.({RUNTIMES}|python)\b")
# The NaN finder reads PyTorch's own structures, so the watcher has a folder for that framework.
WATCHING_TORCH = re.compile(r"switchboard\.(tools\.watch\.torch|_native\.tools\.watch)\b")
# These read what PyTorch has left, its dumps, stacks and traces, where it may not be installed.
READING_TORCH = re.compile(r"switchboard\.tools\.trace\.(_job\.(dumps|frames)|_formats\.profiler)$")
OF_TORCH = re.compile(r"switchboard\.(_native\.)?sources\.(lib)?torch\b")
# What a source may use of the layers below, beside the public names: none of it touches a board.
HELPERS = re.compile(
    r"switchboard\.(_native\.(platform\.|library$)|_base\.(thread_starts|ranks|import_hook)\b)"
)
CYTHON_IMPORT = re.compile(r"^[ \t]*(from +\S+ +)?c?import +(\([^)]*\)|.+)", re.M)
COMMENTS = re.compile(r'""".*?"""|#[^\n]*', re.S)


def layer(module):
    if module.startswith("switchboard._run.api"):  # what a tool is built on
        return BOARD
    _, folder, native, *_ = f"{module}..".split(".")
    return NATIVE.get(native, PLATFORM) if folder == "_native" else FOLDERS.get(folder, BOARD)


def statements(tree, at_import):
    """Yield them all, or with `at_import` only those that run as the module is imported."""
    for node in ast.iter_child_nodes(tree):
        is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        if not (at_import and (is_for_types or isinstance(node, ast.FunctionDef))):
            yield node
            yield from statements(node, at_import)


def imports(module, source, cython, at_import=False):
    if cython:
        found = CYTHON_IMPORT.findall(COMMENTS.sub("", source))
        source = "\n".join(f"{a}import {b}" for a, b in found)
    for node in statements(ast.parse(source), at_import):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{base}.{alias.name}" for alias in node.names)


def offences(module, source, cython=False):
    for target in imports(module, source, cython):
        if target.partition(".")[0] != "switchboard":
            continue
        is_public = target.removeprefix("switchboard.") in [*switchboard.__all__, "switchboard"]
        is_source = OF_A_RUNTIME.match(module) or ".sources.shared." in module
        if layer(target) > layer(module):
            yield f"{module} imports {target}, from a layer above it"
        elif WATCHING_TORCH.match(module) and OF_TORCH.match(target):
            continue
        elif WATCHING_TORCH.match(target) and not WATCHING_TORCH.match(module):
            yield f"{module} imports {target}, but frameworks are found by their declarations"
        elif OF_A_RUNTIME.match(target) and not OF_A_RUNTIME.match(module):
            yield f"{module} imports {target}, but sources are found by entry point"
        elif is_source and layer(target) < SOURCES and not (is_public or HELPERS.match(target)):
            yield f"{module} imports {target}, which another package's source could not use"


def modules():
    """Yield each module's name and path, and whether it is Cython."""
    for folder, package, pattern in [
        ("switchboard", "switchboard", "*.py"),
        ("cython_ext", "switchboard._native", "*.p[xy][xd]"),
    ]:
        for path in sorted((ROOT / folder).rglob(pattern)):
            name = ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts])
            yield name, path, folder == "cython_ext"


def test_imports_point_down():
    found = [each for name, path, cy in modules() for each in offences(name, path.read_text(), cy)]
    assert found == []


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("_board.board", "def late():\n    from .. import tools"),
        ("__init__", "import switchboard.cli"),
        ("_board.board", "from .._native.sources.cuda import hook"),
        ("sources.cuda._source", "from ...hooks import PluginManager"),
        ("sources.cuda._source", "from ..._board.attachment import Attachment"),
        ("tools.watch._targets", "from ...sources.torch import _tensors"),
        ("tools.watch._targets", "from .torch import models"),
        ("tools.watch.torch._finder", "from ....sources.cuda import _source"),
        ("ops._registry", "from ..tools.trace import record"),
        ("tools.trace._record.api", "from ....sources import nvtx"),
        ("_native.core.table", "def late():\n    import switchboard"),
        ("_native.core.table", "from ..api.handles cimport (\n    Table,  # (sic)\n)"),
        ("_native.platform.ring", "from ..core cimport lock"),
        ("_native.sources.cuda.hook", "from ...core.fast_path cimport emit"),
    ],
)
def test_an_import_that_breaks_a_rule_is_caught(module, source):
    assert len(list(offences(f"switchboard.{module}", source, module.startswith("_native")))) == 1


def test_there_is_no_import_circle():
    names = {name for name, _, _ in modules()}
    needs = {name: set() for name in names}
    for name, path, cython in modules():
        for target in imports(name, path.read_text(), cython, at_import=True):
            needs[name] |= ({target, target.rpartition(".")[0]} & names) - {name}
    assert needs["switchboard._native.core.dispatch"] >= {"switchboard._native.core.lock"}
    TopologicalSorter(needs).prepare()


def words_of(path):
    """Return its code, without comments and docstrings."""
    if path.suffix != ".py":
        return COMMENTS.sub("", path.read_text())
    with tokenize.open(path) as file:
        tokens = [token.string for token in tokenize.generate_tokens(file.readline)]
    return " ".join(token for token in tokens if not token.startswith(("#", '"""')))


def test_no_runtime_is_named_by_the_board_the_tools_or_the_command():
    named = re.compile(f"{RUNTIMES}|cupti|kineto|pocl", re.I)
    allowed = [r'help ?= ?"[^"]*"', r'"--cuda"', r".*(sb_call_(cupti|kineto)|switchboard_cuda).*"]
    found = {
        name: sorted(set(named.findall(re.sub("|".join(allowed), "", words_of(path)))))
        for name, path, _ in modules()
        if layer(name) != HOSTS  # operators take PyTorch's tensors, as they take NumPy's
        and not re.search(rf"\.sources\.({RUNTIMES}|shared)\b|\.chandler$", name)
        and not (WATCHING_TORCH.match(name) or READING_TORCH.match(name))
    }
    assert "switchboard.cli._list" in found and "switchboard.tools.watch._targets" in found
    assert {name: words for name, words in found.items() if words} == {}


def test_the_native_tree_is_folders_and_has_no_empty_stub():
    assert {path.name for path in (ROOT / "cython_ext").iterdir()} == {*NATIVE, "packaging"}
    stubs = [*(ROOT / "switchboard").rglob("*.pyi"), *(ROOT / "cython_ext").rglob("*.pxd")]
    assert stubs and [path for path in stubs if not words_of(path).strip()] == []


def test_a_board_loads_few_libraries():
    script = """
        loaded = lambda: {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
        before = loaded()
        import switchboard
        switchboard.default().add_domain("db", ["query"])
        print(len(loaded() - before))
    """
    assert 0 < int(run_python(script).stdout) <= 12
