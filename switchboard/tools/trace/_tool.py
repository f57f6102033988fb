"""This is the tool `trace`. Every process imports it, so it imports the rest late."""

from __future__ import annotations

import os
import time

from switchboard import Run, Tool

from ..._base.ranks import rank_number
from .._paths import expand
from ._formats.suffixes import check_output
from ._record.settings import Settings
from ._record.sources import Sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from typing import Any

    from switchboard import Subscriber

    from ._record.recording import Recording


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


class TraceTool(Tool):
    """Run a program, and record what it asks of its runtimes."""

    starts_with_board = True
    survives_fork = True  # A child's journal begins with the calls that were open at the fork.
    uses_stdout = False
    conflicts = {"--from": "that is a trace already. Use `switchboard report` or `convert`"}

    recording: Recording | None = None
    block_start_ns: int | None = None

    @classmethod
    def add_options(cls, parser: ArgumentParser) -> None:
        add = parser.add_argument
        names: dict[str, Any] = {"type": _names, "action": "extend", "default": []}
        formats = ".pftrace, .parquet, or else JSON; takes {rank}, {host} and {pid}"
        add("-o", "--output", action="append", help=f"a file to write: {formats}")
        adding = "instead of the default ones, or with a + before it beside them"
        add("--source", **names, help=f"a source to attach, {adding}")
        add("--events", **names, metavar="DOMAIN[:GLOB]", help=f"events to record, {adding}")
        add("--stacks", action="store_true", help="record the Python frames of each call")
        add("--own", **names, metavar="PACKAGE", help="whose lines count as the program's")
        add(
            "--shapes", action="store_true", help="record the shapes and types of operators' inputs"
        )
        add("--modules", action="store_true", help="record the calls of a model's modules")
        add("--memory", action="store_true", help="record the host's tensor memory, and its leaks")
        add("--arguments", action="store_true", help="record each process's whole command line")
        add("--print", action="store_true", help="show events on stderr as they happen")
        add("--range", metavar="NAME", help="record only inside ranges of this name")
        add(
            "--skip", type=int, default=0, metavar="N", help="leave out the first N steps or ranges"
        )
        add("--count", type=int, metavar="M", help="and record only M of them")
        add("--ring", metavar="SIZE", help="keep only each process's newest events, such as 64M")
        add("--light", action="store_true", help="record only ranges and collectives, into a ring")
        add("--standby", action="store_true", help="record nothing until `snapshot --next` asks")
        add("--stuck", metavar="TIME", help="take a snapshot after so long without progress: 120s")

    @classmethod
    def prepare(cls, run: Run) -> list[str]:
        options = run.options
        is_block = vars(options).pop("is_block", False)
        options.settings = settings = Settings(
            **{name: value for name, value in vars(options).items() if name != "output"}
        )
        options.output = [
            expand(each, None, keeps_rank=True) for each in options.output or () if each
        ]
        options.began, options.began_ns, options.is_block = (
            time.time(),
            time.monotonic_ns(),
            is_block,
        )
        options.inherited_rank = rank_number()
        for output in options.output:
            check_output(expand(output, os.getpid()))
        sources = Sources(settings)
        for name in sources.required:
            sources.wanted[name].check()
        if settings.ring:
            from ._journal.room import check_ring_fits

            check_ring_fits(run.folder, settings.ring)
        if settings.standby:
            from ._record.standby import make_requests

            make_requests(run.folder)
        return list(sources.wanted)

    def start(self, subscriber: Subscriber, options: Any) -> None:
        if self.recording is None:
            from ._record.recording import Recording

            self.recording = Recording(subscriber, self.folder, options.settings, self.send)
        self.recording.begin_process()

    def finish(self) -> tuple[int | None, int]:
        if self.recording is not None:
            self.recording.finish()
        return self.block_start_ns, time.monotonic_ns()

    @classmethod
    def monitor(cls, run: Run) -> None:
        from ._record.outputs import advice_to_finish

        if run.options.output:
            run.keep = advice_to_finish(run)
        if not run.wait(0.1):  # The imports below would compete with the program's start.
            from ._monitor import monitor

            monitor(run)

    @classmethod
    def report(cls, run: Run) -> int | None:
        from ._report import report

        return report(run)
