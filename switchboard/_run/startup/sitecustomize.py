"""The commands put this folder on PYTHONPATH, so that every Python they start runs their tool.

That may be any version of Python, so the syntax is that of 2.7.
"""

import os
import sys

# Each variable names the command's scratch folder, and each module has a `start(folder)`.
_TOOLS = {
    "SWITCHBOARD_TRACE": "switchboard.tools.trace._record.agent",
    "SWITCHBOARD_KERNELS": "switchboard.tools._kernel_start",
    "SWITCHBOARD_WATCH": "switchboard.tools._watch_start",
}


def _tell(folder, problem):
    # type: (str, str) -> None
    try:
        with open(os.path.join(folder, str(os.getpid()) + ".problem"), "w") as file:
            file.write(problem)
    except (IOError, OSError, UnicodeError):
        pass


def _start(module, folder):
    # type: (str, str) -> None
    earlier = set(sys.modules)
    try:
        from switchboard import SwitchboardError
        from switchboard._native.platform.runtime_starts import has_private_python
        from switchboard._run.own_imports import hide_all_but

        __import__(module)
    except (ImportError, SyntaxError) as error:
        _tell(folder, "the lines and operators of {}: {}".format(sys.executable, error))
        return
    if has_private_python() and not module.endswith("_watch_start"):
        return  # the tool already runs there
    try:
        sys.modules[module].start(folder)
    except SwitchboardError as error:
        try:
            os.write(2, os.fsencode("switchboard: {}\n".format(error)))
        finally:
            os._exit(2)
    hide_all_but(earlier)


def _run_the_hidden_one():
    # type: () -> None
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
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
