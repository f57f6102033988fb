"""Feeding a framework's steps to its finder of non-finite values, and reporting what that finds."""

from __future__ import annotations

import os

from ._changes import log_problem
from ._checks import Checks
from ._dumps import make_folder, save_new
from ._guard import Guard
from ._models import Models, OptimizerStep, Origin, Stoppable
from ._nonfinite import NAME, as_change


class NonFiniteWatch:
    def __init__(self, models: Models, folder: str | None, checks: Checks, guard: Guard) -> None:
        self._folder, self._checks, self._guard = folder, checks, guard
        self._steps = models.follow_steps(self._before_step, self._after_step)
        try:
            self.finder = models.finder(self._steps, folder is not None, self._after_operator)
        except BaseException:
            self._steps.close()
            raise

    def settle(self, is_last: bool) -> None:
        """The watcher's lock is held."""
        self.finder.settle(is_last)
        self._collect()

    def close(self) -> None:
        self.finder.close()
        self._steps.close()

    def _after_operator(self, call: Stoppable) -> None:
        if self.finder.found:
            self._report()
        if (error := self._guard.take_stop()) is not None:
            call.stop_with(error)

    def _before_step(self, step: OptimizerStep) -> None:
        self.finder.before_step(step)
        self._report()
        self._guard.stop_here()

    def _after_step(self, step: OptimizerStep, has_returned: bool) -> None:
        if has_returned:
            self.finder.after_step(step)
            self._report()
            self._guard.stop_here()

    def _report(self) -> None:
        with self._guard.own_call():
            self._collect()

    def _collect(self) -> None:
        while self.finder.found:
            finding = self.finder.found.pop(0)
            self._checks.found.append((None, as_change(finding, self._save(finding.origin))))

    def _save(self, origin: Origin) -> str | None:
        if self._folder is None or origin.save is None:
            return None
        try:
            folder, stem = make_folder(self._folder), f"{NAME}-{os.getpid()}"
            path = save_new(folder, stem, self.finder.suffix, origin.save)
        except Exception as error:  # an argument may refuse to be pickled in any way
            log_problem(NAME, f"the call of {origin.site.operator} was not saved: {error}")
            return None
        return str(path)
