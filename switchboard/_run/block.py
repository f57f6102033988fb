"""A block is a run with no child: one tool listens to a part of the running program.

Another process concludes it, so that it has an outcome however this one ends.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .._base.errors import StateError
from . import messages, workers
from .agent import Agent
from .api import Run, Tool
from .plan import VARIABLE, folder_of_tool
from .runner import ChosenTool, make_plan
from .store import StoredRun


class Block:
    """A new block has prepared its tool, which `agent` then starts."""

    def __init__(self, name: str, tool: type[Tool], options: dict[str, Any]) -> None:
        self.stored = StoredRun.make()
        try:
            choice = ChosenTool(name, f"{tool.__module__}:{tool.__name__}", tool, options)
            make_plan(self.stored.folder, [], [choice], failures := list[str]())
            if failures:
                raise StateError(failures[0])
            with suppress(StateError):
                self.stored.add_to_list()
            messages.send(
                self.stored.folder, messages.Launched(os.getpid(), None), messages.COMMAND
            )
            workers.follow_terminations(self.stored.folder)
            self.agent = Agent(self.stored.folder)
        except BaseException:
            self.discard()
            raise
        self.folder = folder_of_tool(self.stored.folder, 0)

    def discard(self) -> None:
        self._let_go()
        self.stored.remove()

    def _let_go(self) -> None:
        if self.stored.heartbeat >= 0:
            os.close(self.stored.heartbeat)
            self.stored.heartbeat = -1

    def command(self, module: str, *arguments: str) -> list[str]:
        return [
            sys.executable,
            "-P",
            "-m",
            module,
            self.stored.folder,
            str(os.getpid()),
            *arguments,
        ]

    @staticmethod
    def environment() -> dict[str, str]:
        """Return the variables of a process of ours, which belongs to no run."""
        return {**os.environ, VARIABLE: ""}

    def start_concluder(self, module: str) -> "subprocess.Popen[bytes]":
        """Start it through a shell that ends, so that the program has no unexpected child."""
        shell = subprocess.Popen(
            ["/bin/sh", "-c", 'exec 9<&0; "$@" <&9 &', "sh", *self.command(module)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment(),
            pass_fds=[self.stored.heartbeat],
            start_new_session=True,  # out of Ctrl-C's reach
        )
        shell.wait()
        self._let_go()
        return shell


def view_of(folder: str) -> Run:
    return StoredRun(folder).outcome().new_run(0, lambda run, seconds: True)


@contextmanager
def conclude(folder: str, pid: int, ended_ns: int) -> Iterator[Run]:
    """Yield the block's run, and remove its folder unless that raises."""
    messages.send(folder, messages.Ended(pid, ended_ns), messages.COMMAND)
    yield view_of(folder)
    StoredRun(folder).remove()
