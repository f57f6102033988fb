"""The commands put this folder on PYTHONPATH, so that every Python they start runs their tool."""

import os
import sys

_TOOLS = {
    "SWITCHBOARD_TRACE": "switchboard.tools.trace._recording:start",
    "SWITCHBOARD_KERNELS": "switchboard.tools.kernels._commanded:start",
}


def _start(entry: str, settings: str) -> None:
    import json
    from pkgutil import resolve_name

    chosen = json.loads(settings)
    if not os.path.isdir(chosen["folder"]):
        return  # the command has ended
    try:
        from switchboard import SwitchboardError

        start = resolve_name(entry)
    except ImportError as error:
        print(f"switchboard: {sys.executable} is not traced: {error}", file=sys.stderr)
        return
    try:
        start(**chosen)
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
for _variable in _TOOLS:
    if _variable in os.environ:
        _start(_TOOLS[_variable], os.environ[_variable])
