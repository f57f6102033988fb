"""A declaration tells the tools of a source before it attaches."""

from __future__ import annotations

from .._base.arguments import as_strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping


def _nothing() -> None:
    pass


# This is no attrs class, since attrs may not load before the program's first line.
class Declaration:
    """A declaration is what the tools know of a source before it attaches.

    An entry point in the group `switchboard.declarations` names one, under the source's `name`. One
    that cannot be imported is reported, and the other sources go on working. Every command imports
    it before the program's first line, so its module must be light. That is why heavy things are
    named by strings, as `"module:attribute"`, and imported only when they are needed.

    >>> Declaration("jobs_source:JobsSource", events=["jobs"], titles={"jobs": "name"}).events
    ('jobs',)

    Args:
        source: The `Source` class, as such a string.
        catalogue: A function that returns `{domain: {id: name}}` without the runtime, for
            `switchboard list`. A domain whose callbacks are not known in advance has a line of
            text in place of the inner dict.
        default: Whether `trace` tries this source unless `--source` names others.
        passive: Whether its events say nothing of the program's use of a runtime, as with garbage
            collections. A trace that has only those counts as empty.
        events: What `trace` records unless `--events` is given, each as `"domain"` or
            `"domain:glob"`.
        details: The domain that each of `--shapes`, `--modules` and `--memory` adds, as
            `{option: domain}`. The payloads are like those of `libtorch`.
        titles: The payload's field that names an event better than its callback does, as
            `{domain: field}`. NVTX's `message` is one.
        ranges: The spans with which a program labels its own work, as `"domain:glob"`.
            `trace --range` finds one if it is emitted from C, with a payload whose first field is
            the label, a `const char *`.
        operators: The domain of a framework's operators. On a thread without Python frames,
            `report --by line` shows the enclosing range or operator. With `arrays`, the watcher
            checks around them.
        collectives: The domain of the calls that all ranks make together, in which they wait for
            each other.
        thread_names: The instants that name a thread, as `"domain:glob"`. Their payload has
            `thread`, the system's id for it, and `name`. They are recorded even outside a
            `--range`, and give no rows.
        failures: The domains whose results say whether a call failed. A layout's `_result_` of
            `c_int32` fails when it is not 0, and a pointer when it is null. This is also assumed of
            a domain whose name, up to its first dot, is not that of a declared source.
        modules: The Python modules whose import may load the runtime.
        libraries: How the file names of the runtime's libraries begin, such as `"libOpenCL"`.
        prepare: A function that a command calls before the program's first line, to set the
            variable that makes the runtime load your library. A plain `attach` does not call it,
            so `open` has to do the same.
        can_wait: A function that returns true if your library is sure to call `sb_runtime_starts`
            later. An import then does not attach the source.
        has_begun_work: A function that is asked if the source could attach only after its runtime
            had started. If it returns false there has been no work yet, so nothing is missed.
        check: A function that raises `SourceError` if the source cannot work here, without starting
            the runtime. `trace` calls it for a source that `--source` names, so that a long run is
            refused before it begins.
        runtime: Your subclass of `Runtime`, as a string, for the watcher and the kernel tools.
        arrays: A function that says where an array of your library lies, as a string. It is asked
            only once one of `modules` has been imported.
        attach_early: Whether importing one of those tools attaches the source, if one of `modules`
            is installed. It is for a runtime that can be hooked only before its first call.
    """

    _loop: str | None = None
    """This module describes a framework's training loop. Only one has it, so it is private."""
    _models: str | None = None
    """This names a framework's `Models`, for the watcher. Only one has it, so it is private."""

    def __init__(
        self,
        source: str,
        *,
        catalogue: Callable[..., Mapping[str, Mapping[int, str] | str]] = dict,
        default: bool = False,
        passive: bool = False,
        events: Iterable[str] = (),
        details: Mapping[str, str] | None = None,
        titles: Mapping[str, str] | None = None,
        ranges: str | None = None,
        operators: str | None = None,
        collectives: str | None = None,
        thread_names: str | None = None,
        failures: Iterable[str] = (),
        modules: Iterable[str] = (),
        libraries: Iterable[str] = (),
        prepare: Callable[[], object] = _nothing,
        can_wait: Callable[[], object] = _nothing,
        has_begun_work: Callable[[], object] = lambda: True,
        check: Callable[[], object] = _nothing,
        runtime: str | None = None,
        arrays: str | None = None,
        attach_early: bool = False,
    ) -> None:
        self.source = source
        self.catalogue = catalogue
        # In a trace
        self.default = default
        self.passive = passive
        self.events = as_strings(events)
        self.details = dict(details or {})
        self.titles = dict(titles or {})
        self.ranges = ranges
        self.operators = operators
        self.collectives = collectives
        self.thread_names = thread_names
        self.failures = as_strings(failures)
        # At a program's start
        self.modules = as_strings(modules)
        self.libraries = as_strings(libraries)
        self.prepare = prepare
        self.can_wait = can_wait
        self.has_begun_work = has_begun_work
        self.check = check
        # For the watcher and the kernel tools
        self.runtime = runtime
        self.arrays = arrays
        self.attach_early = attach_early
