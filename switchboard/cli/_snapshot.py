"""Take a trace of a program that `trace` is running, or was when it was killed."""

import argparse
import shlex
import sys
import time

from .._base.errors import ArgumentValueError, StateError
from .._base.stderr import say
from .._run.api import Run
from .._run.plan import read_plan
from .._run.store import StoredRun, find, listed
from ..tools._paths import expand
from ..tools._quantities import as_ns
from ..tools._tables import print_table
from ..tools._text import amount
from ..tools.trace._analysis.summary import Summary
from ..tools.trace._formats.suffixes import check_output
from ..tools.trace._journal.processes import Selection
from ..tools.trace._record.files import write_files
from ..tools.trace._record.requests import record_next
from ..tools.trace._report import print_table as print_trace
from ..tools.trace._report import reasons_of
from ..tools.trace._tool import TraceTool
from ..tools.trace._views.progress import progress_of

_TRACE = f"{TraceTool.__module__}:{TraceTool.__name__}"


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pid", nargs="?", metavar="PID", help="of the command or any process under it; none lists")
    add("-o", "--output", action="append", default=[], help="as for trace; {rank} gives one each")
    when = parser.add_mutually_exclusive_group().add_argument
    when("--last", metavar="TIME", help="only the last stretch, such as 30s")
    when("--next", metavar="TIME", help="the coming stretch, or a count of steps or ranges")
    when("--remove", action="store_true", help="remove that ended recording, or all ended ones")
    add("--range", metavar="NAME", help="with --next on standby: record only inside these")


def _trace_in(stored: StoredRun) -> Run | None:
    """Return the run as its tracer sees it, if it has one."""
    outcome = stored.outcome()
    entries = [tool.entry for tool in outcome.plan.tools]

    def wait(run: Run, seconds: float) -> bool:
        time.sleep(seconds)
        if not stored.is_running:
            return True
        stored.update(outcome)
        outcome.fill(run, entries.index(_TRACE))
        return False

    return outcome.new_run(entries.index(_TRACE), wait) if _TRACE in entries else None


def _describe(stored: StoredRun) -> list[str]:
    """Return what the run keeps, and its command."""
    try:
        run, command = _trace_in(stored), shlex.join(read_plan(stored.folder).command)[:100]
    except StateError:
        return ["damaged", ""]
    if run is None:
        return ["no trace", command]
    ring, standby = run.options.settings.ring, run.options.settings.standby
    modes = [*(["standby"] if standby else []), *([f"ring of {amount(ring)}"] if ring else [])]
    return [", ".join(modes) or "everything", command or "a block of record()"]


def _list() -> None:
    rows, ended = [], []
    for pid, stored in listed():
        size, state = stored.size, "running"
        if not stored.is_running:
            state = time.strftime("ended %b %d %H:%M", time.localtime(stored.last_seen))
            ended.append(size)
        rows.append([str(pid), state, amount(size), *_describe(stored), stored.folder])
    if not rows:
        print("You have no recordings. Start one with `switchboard trace --ring 64M ...`.")
        return
    headings = ["pid", "state", "size", "keeps", "program", "folder"]
    print_table(headings, [name in ("pid", "size") for name in headings], rows, sys.stdout)
    if ended:
        removal = "`switchboard snapshot --remove` removes them, or with a PID only that one"
        print(f"The ended recordings take {amount(sum(ended))}. {removal}.")


def _remove(given: str | None) -> None:
    chosen = [stored for _, stored in listed()] if given is None else find(given)[:1]
    if given is not None and not chosen[0].last_seen:
        raise ArgumentValueError(f"{given} is no recording's folder")
    if given is not None and chosen[0].is_running:
        raise StateError(f"the recording in {chosen[0].folder} is still running")
    sizes = {stored: stored.size for stored in chosen if not stored.is_running}
    for stored in sizes:
        stored.remove()
    print(f"Recordings removed: {len(sizes)}, of {amount(sum(sizes.values()))}.")


def _view(options: argparse.Namespace, run: Run, is_live: bool) -> Selection:
    settings, now = run.options.settings, time.monotonic_ns()
    is_count = options.next is not None and options.next.isascii() and options.next.isdecimal()
    if (is_count or options.range) and not (options.next and settings.standby):
        raise ArgumentValueError(
            "a range, or a count of them, needs --next and a program under `trace --standby`. "
            "A time has a unit, as in 5s"
        )
    view = Selection(True, is_live=is_live)
    if options.last is not None:
        end = now if is_live else max((each.last_seen_ns for each in run.processes), default=0)
        return view._replace(since_ns=max(end - as_ns(options.last), 0))
    if options.next is None:
        return view if run.status is None else Selection()  # the trace that was not written
    name = options.range or settings.range
    view = view._replace(since_ns=now, window=name)
    if not is_count:
        return view._replace(gaps=record_next(run, name, 0, as_ns(options.next)))
    if len(options.next) > 9 or not int(options.next):
        raise ArgumentValueError(
            "--next takes a time, as in 5s, or a count of steps or ranges from 1"
        )
    say(f"waiting for {options.next} {'steps' if name is None else f'of the range {name!r}'}")
    return view._replace(gaps=record_next(run, name, int(options.next), None))


def run(options: argparse.Namespace) -> int:
    if options.remove:
        if options.output or options.range:
            raise ArgumentValueError("--remove takes no other option: take the snapshot first")
        _remove(options.pid)
        return 0
    if options.pid is None:
        if options.output or options.last or options.next or options.range:
            raise ArgumentValueError("give the id of a process: `switchboard snapshot` lists them")
        _list()
        return 0
    traces = ((stored, _trace_in(stored)) for stored in find(options.pid))
    stored, traced = next((each for each in traces if each[1]), (None, None))
    if stored is None or traced is None:
        raise StateError(f"{options.pid} is not being traced: add `--tool trace` to its command")
    pid = int(options.pid) if options.pid.isdecimal() else 0
    outputs = list(dict.fromkeys(expand(each, pid, keeps_rank=True) for each in options.output))
    for output in outputs:
        check_output(output.replace("{rank}", "0"))
    view, summary = _view(options, traced, stored.is_running), Summary()
    try:
        with progress_of("switchboard") as progress:
            write_files(traced, outputs, view, summary, progress)
    except FileNotFoundError:
        raise StateError("the program has just ended, and its command has the trace") from None
    reasons = [*(["no event fell in that time"] if view.since_ns else []), *reasons_of(traced)]
    print_trace(summary, traced.options.settings, reasons, sys.stdout)
    return 0
