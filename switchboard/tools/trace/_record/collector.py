"""The process that writes a `record` block's files, so that they are written however that ends.

Its arguments are the folder and the outputs. After `--wait`, it first waits for its input to speak
or to close, and answers with the number of lost events once the files are written. After
`--snapshot` and the time to begin from, it leaves the recording as it is.
"""

import os
import sys
from contextlib import suppress

from .._analysis.summary import Summary
from .._errors import TraceError
from .._formats.batches import no_progress
from .._journal.processes import View
from .collecting import collect, write_files


def main(first: str, *rest: str) -> None:
    summary = Summary()
    if first == "--snapshot":
        write_files(rest[1], rest[2:], View(True, int(rest[0])), summary, no_progress)
    elif first == "--wait":
        sys.stdin.buffer.read(1)
        collect(rest[0], rest[1:], summary)
        with suppress(BrokenPipeError):  # the program has died
            os.write(1, b"%d" % summary.lost)
    else:
        collect(first, rest, summary)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except TraceError as error:
        sys.exit(f"switchboard: {error}")
