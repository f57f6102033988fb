"""Following what `trace --stuck` says while its program runs.

On a busy machine any process can stand still for a while, so a test must not assume that the first
snapshot shows the hang that it has planted. It takes snapshots until one does.
"""

import os
import re
import shutil
import signal
import threading
import time
from contextlib import contextmanager, suppress
from queue import SimpleQueue

_SECONDS = 150  # for a whole test


class Alarms:
    def __init__(self, command):
        self.command, self.said, self._lines = command, "", SimpleQueue()
        self._deadline = time.monotonic() + _SECONDS
        self.reader = threading.Thread(target=self._read)
        self.reader.start()

    def _read(self):
        for line in self.command.stderr:
            self.said += line
            self._lines.put(line)
        self._lines.put(None)

    def next_snapshot(self, *patterns):
        """Return the files of the next snapshot, once a line has matched each of the patterns."""
        while line := self._lines.get(timeout=max(self._deadline - time.monotonic(), 0)):
            patterns = [each for each in patterns if not re.search(each, line)]
            if not patterns and (found := re.match(r"switchboard: wrote (.*)", line)):
                return found[1].split(", ")
        raise AssertionError(f"the command has ended:\n{self.said}")

    def finish(self):
        """Close the program's input, and return its output once the command has ended."""
        self.command.stdin.close()
        output = self.command.stdout.read()
        self.reader.join()
        assert self.command.wait() == 0, self.said
        return output


@contextmanager
def alarms_of(cli, *arguments):
    """Run `trace` with those arguments, and kill it if the test does not let it finish."""
    with cli.start("trace", *arguments, start_new_session=True) as command:
        alarms = Alarms(command)
        try:
            yield alarms
        finally:
            if is_killed := command.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(command.pid, signal.SIGKILL)
                command.stdin.close()  # A launcher's workers may have sessions of their own.
            alarms.reader.join()  # Once stderr has closed, no process writes to the recording.
            for folder in cli.folder.glob(".switchboard-*") if is_killed else ():
                shutil.rmtree(folder)
