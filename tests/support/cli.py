"""These helpers run the command."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest

from support import PATIENCE, ROOT, TESTS, wait_until

TIMEOUT = 2 * PATIENCE  # A command may run two ranks of PyTorch, or 20,000 launches in turn.
PRELUDE = """\
import os, signal, sys, threading, time, switchboard
query = switchboard.default().add_domain("db", ["query"])["query"]
"""


class Cli:
    """This runs `switchboard` in a folder of the test's own."""

    def __init__(self, folder):
        self.folder, self.python = folder, sys.executable
        hooks = "OPENCL_LAYERS", "NVTX_INJECTION64_PATH"
        self.environment = {k: v for k, v in os.environ.items() if k not in hooks}
        self.environment["PYTHONPATH"] = str(TESTS)

    def start(self, *arguments, **options):
        command = [self.python, "-m", "switchboard", *map(str, arguments)]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, text=True, **pipes, **options
        )

    def __call__(self, *arguments, status=0, input=""):
        process = self.start(*arguments)
        try:
            process.out, process.err = process.communicate(input, timeout=TIMEOUT)
        finally:
            process.kill()
        assert process.returncode == status, process.err
        return process

    def program(self, source, name="app.py"):
        (self.folder / name).write_text(PRELUDE + textwrap.dedent(source))
        return name

    def trace(self, source, *options, arguments=(), **expectations):
        program = self.program(source)
        return self("trace", "-o", "run.json", *options, program, *arguments, **expectations)

    def events(self, file_name="run.json", /, **wanted):
        with (gzip.open if file_name.endswith(".gz") else open)(self.folder / file_name) as file:
            events = json.load(file)["traceEvents"]
        return [event for event in events if wanted.items() <= event.items()]

    def rows(self, *arguments):
        return json.loads(self("report", "--format", "json", *arguments).out)["rows"]


def state_of(pid):
    """Return the kernel's letter for the process's state, which is "Z" once it has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "Z"


def wait_for_supervision(command):
    """Wait until the command has its threads. Its program may have been quicker to start."""
    wait_until(lambda: len(os.listdir(f"/proc/{command.pid}/task")) > 1, TIMEOUT)


def install_example(name, folder):
    """Have pip install a project of docs/examples, and return the folder to import it from."""
    project = shutil.copytree(ROOT / "docs/examples" / name, folder / "project")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder / "site", project], check=True, capture_output=True)
    return str(folder / "site")


@pytest.fixture
def cli(tmp_path):
    yield Cli(tmp_path)
    assert not list(tmp_path.glob(".switchboard-*"))
