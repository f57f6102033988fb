"""This starts the run's agent in each Python of a program, before that program's first line.

The command puts this folder on PYTHONPATH. Where that does not reach, switchboard.pth puts it on
`sys.path`. The Python may be of any version, so the syntax is that of 2.7.
"""

import os
import sys


def _say_absent(cause):
    # type: (str) -> None
    for folder in os.environ["SWITCHBOARD_RUNS"].split("\n"):
        try:
            with open(os.path.join(folder, str(os.getpid()) + ".absent"), "w") as file:
                file.write("{}: {}".format(sys.executable, cause))
        except (IOError, OSError, UnicodeError):
            pass


def _start():
    # type: () -> None
    earlier = set(sys.modules)
    try:
        from switchboard._native.platform.runtime_starts import has_private_python

        if has_private_python():  # The tools already run there.
            return
        from switchboard._run import agent, own_imports
    except (ImportError, SyntaxError) as error:
        _say_absent(
            "Python could not import switchboard ({}): install this version in it, so that the "
            "tools see its lines and operators".format(error)
        )
        return
    agent.start()
    own_imports.hide_all_but(earlier)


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


sys.path[:] = [folder for folder in sys.path if not folder.endswith("switchboard/_run/startup")]
try:
    _run_the_hidden_one()
finally:
    if any(map(os.path.isdir, os.environ.get("SWITCHBOARD_RUNS", "").split("\n"))):
        _start()
