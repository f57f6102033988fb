"""What `trace` does once the program has ended: the file, the table, and what is missing."""

from fnmatch import fnmatchcase
from typing import TextIO

from ..tools._notes import read_notes, source_states
from ..tools.trace._collecting import collect
from ..tools.trace._errors import TraceError
from ..tools.trace._settings import Settings, split_selector
from ..tools.trace._summary import Summary
from ._progress import progress_of
from ._reporting import reporting
from ._summaries import print_lacks, print_summary


def _reasons(folder: str, settings: Settings) -> list[str]:
    """Why a trace would be empty. Ask before the folder goes."""
    notes = [note for each in read_notes(folder).values() for note in each]
    if not notes:
        return ["no Python process started with the trace's environment"]
    reasons = source_states(notes)
    if settings.range is not None:
        reasons.append(f"no range {settings.range!r} had events, after {settings.skip} skipped")
    if not settings.events:
        reasons.append("the program's own domains and API calls are recorded only with --events")
    return reasons


def _unmatched(settings: Settings, callbacks: set[tuple[str, str]]) -> list[str]:
    return [
        selector
        for selector in settings.events
        for domain, pattern in [split_selector(selector)]
        if not any(seen == domain and fnmatchcase(name, pattern) for seen, name in callbacks)
    ]


def _report(summary: Summary, reasons: list[str], file: TextIO) -> None:
    if summary.rows:
        print_summary(summary, "table", file)
    else:
        print("switchboard: nothing was recorded.", *reasons, sep="\n  ", file=file)
        summary.gaps = {gap: None for gap in summary.gaps if gap not in reasons}
        print_lacks(summary, file)


def conclude(folder: str, settings: Settings, outputs: list[str], status: int) -> int:
    """The status to exit with."""
    summary, reasons = Summary(), _reasons(folder, settings)
    with reporting() as stderr:
        try:
            with progress_of("switchboard") as progress:
                callbacks = collect(folder, outputs, summary, progress)
        except TraceError as error:
            print(f"switchboard: {error}", file=stderr)
            return status or 2
        _report(summary, reasons, stderr)
        for selector in _unmatched(settings, callbacks):
            print(f"switchboard: no event matched {selector!r}: see switchboard list", file=stderr)
    return status
