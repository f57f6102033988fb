"""`record` traces a block of this program."""

import json
import os
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from switchboard import SourceError, StateError, default

from ...._base import log
from ...._base.arguments import as_strings
from ...._run.block import Block
from ....sources._presence import is_imported, is_loaded, libraries_of
from ..._paths import expand
from ..._quantities import as_ns
from .._errors import TraceError
from .._formats.suffixes import check_output
from .._result import Result
from .._tool import TraceTool
from .settings import Settings
from .sources import Sources

_COLLECTOR = f"{__package__}.collector"
_loaded_by_us: set[str] = set()
"""A failed attach has loaded these libraries. They are no sign that the program uses them."""


class Region(Result):
    """`record` gives this to its block. Once that has ended, it is the block's result."""

    def __init__(self, block: Block) -> None:
        super().__init__()
        self._block = block

    def snapshot(self, path: str | os.PathLike[str], *, last: str | None = None) -> None:
        """Write what has been recorded, or its `last` stretch, such as "5s". Recording goes on."""
        since_ns = 0 if last is None else max(time.monotonic_ns() - as_ns(str(last)), 0)
        if not os.path.isdir(self._block.folder):
            raise StateError("a snapshot is taken inside the block of `record`")
        check_output(path := expand(path, os.getpid()))
        default().collect(final=True)
        done = subprocess.run(
            self._block.command(_COLLECTOR, str(since_ns), path),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=self._block.environment(),
            check=False,
        )
        if done.returncode:
            cause = os.fsdecode(done.stderr).strip().removeprefix("switchboard: ")
            raise TraceError(cause or f"the snapshot {path} was not written")


@contextmanager
def record(
    output: str | os.PathLike[str] | None = None,
    *,
    sources: Iterable[str] = (),
    events: Iterable[str] = (),
    stacks: bool = False,
    range: str | None = None,
    skip: int = 0,
    count: int | None = None,
    shapes: bool = False,
    modules: bool = False,
    memory: bool = False,
    own: Iterable[str] = (),
    ring: str | int | None = None,
    arguments: bool = False,
) -> Iterator[Region]:
    """Trace a block on the default board, and give its `Result` once the block has ended.

    >>> import switchboard
    >>> query = switchboard.default().add_domain("db", ["query"])["query"]
    >>> with record("run.pftrace", events=["db"]) as result, query.span("select 1"):
    ...     pass
    >>> [(row["name"], row["count"]) for row in result.rows]
    [('query', 1)]

    Args:
        output: A file to write the trace to, in the format of its suffix.
        sources: The sources that must attach, in place of the default ones.
        events: What to record in place of the defaults, each as `"domain"` or `"domain:glob"`.
        stacks: Whether to record each call's innermost Python frames.
        range: A name. Only what happens inside the ranges of that name is recorded.
        skip, count: How many steps or ranges to leave out first, and how many to record.
        shapes, modules, memory: Whether to record operators' input shapes, the calls of modules,
            and the host's tensor memory.
        own: The installed packages whose lines count as the program's own.
        ring: A size, such as `"64M"`. Only that much of the newest events is kept.
        arguments: Whether to record the whole command line, which may hold secrets.
    """
    options: dict[str, Any]
    options = {"source": as_strings(sources), "events": as_strings(events), "own": as_strings(own)}
    options |= {"stacks": stacks, "shapes": shapes, "modules": modules, "memory": memory}
    options |= {"range": range, "skip": skip, "count": count, "ring": ring, "arguments": arguments}
    chosen, pid = Sources(Settings(**options)), os.getpid()
    options |= {"output": [output] if output else [], "is_block": True}
    block = Block("trace", TraceTool, options)
    (host,) = block.agent.hosts
    try:
        unused = _attach_all(chosen, block)
        host.start(is_guarded=False)
        tool = host.tool
        collector = block.start_concluder(_COLLECTOR)
    except BaseException:
        _stop(host.tool, block)
        block.discard()
        raise
    region = Region(block)
    try:
        if isinstance(tool, TraceTool):
            tool.block_start_ns = time.monotonic_ns()
        yield region
    finally:
        block.agent.finish()
        _stop(tool, block)
        if os.getpid() == pid:  # not in a child that was forked inside the block
            for name, (problem, libraries) in unused.items():
                if libraries_of(chosen.wanted[name]) - libraries:
                    block.agent.note_problem(name, problem)
            path = block.folder if output is None else expand(output, pid)
            region._report = _finish(collector, path)


def _stop(tool: object, block: Block) -> None:
    if isinstance(tool, TraceTool) and tool.recording is not None:
        tool.recording.stop()
    block.agent.close()


def _attach_all(sources: Sources, block: Block) -> dict[str, tuple[str, set[str]]]:
    """Return the sources that are not attached but not missed yet: why, and their libraries."""
    unused: dict[str, tuple[str, set[str]]] = {}
    for name, declaration in sources.wanted.items():
        before = libraries_of(declaration)
        was_loaded = is_loaded(declaration) and not (before and before <= _loaded_by_us)
        if declaration.operators and not (is_imported(declaration) or name in sources.required):
            unused[name] = "it was imported inside the block: import it before", set()
            continue
        try:
            default().attach(name)
        except SourceError as error:
            if name in sources.required:
                raise
            _loaded_by_us.update(libraries_of(declaration) - before)
            if was_loaded:
                block.agent.note_problem(name, str(error))
            else:
                unused[name] = str(error), libraries_of(declaration)
    return unused


def _finish(collector: "subprocess.Popen[bytes]", path: str) -> dict[str, Any]:
    answer, _ = collector.communicate(b".")
    if not answer:
        raise TraceError(f"the trace {path} could not be written: see the message above")
    report: dict[str, Any] = json.loads(answer)
    for gap in report["gaps"]:
        log.warn_of_gap(path, gap)
    return report
