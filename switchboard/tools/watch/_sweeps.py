"""Models and mappings have too many watches to check around every operation.

An operator is checked against those that it could write. A sweep of them all finds the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...sources.device import ADDRESSES
from .._lines import own_line
from . import _targets
from ._blame import Label, OpenOperation
from ._checks import Checks
from ._groups import Group
from ._models import Models, OptimizerListener, OptimizerStep, Range
from ._watch import Watch

FOLLOW_EVERY = 256  # operations between looks at whether a model has moved
SWEEP_EVERY = 1024  # operations, or one for each `BYTES_PER_OPERATION` if that makes more
BYTES_PER_OPERATION = 64 << 10


class Sweeps:
    """This decides when to check those watches.

    Callers hold the watcher's lock, except for `is_concerned`.
    """

    def __init__(self, checks: Checks) -> None:
        self.groups: dict[str, Group] = {}
        self.frameworks: dict[str, tuple[Models, OptimizerListener]] = {}  # by domain
        self._checks = checks
        self._steps: list[OptimizerStep] = []
        self._are_all_allowed = False  # by those steps
        self._inert: set[str] = set()  # the names of operators
        self.operations = 0
        self._next_follow, self._last_sweep = FOLLOW_EVERY, 0

    def is_concerned(self, domain: str, name: str, call: Any) -> bool:
        """Count an operator, and return whether it needs a closer look. Few do."""
        self.operations += 1
        if self.operations >= self._next_follow:
            return True
        if name in self._inert:
            return False
        models = self.frameworks[domain][0] if domain in self.frameworks else None
        if models is not None and models.is_inert(call):
            self._inert.add(name)
            return False
        is_stepping = self._is_stepping()
        if is_stepping and self._are_all_allowed:
            return False
        watches = self._checks.overlapping(self._written(domain, call))
        if is_stepping:
            return any(not watch.steps for watch in watches)
        may_have_moved = call.may_write() if models is None else models.may_meet_new_member(call)
        return bool(watches) or (
            may_have_moved and any(group.has_moved() for group in list(self.groups.values()))
        )

    def before_operator(self, domain: str, running: OpenOperation) -> list[Watch]:
        """Sweep if that is due, and return the watches that the operator could write."""
        self._next_follow = self.operations + FOLLOW_EVERY
        is_stepping = self._is_stepping()
        self.follow(running.label)
        if self._is_due():
            self._sweep(running.label)
        watches = self._checks.overlapping(self._written(domain, running.call))
        for watch in () if is_stepping else watches:
            if watch.steps:  # a closure or another thread is writing, in the midst of a step
                self._checks.accept(watch, self._checks.moment(None))
                running.checked.add(watch.number)
        return watches

    def before_launch(self, running: OpenOperation) -> list[Watch]:
        """Return the watches that a launch or a copy was given, or all if a sweep is due.

        A sweep has to be read in the launch's own order, since the device may not be waited for.
        """
        self.operations += 1
        self.follow(running.label)
        if self._is_due():
            return self._all()
        watches = self._checks.watches.values()
        return [each for each in watches if each.is_swept and running.was_given(each.view, None)]

    def before_step(self, step: OptimizerStep) -> None:
        label = Label(step.name, None, own_line())
        self.follow(label)
        self._sweep(label)
        self._steps.append(step)
        self._allow(step)

    def after_step(self, step: OptimizerStep) -> None:
        if step not in self._steps:
            return
        self.follow()
        self._steps.remove(step)
        self._are_all_allowed = False
        moment = self._checks.moment(
            "after", OpenOperation(Label(step.name, None, own_line()), None)
        )
        for group in self.groups.values():
            for watch in group.watches.values():
                if step in watch.steps:
                    watch.steps.remove(step)
                    if not watch.steps and self._checks.watches.get(watch.name) is watch:
                        self._checks.accept(watch, moment)

    def follow(self, before: Label | None = None) -> None:
        """Catch up with the models that have moved, ahead of the operation `before`."""
        self._is_stepping()  # for a step that an exception has left
        if moved := [group for group in self.groups.values() if group.has_moved()]:
            for group in moved:
                group.follow(
                    self._checks,
                    self._checks.moment(None, OpenOperation(before, None) if before else None),
                )
            for step in self._steps:
                self._allow(step)
        if self._are_all_allowed:  # unless a watch has been added since
            self._are_all_allowed = all(watch.steps for watch in self._checks.watches.values())

    def _allow(self, step: OptimizerStep) -> None:
        for watch in self._checks.overlapping(step.ranges()):
            if watch.allows_optimizer:
                watch.steps.add(step)
        self._are_all_allowed = all(watch.steps for watch in self._checks.watches.values())

    def _is_stepping(self) -> bool:
        for _, steps in list(self.frameworks.values()) if self._steps else ():
            if steps.is_stepping():
                return True
        return False

    def _written(self, domain: str, call: Any) -> Sequence[Range]:
        if (framework := self.frameworks.get(domain)) is not None:
            return framework[0].written(call)
        if not call.may_write():
            return ()
        given = [each for each in _targets.operands(call) if each.space == ADDRESSES]
        return [(each.start, each.start + each.size) for each in given]

    def _is_due(self) -> bool:
        since, watches = self.operations - self._last_sweep, self._checks.watches.values()
        return since >= SWEEP_EVERY and (
            since >= sum(each.known.nbytes for each in watches) // BYTES_PER_OPERATION
        )

    def _all(self) -> list[Watch]:
        self._last_sweep = self.operations
        watches = [watch for group in self.groups.values() for watch in group.watches.values()]
        return [each for each in watches if self._checks.watches.get(each.name) is each]

    def _sweep(self, label: Label) -> None:
        self._checks.on_host(self._checks.moment("before", OpenOperation(label, None)), self._all())
