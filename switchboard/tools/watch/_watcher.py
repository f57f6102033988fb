"""The watcher: its calls, its handlers and its reactions."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, Literal, Self

from numpy.typing import DTypeLike

from ..._board import default
from ..._core.errors import (
    ArgumentValueError,
    ConflictError,
    LimitError,
    StateError,
    SwitchboardError,
    UnknownNameError,
)
from ..._core.site import Site
from ..._native.core.event import Event
from ..._subscriber import Subscriber
from ...sources import _runtimes, _targets
from ...sources.device import GoneError, MissingPartError, Operation, Runtime
from .._lines import own_line
from . import _arguments as arguments
from ._blame import Label, Running
from ._changes import Change, ChangeError, log_problem
from ._checks import Checks
from ._dumps import Dumps
from ._watch import Watch, When

MAX_CHANGES = 100_000  # that are kept; reactions go on

_watchers: weakref.WeakSet[Watcher] = weakref.WeakSet()
_inherited: list[Checks] = []  # never released: that would call a runtime which is inert here
_thread = threading.local()  # `is_ours` while a watcher itself is calling the runtimes


class Watcher:
    """Checks its targets before and after every operator, launch and copy.

    >>> with Watcher() as watcher:  # doctest: +SKIP
    ...     watcher.watch(model.fc.weight, name="fc.weight")
    ...     train_step()
    >>> print(watcher.changes[0])  # doctest: +SKIP
    """

    def __init__(
        self,
        output: str | os.PathLike[str] | None = None,
        *,
        content: bool = False,
        on_change: Callable[[Change], object] | Literal["raise"] | None = None,
    ) -> None:
        arguments.check_settings(output, content, on_change)
        self.output = output
        self.content = content
        self.on_change = on_change
        self.changes: list[Change] = []
        self._is_closed = False
        self._lacking: set[str] = set()  # the sources that cannot be checked around
        self._tool: Subscriber | None = None
        self._start_afresh()
        _watchers.add(self)

    def watch(
        self,
        target: Any,
        *,
        name: str,
        length: int | None = None,
        dtype: DTypeLike | None = None,
        when: When = "changed",
        dump_nums: int = -1,
    ) -> None:
        """Watch a tensor, an array, a buffer, or `length` bytes at an address."""
        arguments.check_settings(self.output, self.content, self.on_change)
        arguments.check_watch(name, when, dump_nums)
        with self._own_call():
            checks = self._checks
            if self._is_closed:
                raise StateError("the watcher is closed")
            if name in checks.watches:
                raise ConflictError(f"there is a watch named {name!r} already")
            view = arguments.view_of(target, length, dtype)
            try:
                known = view.look(None)
            except GoneError:
                raise ArgumentValueError(
                    f"{view.elements.size} bytes at {view.elements.start:#x} cannot be read"
                ) from None
            except MemoryError:
                raise LimitError(f"there is no memory for a copy of {name!r}") from None
            if known is None:
                raise StateError("the target cannot be read now: a graph is being captured")
            watch = Watch(name, target, view, known, when, dump_nums)
            _targets.attach_operators()
            self._listen()
            if self.output is not None and checks.dumps is None:
                checks.dumps = Dumps(self.output, self.content)
            checks.watches[name] = watch

    def remove(self, target: Any, *, length: int | None = None) -> None:
        """End the watch of a name, or those of a target, after a last check."""
        with self._own_call():
            checks = self._checks
            chosen = arguments.watches_of(checks.watches, target, length)
            if not chosen:
                what = repr(target) if isinstance(target, str) else "that target"
                watched = ", ".join(checks.watches) or "nothing"
                raise UnknownNameError(f"{what} is not watched; the watcher has: {watched}")
            self._end(chosen)
        self._stop_here()

    def check(self) -> list[Change]:
        """Check now. Gives the changes that this finds."""
        found: list[Change] = []
        with self._own_call(found):
            self._checks.on_host(self._checks.moment("check"))
        self._stop_here()
        return found

    @contextmanager
    def allow(self) -> Iterator[None]:
        """Accept what happens inside the block, on any thread."""
        with self._own_call():
            self._checks.on_host(self._checks.moment(None))
        self._stop_here()
        with self._own_call():
            self._checks.allowances += 1
        try:
            yield
        finally:
            with self._own_call():
                self._checks.on_host(self._checks.moment(None))
                self._checks.allowances -= 1
        self._stop_here()

    def close(self) -> None:
        """End every watch, after a last check."""
        with self._own_call():
            self._is_closed = True
            self._end(list(self._checks.watches.values()))
        self._stop_here()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.close()
        else:
            with suppress(ChangeError):  # it is in `changes`, and the first error matters more
                self.close()

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._checks = Checks()
        self._stop: BaseException | None = None  # for the next safe point

    def _end(self, watches: list[Watch]) -> None:
        checks = self._checks
        for watch in watches:
            checks.look_at(watch, checks.moment(None))
            if watch.awaited:
                log_problem(watch.name, "it ends while operations still wait for a user event")
            checks.watches.pop(watch.name, None)

    def _listen(self) -> None:
        if self._tool is not None:
            return
        tool = default().subscriber("watch")
        options: dict[str, Any] = {"queued": False, "pending": True}
        try:
            for domain in _targets.operator_domains().values():
                tool.register(domain, "*", self._on_operator, **options)
            tool.register("device", ["launch", "copy"], self._on_device, **options)
        except SwitchboardError:
            tool.close()
            raise
        self._tool = tool

    @contextmanager
    def _own_call(self, reported: list[Change] | None = None) -> Iterator[None]:
        """Holds the lock, and then reacts to what was found. Nothing inside is an operation."""
        was_ours, _thread.is_ours = getattr(_thread, "is_ours", False), True
        try:
            with self._lock:
                try:
                    yield
                finally:
                    found, self._checks.found = self._checks.found, []
                    if not self._checks.watches and self._tool is not None:
                        self._tool.close(0)
                        self._tool = None
                        self._checks.running.clear()
            for watch, change in found:
                if self._react(watch, change) and reported is not None:
                    reported.append(change)
        finally:
            _thread.is_ours = was_ours

    def _react(self, watch: Watch, change: Change) -> bool:
        """What the user's functions raise stops the program as "raise" does."""
        try:
            if callable(watch.when) and change.kind == "changed" and not watch.when(change):
                return False
            if len(self.changes) < MAX_CHANGES:
                self.changes.append(change)
                if len(self.changes) == MAX_CHANGES:
                    log_problem(change.name, f"only the first {MAX_CHANGES} changes are kept")
            if self.on_change == "raise":
                raise ChangeError(change)
            if callable(self.on_change):
                self.on_change(change)
        except BaseException as error:
            self._stop = self._stop or error
        return True

    def _stop_here(self) -> None:
        error, self._stop = self._stop, None
        if error is not None:
            raise error

    def _begin(self, running: Running, look: Callable[[Any], None] | None) -> None:
        checks = self._checks
        running.outer = checks.running.get(threading.get_ident())
        if look is not None:
            look(checks.moment("before", running))
        checks.running[threading.get_ident()] = running

    def _finish(self, running: Running, look: Callable[[Any], None] | None) -> None:
        checks = self._checks
        try:
            if look is not None:
                look(checks.moment("after", running))
        finally:
            checks.running.pop(threading.get_ident(), None)
            if running.outer is not None:
                checks.running[threading.get_ident()] = running.outer

    def _on_operator(self, event: Event) -> None:
        if getattr(_thread, "is_ours", False):
            return
        with self._own_call():
            look = None if self._checks.allowances else self._checks.on_host
            if event.site is Site.ENTER:
                event.slot = Running(Label(event.name, None, own_line()), None, event.data)
                self._begin(event.slot, look)
            elif event.slot is not None:
                self._finish(event.slot, look)
        if self._stop is not None and event.error is None:
            event.data.stop_with(self._stop)
            self._stop = None

    def _on_device(self, event: Event) -> None:
        if getattr(_thread, "is_ours", False) or event.data.runtime in self._lacking:
            return
        try:
            self._around_device(event)
        except MissingPartError as missing:
            self._lacking.add(event.data.runtime)
            for name in self._checks.watches:
                log_problem(name, f"no check around launches and copies: {missing}")

    def _around_device(self, event: Event) -> None:
        if event.site is Site.ENTER:
            runtime = _runtimes.runtime_of(event.data.runtime) or Runtime(event.data.runtime)
            if (operation := runtime.operation(event.data)) is None:
                return
            name, launch = getattr(event.data, "kernel", "copy"), getattr(event.data, "index", None)
            running = Running(Label(name, launch, own_line()), None)
            event.slot = running, operation
            running.extents = operation.extents()
            with self._own_call():
                self._begin(running, self._around(operation))
        elif event.slot is not None:
            running, operation = event.slot
            with closing(operation), self._own_call():
                self._finish(running, None if event.result else self._around(operation))

    def _around(self, operation: Operation) -> Callable[[Any], None]:
        return lambda moment: self._checks.on_device(moment, operation)


def _after_fork_in_child() -> None:
    """A child, such as a data loader's worker, inherits no watches."""
    for watcher in _watchers:
        _inherited.append(watcher._checks)
        watcher._start_afresh()
        if watcher._tool is not None:
            watcher._tool.close(0)
            watcher._tool = None


os.register_at_fork(after_in_child=_after_fork_in_child)
