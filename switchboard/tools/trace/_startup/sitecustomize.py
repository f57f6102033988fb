"""`switchboard trace` puts this folder on PYTHONPATH, so that every Python it starts records."""

import os
import sys


def _start(settings: str) -> None:
    import json

    try:
        from switchboard import SwitchboardError
        from switchboard.tools.trace._recording import Recording
        from switchboard.tools.trace._settings import Settings
    except ImportError as error:
        print(f"switchboard: {sys.executable} is not traced: {error}", file=sys.stderr)
        return
    chosen = Settings(**json.loads(settings))
    if not os.path.isdir(chosen.folder):
        return  # the trace has ended
    try:
        Recording(chosen)
    except SwitchboardError as error:
        print(f"switchboard: {error}", file=sys.stderr, flush=True)
        os._exit(2)


def _run_the_hidden_one() -> None:
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    spec = PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_run_the_hidden_one()
if "SWITCHBOARD_TRACE" in os.environ:
    _start(os.environ["SWITCHBOARD_TRACE"])
