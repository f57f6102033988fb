"""Running a command that may crash or hang, and what the tests and their runner agree on."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import NamedTuple

NO_GPU = "needs an NVIDIA GPU"  # how the reason for a skip begins
DEADLINE = "SWITCHBOARD_GPU_DEADLINE"  # after which no scenario runs, as time.time() has it


class Done(NamedTuple):
    status: int | None
    ending: str
    out: str
    err: str


def run_bounded(command, seconds, stop=signal.SIGABRT, **options):
    """At the timeout it gets `stop`, which by default has faulthandler show its threads.

    Its output goes to files, since a child of its own could keep a pipe open.
    """
    with (
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        process = subprocess.Popen(
            command, stdout=out, stderr=err, start_new_session=True, **options
        )
        try:
            status = process.wait(seconds)
            ending = f"status {status}" if status >= 0 else f"crashed: {signal.strsignal(-status)}"
        except subprocess.TimeoutExpired:
            status, ending = None, f"timed out after {seconds:.0f} s"
            process.send_signal(stop)
            with suppress(subprocess.TimeoutExpired):
                process.wait(3)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        out.seek(0), err.seek(0)
        return Done(status, ending, out.read(), err.read())
