"""Take a trace of a program that `trace` is running, or was when both were killed."""

import argparse
import os
import shlex
import sys
import time

from .._base.errors import ArgumentValueError
from .._base.stderr import reporting
from ..tools._paths import expand
from ..tools._tables import print_table
from ..tools._text import amount
from ..tools.trace._analysis.summary import Summary
from ..tools.trace._errors import TraceError
from ..tools.trace._formats.suffixes import check_output
from ..tools.trace._journal.processes import View
from ..tools.trace._quantities import as_ns
from ..tools.trace._record.collecting import write_files
from ..tools.trace._record.registry import Entry, find, recordings
from ..tools.trace._record.requests import record_next
from ..tools.trace._views.progress import progress_of
from ._trace_ending import reasons_of, report


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pid", nargs="?", metavar="PID", help="of the command or any process under it; none lists")
    add("-o", "--output", action="append", default=[], help="as for trace; {rank} gives one each")
    when = parser.add_mutually_exclusive_group().add_argument
    when("--last", metavar="TIME", help="only the last stretch, such as 30s")
    when("--next", metavar="TIME", help="the coming stretch; or with a range, a count of those")
    add("--range", metavar="NAME", help="with --next on standby: record only inside these")


def _mode(entry: Entry) -> str:
    try:
        settings = entry.settings
    except TraceError:
        return "damaged"
    modes = ["standby"] * settings.standby + [f"ring of {amount(n)}" for n in [settings.ring] if n]
    return ", ".join(modes) or "everything"


def _list() -> None:
    rows = []
    for pid, entry in recordings():
        ended = time.strftime("ended %b %d %H:%M", time.localtime(entry.last_seen))
        state = "running" if entry.is_running else ended
        rows.append([str(pid), state, _mode(entry), shlex.join(entry.command)[:100], entry.folder])
    if rows:
        headings = ["pid", "state", "keeps", "program", "folder"]
        print_table(headings, [name == "pid" for name in headings], rows, sys.stdout)
    else:
        print("You have no recordings. Start one with `switchboard trace --ring 64M ...`.")


def _entry_of(given: str) -> Entry:
    if given.isascii() and given.isdecimal() and len(given) < 10:
        return find(int(given))
    if not os.path.isdir(given):
        raise ArgumentValueError(f"{given!r} is neither a process's id nor a recording's folder")
    if os.stat(given).st_uid != os.geteuid():
        raise TraceError(f"the recording in {given} is another user's")
    return Entry(os.path.abspath(given))


def _view(options: argparse.Namespace, entry: Entry) -> View:
    settings, now = entry.settings, time.monotonic_ns()
    is_count = options.next is not None and options.next.isascii() and options.next.isdecimal()
    if (is_count or options.range) and not (options.next and settings.standby):
        raise ArgumentValueError(
            "a range, or a count of them, needs --next and a program under `trace --standby`. "
            "A time has a unit, as in 5s"
        )
    if options.last is not None:
        end = now if entry.is_running or entry.running_processes() else entry.last_beat_ns
        return View(True, max(end - as_ns(options.last), 0))
    if options.next is None:
        return View(True)
    name = options.range or settings.range
    if not is_count:
        return View(True, now, gaps=record_next(entry, name, 0, as_ns(options.next)))
    if name is None or len(options.next) > 9 or not int(options.next):
        raise ArgumentValueError("--next takes a time, as in 5s; or with --range, a count from 1")
    with reporting() as stderr:
        print(f"switchboard: waiting for {options.next} of the range {name!r}", file=stderr)
    return View(True, now, gaps=record_next(entry, name, int(options.next), None))


def run(options: argparse.Namespace) -> int:
    if options.pid is None:
        if options.output or options.last or options.next or options.range:
            raise ArgumentValueError("give the id of a process: `switchboard snapshot` lists them")
        _list()
        return 0
    entry, summary = _entry_of(options.pid), Summary()
    pid = int(options.pid) if options.pid.isdecimal() else 0
    outputs = list(dict.fromkeys(expand(each, pid, keeps_rank=True) for each in options.output))
    for output in outputs:
        check_output(output.replace("{rank}", "0"))
    view, settings = _view(options, entry), entry.settings
    try:
        reasons = reasons_of(entry.folder, settings)
        with progress_of("switchboard") as progress:
            write_files(entry.folder, outputs, view, summary, progress)
    except FileNotFoundError:
        raise TraceError("the program has just ended, and its command has the trace") from None
    if view.since_ns:
        reasons = ["no event fell in that time", *reasons]
    report(summary, settings, reasons, sys.stdout)
    return 0
