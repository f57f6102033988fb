"""Run a dumped launch without its program, check its outputs, and time it."""

import argparse
import re

from ._kernel_tools import declare_types, pairs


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
    from ..tools.kernels import replay

    names = "code", "rtol", "atol", "grid", "block", "shared", "profile", "timeout"
    result = replay(
        options.dump,
        args=pairs(options.arg, "0=f32[4096,4096]"),
        **{name: getattr(options, name) for name in names},
    )
    print(result)
    return int(not result.matches)
