"""Recording a region of this program."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import attrs

from .._paths import expand
from ._collecting import make_folder
from ._errors import TraceError
from ._recording import Recording
from ._settings import VARIABLE, Settings


@contextmanager
def record(
    output: str | os.PathLike[str],
    *,
    sources: Iterable[str] = (),
    events: Iterable[str] = (),
    stacks: bool = False,
    range: str | None = None,
    skip: int = 0,
    count: int | None = None,
) -> Iterator[None]:
    """Trace a block on the default board. The options are those of `switchboard trace`.

    >>> with record("run.json", events=["device", "db:query"]):  # doctest: +SKIP
    ...     train_step()
    """
    settings = Settings(
        sources=sources, events=events, stacks=stacks, range=range, skip=skip, count=count
    )
    pid = os.getpid()
    path = expand(output, pid)
    settings = attrs.evolve(settings, folder=make_folder(path))
    try:
        recording = Recording(settings)
    except BaseException:
        shutil.rmtree(settings.folder)
        raise
    wait = "all" if range is None else "window"
    collector = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}._collector", settings.folder, path, wait],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={name: value for name, value in os.environ.items() if name != VARIABLE},
        start_new_session=True,  # out of Ctrl-C's reach
    )
    try:
        yield
    finally:
        recording.stop()
        if os.getpid() == pid:  # not in a child that was forked inside the block
            collector.communicate(b".")
            if collector.returncode:
                raise TraceError(f"the trace {path} could not be written: see the message above")
