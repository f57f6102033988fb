"""This module tells a survey what it needs to know of a recording, beside its events."""

from switchboard import Run

from .._analysis.survey import Life, Survey
from .._formats.metadata import Facts
from .._journal.processes import Processes, Selection
from .._sampler import Samples, read_samples


def _lives(run: Run, view: Selection, samples: Samples) -> dict[int, Life]:
    """A process ends where the tool finished in it. What follows is the interpreter's own."""
    settings, lives = run.options.settings, {}
    is_whole = not (view.since_ns or settings.is_windowed)
    for process in run.processes:
        birth = samples.births.get(process.pid)
        start = run.options.began_ns if process.pid == run.pid else birth and birth.time_ns
        block_start, end = process.result or (None, process.last_seen_ns)
        has_startup = is_whole and not run.options.is_block
        life = Life(block_start or start, end, process.name.startswith("python"), has_startup)
        lives[process.pid] = life if is_whole else life._replace(start=None, end=None)
    return lives


def can_be_surveyed(run: Run, view: Selection) -> bool:
    """A light recording has no operators, and a whole run on standby only odd stretches."""
    settings = run.options.settings
    return not settings.light and (view.since_ns > 0 or not settings.standby)


def survey_of(run: Run, view: Selection, facts: Facts) -> Survey:
    samples, roles = read_samples(run.folder), Processes(run, view).roles.domains
    window = view.window or run.options.settings.range
    return Survey(facts, roles, _lives(run, view, samples), samples, window)
