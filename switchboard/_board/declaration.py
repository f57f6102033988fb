"""What the tools know of a source before it attaches."""

from __future__ import annotations

from .._base.arguments import as_strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping


def _nothing() -> None:
    pass


class Declaration:
    """What the tools know of a source before it attaches.

    An entry point in the group `switchboard.declarations` names one. Every command imports it
    before the program's first line, so its module must be light. That is why heavy things are named
    as `"module:attribute"`, and why this is no attrs class.

    - `source`: the `Source` class, as such a string.
    - `catalogue`: a function that returns `{domain: {id: name}}` without the runtime.
    - `default`: whether a trace tries this source unless others are named.
    - `passive`: whether its events say nothing of whether the program used a runtime.
    - `events`: what a trace records by default, each as "domain" or "domain:glob".
    - `details`: the domain that each of the options shapes, modules and memory adds.
    - `titles`: for a domain, the payload's field that names its events.
    - `ranges`: the spans with which a program labels its own work, as "domain:glob".
    - `operators`: the domain of a framework's operators.
    - `collectives`: the domain of the calls that all ranks make together.
    - `thread_names`: the instants that name a thread, as "domain:glob".
    - `failures`: the domains whose results say whether a call failed.
    - `modules`: the Python modules whose import may load the runtime.
    - `libraries`: how the file names of the runtime's libraries begin.
    - `prepare`: a function that a command calls before the program's first line.
    - `can_wait`: a function that says whether its library will call `sb_runtime_starts`.
    - `check`: a function that raises `SourceError` if the source cannot work here.
    - `runtime`: its subclass of `Runtime`, as a string.
    - `arrays`: a function that says where an array lies, as a string.
    - `attach_early`: whether importing the watcher or a kernel tool attaches the source.

    >>> Declaration("my_tool._source:MySource", events=["my"])  # doctest: +SKIP
    """

    _loop: str | None = None
    """The module that describes a framework's training loop. Only one has it, so it is private."""
    _models: str | None = None
    """A framework's `Models`, of sources/_models.py. That is private while only one has it."""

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
        self.check = check
        # For the watcher and the kernel tools
        self.runtime = runtime
        self.arrays = arrays
        self.attach_early = attach_early
