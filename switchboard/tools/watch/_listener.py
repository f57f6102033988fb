"""These are the watcher's handlers of operators, launches, copies and optimizers' steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from threading import get_ident
from typing import Any

from switchboard import Event, Site, SwitchboardError, default

from ...sources import _runtimes
from ...sources.device import MissingPartError, Operation, Runtime
from .._lines import own_line
from . import _targets
from ._blame import Label, OpenOperation
from ._changes import log_problem
from ._checks import Checks
from ._guard import Guard, thread
from ._models import OptimizerStep
from ._sweeps import Sweeps
from ._watch import Moment, Watch

Look = Callable[[Moment, Iterable[Watch]], None]

_ENTER = Site.ENTER


class OperationListener:
    def __init__(self, checks: Checks, sweeps: Sweeps, guard: Guard) -> None:
        self._checks, self._sweeps, self._guard = checks, sweeps, guard
        self._lacking: set[str] = set()  # the sources that cannot be checked around
        self._in_operator: set[int] = set()  # threads
        self._hears_all = True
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

    def hear_what_is_needed(self) -> None:
        """Leave out the idle operators, unless some watch is checked around every operation."""
        if self._hears_all != bool(self._checks.exact):
            self._hears_all = not self._hears_all
            switch = self._tool.enable if self._hears_all else self._tool.disable
            for domain, models in _targets.frameworks().items():
                switch(domain, models.idle_operators)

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
        if thread.is_ours:
            return
        checks, guard = self._checks, self._guard
        if event.site is _ENTER:
            self._in_operator.add(get_ident())
            sweeps, name, call = self._sweeps, event.name, event.data
            is_concerned = sweeps.groups and sweeps.is_concerned(domain, name, call)
            if is_concerned or checks.exact:
                with guard.own_call():
                    running = event.slot = OpenOperation(Label(name, None, own_line()), None, call)
                    if is_concerned:
                        running.watches = sweeps.before_operator(domain, running)
                    self._begin(running, None if checks.allowances else checks.on_host)
            if guard.stop is not None:
                call.stop_with(guard.take_stop())
            return
        self._in_operator.discard(get_ident())
        if event.slot is not None:
            with guard.own_call():
                self._finish(event.slot, None if checks.allowances else checks.on_host)
        if guard.stop is not None and event.error is None:
            event.data.stop_with(guard.take_stop())

    def _chosen(self, running: OpenOperation) -> list[Watch]:
        watches: dict[Watch, None] = dict.fromkeys([*self._checks.exact.values(), *running.watches])
        return [each for each in watches if self._checks.watches.get(each.name) is each]

    def _begin(self, running: OpenOperation, look: Look | None) -> None:
        checks = self._checks
        running.outer = checks.running.get(get_ident())
        if look is not None:
            look(checks.moment("before", running), self._chosen(running))
        checks.running[get_ident()] = running

    def _finish(self, running: OpenOperation, look: Look | None) -> None:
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
                log_problem(name, f"it is not checked around launches and copies: {missing}")

    def _before_device(self, event: Event) -> None:
        """Check before a launch or a copy.

        Inside an operator, the swept watches are left to that operator's own checks.
        """
        is_concerned = self._sweeps.groups and get_ident() not in self._in_operator
        if not (is_concerned or self._checks.exact):
            return
        runtime = _runtimes.runtime_of(event.data.runtime) or Runtime(event.data.runtime)
        if (operation := runtime.operation(event.data)) is None:
            return
        name, launch = getattr(event.data, "kernel", event.name), getattr(event.data, "index", None)
        running = OpenOperation(Label(name, launch, own_line()), None)
        event.slot = running, operation
        running.extents = operation.extents()
        with self._guard.own_call():
            if is_concerned:
                running.watches = self._sweeps.before_launch(running)
            self._begin(running, self._around(operation))

    def _around(self, operation: Operation) -> Look:
        return lambda moment, watches: self._checks.on_device(moment, watches, operation)
