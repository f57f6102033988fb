"""Each Python example runs, with the C example before it, and prints the text after it."""

import re
import subprocess
import sys

import pytest
from support import ROOT, compile_library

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


@pytest.mark.parametrize(("c", "python", "output"), list(examples()))
def test_example(c, python, output, tmp_path):
    if c:
        (tmp_path / "example.c").write_text(c)
        compile_library(tmp_path / "example.c", tmp_path / "example.so")
    done = subprocess.run(
        [sys.executable, "-c", python], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, output), done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
