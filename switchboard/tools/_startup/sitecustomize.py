"""The commands put this folder on PYTHONPATH, so that every Python they start runs their tool."""

import os
import sys

# Each variable names the command's scratch folder, and each module has a `start(folder)`.
_TOOLS = {
    "SWITCHBOARD_TRACE": "switchboard.tools.trace._commanded",
    "SWITCHBOARD_KERNELS": "switchboard.tools._kernel_start",
    "SWITCHBOARD_WATCH": "switchboard.tools._watch_start",
}


def _say(text: str) -> None:
    try:  # noqa: SIM105
        os.write(2, os.fsencode(f"switchboard: {text}\n"))
    except OSError:
        pass


def _start(module: str, folder: str) -> None:
    earlier = set(sys.modules)
    try:
        from switchboard import SwitchboardError
        from switchboard.tools._own_imports import hide_all_but

        __import__(module)
    except ImportError as error:
        _say(f"{sys.executable} is not traced: {error}")
        return
    try:
        sys.modules[module].start(folder)
    except SwitchboardError as error:
        _say(str(error))
        os._exit(2)
    hide_all_but(earlier)


def _run_the_hidden_one() -> None:
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
try:
    _run_the_hidden_one()
finally:
    for _variable, _module in _TOOLS.items():
        if os.path.isdir(os.environ.get(_variable, "")):  # else the command has ended
            _start(_module, os.environ[_variable])
