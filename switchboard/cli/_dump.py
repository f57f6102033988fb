"""Run a program, and save launches with their code and buffers."""

import argparse
import os
import re

from ._kernel_tools import declare_matching, declare_types, pairs, run_with
from ._programs import USAGE, declare_program


def size(text: str) -> int:
    found = re.fullmatch(r"([0-9]+) *(?:([kmgt])i?)?b?", text.strip().lower())
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is no size such as 4096, 512M or 16GiB")
    return int(found[1]) << 10 * " kmgt".index(found[2] or " ")


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"switchboard dump [options] {USAGE}"
    declare_matching(parser)
    declare_types(parser)
    add = parser.add_argument
    add("-o", "--output", default="dumps", help="default: dumps; takes {rank}, {host} and {pid}")
    add("--max-count", type=int, metavar="N", help="stop after this many dumps; default: 100")
    add("--max-bytes", type=size, metavar="SIZE", help="or before this many bytes; default: 8G")
    declare_program(parser)


def run(options: argparse.Namespace) -> int:
    limits = {"max_count": options.max_count, "max_bytes": options.max_bytes}
    settings = {name: limit for name, limit in limits.items() if limit is not None}
    settings["output"] = os.path.abspath(options.output)
    settings["args"] = pairs(options.arg, "0=f32[4096,4096]")
    return run_with("dump", options, settings)
