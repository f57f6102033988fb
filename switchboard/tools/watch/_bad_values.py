"""The watch for NaNs and infinities drives a framework's finder, and reports what that finds."""

from __future__ import annotations

import os

import attrs

from .._lines import as_location
from .._text import counted
from ._changes import UNCERTAIN, Change, log_problem
from ._checks import Checks
from ._dumps import make_folder, save_new
from ._guard import Guard
from ._models import (
    CallSite,
    Cause,
    Finding,
    Input,
    Models,
    OptimizerStep,
    Origin,
    Phase,
    Stoppable,
)

NAME = "nonfinite"

_PHASES = {"forward": "forward pass", "backward": "backward pass", "optimizer": "optimizer"}
_HEADLINES = {
    "computed": "{operator} made {value} from finite inputs",
    "constant": "{value} came from the program, as data or a constant, through {operator}",
    "uninitialized": (
        "{value} was in memory from {operator}, which no operator had filled: "
        "it was left unset, or written by a kernel that is not an operator"
    ),
    "foreign": "{value} was written by code that is not an operator, into memory from {operator}",
    "received": "{value} came from another process, through {operator}",
    "outside": (
        "{operator} was the first to read {value} that no watched operator made: "
        "it was loaded, or written by other code or before the watch"
    ),
}


@attrs.frozen(kw_only=True)
class NonFinite(Change):
    """This change reports a NaN or an infinity that matters, and prints as the command shows it.

    `culprit` and `location` are the operator that made it and its line. `new`, `element` and
    `count` are the result's first bad value, its index, and how many there are.

    Attributes:
        cause: "computed" from finite inputs; a "constant" or data of the program's; "uninitialized"
            memory; "foreign", from a kernel that is not an operator; "received" from another rank;
            or from "outside" any operator.
        phase: "forward", "backward" or "optimizer".
        module: The module's path in the model, which is empty for the model itself.
        step: How many steps the optimizer had made.
        inputs: An `Input` for each of the operator's arguments.
        saved: The file that has the call with its inputs, or None.
    """

    cause: Cause
    phase: Phase
    module: str | None
    step: int
    inputs: tuple[Input, ...]
    saved: str | None
    _text: str = attrs.field(repr=False)

    def _describe(self) -> str:
        return self._text


def as_change(finding: Finding, saved: str | None) -> NonFinite:
    origin, site = finding.origin, finding.origin.site
    rows = "".join(f"\n  {label:<10}{text}" for label, text in _rows(finding, saved))
    return NonFinite(
        name=NAME,
        kind="nonfinite",
        culprit=site.operator,
        location=as_location(site.place.line),
        element=origin.element,
        count=origin.count,
        new=origin.value,
        cause=origin.cause,
        phase=site.phase,
        module=site.place.module,
        step=site.step,
        inputs=tuple(origin.inputs),
        saved=saved,
        uncertain=origin.is_uncertain,
        text=f"{_headline(origin)}\n  and it {finding.outcome}{rows}",
    )


def _headline(origin: Origin) -> str:
    form = _HEADLINES[origin.cause]
    if origin.cause == "computed" and origin.infinity_from is not None:
        form = "{operator} made {value} from an infinity"
    text = form.format(operator=origin.site.operator, value=f"{origin.value:g}")
    return text + UNCERTAIN if origin.is_uncertain else text


def _rows(finding: Finding, saved: str | None) -> list[tuple[str, str]]:
    origin, site, place = finding.origin, finding.origin.site, finding.origin.site.place
    phase = f"{_PHASES[site.phase]} ({site.node})" if site.node else _PHASES[site.phase]
    rows = [("when", f"step {site.step}, in the {phase}")]
    if place.module is not None:
        kind = f" ({place.module_type})" if place.module_type else ""
        rows.append(("module", (place.module or "the model itself") + kind))
    when = ", in the forward pass" if site.phase == "backward" else ""
    if place.line is not None:
        rows.append(("line", f"{as_location(place.line)}{when}"))
    if place.library_line not in (None, place.line):
        rows.append(("library", short_location(place.library_line)))
    rows += [("input", str(each)) for each in origin.inputs]
    if origin.element is not None and origin.cause != "outside":
        where = f", first {list(origin.element)}" if origin.element else ""
        rows.append(("result", counted(origin.count, "bad element") + where))
    if (source := origin.infinity_from) is not None:
        verb = "first read by" if source.cause == "outside" else "from"
        rows.append(("infinity", f"{source.value:g}, {verb} {_briefly(source.site)}"))
    if finding.became_nan is not None:
        rows.append(("later", f"it became nan in {_briefly(finding.became_nan)}"))
    if site.advice is not None:
        rows.append(("compiled", site.advice))
    if saved is not None:
        rows.append(("saved", saved))
    return rows


def _briefly(site: CallSite) -> str:
    text = f"{site.operator} of {site.place.module}" if site.place.module else site.operator
    line = site.place.library_line or site.place.line
    return f"{text} at {short_location(line)}" if line else text


def short_location(line: tuple[str, int] | None) -> str:
    """Return a location, with a library's file named from its package on."""
    return str(as_location(line)).rpartition("-packages/")[2]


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
        """Collect what the finder still has. The caller holds the watcher's lock."""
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
