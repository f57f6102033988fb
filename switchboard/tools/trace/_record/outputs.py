"""This module names the files that `trace` is to write, and the command that writes them later."""

import shlex

from switchboard import Run

from ..._paths import expand


def outputs_of(run: Run) -> list[str]:
    """Return the paths. A flight recording keeps {rank} in them, and is split by its ranks."""
    keeps_rank = run.options.settings.is_flight_recording
    return list(dict.fromkeys(expand(each, run.pid, keeps_rank) for each in run.options.output))


def advice_to_finish(run: Run) -> str:
    options = [word for path in outputs_of(run) or ["trace.json"] for word in ("-o", path)]
    command = shlex.join(["switchboard", "snapshot", run.folder, *options])
    return f"the events are kept, and `{command}` writes the trace"
