"""Run a program, and record what it asks of its runtimes."""

import argparse
import os
import shutil
import sys
from fnmatch import fnmatchcase

import attrs

from .._core.errors import ArgumentValueError
from ..tools import trace
from ..tools._notes import read_notes
from ..tools._paths import expand
from ..tools.trace._collecting import collect, make_folder
from ..tools.trace._settings import VARIABLE, Settings, split_selector
from ..tools.trace._summary import Summary
from ._programs import USAGE, command_of, declare_program, start
from ._supervising import exit_like
from ._tables import print_summary


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"switchboard trace [options] {USAGE}"
    add = parser.add_argument
    add("-o", "--output", help="the trace file, gzipped for .gz; takes {rank}, {host} and {pid}")
    add("--source", type=_names, action="extend", default=[], help="default: cuda,nvtx,opencl")
    add("--events", type=_names, action="extend", default=[], metavar="DOMAIN[:GLOB]")
    add("--stacks", action="store_true", help="record the Python frames of each call")
    add("--print", action="store_true", help="show events on stderr as they happen")
    add("--range", metavar="NAME", help="record only inside NVTX ranges of this name")
    add("--skip", type=int, default=0, metavar="N", help="but not the first N of them")
    add("--count", type=int, metavar="M", help="and only M of them")
    declare_program(parser)


def _reasons(settings: Settings) -> list[str]:
    """Why a trace would be empty. Ask before the folder goes."""
    notes = [note for each in read_notes(settings.folder).values() for note in each]
    if not notes:
        return ["no Python process started with the trace's environment"]
    sources = {note["source"]: note.get("problem") for note in notes if "source" in note}
    reasons = [f"{name}: {problem or 'attached'}" for name, problem in sources.items()]
    if settings.range is not None:
        reasons.append(
            f"no NVTX range {settings.range!r} had events, after {settings.skip} skipped"
        )
    if not settings.events:
        reasons.append("the program's own domains and API calls are recorded only with --events")
    return reasons


def _unmatched(settings: Settings, summary: Summary) -> list[str]:
    """Launches and ranges go by other names in a trace, so there the domain has to do."""
    return [
        selector
        for selector in settings.events
        for domain, pattern in [split_selector(selector)]
        if not any(
            key.domain == domain
            and (domain in ("device", "nvtx") or fnmatchcase(key.name, pattern))
            for key in summary.rows
        )
    ]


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
    folder = make_folder(options.output and expand(options.output, os.getpid()))
    settings = attrs.evolve(settings, folder=folder)
    try:
        program = start(command, VARIABLE, settings.to_json())
    except ArgumentValueError:
        shutil.rmtree(folder)
        raise
    status = program.wait()

    summary, reasons = Summary(), _reasons(settings)
    output = options.output and expand(options.output, program.pid)
    try:
        collect(settings, output, summary)
    except trace.TraceError as error:
        print(f"switchboard: {error}", file=sys.stderr)
        return exit_like(status or 2)
    if summary.rows:
        print_summary(summary, "table", sys.stderr)
    else:
        print("switchboard: nothing was recorded.", *reasons, sep="\n  ", file=sys.stderr)
    for selector in _unmatched(settings, summary):
        print(f"switchboard: no event matched {selector!r}: see switchboard list", file=sys.stderr)
    return exit_like(status)
