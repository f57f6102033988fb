"""This module turns the journals of a run into the trace's files and their summary."""

import os
from collections import defaultdict
from collections.abc import Sequence

from switchboard import Run

from ...._base.ranks import rank
from .._analysis.summary import Summary
from .._formats.batches import Progress, nested, no_progress
from .._formats.writer import write
from .._job.capture import take_ranks_from_groups
from .._journal.chunks import journals_in
from .._journal.processes import Selection
from .._journal.reader import Journals
from .stalls import reveal_stalls
from .survey_inputs import can_be_surveyed, survey_of

_RANK = "{rank}"


def files_of(run: Run, outputs: Sequence[str]) -> list[tuple[list[str], set[int] | None]]:
    """Return the paths to write, with the processes that they cover.

    A process without a rank, such as a launcher, goes with the lowest rank of this run.
    """
    whole = [path for path in outputs if _RANK not in path]
    apart = [path for path in outputs if _RANK in path]
    take_ranks_from_groups(run)
    ranks = {each.pid: each.rank for each in run.processes if each.rank is not None}
    pids, lowest = defaultdict(set), str(min(ranks.values(), default=rank() or 0)).replace("/", "_")
    for pid in [*ranks, *(pid for pid, _ in journals_in(run.folder))] if apart else ():
        pids[str(ranks.get(pid, lowest))].add(pid)
    files: list[tuple[list[str], set[int] | None]] = [
        ([path.replace(_RANK, name) for path in apart], each)
        for name, each in sorted((pids or {lowest: set()}).items())
        if apart
    ]
    return [(whole, None), *files] if whole or not apart else files


def write_files(
    run: Run,
    outputs: Sequence[str],
    view: Selection,
    summary: Summary,
    progress: Progress = no_progress,
    began: float | None = None,
) -> list[str]:
    """Write an output with {rank} in it for each rank, and return the names of the files.

    `began` is as for `placement.place`.
    """
    if view.is_live:
        reveal_stalls(run.folder)
    files, written = files_of(run, outputs), []
    for paths, pids in files:
        journals = Journals(run, view._replace(pids=pids), progress)
        # Where there is a file of the whole, the ranks' own would be counted twice.
        own = summary if pids is None or files[0][1] is not None else Summary()
        room = run.folder if os.path.isdir(run.folder) and not view.is_snapshot else None
        facts, survey = journals.facts, survey_of(run, view, journals.facts)
        batches, see = survey.forwards(journals.batches(bool(paths))), survey.see_backwards
        with nested(batches, facts, progress, folder=room, see_backwards=see) as trace:
            if can_be_surveyed(run, view):
                facts.overview = survey.overview(journals.blocks)
            written += write(trace, paths, own.add, began, leaves_reserve=view.is_live)
        own.add_facts(journals.facts)
        own.callbacks |= journals.callbacks
    return written
