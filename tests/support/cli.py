"""Running the command."""

import gzip
import json
import os
import subprocess
import sys
import textwrap

import pytest

from support import TESTS

PRELUDE = """\
import os, signal, sys, threading, time, switchboard
query = switchboard.default().add_domain("db", ["query"])["query"]
"""


class Cli:
    """Runs `switchboard` in a folder of the test's own."""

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
        process.out, process.err = process.communicate(input, timeout=120)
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


@pytest.fixture
def cli(tmp_path):
    yield Cli(tmp_path)
    assert not list(tmp_path.glob(".switchboard-*"))
