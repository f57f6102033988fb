"""A subscriber is one tool's view of a board: its handlers, and what it has muted."""

from __future__ import annotations

from .._base.arguments import ALL, TIMEOUT, as_integer, as_seconds, as_term, encode_name
from .._base.errors import ArgumentTypeError, ArgumentValueError, LimitError, UnknownNameError
from .._base.site import Site
from .._native.api import handles
from .._native.api.callback import Callback
from .._native.api.handles import Table
from .._native.platform.children import let_children_take_signals
from .domain import SOURCE_DOMAIN, Directory, Domain
from .handlers import check_python_handler, identify, name_of, weakly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any, Self, TypeAlias, TypedDict, TypeVar, Unpack

    from numpy.typing import NDArray

    from .._native.core.event import Event
    from .board import Switchboard
    from .chandler import CHandler
    from .gaps import GapReaders
    from .stats import Stats

    DomainKey: TypeAlias = str | int | Domain
    Selector: TypeAlias = str | int | Callback | Collection[str | int | Callback]
    Handler: TypeAlias = Callable[[Event], object] | Callable[[NDArray[Any]], object] | CHandler
    H = TypeVar("H", bound=Handler)

    class Options(TypedDict, total=False):
        site: Site | None
        priority: int
        once: bool
        weak: bool
        stack: int
        queued: bool | None
        pending: bool | None
        batch: bool
        task: bool


_MAX_FRAMES = 1000


class Registration:
    """`register` returns this. As a context manager, it is removed at the end of the block."""

    __slots__ = ("__weakref__", "_description", "_number", "_table")

    def __init__(self, table: Table, description: str) -> None:
        self._table = table
        self._description = description
        self._number = handles.new_number()

    @property
    def active(self) -> bool:
        """This is False once the handler has been removed, in any way."""
        return handles.is_registered(self._number)

    def remove(self, timeout: float | None = TIMEOUT) -> bool:
        """Remove the handler, and wait for its queued events and its C calls in flight.

        This returns whether those were done in time. `timeout` is in seconds, and None waits
        without limit.
        """
        return handles.remove(self._number, as_seconds(timeout))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    def __repr__(self) -> str:
        return f"<Registration of {self._description}>"


