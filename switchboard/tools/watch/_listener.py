"""The watcher's handlers of operators, launches, copies and optimizers' steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from threading import get_ident
from typing import Any

from ..._base.errors import SwitchboardError
from ..._base.site import Site
from ..._board.board import default
from ..._native.core.event import Event
from ...sources import _runtimes, _targets
from ...sources._models import OptimizerStep
from ...sources.device import MissingPartError, Operation, Runtime
from .._lines import own_line
from ._blame import Label, Running
from ._changes import log_problem
from ._checks import Checks
from ._guard import Guard, thread
from ._sweeps import Sweeps
from ._watch import Moment, Watch

Look = Callable[[Moment, Iterable[Watch]], None]

_ENTER = Site.ENTER


class Listener:
    def __init__(self, checks: Checks, sweeps: Sweeps, guard: Guard) -> None:
        self._checks, self._sweeps, self._guard = checks, sweeps, guard
        self._lacking: set[str] = set()  # the sources that cannot be checked around
        self._in_operator: set[int] = set()  # threads
        self._tool = default().subscriber("watch")
        options: dict[str, Any] = {"queued": False, "pending": True}
        try:
            for domain in _targets.operator_domains().values():
                self._tool.register(domain, "*", partial(self._on_operator, domain), **options)
            self._tool.register("device", ["launch", "copy", "fill"], self._on_device, **options)
        except SwitchboardError:
            self._tool.close()
            raise

    def follow_steps(self) -> None:
        for domain, models in _targets.frameworks().items():
            if domain not in self._sweeps.frameworks:
                steps = models.follow_steps(self._before_step, self._after_step)
                self._sweeps.frameworks[domain] = models, steps

    def close(self) -> None:
        self._tool.close(0)
        self._checks.running.clear()
        while self._sweeps.frameworks:
            self._sweeps.frameworks.popitem()[1][1].close()

    def _before_step(self, step: OptimizerStep) -> None:
        with self._guard.own_call():
            self._sweeps.before_step(step)
        self._guard.stop_here()

    def _after_step(self, step: OptimizerStep, has_returned: bool) -> None:
        with self._guard.own_call():
            self._sweeps.after_step(step)
        if has_returned:
            self._guard.stop_here()

    def _on_operator(self, domain: str, event: Event) -> None:
        checks, sweeps, guard = self._checks, self._sweeps, self._guard
        if thread.is_ours:
            return
        if event.site is _ENTER:
            self._in_operator.add(get_ident())
            is_concerned = sweeps.groups and sweeps.is_concerned(domain, event.data)
            if is_concerned or checks.exact:
                with guard.own_call():
                    running = Running(Label(event.name, None, own_line()), None, event.data)
                    event.slot = running
                    if is_concerned:
                        running.watches = sweeps.before_operator(domain, running)
                    self._begin(running, None if checks.allowances else checks.on_host)
        else:
            self._in_operator.discard(get_ident())
            if event.slot is not None:
                with guard.own_call():
                    self._finish(event.slot, None if checks.allowances else checks.on_host)
        if guard.stop is not None and event.error is None:
            event.data.stop_with(guard.take_stop())

    def _chosen(self, running: Running) -> list[Watch]:
        watches: dict[Watch, None] = dict.fromkeys([*self._checks.exact.values(), *running.watches])
        return [each for each in watches if self._checks.watches.get(each.name) is each]

    def _begin(self, running: Running, look: Look | None) -> None:
        checks = self._checks
        running.outer = checks.running.get(get_ident())
        if look is not None:
            look(checks.moment("before", running), self._chosen(running))
        checks.running[get_ident()] = running

    def _finish(self, running: Running, look: Look | None) -> None:
        checks = self._checks
        try:
            if look is not None:
                look(checks.moment("after", running), self._chosen(running))
        finally:
            checks.running.pop(get_ident(), None)
            if running.outer is not None:
                checks.running[get_ident()] = running.outer

    def _on_device(self, event: Event) -> None:
        if thread.is_ours or event.data.runtime in self._lacking:
            return
        try:
            if event.site is _ENTER:
                self._before_device(event)
            elif event.slot is not None:
                running, operation = event.slot
                with closing(operation), self._guard.own_call():
                    self._finish(running, None if event.result else self._around(operation))
        except MissingPartError as missing:
            self._lacking.add(event.data.runtime)
            for name in self._checks.watches:
                log_problem(name, f"no check around launches and copies: {missing}")

    def _before_device(self, event: Event) -> None:
        """Inside an operator, the swept watches are left to that operator's own checks."""
        is_concerned = self._sweeps.groups and get_ident() not in self._in_operator
        if not (is_concerned or self._checks.exact):
            return
        runtime = _runtimes.runtime_of(event.data.runtime) or Runtime(event.data.runtime)
        if (operation := runtime.operation(event.data)) is None:
            return
        name, launch = getattr(event.data, "kernel", event.name), getattr(event.data, "index", None)
        running = Running(Label(name, launch, own_line()), None)
        event.slot = running, operation
        running.extents = operation.extents()
        with self._guard.own_call():
            if is_concerned:
                running.watches = self._sweeps.before_launch(running)
            self._begin(running, self._around(operation))

    def _around(self, operation: Operation) -> Look:
        return lambda moment, watches: self._checks.on_device(moment, watches, operation)
