"""This class is the command `watch`. It is outside the package `watch`, which imports NumPy."""

from __future__ import annotations

import os

from switchboard import ArgumentValueError, Run, Tool, declarations

from ._paths import expand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from typing import Any

    from switchboard import Subscriber

    from .watch._agent import CommandWatcher


class WatchTool(Tool):
    """Run a program, and find where its first NaN came from, or who writes its parameters."""

    survives_fork = True  # so that a child can stop its parent's watcher, and make its own
    uses_stdout = False
    conflicts = {
        "watch": "each would see the other's checks. Give all the options to one",
        "--from": "it needs the program's own memory",
    }

    _watcher: CommandWatcher | None = None

    @classmethod
    def add_options(cls, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--nonfinite", action="store_true", help="find the first NaN or infinity that matters")
        add("--tensor", action="append", metavar="GLOB", help="watch these parameters and buffers")
        add("--gradients", action="store_true", help="watch their gradients too")
        add("--optimizer", action="store_true", help="report the optimizer's own writes too")
        kinds = ["changed", "overrun", "nonfinite"]
        add("--when", choices=kinds, help="which writes to report; default: changed")
        add(
            "--on-change",
            choices=["log", "stop"],
            help="whether the program goes on; default: stop for --nonfinite, else log",
        )
        add(
            "-o",
            "--output",
            metavar="FOLDER",
            help="write dumps there; takes {rank}, {host} and {pid}",
        )
        add("--content", action="store_true", help="dump the tensors' values, not only checksums")
        add(
            "--dump-nums",
            type=int,
            metavar="N",
            help="write at most this many dumps of each tensor",
        )

    @classmethod
    def prepare(cls, run: Run) -> list[str]:
        _check(options := run.options)
        options.tensors = options.tensor or []
        options.when = options.when or "changed"
        options.output = os.path.abspath(options.output) if options.output else None
        options.dump_nums = -1 if options.dump_nums is None else options.dump_nums
        return [name for name, each in declarations().items() if each._models]

    def start(self, subscriber: Subscriber, options: Any) -> None:
        from .watch._agent import CommandWatcher

        if self._watcher is not None:
            self._watcher.stop_discovering()
        self._watcher = CommandWatcher(vars(options), self.send)

    def finish(self) -> None:
        if self._watcher is not None:
            self._watcher.finish()

    @classmethod
    def report(cls, run: Run) -> int | None:
        from ._watch_report import report

        return report(run)


def _check(options: Any) -> None:
    if not (options.nonfinite or options.tensor):
        raise ArgumentValueError("say what to watch: --nonfinite, or --tensor and a glob")
    for name in "gradients", "optimizer", "when", "content", "dump_nums":
        given = getattr(options, name)
        if given is not None and given is not False and not options.tensor:
            raise ArgumentValueError(f"--{name.replace('_', '-')} goes with --tensor")
    if options.content and not options.output:
        raise ArgumentValueError("--content needs a folder: give -o")
    if (options.dump_nums or 0) < -1:
        raise ArgumentValueError(f"--dump-nums must be 0 or more, not {options.dump_nums}")
    if options.output:
        _check_output(expand(options.output, os.getpid()), bool(options.tensor))


def _check_output(folder: str, has_index: bool) -> None:
    """Refuse the folder now, and not after hours of training."""
    if has_index and os.path.exists(index := os.path.join(folder, "index.jsonl")):
        raise ArgumentValueError(f"{index} exists, and is never overwritten: choose another -o")
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)):
        raise ArgumentValueError(f"cannot write to {folder}: it is not a writable folder")