class Listener:
    """A board and its subscribers have these methods in common."""

    def __init__(
        self, table: Table, directory: Directory, gap_readers: GapReaders, name: str
    ) -> None:
        self._gap_readers = gap_readers
        self._table = table
        self._directory = directory
        self._name = name
        self._handle = table.open_subscriber(encode_name(name, "subscriber"))
        self._number = self._handle.number

    def register(
        self,
        domain: DomainKey,
        callback: Selector,
        handler: Handler,
        *,
        site: Site | None = None,
        priority: int = 0,
        once: bool = False,
        weak: bool = False,
        stack: int = 0,
        queued: bool | None = None,
        pending: bool | None = None,
        batch: bool = False,
        task: bool = False,
    ) -> Registration:
        """Call `handler(event)` for the chosen callbacks, from now on.

        >>> board = Switchboard()
        >>> db = board.add_domain("db", ["connect", "query"])
        >>> first = board.register("db", "q*", lambda event: print(event.data), once=True)
        >>> db["query"].emit("select 1")
        select 1
        >>> first.active
        False

        Args:
            domain: A name, an id, a `Domain`, or a glob such as `"hooks.*"`, which also covers the
                domains that come later. `"@zones"` is every domain with a C++ zone or counter.
            callback: A name, an id, a `Callback`, a glob, a list of those, or `ALL`. Globs and
                `ALL` also cover callbacks that are added later. A glob has `*`, and for ASCII
                characters `?`, `[a-z]` and `[!a-z]`. A callback's exact name is never a glob.
            handler: A plain function, or a `CHandler`.
            site: It is called only at `Site.ENTER`, `Site.EXIT` or `Site.INSTANT`.
            priority: A handler with a higher one runs earlier.
            once: The whole registration is removed after one event, or one span.
            weak: The handler, or a method's owner, is not kept alive, and the registration goes
                with it.
            stack: `event.stack` gets that many Python frames at most.
            queued: It runs later, on a thread of ours. None takes the domain's default.
            pending: A domain or a name that does not exist yet is accepted, and is waited for again
                if its domain is removed. None takes the domain's default.
            batch: It is queued, and gets many events at a time, as a NumPy structured array.
            task: A queued handler gets `event.task`, which costs the emitter a look at its stack.
                An inline one always has it.
        """
        identity, native = identify(handler)
        if not native:
            check_python_handler(handler)
            let_children_take_signals()
        elif queued or weak or stack or task:
            raise ArgumentValueError(
                "the options queued, weak, stack and task are for Python handlers only"
            )
        if batch and (native or once or stack or queued is False):
            raise ArgumentValueError("batch is for a queued Python handler without once or stack")
        if batch:
            import numpy  # noqa: F401  # now, or the queue would overflow meanwhile
        if site is not None and not isinstance(site, Site):
            raise ArgumentTypeError(f"site must be a Site or None, not {site!r}")
        priority = as_integer(priority, "priority must be an int")
        if not -(2**31) <= priority < 2**31:
            raise LimitError(f"priority {priority} is past the limit of 32 bits")
        stack = as_integer(stack, "stack must be a number of frames")
        if not 0 <= stack <= _MAX_FRAMES:
            raise LimitError(f"stack is {stack}; the limit is 0 to {_MAX_FRAMES} frames")
        name, terms = self._select(domain, callback)
        if native and hasattr(handler, "_check_domain"):
            handler._check_domain(name.decode())
        registration = Registration(self._table, f"{name_of(handler)} by {self._name}")
        if weak and callable(handler):
            handler = weakly(handler, registration._number)  # type: ignore[arg-type]
        try:
            registration = self._table.register(
                self._number,
                name,
                terms,
                registration,
                handler,
                identity,
                native=native,
                site=site or 0,
                priority=priority,
                once=once,
                weak=weak,
                stack=stack,
                batch=batch,
                task=task,
                queued=batch or queued,
                pending=pending,
            )
        except UnknownNameError as error:
            raise self._explain(error, name, terms) from None
        self._gap_readers.note_detached_sources()
        return registration

    def on(
        self, domain: DomainKey, callback: Selector = ALL, **options: Unpack[Options]
    ) -> Callable[[H], H]:
        """Return a decorator that registers a function, and leaves it unchanged.

        `domain`, `callback` and the `options` are those of `register`.
        """
        self._select(domain, callback)

        def decorate(handler: H) -> H:
            self.register(domain, callback, handler, **options)
            return handler

        return decorate

    def unregister(
        self,
        domain: DomainKey,
        callback: Selector,
        handler: Handler,
        timeout: float | None = TIMEOUT,
    ) -> bool:
        """Take the handler off these callbacks, and return whether it was on any.

        It does not matter which registrations put it there. `domain` may be a glob. This waits
        `timeout` as `Registration.remove` does.
        """
        identity, _ = identify(handler)
        return self._apply(handles.unregister, domain, callback, identity, as_seconds(timeout))

    def enable(self, domain: DomainKey, callback: Selector = ALL) -> None:
        """Unmute this subscriber's handlers on `callback`. For each one, the last call wins."""
        self._apply(handles.set_enabled, domain, callback, True)

    def disable(self, domain: DomainKey, callback: Selector = ALL) -> None:
        """Mute this subscriber's handlers on `callback`, present and future, and no other's."""
        self._apply(handles.set_enabled, domain, callback, False)

    def is_enabled(self, domain: DomainKey, callback: Selector = ALL) -> bool:
        """Return whether this subscriber has all that `callback` chooses unmuted."""
        return self._apply(handles.is_enabled, domain, callback)

    def _apply(
        self, operation: Callable[..., object], domain: DomainKey, callback: Selector, *rest: object
    ) -> bool:
        name, terms = self._select(domain, callback)
        try:
            return bool(operation(self._number, name, terms, *rest))
        except UnknownNameError as error:
            raise self._explain(error, name, terms) from None

    def _select(self, domain: DomainKey, callback: Selector) -> tuple[bytes, list[bytes | int]]:
        if isinstance(domain, str) and domain != SOURCE_DOMAIN:
            name = encode_name(domain, "domain")  # it may be one that is still to come
        else:
            name = self._directory.get(domain)._key
        several = isinstance(callback, list | tuple | set | frozenset | range)
        terms = []
        for each in callback if several else [callback]:  # type: ignore[union-attr]
            if isinstance(each, Callback) and each.domain.encode() != name:
                raise UnknownNameError(f"{each!r} is not in the domain {name.decode()!r}")
            terms.append(as_term(each.id if isinstance(each, Callback) else each))
        return name, terms

    def _explain(self, error: Exception, name: bytes, terms: list[bytes | int]) -> Exception:
        """Return the core's error again, with the names that the user may have meant."""
        try:
            domain = self._directory.get(name.decode())
        except UnknownNameError as unknown_domain:
            return unknown_domain
        for term in terms:
            if isinstance(term, bytes) and str(error).endswith(f"'{term.decode()}'"):
                return domain._unknown(term.decode())
        return error


