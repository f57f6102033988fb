"""This process writes a `record` block's files, so that they are written however that ends.

Its arguments are the run's folder and the block's process. It samples that process until its input
speaks or closes, writes the files, and answers with the report. With a time to begin from and a
path after those, it takes a snapshot instead.
"""

import json
import sys
import time
from contextlib import suppress
from select import select

from switchboard import Run, SwitchboardError

from ...._run.block import conclude, view_of
from .._analysis.summary import Summary
from .._errors import TraceError
from .._journal.processes import Selection
from .._sampler import Sampler
from .._views.summaries import whole_report
from .files import write_files
from .outputs import advice_to_finish, outputs_of


def _sample(run: Run, pid: int) -> None:
    settings = run.options.settings
    notes = [note for each in run.processes if each.pid == pid for note in each.messages]
    if notes and not settings.is_flight_recording:
        programs = {pid: notes[-1]["script_folder"]}
        sampler = Sampler(run.folder, settings.own, lambda: programs)
        sampler.run(lambda seconds: bool(select([0], [], [], seconds)[0]))


def main(folder: str, pid: str, *snapshot: str) -> None:
    summary = Summary()
    if snapshot:
        write_files(view_of(folder), snapshot[1:], Selection(True, int(snapshot[0])), summary)
        return
    _sample(view_of(folder), int(pid))
    sys.stdin.buffer.read(1)
    with conclude(folder, int(pid), time.monotonic_ns()) as run:
        try:
            write_files(run, outputs_of(run), Selection(), summary, began=run.options.began)
        except TraceError as error:
            raise TraceError(f"{error}, but {advice_to_finish(run)}") from None
    answer = json.dumps(whole_report(summary)).encode()
    with suppress(BrokenPipeError), open(1, "wb") as output:  # The program may have died.
        output.write(answer)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except SwitchboardError as error:
        sys.exit(f"switchboard: {error}")
