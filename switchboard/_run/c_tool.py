"""`CTool` is the tool that stands for a shared library."""

from __future__ import annotations

import os

from .._board.discovery import declarations
from .api import Run, Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from typing import Any

    from .._board.subscriber import Subscriber


class CTool(Tool):
    """Run a tool that is written in C, and pass its other words on to it."""

    library: str
    starts_with_board = True

    @classmethod
    def add_options(cls, parser: ArgumentParser) -> None:
        parser.add_argument("--source", action="append", help="instead of the default ones")
        parser.set_defaults(words=[])

    @classmethod
    def prepare(cls, run: Run) -> list[str]:
        given = [name for names in run.options.source or () for name in names.split(",")]
        return given or [
            n for n, each in declarations().items() if each.default and not each.passive
        ]

    def start(self, subscriber: Subscriber, options: Any) -> None:
        from .._native.api.c_tools import LoadedTool

        words = [os.fsencode(word) for word in (self.library, *options.words)]
        self._loaded = LoadedTool(words, subscriber._number)

    def finish(self) -> str | None:
        return self._loaded.finish()

    @classmethod
    def report(cls, run: Run) -> None:
        results = [process for process in run.processes if process.result]
        for process in results:
            if len(results) > 1:
                rank = "" if process.rank is None else f", rank {process.rank}"
                print(f"Process {process.pid} ({process.name}{rank}):")
            print(process.result.removesuffix("\n"))