class Subscriber(Listener):
    """A subscriber owns one tool's handlers, queue and gaps. `Switchboard.subscriber` makes one.

    The tool can then mute, stop or remove its handlers without touching another's. As a context
    manager, it closes at the end of the block.

    >>> board = Switchboard()
    >>> query = board.add_domain("db", ["query"])["query"]
    >>> with board.subscriber("logger") as tool:
    ...     _ = tool.register("db", "query", lambda event: print(event.data))
    ...     query.emit("heard")
    ...     tool.disable("db")
    ...     query.emit("muted")
    heard
    """

    def __init__(self, board: Switchboard, name: str) -> None:
        super().__init__(board._table, board._directory, board._gap_readers, name)
        self._board = board
        self._gaps = self._gap_readers.join(self._handle)

    @property
    def name(self) -> str:
        """Messages call it by this name."""
        return self._name

    @property
    def board(self) -> Switchboard:
        """It listens to this board."""
        return self._board

    def gaps(self) -> list[str]:
        """Return a line of text for each thing that it may have missed since it was made.

        Show them beside the tool's result. Asking uses nothing up, and works after `close` too. The
        lines say:

        - what the board's sources could not report, each once and up to 1,000 lines;
        - that the board, or a source that it listens to, was off while it had handlers;
        - how many of its queued events were dropped.
        """
        self._gap_readers.update()
        return self._gaps.lines()

    def stats(self) -> Stats:
        """Return its own counts of dropped events, errors and registrations."""
        from .stats import Stats

        return Stats(*self._handle.stats())

    def flush(self, timeout: float | None = TIMEOUT) -> bool:
        """Wait until its own earlier events are delivered, and return whether they were.

        `timeout` is in seconds, and None waits without limit.
        """
        return self._handle.flush(as_seconds(timeout))

    def finalize(self, timeout: float | None = TIMEOUT) -> bool:
        """Stop this tool's delivery, keep its registrations, and leave other tools as they are.

        It first gets the `device.completed` events that are due, and what is queued for it. A
        runtime whose last listener this was is given back, so that another profiler can have it,
        until a subscriber listens again. Open spans get no exit, and the domain `source` stays on.
        This returns whether all was done within `timeout` seconds.
        """
        return self._handle.finalize(as_seconds(timeout))

    @property
    def is_finalized(self) -> bool:
        """This is true while `finalize` is in force."""
        return self._handle.is_finalized()

    def reenable(self) -> None:
        """Undo `finalize`, and take again the runtimes that it listens to.

        If one refuses, this raises `SourceError` and the subscriber stays finalized.
        """
        self._handle.reenable()
        self._gap_readers.note_detached_sources()

    def close(self, timeout: float | None = TIMEOUT) -> bool:
        """Remove this subscriber's handlers, and wait `timeout` as `Registration.remove` does."""
        self._gap_readers.leave(self._gaps)
        return handles.close_subscriber(self._number, as_seconds(timeout))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Subscriber {self._name}>"
