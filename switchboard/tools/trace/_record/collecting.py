"""From the folder that a program records into, to the trace's files and their summary."""

import os
from collections import defaultdict
from collections.abc import Sequence

from ..._paths import rank
from .._analysis.summary import Summary
from .._errors import DamagedError, TraceError
from .._formats.batches import Progress, nested, no_progress
from .._formats.writer import write
from .._journal.processes import View, ranks_in
from .._journal.reader import Journals
from .folder import discard, how_to_finish

_RANK = "{rank}"


def files_of(folder: str, outputs: Sequence[str]) -> list[tuple[list[str], set[int] | None]]:
    """The paths to write, with the processes that they cover. A launcher counts as our rank."""
    whole = [path for path in outputs if _RANK not in path]
    apart = [path for path in outputs if _RANK in path]
    pids, own = defaultdict(set), (rank() or "0").replace("/", "_")
    for pid, number in ranks_in(folder).items() if apart else ():
        pids[own if number is None else str(number)].add(pid)
    files: list[tuple[list[str], set[int] | None]] = [
        ([path.replace(_RANK, name) for path in apart], each)
        for name, each in sorted((pids or {own: set()}).items())
        if apart
    ]
    return [(whole, None), *files] if whole or not apart else files


def write_files(
    folder: str, outputs: Sequence[str], view: View, summary: Summary, progress: Progress
) -> None:
    """An output with {rank} in it is written for each rank."""
    files = files_of(folder, outputs)
    for paths, pids in files:
        journals = Journals(folder, view._replace(pids=pids), progress)
        # Where there is a file of the whole, the ranks' own would be counted twice.
        own = summary if pids is None or files[0][1] is not None else Summary()
        room = folder if not view.is_snapshot else os.path.dirname(paths[0]) if paths else None
        with nested(journals.batches(bool(paths)), journals.facts, progress, folder=room) as trace:
            write(trace, paths, own.add)
        own.add_facts(journals.facts)
        own.callbacks |= journals.callbacks


def collect(
    folder: str, outputs: Sequence[str], summary: Summary, progress: Progress = no_progress
) -> None:
    """At the program's end. The folder goes, unless a file cannot be written."""
    try:
        write_files(folder, outputs, View(), summary, progress)
    except DamagedError:
        raise
    except TraceError as error:
        advice = f"make room, and run {how_to_finish(folder, outputs or ['trace.json'])}"
        raise TraceError(f"{error}. The events are kept: {advice}") from None
    discard(folder)
