"""A traced program that goes on until its input ends, for the tests of `snapshot`."""

import json
import os
import signal
import textwrap
from contextlib import contextmanager, suppress

import pytest
from support import PATIENCE


def data_of(cli, name="now.json"):
    """Return the payloads of the domain `db` in that trace, in the order of their ends."""
    return [event["args"].get("data") for event in cli.events(name, cat="db")]


class Job:
    """Its program prints a line when it is ready, with the id of a process."""

    def __init__(self, cli, command):
        self.cli, self.command = cli, command
        line = command.stdout.readline()
        assert line, command.stderr.read()
        self.pid = int(line)

    def snapshot(self, *options, pid=None):
        """Take a snapshot into now.json, and return its table."""
        return self.cli("snapshot", pid or self.pid, "-o", "now.json", *options).out

    def calls(self, state="open"):
        calls = json.loads(self.cli("report", "--format=json", "now.json").out).get("calls", [])
        return [call for call in calls if call["state"] == state]

    def end(self):
        _, errors = self.command.communicate(timeout=PATIENCE)
        assert self.command.returncode == 0, errors
        return errors

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.command.pid, signal.SIGKILL)
        self.command.communicate()


@pytest.fixture
def traced(cli, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    cli.environment |= {"TMPDIR": str(scratch), "SWITCHBOARD_RECORDINGS": str(scratch / "list")}

    @contextmanager
    def traced(source, *options, arguments=()):
        program = cli.program("ready = lambda: print(os.getpid(), flush=True)\n")
        with open(cli.folder / program, "a") as file:
            file.write(textwrap.dedent(source))
        options = "--events", "db,nvtx", *options, program, *arguments
        job = Job(cli, cli.start("trace", *options, start_new_session=True))
        try:
            yield job
        finally:
            if job.command.returncode is None:
                job.kill()

    traced.scratch = scratch
    return traced
