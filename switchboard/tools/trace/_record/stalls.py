"""A snapshot asks the processes whose devices have stalled which work is unfinished.

The other side is cython_ext/tools/trace/stalls.pyx.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

_FRESH_SECONDS = _PATIENCE_SECONDS = 3.0


def reveal_stalls(folder: str) -> None:
    """Return once they have answered into their journals, or have had the time to."""
    asked = []
    for path in Path(folder).glob("*.stall"):
        with suppress(OSError), open(path, "r+b", buffering=0) as file:
            if time.time() - os.fstat(file.fileno()).st_mtime < _FRESH_SECONDS:
                file.write(b"?")
                asked.append(path)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while any(map(os.path.exists, asked)) and time.monotonic() < deadline:
        time.sleep(0.01)
    for path in asked:  # A request that stayed would cost a later, harmless stall its times.
        path.unlink(missing_ok=True)
