"""Run a program, and show the hot instructions of its kernels."""

import argparse
import os
from pathlib import Path
from typing import TextIO

from .._base.errors import ArgumentValueError
from ..tools._notes import Note
from ..tools._paths import expand
from ._kernel_tools import declare_matching, run_with
from ._programs import USAGE, declare_program


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"switchboard profile [options] {USAGE}"
    declare_matching(parser)
    add = parser.add_argument
    add("-o", "--output", help="also write the profiles to this file, as a JSON list")
    add("--max-count", type=int, metavar="N", help="stop after this many launches; default: 100")
    declare_program(parser)


def run(options: argparse.Namespace) -> int:
    from ..tools.kernels._profile import profiles_in

    output = options.output and Path(expand(options.output, os.getpid()))
    if output and (output.is_dir() or not os.access(output.parent, os.W_OK)):
        raise ArgumentValueError(f"cannot write to {output}: give a file in a folder that exists")

    def conclude(by_process: list[list[Note]], stderr: TextIO) -> None:
        profiles = [each for notes in by_process for each in profiles_in(notes)]
        for each in profiles:
            print(f"\n{each}", file=stderr)
        try:
            if output and profiles:
                output.write_text(f"[{', '.join(each.to_json() for each in profiles)}]\n")
        except OSError as error:
            raise ArgumentValueError(f"cannot write to {output}: {error.strerror}") from None

    settings = {} if options.max_count is None else {"max_count": options.max_count}
    return run_with("profile", options, settings, conclude)
