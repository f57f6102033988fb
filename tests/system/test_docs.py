"""Each Python example runs, with the C example before it, and prints the text after it.

Blocks marked `py` need a GPU, and tests/system/gpu has their scenarios.
"""

import ast
import inspect
import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import ROOT, compile_library, run_python
from support.cli import install_example

import switchboard

pytestmark = pytest.mark.slow

MANUAL = sorted((ROOT / "docs").glob("[!e]*/**/*.md"))
PAGES = [ROOT / "README.md", *MANUAL, ROOT / "docs/README.md"]


def blocks_of(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def examples():
    for page in PAGES:
        blocks = [("", ""), *blocks_of(page)]
        for at, (language, code) in enumerate(blocks):
            if language == "python":
                before, after = dict(blocks[at - 1 : at]), dict(blocks[at + 1 : at + 2])
                values = before.get("c"), code, after.get("text", "")
                marks = [pytest.mark.pyopencl] if "pyopencl" in code else []
                yield pytest.param(*values, id=f"{page.stem}-{at}", marks=marks)


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    return install_example("gc_source", tmp_path_factory.mktemp("plugins"))


@pytest.mark.parametrize(("c", "python", "output"), list(examples()))
def test_example(c, python, output, plugins, tmp_path, monkeypatch):
    for optional in re.findall(r"^import (torch|nvtx)$", python, re.M):
        if not find_spec(optional):
            pytest.skip(f"needs {optional}")
    if c:
        (tmp_path / "example.c").write_text(c)
        compile_library(tmp_path / "example.c", tmp_path / "example.so")
    monkeypatch.chdir(tmp_path)
    assert run_python(python, PYTHONPATH=plugins).stdout == output


def test_the_new_source_works_as_a_package(tmp_path):
    blocks = blocks_of(ROOT / "docs/tasks/add-a-runtime.md")
    by_language = dict(blocks)
    scripts = [code for language, code in blocks if language == "python"]
    for name, code in zip(["jobs_source", "jobs_declaration", "test_jobs"], scripts, strict=False):
        (tmp_path / f"{name}.py").write_text(code)
    (tmp_path / "example.c").write_text(by_language["c"])
    compile_library(tmp_path / "example.c", tmp_path / "example.so")
    (tmp_path / "app.py").write_text(
        "from jobs_source import library\nlibrary.jobs_submit(b'resize', -1)"
    )
    (tmp_path / "jobs-1.dist-info").mkdir()
    (tmp_path / "jobs-1.dist-info/entry_points.txt").write_text(
        by_language["toml"].replace("project.entry-points.", "").replace('"', "")
    )

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().split()

    listed, examined, _ = (run("-m", *line.split()) for line in by_language["sh"].splitlines())
    assert (listed, examined) == (["0", "run"], ["jobs", "ok:", "Jobs", "1"])
    events = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    spans = [(each["name"], each["args"]["failed"]) for each in events if each["ph"] == "X"]
    assert spans == [("resize", True)]
    run("-c", "import test_jobs; test_jobs.test_the_source()")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    """`make docs` checks the headings that it generates."""

    def is_broken(path, anchor):
        target = page.parent / path if path else page
        if not target.exists():
            return True
        is_generated = target.parent.name == "python" or target.name == "commands.md"
        return anchor and not is_generated and anchor not in anchors_of(target)

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    assert [link for link in links if is_broken(*link)] == []


def test_the_first_page_lists_every_other():
    listed = re.findall(r"\]\(([\w/-]+\.md)\)", prose_of(ROOT / "docs/README.md"))
    assert set(MANUAL) - {ROOT / "docs" / path for path in listed} == set()


def test_the_files_that_the_architecture_names_exist():
    paths = re.findall(r"`(\w+/[\w/.]+)`", prose_of(ROOT / "docs/internals/architecture.md"))
    roots = ROOT, ROOT / "cython_ext"
    assert paths
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


def test_the_reference_has_each_field_of_an_event():
    surface = (ROOT / "tests/contract/c_surface.txt").read_text()
    fields = re.findall(r"^sb_event\.(\w+)", surface, re.M)
    rows = re.findall(r"^\| `(\w+)` \|", prose_of(ROOT / "docs/reference/c-api.md"), re.M)
    assert fields and set(fields) - set(rows) == set()


def test_the_reference_has_each_part_of_a_declaration():
    explained = re.findall(r"^    (\w+): ", inspect.getdoc(switchboard.Declaration), re.M)
    assert explained == list(inspect.signature(switchboard.Declaration).parameters)


def test_a_page_that_orders_a_modules_names_has_them_all():
    text = "".join(page.read_text() for page in MANUAL)
    found = re.findall(r"^::: (\S+)\n +options:\n +members: \[(.*)\]", text, re.M)
    assert found
    for module, members in found:
        tree = ast.parse(Path(find_spec(module).origin).read_text())
        (names,) = [n.value for n in tree.body if ast.unparse(n).startswith("__all__ =")]
        constants = {"ALL", "__version__"}  # which are explained in prose
        assert set(members.split(", ")) == set(ast.literal_eval(names)) - constants
