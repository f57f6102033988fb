"""The process that writes the file of a `record` block, so that it is written however that ends.

Its arguments are the folder and the output; with a third, it first waits for its input to speak
or to close. That one says whether the recording had a window.
"""

import sys
from pathlib import Path

from ._collecting import collect
from ._errors import TraceError
from ._settings import Settings
from ._summary import Summary


def main(folder: str, output: str, wait: str = "") -> None:
    if wait:
        sys.stdin.buffer.read(1)
    settings = Settings(folder=folder, range="" if wait == "window" else None)
    try:
        collect(settings, Path(output), Summary())
    except TraceError as error:
        sys.exit(f"switchboard: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
