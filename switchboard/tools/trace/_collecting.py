"""From the folder that a program recorded into, to the trace file and its summary."""

import gzip
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .._notes import gaps, read_notes, read_settings
from ._errors import TraceError
from ._folder import how_to_finish
from ._journal import Journal
from ._roles import Roles
from ._summary import FORMAT, MARKER, Summary
from ._timeline import Event, Timeline, thread_name


def _events(folder: str, end_ns: int) -> Iterator[Event]:
    paths, notes = sorted(Path(folder).glob("*.journal")), read_notes(folder)
    facts: Event = {"format": FORMAT, "lost": sum(Journal(path).lost for path in paths)}
    if missing := gaps(note for own in notes.values() for note in own):
        facts["gaps"] = missing
    roles = Roles(note for own in notes.values() for note in own)
    is_windowed = read_settings(folder)["range"] is not None
    yield {"name": MARKER, "ph": "M", "pid": 0, "args": facts}
    for path in paths:
        pid = int(path.name.partition("-")[0])
        timeline = Timeline(pid, is_windowed, roles)
        yield from timeline.events(Journal(path).entries(), end_ns)
        if not timeline.threads:
            continue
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


def collect(folder: str, output: str | None, summary: Summary) -> None:
    """The file appears whole or not at all. The folder goes, unless the file cannot be written."""
    events = _events(folder, time.monotonic_ns())
    if output is None:
        for event in events:
            summary.add(event)
    else:
        partial = Path(folder, "partial")
        try:
            _write(events, partial, output.endswith(".gz"), summary)
            os.replace(partial, output)
        except OSError as error:
            raise TraceError(
                f"cannot write the trace to {output}: {error.strerror}. The events are kept: "
                f"make room, and run {how_to_finish(folder, output)}"
            ) from None
        finally:
            with suppress(OSError):
                partial.unlink()
    shutil.rmtree(folder, ignore_errors=True)
