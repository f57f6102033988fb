"""Recording a region of this program."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ...._base import log
from ...._base.errors import ArgumentValueError, SourceError, StateError
from ...._board.board import default
from ....sources._loaded import is_imported, is_loaded, libraries_of
from ..._notes import gaps, read_notes
from ..._paths import expand
from .._errors import TraceError
from .._formats.suffixes import check_output
from .._quantities import as_bytes, as_ns
from .folder import prepare_folder
from .recording import Recording
from .settings import VARIABLE, Settings
from .sources import Sources


class Region:
    """What `record` gives its block."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def snapshot(self, path: str | os.PathLike[str], *, last: str | None = None) -> None:
        """Write what has been recorded, or its `last` stretch, such as "5s". Recording goes on."""
        since_ns = 0 if last is None else max(time.monotonic_ns() - as_ns(str(last)), 0)
        if not os.path.isdir(self._folder):
            raise StateError("a snapshot is taken inside the block of `record`")
        check_output(path := expand(path, os.getpid()))
        default()._drain_sources()
        command = _collector("--snapshot", str(since_ns), self._folder, path)
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=_untraced(), check=False
        )
        if done.returncode:
            cause = os.fsdecode(done.stderr).strip().removeprefix("switchboard: ")
            raise TraceError(cause or f"the snapshot {path} was not written")


@contextmanager
def record(
    output: str | os.PathLike[str] | None,
    *,
    sources: Iterable[str] = (),
    events: Iterable[str] = (),
    stacks: bool = False,
    range: str | None = None,
    skip: int = 0,
    count: int | None = None,
    shapes: bool = False,
    modules: bool = False,
    memory: bool = False,
    own: Iterable[str] = (),
    ring: str | int | None = None,
) -> Iterator[Region]:
    """Trace a block on the default board. The options are those of `switchboard trace`.

    >>> with record("run.json", events=["device", "db:query"]):  # doctest: +SKIP
    ...     train_step()
    """
    settings = Settings(
        sources=sources,
        events=events,
        stacks=stacks,
        range=range,
        skip=skip,
        count=count,
        shapes=shapes,
        modules=modules,
        memory=memory,
        own=own,
        ring=None if ring is None else as_bytes(ring),
    )
    if output is None and ring is None:
        raise ArgumentValueError("give a file to write, or a ring to take snapshots of")
    pid = os.getpid()
    paths = [] if output is None else [expand(output, pid)]
    folder = prepare_folder(paths, settings)
    try:
        chosen = Sources(folder, settings)
        unused = _attach_all(chosen)
        recording = Recording(default(), chosen, settings)
        recording.listen()
    except BaseException:
        shutil.rmtree(folder)
        raise
    collector = _start_collector(folder, paths)
    try:
        yield Region(folder)
    finally:
        recording.stop()
        if os.getpid() == pid:  # not in a child that was forked inside the block
            for name, (problem, libraries) in unused.items():
                if libraries_of(chosen.wanted[name]) - libraries:
                    chosen.note_problem(name, problem)
            _finish(collector, folder, paths[0] if paths else folder)


def _attach_all(sources: Sources) -> dict[str, tuple[str, set[str]]]:
    """Gives the sources that are not attached but not missed yet: why, and their libraries."""
    unused: dict[str, tuple[str, set[str]]] = {}
    for name, declaration in sources.wanted.items():
        was_loaded = is_loaded(declaration)
        if declaration.operators and not (is_imported(declaration) or name in sources.required):
            unused[name] = "it was imported inside the block: import it before", set()
            continue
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


def _collector(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"{__package__}.collector", *arguments]


def _untraced() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != VARIABLE}


def _start_collector(folder: str, paths: list[str]) -> "subprocess.Popen[bytes]":
    """A shell starts it and ends, so that the program has no child that it does not know of."""
    command = _collector("--wait", folder, *paths)
    shell = subprocess.Popen(
        ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_untraced(),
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
