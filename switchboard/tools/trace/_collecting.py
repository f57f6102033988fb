"""From the folder that a program recorded into, to the trace file and its summary."""

import gzip
import json
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .._notes import read_notes
from ._errors import TraceError
from ._journal import Journal
from ._settings import Settings
from ._summary import FORMAT, MARKER, Summary
from ._timeline import Event, Timeline, thread_name


def make_folder(output: Path | None) -> str:
    """Beside the output, so that a path that cannot be written fails before the program runs."""
    if output is not None and output.exists() and not output.is_file():
        raise TraceError(f"cannot write the trace to {output}: it is not a regular file")
    try:
        return tempfile.mkdtemp(prefix=".switchboard-", dir=output and output.parent)
    except OSError as error:
        raise TraceError(f"cannot write the trace to {output}: {error.strerror}") from None


def _events(settings: Settings, end_ns: int) -> Iterator[Event]:
    paths, notes = sorted(Path(settings.folder).glob("*.journal")), read_notes(settings.folder)
    facts = {"format": FORMAT, "lost": sum(Journal(path).lost for path in paths)}
    yield {"name": MARKER, "ph": "M", "pid": 0, "args": facts}
    for path in paths:
        pid = int(path.name.partition("-")[0])
        timeline = Timeline(pid, settings.range is not None)
        yield from timeline.events(Journal(path).entries(), end_ns)
        own = notes.get(pid, [])
        names = {note["thread"]: note["name"] for note in own if "thread" in note}
        process = next((note["process"] for note in reversed(own) if "process" in note), str(pid))
        yield {"name": "process_name", "ph": "M", "pid": pid, "args": {"name": process}}
        for thread in sorted(timeline.threads):
            yield thread_name(pid, thread, names.get(thread, f"native thread {thread}"))


def _write(events: Iterator[Event], path: Path, compressed: bool, summary: Summary) -> None:
    encode, separator = json.JSONEncoder(separators=(",", ":")).encode, ""
    with gzip.open(path, "wt", compresslevel=1) if compressed else path.open("w") as file:
        file.write(f'{{"otherData":{{"{MARKER}":{FORMAT}}},"traceEvents":[\n')
        for event in events:
            summary.add(event)
            file.write(separator + encode(event))
            separator = ",\n"
        file.write("\n]}\n")


def collect(settings: Settings, output: Path | None, summary: Summary) -> None:
    """The file appears whole or not at all. The folder goes, unless the file cannot be written."""
    events = _events(settings, time.monotonic_ns())
    if output is None:
        for event in events:
            summary.add(event)
    else:
        partial = Path(settings.folder, "partial")
        try:
            _write(events, partial, output.suffix == ".gz", summary)
            os.replace(partial, output)
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            raise TraceError(
                f"cannot write the trace to {output}: {error.strerror}. The events are kept: "
                f"make room, and run `python -m {__package__}._collector "
                f"{shlex.join([settings.folder, str(output)])}`"
            ) from None
    shutil.rmtree(settings.folder, ignore_errors=True)
