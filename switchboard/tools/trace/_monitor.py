"""While its program runs, `trace` samples stacks or serves a flight recording."""

import os
import time

from switchboard import Run

from ._journal.processes import PRUNED
from ._record.outputs import outputs_of

_PRUNE_SECONDS = 10.0
_ENDED_KEPT, _ENDED_NS = 8, 60 * 10**9  # so many finished processes' rings stay, and all so long


def monitor(run: Run) -> None:
    # Done now, the imports for the table do not add to the wait after the program's end.
    from . import _report  # noqa: F401

    settings = run.options.settings
    if not settings.is_flight_recording:  # That must cost next to nothing, for days.
        sample(run)
        return
    from ._watchdog import StuckCalls

    stuck = settings.stuck_ns and StuckCalls(run, outputs_of(run))
    period = min(max(settings.stuck_ns / 10**10, 0.02), 1.0) if stuck else _PRUNE_SECONDS
    while (stuck or settings.ring) and not run.wait(period):
        if settings.ring:
            prune(run, time.monotonic_ns())
        if stuck:
            stuck.look()


def sample(run: Run) -> None:
    from ._sampler import Sampler

    def programs() -> dict[int, str]:
        return {
            each.pid: each.messages[-1]["script_folder"]
            for each in run.processes
            if each.ending == "running" and each.messages and each.name.startswith("python")
        }

    Sampler(run.folder, run.options.settings.own, programs).run(run.wait)


def prune(run: Run, now_ns: int) -> None:
    """Remove the rings of processes that finished long ago, since a job may start workers for days.

    The ring of one that died is evidence, and always stays.
    """
    finished = [each for each in run.processes if each.ending == "finished"]
    finished.sort(key=lambda each: each.last_seen_ns)
    old = {str(e.pid) for e in finished[:-_ENDED_KEPT] if now_ns - e.last_seen_ns > _ENDED_NS}
    old -= {str(each.pid) for each in run.processes if each.ending != "finished"}  # a reused id
    try:
        for name in os.listdir(run.folder) if old else ():
            if name.endswith(".journal") and name.partition("-")[0] in old:
                os.close(os.open(os.path.join(run.folder, PRUNED), os.O_CREAT, 0o600))
                os.unlink(os.path.join(run.folder, name))
    except OSError:  # The next round tries again.
        return
