"""From the folder that a program recorded into, to the trace's files and its summary."""

import shutil
import time
from collections.abc import Sequence

from ._batches import Progress, nested, no_progress
from ._errors import TraceError
from ._folder import how_to_finish
from ._journals import Journals
from ._summary import Summary
from ._writing import write


def collect(
    folder: str, outputs: Sequence[str], summary: Summary, progress: Progress = no_progress
) -> set[tuple[str, str]]:
    """Gives the callbacks that had events. The folder goes, unless a file cannot be written."""
    journals = Journals(folder, time.monotonic_ns(), progress)
    facts = journals.facts
    try:
        with nested(journals.batches(bool(outputs)), facts, progress, folder=folder) as trace:
            write(trace, outputs, lambda batch: summary.add(batch, facts))
    except TraceError as error:
        advice = f"make room, and run {how_to_finish(folder, outputs or ['trace.json'])}"
        raise TraceError(f"{error}. The events are kept: {advice}") from None
    summary.add_facts(facts)
    shutil.rmtree(folder, ignore_errors=True)
    return journals.callbacks
