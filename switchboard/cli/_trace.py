"""Run a program, and record what it asks of its runtimes."""

import argparse
import os

from .._base.errors import SwitchboardError
from .._base.stderr import reporting
from .._board.declaration import Declaration
from .._run.supervisor import exit_like
from ..tools._paths import expand
from ..tools.trace._quantities import as_bytes, as_ns
from ..tools.trace._record.folder import discard, how_to_finish, prepare_folder
from ..tools.trace._record.settings import VARIABLE, Settings
from ._programs import USAGE, command_of, declare_program, start
from ._stopping import Stopped, stoppable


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
    add("--source", type=_names, action="extend", default=[], help="instead of the default ones")
    add("--events", type=_names, action="extend", default=[], metavar="DOMAIN[:GLOB]")
    add("--stacks", action="store_true", help="record the Python frames of each call")
    add(
        "--own",
        type=_names,
        action="extend",
        default=[],
        metavar="PACKAGE",
        help="whose lines count as the program's",
    )
    add("--shapes", action="store_true", help="record the shapes and types of operators' inputs")
    add("--modules", action="store_true", help="record the calls of a model's modules")
    add("--memory", action="store_true", help="record the host's tensor memory")
    add("--print", action="store_true", help="show events on stderr as they happen")
    add("--range", metavar="NAME", help="record only inside ranges of this name")
    add("--skip", type=int, default=0, metavar="N", help="but not the first N of them")
    add("--count", type=int, metavar="M", help="and only M of them")
    add("--ring", metavar="SIZE", help="keep only each process's newest events, such as 64M")
    add("--standby", action="store_true", help="record nothing until `snapshot --next` asks")
    add("--stuck", metavar="TIME", help="take a snapshot when a call is open so long, such as 120s")
    declare_program(parser)


def _settings(options: argparse.Namespace) -> Settings:
    return Settings(
        sources=options.source,
        events=options.events,
        stacks=options.stacks,
        shapes=options.shapes,
        modules=options.modules,
        memory=options.memory,
        own=options.own,
        live=options.print,
        range=options.range,
        skip=options.skip,
        count=options.count,
        ring=None if options.ring is None else as_bytes(options.ring),
        standby=options.standby,
        stuck_ns=None if options.stuck is None else as_ns(options.stuck),
    )


def _wanted(folder: str, settings: Settings) -> list[Declaration]:
    from ..tools.trace._record.sources import Sources

    sources = Sources(folder, settings)
    for name in sources.required:
        sources.wanted[name].check()
    return list(sources.wanted.values())


def run(options: argparse.Namespace) -> int:
    command, settings = command_of(options), _settings(options)
    templates = list(filter(None, options.output or ()))
    folder = prepare_folder([expand(each, os.getpid()) for each in templates], settings)
    try:
        program = start(command, VARIABLE, folder, lambda: _wanted(folder, settings))
    except SwitchboardError:
        discard(folder)
        raise
    from ._monitor import Monitor  # only now, since the program is waiting to start

    by_rank = settings.is_flight_recording
    outputs = list(dict.fromkeys(expand(each, program.pid, by_rank) for each in templates))
    monitor = Monitor(folder, settings, outputs, command, program.pid)
    status = program.wait()
    try:
        with stoppable(
            warning="still writing the trace; Ctrl-C again stops that" if outputs else ""
        ):
            from ._trace_ending import conclude

            monitor.stop()
            status = conclude(folder, settings, outputs, status)
    except Stopped as stopped:
        status = -stopped.signal
        if outputs and os.path.isdir(folder):
            with reporting() as stderr:
                advice = f"The events are kept: run {how_to_finish(folder, outputs)}"
                print(f"switchboard: the trace was not written. {advice}", file=stderr)
        else:
            discard(folder)
    monitor.listing.remove()
    return exit_like(status)
