"""Each Python example runs, with the C example before it, and prints the text after it.

Blocks marked `py` need a GPU, and tests/gpu has their scenarios.
"""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from support import ROOT, compile_library, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples():
    for page in PAGES:
        blocks = [("", ""), *re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)]
        for at, (language, code) in enumerate(blocks):
            if language == "python":
                before, after = dict(blocks[at - 1 : at]), dict(blocks[at + 1 : at + 2])
                yield pytest.param(
                    before.get("c"), code, after.get("text", ""), id=f"{page.stem}-{at}"
                )


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    """A folder into which the example source has been installed."""
    folder = tmp_path_factory.mktemp("plugins")
    project = shutil.copytree(ROOT / "docs/examples/gc_source", folder / "project")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder / "site", project], check=True, capture_output=True)
    return folder / "site"


@pytest.mark.parametrize(("c", "python", "output"), list(examples()))
def test_example(c, python, output, plugins, tmp_path, monkeypatch):
    for optional in re.findall(r"^import (torch|nvtx)$", python, re.M):
        if not find_spec(optional):
            pytest.skip(f"needs {optional}")
    if c:
        (tmp_path / "example.c").write_text(c)
        compile_library(tmp_path / "example.c", tmp_path / "example.so")
    monkeypatch.chdir(tmp_path)
    assert run_python(python, PYTHONPATH=str(plugins)).stdout == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
