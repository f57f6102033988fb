"""A built-in tool uses only what a stranger's tool could use, and nothing else knows of it."""

import ast
import re

from support import ROOT
from test_layers import imports, modules

from switchboard._run.tool_classes import installed

# `record` makes a run, as a command does.
MAKES_A_RUN = {f"switchboard.tools.trace._record.{name}" for name in ("api", "collector")}


def test_the_tools_reach_the_board_and_the_run_by_public_names_alone():
    private = re.compile(r"switchboard\.(_board|_run|cli|_native\.(core|api))\b")
    found = [
        f"{name} imports {target}"
        for name, path, is_cython in modules()
        if name.startswith("switchboard.tools.") and not is_cython
        for target in imports(name, path.read_text(), False)
        if private.match(target) and not (name in MAKES_A_RUN and "._run.block." in target)
    ]
    assert found == []


def test_no_list_of_tools_is_in_the_code():
    names = set(installed())
    assert {"trace", "watch", "dump", "replace", "profile"} <= names
    general = [*(ROOT / "switchboard/_run").rglob("*.py"), ROOT / "switchboard/cli/__init__.py"]
    for path in [*general, ROOT / "switchboard/cli/_run.py", ROOT / "switchboard/cli/_list.py"]:
        nodes = ast.walk(ast.parse(path.read_text()))
        words = {node.value for node in nodes if isinstance(node, ast.Constant)} - {"replace"}
        assert words.isdisjoint(names) and not re.search(
            r"(switchboard|\.)\.tools\.", path.read_text()
        )
    for path in (ROOT / "cython_ext/embedding").iterdir():
        assert not re.search(f"SWITCHBOARD_({'|'.join(names)}|KERNELS)", path.read_text(), re.I)
