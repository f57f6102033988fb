"""The process that writes the file of a `record` block, so that it is written however that ends.

Its arguments are the folder and the outputs. After `--wait`, it first waits for its input to speak
or to close, and answers with the number of lost events once the files are written.
"""

import os
import sys
from contextlib import suppress

from ._collecting import collect
from ._errors import TraceError
from ._summary import Summary


def main(wait: bool, folder: str, *outputs: str) -> None:
    if wait:
        sys.stdin.buffer.read(1)
    summary = Summary()
    try:
        collect(folder, outputs, summary)
    except TraceError as error:
        sys.exit(f"switchboard: {error}")
    if wait:
        with suppress(BrokenPipeError):  # the program has died
            os.write(1, b"%d" % summary.lost)


if __name__ == "__main__":
    waits = sys.argv[1] == "--wait"
    main(waits, *sys.argv[1 + waits :])
