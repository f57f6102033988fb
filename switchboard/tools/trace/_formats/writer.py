"""Writing a trace to files, each of which appears whole or not at all."""

import gzip
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any

from ...._native.tools.columns.batch import Batch
from .._errors import TraceError
from .batches import Trace
from .metadata import Facts
from .suffixes import format_of


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TraceError(f"cannot write the trace to {path}: {error.strerror or error}") from None


def _quietly(function: Callable[..., object], *arguments: str) -> None:
    """To clean up after a failure, which is the one to report."""
    with suppress(OSError, ValueError):
        function(*arguments)


class _Output:
    def __init__(self, path: str, trace: Trace, cleanup: ExitStack) -> None:
        self.path = path
        name = f".switchboard-{os.urandom(6).hex()}.partial"
        self.partial = os.path.join(os.path.dirname(path), name)
        cleanup.callback(_quietly, os.unlink, self.partial)
        self._files: list[Any] = [open(self.partial, "xb")]  # noqa: SIM115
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
    trace: Trace, paths: Sequence[str], see: Callable[[Batch, Facts], object] | None = None
) -> None:
    """`see` gets each batch too."""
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
                    output.writer.write(batch)
        for output in outputs:
            with _writing(output.path):
                output.close()
        for output in outputs:
            with _writing(output.path):
                os.replace(output.partial, output.path)
