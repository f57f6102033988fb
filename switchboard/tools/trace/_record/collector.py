"""The process that writes a `record` block's files, so that they are written however that ends.

Its arguments are the run's folder and the block's process. It waits for its input to speak or to
close, writes the files, and answers with the trace's gaps. With a time to begin from and a path
after those, it takes a snapshot instead.
"""

import json
import os
import sys
import time
from contextlib import suppress

from switchboard import SwitchboardError

from ...._run.block import conclude, view_of
from .._analysis.summary import Summary
from .._errors import TraceError
from .._journal.processes import View
from .collecting import write_files
from .outputs import advice_to_finish, outputs_of


def main(folder: str, pid: str, *snapshot: str) -> None:
    summary = Summary()
    if snapshot:
        write_files(view_of(folder), snapshot[1:], View(True, int(snapshot[0])), summary)
        return
    sys.stdin.buffer.read(1)
    with conclude(folder, int(pid), time.monotonic_ns()) as run:
        try:
            write_files(run, outputs_of(run), View(), summary, began=run.options.began)
        except TraceError as error:
            raise TraceError(f"{error}, but {advice_to_finish(run)}") from None
    lost = [f"{summary.lost} events, for lack of room or descriptors"] if summary.lost else []
    with suppress(BrokenPipeError):  # The program has died.
        os.write(1, json.dumps([*summary.gaps, *lost]).encode())


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except SwitchboardError as error:
        sys.exit(f"switchboard: {error}")
