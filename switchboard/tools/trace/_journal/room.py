"""Work out the room that a recording may take on its disk. disk.pyx applies the same rules."""

import os
import resource

from ..._text import amount
from .._errors import TraceError

_MAX_RESERVE = 256 << 20


def spare_bytes(folder: str) -> int | None:
    """Return the free space beyond the job's reserve, or None if the file system has no size."""
    disk = os.statvfs(folder)
    if not disk.f_blocks:
        return None
    reserve = min(disk.f_blocks * disk.f_frsize // 4, _MAX_RESERVE)
    return max(disk.f_bavail * disk.f_frsize - reserve, 0)


def check_ring_fits(folder: str, size: int) -> None:
    """Raise TraceError unless a ring of `size` bytes could grow to that size in `folder` now."""
    limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    if limit != resource.RLIM_INFINITY and size > limit:
        raise TraceError(
            f"a ring of {amount(size)} does not fit, since the limit on a file's size is "
            f"{amount(limit)}. Choose a smaller ring, or raise `ulimit -f`."
        )
    if (spare := spare_bytes(folder)) is not None and size > spare // 2:
        raise TraceError(
            f"a ring of {amount(size)} does not fit in {folder}, where one of {amount(spare // 2)} "
            "would leave the program enough room. Choose a smaller ring, or set "
            "TMPDIR to a folder on a larger disk."
        )
