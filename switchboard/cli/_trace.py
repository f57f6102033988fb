"""Run a program, and record what it asks of its runtimes."""

import argparse
import os

from .._core.errors import ArgumentValueError
from ..tools._paths import expand
from ..tools.trace._folder import discard, how_to_finish, prepare_folder
from ..tools.trace._settings import VARIABLE, Settings
from ._programs import USAGE, command_of, declare_program, start
from ._reporting import reporting
from ._stopping import Stopped, stoppable
from ._supervising import exit_like


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"switchboard trace [options] {USAGE}"
    add = parser.add_argument
    add(
        "-o",
        "--output",
        action="append",
        help="a file to write: .pftrace, .parquet, or else JSON; takes {rank}, {host} and {pid}",
    )
    add("--source", type=_names, action="extend", default=[], help="default: cuda,nvtx,opencl")
    add("--events", type=_names, action="extend", default=[], metavar="DOMAIN[:GLOB]")
    add("--stacks", action="store_true", help="record the Python frames of each call")
    add("--print", action="store_true", help="show events on stderr as they happen")
    add("--range", metavar="NAME", help="record only inside NVTX ranges of this name")
    add("--skip", type=int, default=0, metavar="N", help="but not the first N of them")
    add("--count", type=int, metavar="M", help="and only M of them")
    declare_program(parser)


def _import_meanwhile(module: str) -> None:
    """It is slow to import, so neither the program's start nor the table should wait for it."""
    from threading import Timer

    timer = Timer(0.1, __import__, [module])
    timer.daemon = True
    timer.start()


def run(options: argparse.Namespace) -> int:
    command = command_of(options)
    settings = Settings(
        sources=options.source,
        events=options.events,
        stacks=options.stacks,
        live=options.print,
        range=options.range,
        skip=options.skip,
        count=options.count,
    )
    templates = list(filter(None, options.output or ()))
    folder = prepare_folder([expand(each, os.getpid()) for each in templates], settings)
    try:
        program = start(command, VARIABLE, folder)
    except ArgumentValueError:
        discard(folder)
        raise
    outputs = list(dict.fromkeys(expand(each, program.pid) for each in templates))
    _import_meanwhile(f"{__package__}._trace_ending")
    status = program.wait()
    try:
        with stoppable(
            warning="still writing the trace; Ctrl-C again stops that" if outputs else ""
        ):
            from ._trace_ending import conclude

            status = conclude(folder, settings, outputs, status)
    except Stopped as stopped:
        status = -stopped.signal
        if outputs and os.path.isdir(folder):
            with reporting() as stderr:
                advice = f"The events are kept: run {how_to_finish(folder, outputs)}"
                print(f"switchboard: the trace was not written. {advice}", file=stderr)
        else:
            discard(folder)
    return exit_like(status)
