"""Run a dumped launch without its program, check its outputs, and time it."""

import argparse
import json
import os
import re
import signal
import sys

from .._base.errors import SwitchboardError
from .._run.supervisor import Program, exit_like
from ..tools._kernel_tools import declare_types, pairs
from . import _status_of

_FAULTS = signal.SIGSEGV, signal.SIGBUS, signal.SIGILL


def sizes(text: str) -> list[int]:
    return [int(size) for size in re.split("[,x]", text.strip("() "))]


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dump", help="a folder such as dumps/launch-3")
    add("--with", dest="code", metavar="FILE", help="run this code on the same inputs")
    add("--rtol", type=float, default=0.0, help="for floats; the default is bit for bit")
    add("--atol", type=float, default=0.0)
    add("--grid", type=sizes, metavar="X[,Y,Z]", help="in blocks")
    add("--block", type=sizes, metavar="X[,Y,Z]")
    add("--shared", type=int, metavar="BYTES", help="dynamic shared, or __local, memory")
    declare_types(parser)
    add("--profile", action="store_true", help="also show the hot instructions")
    add("--timeout", type=float, default=60.0, metavar="SECONDS", help="for one run; default: 60")


def run(options: argparse.Namespace) -> int:
    """Replay in another process, since a kernel on the host's processor can crash its own."""
    names = "code", "rtol", "atol", "grid", "block", "shared", "profile", "timeout"
    settings = {name: getattr(options, name) for name in names}
    settings |= {"path": options.dump, "args": pairs(options.arg, "0=f32[4096,4096]")}
    path = os.pathsep.join(filter(None, sys.path))
    command = [sys.executable, "-P", "-m", __name__, json.dumps(settings)]
    status = Program(command, {**os.environ, "PYTHONPATH": path}, keeps_stdout=False).wait()
    if -status in _FAULTS:
        raise SwitchboardError(
            f"the kernel ended the replay with {signal.Signals(-status).name}: it reached outside "
            "the dump's memory, as through an address in a buffer, or with too large a grid"
        )
    return exit_like(status)


def _replay() -> int:
    from ..tools.kernels import replay

    result = replay(**json.loads(sys.argv[1]))
    print(result)
    return int(not result.matches)


if __name__ == "__main__":
    sys.exit(_status_of(_replay))
