"""What `trace` does once the program has ended: the file, the table, and what is missing."""

from fnmatch import fnmatchcase
from typing import TextIO

from .._base.stderr import reporting
from ..tools._notes import NO_PROCESS, gaps, read_notes, source_states
from ..tools.trace._analysis.summary import Summary
from ..tools.trace._errors import TraceError
from ..tools.trace._record.collecting import collect
from ..tools.trace._record.settings import Settings, split_selector
from ..tools.trace._views.open_calls import print_calls
from ..tools.trace._views.progress import progress_of
from ..tools.trace._views.summaries import print_lacks, print_summary

OPERATORS_SHOWN = 40  # so that what follows them stays in sight


def reasons_of(folder: str, settings: Settings) -> list[str]:
    """Why a trace would be empty. Ask before the folder goes."""
    notes = [note for each in read_notes(folder).values() for note in each]
    if not any("started" in note for note in notes):
        return gaps(notes) or [NO_PROCESS]
    reasons = source_states(notes)
    if settings.standby:
        reasons.append("on standby, events are recorded only during a `snapshot --next`")
    elif settings.range is not None:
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


def report(summary: Summary, settings: Settings, reasons: list[str], file: TextIO) -> None:
    if summary.has_events or (summary.rows and settings.events) or summary.peaks:
        print_summary(summary, "table", file, most_operators=OPERATORS_SHOWN)
    else:
        print_calls(summary, file)
        print("switchboard: nothing was recorded.", *reasons, sep="\n  ", file=file)
        summary.gaps = {gap: None for gap in summary.gaps if gap not in reasons}
        print_lacks(summary, file)


def conclude(folder: str, settings: Settings, outputs: list[str], status: int) -> int:
    """The status to exit with."""
    summary, reasons = Summary(), reasons_of(folder, settings)
    with reporting() as stderr:
        try:
            with progress_of("switchboard") as progress:
                collect(folder, outputs, summary, progress)
        except TraceError as error:
            print(f"switchboard: {error}", file=stderr)
            return status or 2
        report(summary, settings, reasons, stderr)
        for selector in [] if settings.standby else _unmatched(settings, summary.callbacks):
            print(f"switchboard: no event matched {selector!r}: see switchboard list", file=stderr)
    return status
