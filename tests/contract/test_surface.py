"""What has been released stays as it is."""

import argparse
import importlib.util
import shutil
import sys
from pathlib import Path

import c_surface
import command_surface
import pytest
import python_surface
from record_surface import SURFACES, recorded
from support import ROOT, run_python

import switchboard

HERE = Path(__file__).parent


@pytest.mark.parametrize("surface", SURFACES)
def test_the_surface_is_as_recorded(surface):
    # In a process of its own, because importing a tool hooks the runtimes.
    script = f"import record_surface; print(*record_surface.current({surface!r}), sep='\\n')"
    now = set(run_python(script, PYTHONPATH=f"{HERE}:{ROOT}").stdout.splitlines())
    if broken := recorded(surface) - now:
        pytest.fail("\n".join(["Programs rely on what no longer holds:", *sorted(broken)]))
    if added := now - recorded(surface):
        advice = "If these are meant to be public, run python tests/contract/record_surface.py"
        pytest.fail("\n".join([advice, *sorted(added)]))


MODULE = """
__all__ = ["Tool", "ToolError"]
class ToolError(ValueError): pass
class Tool:
    def __init__(self): self.name = ""
    def run(self, first, second=1, *, option=None): pass
"""


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("second=1,", "second=1, third=2,", False),
        ("option=None", "other=0, option=None", False),
        ("    def run", "    def stop(self): pass\n    def run", False),
        ("second=1,", "third=2, second=1,", True),
        ("option=None", "option=None, needed", True),
        ("second=1", "second=2", True),
        ("first", "renamed", True),
        ("self.name", "self._name", True),
        ("ValueError", "TypeError", True),
        (', "ToolError"', "", True),
    ],
)
def test_a_python_break_is_told_from_an_addition(old, new, breaks, tmp_path, monkeypatch):
    def facts(source, file):
        (tmp_path / file).write_text(source)
        spec = importlib.util.spec_from_file_location("sample", tmp_path / file)
        monkeypatch.setitem(sys.modules, "sample", importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules["sample"])
        return set(python_surface.module_facts(sys.modules["sample"]))

    before, after = facts(MODULE, "before.py"), facts(MODULE.replace(old, new), "after.py")
    assert before != after and bool(before - after) == breaks


@pytest.mark.parametrize(
    ("flag", "options", "breaks"),
    [
        ("--by", {"choices": ["name", "line"]}, False),
        ("--by", {"choices": ["line"]}, True),
        ("--by", {"choices": ["name"], "required": True}, True),
        ("--per", {"choices": ["name"]}, True),
    ],
)
def test_a_break_of_the_command_is_told_from_an_addition(flag, options, breaks):
    def facts(flag, **options):
        parser = argparse.ArgumentParser()
        parser.add_subparsers().add_parser("report").add_argument(flag, **options)
        return set(command_surface.parser_facts("sample", parser))

    before, after = facts("--by", choices=["name"]), facts(flag, **options)
    assert before != after and bool(before - after) == breaks


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("} sb_api;", "void (*more)(void); } sb_api;", False),
        ("sb_board *(*default_board)", "void (*more)(void); sb_board *(*default_board)", True),
        ("(*flush)(sb_board *board, double", "(*flush)(sb_board *board, float", True),
        ("} sb_span;", "uint64_t more; } sb_span;", True),
        ("SB_INT8 = 1", "SB_INT8 = 0", True),
    ],
)
def test_a_c_break_is_told_from_an_addition(old, new, breaks, tmp_path):
    header = Path(shutil.copy(f"{switchboard.get_include()}/switchboard.h", tmp_path))
    before = set(c_surface.facts(tmp_path))
    header.write_text(header.read_text().replace(old, new))
    after = set(c_surface.facts(tmp_path))
    assert before != after and bool(before - after) == breaks
