"""Run a program, with other code in place of some of its kernels."""

import argparse
import os

from ._kernel_tools import declare_matching, pairs, run_with
from ._programs import USAGE, declare_program


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"switchboard replace KERNEL=FILE ... [options] {USAGE}"
    parser.set_defaults(parser=parser)
    declare_matching(parser)
    declare_program(parser)


def _is_replacement(word: str) -> bool:
    return "=" in word and not word.startswith("-") and not os.path.exists(word)


def run(options: argparse.Namespace) -> int:
    given = []
    while not options.module and options.program and _is_replacement(options.program[0]):
        first, *rest = options.program  # options may follow it
        given.append(first)
        options.parser.parse_args(rest, options)
    files = pairs(given, "saxpy=faster.cl")
    kernels = {name: os.path.abspath(os.path.expanduser(file)) for name, file in files.items()}
    return run_with("replace", options, {"kernels": kernels})
