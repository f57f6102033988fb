"""`Watcher` is the public face of the checks, the sweeps and the NaN finder."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, Self

from numpy.typing import DTypeLike

from switchboard import ArgumentValueError, ConflictError, StateError, UnknownNameError

from .._paths import expand
from . import _arguments as arguments
from . import _targets
from ._bad_values import NAME, NonFiniteWatch
from ._changes import Change, ChangeError, log_problem
from ._checks import Checks
from ._dumps import Dumps, make_folder
from ._groups import Group, Options
from ._guard import Guard
from ._listener import OperationListener
from ._models import Finder
from ._sweeps import Sweeps
from ._watch import Watch, When, first_look

MAX_CHANGES = 100_000  # that are kept; reactions go on

_watchers: weakref.WeakSet[Watcher] = weakref.WeakSet()
_inherited: list[object] = []  # never released: that would call a runtime which is inert here


class Watcher:
    """A watcher checks its targets before and after every operator, launch and copy.

    `close`, or the end of its block, ends every watch after a last check.

    >>> import numpy as np
    >>> weights = np.zeros(4)
    >>> with Watcher() as watcher:
    ...     watcher.watch(weights, name="weights")
    ...     weights[2] = 1.5
    >>> [(change.name, change.element, change.new) for change in watcher.changes]
    [('weights', (2,), 1.5)]

    Args:
        output: A folder for dumps, with `{rank}`, `{host}` and `{pid}` filled in. If it has an
            index already, the first `watch` raises `OutputError`. A later failure to write is
            logged, and stops only the dumps.
        content: Whether dumps have the values, and not only their checksums.
        on_change: A function to call with each change, or "raise" for a `ChangeError`.

    Attributes:
        changes: The changes that have been reported.
        output, content, on_change: These are as they were given, and may be set later.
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
        gradients: bool = False,
        optimizer: bool = False,
    ) -> None:
        """Start to watch a target, and attach the sources that it needs.

        Args:
            target: A tensor, an array, a buffer, an address, a module, or a mapping of names to
                those. The watcher keeps it alive, and a copy of it.
            name: A name that is unique in this watcher.
            length: The number of bytes at an address.
            dtype: The type of untyped memory, which is otherwise bytes.
            when: Which changes to report. "changed" is all. "overrun" is those outside the
                culprit's arguments. "nonfinite" is the first value that becomes NaN or infinite,
                and the next once that one is finite again. A function gets each change, and
                returns whether to report it.
            dump_nums: The most dumps to write of it, or -1 for no limit. The checks before and
                after an operation make two.
            gradients: Whether to watch each `.grad` of a module or a mapping too, also when it is
                set to None and made again.
            optimizer: Whether to report an optimizer's writes to its own parameters too.
        """
        arguments.check_settings(self.output, self.content, self.on_change)
        arguments.check_watch(name, when, dump_nums)
        with self._guard.own_call():
            self._check_is_free([name])
            options = Options(when, dump_nums, optimizer)
            if (group := arguments.group_of(name, target, options, gradients)) is not None:
                if length is not None or dtype is not None:
                    raise ArgumentValueError("length and dtype are for a single target")
                self._check_is_free(group.names())
                self._open_dumps()
                self._add_group(name, group)
                if not group.watches:
                    log_problem(name, "it has nothing to watch yet")
                return
            if gradients or optimizer:
                raise ArgumentValueError("gradients and optimizer are for a module or a mapping")
            view = arguments.view_of(target, length, dtype)
            watch = Watch(name, target, view, first_look(name, view), when, dump_nums)
            self._listen()
            self._open_dumps()
            self._checks.add(watch)

    def watch_nonfinite(self) -> None:
        """Report each NaN or infinity that matters, as a `NonFinite` that names its origin."""
        arguments.check_settings(self.output, self.content, self.on_change)
        with self._guard.own_call():
            self._check_is_free([NAME])
            if not _targets.frameworks():
                raise StateError("there are no operators to watch: import the framework first")
            if self.output is not None:
                make_folder(self.output)
            self._add_nonfinite()

    def remove(self, target: Any, *, length: int | None = None) -> None:
        """End a watch after a last check.

        `target` is its name, its target, or another view of the same elements. An address needs its
        `length`.
        """
        with self._guard.own_call():
            groups, name = self._sweeps.groups, target if isinstance(target, str) else None
            self._sweeps.follow()
            if name == NAME and self._nonfinite:
                self._end_nonfinite()
            elif keys := [k for k, each in groups.items() if k == name or each.target is target]:
                self._end([each for key in keys for each in groups.pop(key).watches.values()])
            elif chosen := arguments.watches_of(self._checks.watches, target, length):
                self._end(chosen)
                for group in groups.values():
                    group.remove(chosen)
            else:
                members = {name for group in groups.values() for name in group.watches}
                watched = ", ".join(each for each in self._names() if each not in members)
                what = "that target" if name is None else repr(name)
                raise UnknownNameError(
                    f"{what} is not watched; the watcher has: {watched or 'nothing'}"
                )
        self._guard.stop_here()

    def check(self) -> list[Change]:
        """Check now, and return the changes that this finds."""
        found: list[Change] = []
        with self._guard.own_call(found):
            self._look_at_all("check")
            for each in self._nonfinite:
                each.settle(is_last=False)
        self._guard.stop_here()
        return found

    @contextmanager
    def allow(self) -> Iterator[None]:
        """Accept what happens inside the block, on any thread, such as an optimizer's step."""
        with self._guard.own_call():
            self._look_at_all(None)
        self._guard.stop_here()
        with self._guard.own_call():
            self._add_allowance(1)
        try:
            yield
        finally:
            with self._guard.own_call():
                self._look_at_all(None)
                self._add_allowance(-1)
        self._guard.stop_here()

    def close(self) -> None:
        """End every watch, after a last check."""
        with self._guard.own_call():
            self._is_closed = True
            self._end_nonfinite()
            self._sweeps.follow()
            self._sweeps.groups.clear()
            self._end(list(self._checks.watches.values()))
        self._guard.stop_here()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.close()
        else:
            with suppress(ChangeError):  # it is in `changes`, and the first error matters more
                self.close()

    def _start_afresh(self) -> None:
        self._checks = Checks()
        self._sweeps = Sweeps(self._checks)
        self._guard = Guard(self._checks, self._tidy, self._react)
        self._listener: OperationListener | None = None
        self._nonfinite: list[NonFiniteWatch] = []

    def _names(self) -> list[str]:
        return [*self._checks.watches, *self._sweeps.groups, *([NAME] if self._nonfinite else [])]

    def _check_is_free(self, names: list[str]) -> None:
        if self._is_closed:
            raise StateError("the watcher is closed")
        taken = {
            *self._names(),
            *(n for each in self._sweeps.groups.values() for n in each.watches),
        }
        for name in names:
            if name in taken:
                raise ConflictError(f"there is a watch named {name!r} already")
            taken.add(name)

    def _listen(self) -> OperationListener:
        _targets.attach_operators()
        self._listener = self._listener or OperationListener(
            self._checks, self._sweeps, self._guard
        )
        return self._listener

    def _open_dumps(self) -> None:
        if self.output is not None and self._checks.dumps is None:
            self._checks.dumps = Dumps(self.output, self.content)

    def _add_group(self, name: str, group: Group) -> None:
        self._listen().follow_steps()
        self._sweeps.groups[name] = group
        for watch in group.watches.values():
            self._checks.add(watch)
        self._sweeps.follow()

    def _add_nonfinite(self) -> None:
        _targets.attach_operators()
        output = None if self.output is None else expand(self.output, os.getpid())
        for models in _targets.frameworks().values():
            self._nonfinite.append(NonFiniteWatch(models, output, self._checks, self._guard))
        self._add_allowance(0)

    def _look_at_all(self, site: Literal["check"] | None) -> None:
        self._sweeps.follow()
        self._checks.on_host(self._checks.moment(site), self._checks.watches.values())

    def _add_allowance(self, count: int) -> None:
        self._checks.allowances += count
        for each in self._nonfinite:
            each.finder.is_allowing = self._checks.allowances > 0

    def _end(self, watches: list[Watch]) -> None:
        checks = self._checks
        for watch in watches:
            if checks.watches.get(watch.name) is watch:
                checks.look_at(watch, checks.moment(None))
                if watch.awaited:
                    log_problem(watch.name, "it ends while operations still wait for a user event")
                checks.drop(watch)

    def _end_nonfinite(self) -> None:
        while self._nonfinite:
            watch = self._nonfinite.pop()
            try:
                watch.settle(is_last=True)
            finally:
                watch.close()
            self._conclude(watch.finder)

    def _conclude(self, finder: Finder) -> None:
        for gap in finder.gaps():
            log_problem(NAME, f"it could not check {gap}")

    def _tidy(self) -> None:
        if self._listener is not None and not (self._checks.watches or self._sweeps.groups):
            self._listener.close()
            self._listener = None
        elif self._listener is not None:
            self._listener.hear_what_is_needed()

    def _react(self, change: Change) -> None:
        if len(self.changes) < MAX_CHANGES:
            self.changes.append(change)
            if len(self.changes) == MAX_CHANGES:
                log_problem(change.name, f"only the first {MAX_CHANGES} changes are kept")
        if self.on_change == "raise":
            raise ChangeError(change)
        if callable(self.on_change):
            self.on_change(change)


def _after_fork_in_child() -> None:
    """Drop every watch, so that a child such as a data loader's worker inherits none."""
    for watcher in _watchers:
        listening: list[OperationListener | NonFiniteWatch] = [*watcher._nonfinite]
        listening += filter(None, [watcher._listener])
        _inherited.append((watcher._sweeps, listening))
        watcher._start_afresh()
        for each in listening:
            each.close()


os.register_at_fork(after_in_child=_after_fork_in_child)
