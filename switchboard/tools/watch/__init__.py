"""Name the operator or kernel that changed a tensor, an array or a buffer, or that made a NaN.

Use a `Watcher` in a block, or the process's own `watcher` from anywhere.
"""

from ...sources._runtimes import attach_early
from ._bad_values import NonFinite
from ._changes import Change, ChangeError, Step, log_change
from ._dumps import OutputError
from ._models import Input
from ._watcher import Watcher

__all__ = [
    "Change",
    "ChangeError",
    "Input",
    "NonFinite",
    "OutputError",
    "Step",
    "Watcher",
    "watcher",
]

attach_early()

watcher = Watcher(on_change=log_change)
"""This is the process's own watcher, for use without a block. It logs each change as a warning."""
