"""These variables let libswitchboard.so start a tool in a process that has no Python."""

import os
import sys

LIBRARY_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "lib")
_LIBRARY = os.path.join(LIBRARY_FOLDER, "libswitchboard.so")


def variables() -> dict[str, str]:
    path = sys.path[not sys.flags.safe_path :]  # without the folder of this command's script
    return {
        "SWITCHBOARD_LIBRARY": _LIBRARY,
        "SWITCHBOARD_PYTHON": sys.executable,
        "SWITCHBOARD_PATH": os.pathsep.join(map(os.path.abspath, path)),
    }


def problem() -> str | None:
    """Return why a tool would not start there, or None. This starts the private Python."""
    import ctypes

    os.environ.update(variables())
    start = ctypes.CDLL(_LIBRARY).sb_start_private_v1
    start.restype = ctypes.c_char_p
    cause = start()
    return None if cause is None else os.fsdecode(cause)
