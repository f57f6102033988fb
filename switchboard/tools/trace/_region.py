"""Recording a region of this program."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..._board import default
from ..._core import log
from ..._core.errors import SourceError
from ...sources._loaded import is_loaded, libraries_of
from .._notes import gaps, read_notes
from .._paths import expand
from ._errors import TraceError
from ._folder import prepare_folder
from ._recording import Recording
from ._settings import VARIABLE, Settings
from ._sources import Sources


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
    folder = prepare_folder([path], settings)
    try:
        chosen = Sources(folder, settings)
        unused = _attach_all(chosen)
        recording = Recording(default(), chosen, settings)
        recording.listen()
    except BaseException:
        shutil.rmtree(folder)
        raise
    collector = _start_collector(folder, path)
    try:
        yield
    finally:
        recording.stop()
        if os.getpid() == pid:  # not in a child that was forked inside the block
            for name, (problem, libraries) in unused.items():
                if libraries_of(chosen.wanted[name]) - libraries:
                    chosen.note_problem(name, problem)
            _finish(collector, folder, path)


def _attach_all(sources: Sources) -> dict[str, tuple[str, set[str]]]:
    """Gives the sources that failed but are not missed yet: why, and their libraries by then."""
    unused = {}
    for name, declaration in sources.wanted.items():
        was_loaded = is_loaded(declaration)
        try:
            sources.attach(name)
        except SourceError as error:
            if name in sources.required:
                raise
            if was_loaded:
                sources.note_problem(name, str(error))
            else:
                unused[name] = str(error), libraries_of(declaration)
    return unused


def _start_collector(folder: str, path: str) -> "subprocess.Popen[bytes]":
    """A shell starts it and ends, so that the program has no child that it does not know of."""
    command = [sys.executable, "-P", "-m", f"{__package__}._collector", "--wait", folder, path]
    shell = subprocess.Popen(
        ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if name != VARIABLE},
        start_new_session=True,  # out of Ctrl-C's reach
    )
    shell.wait()
    return shell


def _finish(collector: "subprocess.Popen[bytes]", folder: str, path: str) -> None:
    missing = gaps(note for notes in read_notes(folder).values() for note in notes)
    lost, _ = collector.communicate(b".")
    if not lost:
        raise TraceError(f"the trace {path} could not be written: see the message above")
    for gap in missing + [f"{int(lost)} events, for lack of room or descriptors"] * (int(lost) > 0):
        log.warn_of_gap(path, gap)
