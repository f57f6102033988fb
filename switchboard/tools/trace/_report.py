"""Once the program has ended, `trace` writes the files, the table, and what is missing."""

import signal
from fnmatch import fnmatchcase
from typing import TextIO

from switchboard import Run

from ..._base.stderr import reporting, say
from .._outputs import is_free
from .._text import NO_PROCESS
from ._analysis.summary import Summary
from ._errors import DamagedError, TraceError
from ._journal.processes import Processes, Selection
from ._journal.reader import Journals
from ._record.files import files_of, write_files
from ._record.outputs import advice_to_finish, outputs_of
from ._record.settings import Settings, split_selector
from ._views.open_calls import print_calls
from ._views.progress import progress_of
from ._views.summaries import print_gaps, print_summary


def reasons_of(run: Run) -> list[str]:
    """Return the reasons why the run's trace would be empty."""
    settings = run.options.settings
    if not run.sources:
        return run.gaps or [NO_PROCESS]
    reasons = [f"{name}: {state}" for name, state in run.sources.items()]
    if settings.standby:
        reasons.append("on standby, events are recorded only during a `snapshot --next`")
    elif settings.range is not None:
        reasons.append(f"no range {settings.range!r} had events, after {settings.skip} skipped")
    elif settings.counts_steps:
        reasons.append(
            f"no step of an optimizer or a model had events, after {settings.skip} skipped"
        )
    if not settings.events:
        reasons.append("the program's own domains and API calls are recorded only with --events")
    return reasons


def _unmatched(settings: Settings, callbacks: set[tuple[str, str]]) -> list[str]:
    return [
        selector
        for selector in settings.events
        for domain, pattern in [split_selector(selector)]
        if not any(fnmatchcase(d, domain) and fnmatchcase(name, pattern) for d, name in callbacks)
    ]


def print_table(summary: Summary, settings: Settings, reasons: list[str], file: TextIO) -> None:
    if summary.has_events or (summary.rows and settings.events) or summary.peaks:
        print_summary(summary, "table", file)
    else:
        print_calls(summary, file)
        print("switchboard: nothing was recorded.", *reasons, sep="\n  ", file=file)
        summary.gaps = {gap: None for gap in summary.gaps if gap not in reasons}
        print_gaps(summary, file)


def _never_got_going(run: Run) -> bool:
    """Return whether the program failed, or was never reached, before any event of its own."""
    if run.status == 0 and run.sources:
        return False
    summary, journals = Summary(), Journals(run, Selection())
    summary.roles = Processes(run, Selection()).roles.domains
    for batch in journals.batches(False):
        summary.add(batch, journals.facts)
        if summary.has_events:
            return False
    return True


def _outputs_to_write(run: Run) -> list[str]:
    outputs = outputs_of(run)
    taken = [path for paths, _ in files_of(run, outputs) for path in paths if not is_free(path)]
    if taken and _never_got_going(run):
        say(f"nothing was recorded, so {' and '.join(taken)} is left as it was")
        return []
    return outputs


def _is_evidence(run: Run) -> bool:
    """Return whether the recording is all that is left of a job that was killed."""
    is_killed = run.status is not None and run.status < 0 and run.status != -signal.SIGINT
    has_crashed = run.status != 0 and any(each.ending == "died" for each in run.processes)
    is_unsaved = run.options.settings.is_flight_recording and not run.options.output
    return is_unsaved and bool(run.processes) and (is_killed or has_crashed)


def report(run: Run) -> int | None:
    settings, reasons, summary = run.options.settings, reasons_of(run), Summary()
    try:
        with progress_of("switchboard") as progress:
            try:
                outputs = _outputs_to_write(run)
                write_files(run, outputs, Selection(), summary, progress, run.options.began)
                run.keep = advice_to_finish(run) if _is_evidence(run) else None
            except DamagedError:
                raise
            except TraceError as error:
                say(str(error))
                run.keep = advice_to_finish(run)
                write_files(run, [], Selection(), summary := Summary(), progress)
    except TraceError as error:
        say(str(error))
        return run.status or 2
    with reporting() as stderr:
        print_table(summary, settings, reasons, stderr)
    for selector in [] if settings.standby else _unmatched(settings, summary.callbacks):
        say(f"no event matched {selector!r}: see switchboard list")
    return None
