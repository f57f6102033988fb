import json
import textwrap

import pytest
from support.cli import cli  # noqa: F401

# It counts the marks in each process, and leaves what it knows of the run in count.json.
COUNTER = """
import json, switchboard
class Count(switchboard.Tool):
    '''Count the marks.'''
    sources = ["nvtx"]
    @classmethod
    def add_options(cls, parser):
        parser.add_argument("--status", type=int)
    def start(self, subscriber, options):
        self.marks = []
        subscriber.register("nvtx", "mark", lambda event: self.marks.append(event.data.message))
    def finish(self):
        return self.marks
    @classmethod
    def report(cls, run):
        processes = [[each.ending, each.rank, each.result] for each in run.processes]
        with open("count.json", "w") as file:
            json.dump({"processes": processes, "gaps": run.gaps}, file)
        return run.options.status
"""


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text))
        return name

    return write


@pytest.fixture
def counted(tmp_path, write):
    """Write count.py, and return a function that reads its findings."""
    write("count.py", COUNTER)
    return lambda: json.loads((tmp_path / "count.json").read_text())
