"""This module draws a bar on the terminal, for work that turns out to be long."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ...._base.stderr import printable
from .._formats.batches import Progress

_PATIENCE = 0.5  # seconds
_PAUSE = 0.1  # between two drawings


class _Bar:
    def __init__(self, subject: str) -> None:
        self._subject = printable(subject)
        self._due = time.monotonic() + _PATIENCE if os.isatty(2) else float("inf")
        self._bar: Any = None

    def show(self, task: str, done: float) -> None:
        if not task:
            self.hide()
        elif time.monotonic() >= self._due:
            with suppress(OSError):  # the terminal has gone
                self._draw(f"{self._subject}: {task}", done)
            self._due = time.monotonic() + _PAUSE

    def _draw(self, text: str, done: float) -> None:
        if self._bar is None:
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task(text, total=1)
            self._bar.start()
        self._bar.update(self._task, description=text, completed=done, refresh=True)

    def hide(self) -> None:
        if self._bar is not None:
            with suppress(OSError):
                self._bar.stop()
            self._bar = None


@contextmanager
def progress_of(subject: str) -> Iterator[Progress]:
    """Yield a function that shows progress. A task without a name takes the bar away."""
    bar = _Bar(subject)
    try:
        yield bar.show
    finally:
        bar.hide()
