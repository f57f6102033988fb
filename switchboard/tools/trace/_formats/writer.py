"""This module writes a trace to files, each of which appears whole or not at all."""

import gzip
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any

from ...._native.tools.columns.batch import Batch
from ..._outputs import open_partial, partial_of
from .._errors import TraceError
from .._journal.room import spare_bytes
from .batches import Trace
from .metadata import Facts
from .placement import place
from .suffixes import format_of


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TraceError(f"cannot write the trace to {path}: {error.strerror or error}") from None


def _quietly(function: Callable[..., object], *arguments: str) -> None:
    """Clean up without raising, since an earlier failure is the one to report."""
    with suppress(OSError, ValueError):
        function(*arguments)


class _Output:
    def __init__(self, path: str, trace: Trace, cleanup: ExitStack) -> None:
        self.path = path
        self.partial = partial_of(path)
        cleanup.callback(_quietly, os.unlink, self.partial)
        self._files: list[Any] = [open_partial(self.partial, path)]
        if path.endswith(".gz"):
            self._files.append(gzip.GzipFile("", "wb", 1, self._files[0]))
        for file in self._files:
            cleanup.callback(_quietly, file.close)
        self.writer = import_module(f".{format_of(path)}", __package__).Writer(
            self._files[-1], trace
        )
        self._open = [*self._files, self.writer]
        cleanup.callback(_quietly, self.close)

    def close(self) -> None:
        while self._open:
            self._open.pop().close()


def write(
    trace: Trace,
    paths: Sequence[str],
    see: Callable[[Batch, Facts], object] | None = None,
    began: float | None = None,
    leaves_reserve: bool = False,
) -> list[str]:
    """Write the files, and return their names, which `place` chooses with `began`.

    `see` gets each batch too. Beside a running program, the disk's reserve must be left.
    """
    written = []
    with ExitStack() as cleanup:
        outputs = []
        for path in paths:
            with _writing(path):
                outputs.append(_Output(path, trace, cleanup))
        for batch in trace.batches("writing" if paths else "adding up"):
            if see is not None:
                see(batch, trace.facts)
            for output in outputs:
                with _writing(output.path):
                    if leaves_reserve and spare_bytes(output.partial) == 0:
                        raise OSError("the rest of that disk is left to the program")
                    output.writer.write(batch)
        for output in outputs:
            with _writing(output.path):
                output.close()
        for output in outputs:
            with _writing(output.path):
                written.append(place(output.partial, output.path, trace.facts, began))
    return written
