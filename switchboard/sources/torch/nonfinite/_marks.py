"""Following bad values from storage to storage, until the program discards them or they matter.

Healthy programs make NaNs and infinities too, so making one proves nothing. Each gets a `Mark`,
which the results of operators inherit from their inputs.
"""

from __future__ import annotations

from collections import Counter
from itertools import count
from math import inf, nan
from typing import Any, Literal
from weakref import WeakKeyDictionary

import attrs
import torch
from torch.utils.data import get_worker_info

from ..._models import Cause, Finding, Origin, Site
from ._calls import Call
from ._describing import describe, value_in
from ._operands import Operand, test
from ._sites import Sites, is_scalers

# Why a value is no fault by itself. It still is one in a loss, a gradient or a parameter.
Excuse = Literal["mask", "unwritten", "side result", "scaled", "allowed"]
Tally = tuple[str, Any, str]  # an operator, its line, and the value that it made

# These look for a bad value, which neither discards it nor passes it on.
_TESTS = {
    "eq", "ne", "equal", "allclose", "isclose", "isnan", "isinf", "isposinf", "isneginf",
    "isfinite",
}  # fmt: skip
# These only put values in place, and compute nothing with them.
_COPIES = {
    "lift_fresh", "scalar_tensor", "full", "full_like", "new_full", "fill_", "clone", "copy_", "to",
    "_to_copy", "contiguous", "reshape", "cat", "stack", "repeat", "constant_pad_nd", "where",
    "masked_fill", "masked_fill_", "index", "index_select", "index_put_",
}  # fmt: skip

_numbers = count()


@attrs.define(eq=False)
class Mark:
    origin: Origin
    excuse: Excuse | None = None
    became_nan: Site | None = None
    was_discarded: bool = False
    is_untouched: bool = False
    """Of memory that has been allocated, and that no operator has written to."""
    number: int = attrs.field(factory=lambda: next(_numbers))


class Marks:
    def __init__(self, sites: Sites, saves: bool) -> None:
        self.by_storage: WeakKeyDictionary[Any, Mark] = WeakKeyDictionary()
        self.passed_on: dict[Mark, None] = {}
        """Those whose latest reader did not discard them."""
        self.found: list[Finding] = []
        self.unreported: Counter[Tally] = Counter()
        """How often an operator at a line made a value that has not mattered."""
        self.sent_on: dict[Tally, None] = {}
        self.first_scaled: Mark | None = None
        self._reported: WeakKeyDictionary[Origin, None] = WeakKeyDictionary()
        self._sites, self._saves = sites, saves

    def presume(self, storage: Any, site: Site, cause: Cause) -> None:
        """For memory that cannot be tested yet. The mark counts only if it then proves bad."""
        origin, earlier = Origin(site=site, cause=cause, value=nan), self.by_storage.get(storage)
        if cause == "uninitialized":
            self.by_storage[storage] = Mark(origin, "unwritten", is_untouched=True)
        elif earlier is None or earlier.excuse == "unwritten":
            self.by_storage[storage] = Mark(origin)

    def take(self, calls: list[Call]) -> None:
        """In the order in which they ran. It reads from a device twice, however many they are."""
        test(output for call in calls for output in call.outputs())
        parts = [
            (part, [each for each in part.outputs() if each.is_bad])
            for call in calls
            for part in call.split()
        ]
        test(each for call, bad in parts if bad for each in call.inputs())
        for call, bad in parts:
            side_results, mark = call.side_results(), None
            if main := [each for each in bad if each not in side_results]:
                mark = self._mark_for(call, max(main, key=lambda each: each.has_nan))
            else:
                self._discard_inputs(call)
                if bad:
                    mark = Mark(self._brief(call, bad[0], "computed"), "side result")
            for output in call.outputs():
                if mark is not None and output.is_bad:
                    self.by_storage[output.storage] = mark
                elif call.written:
                    self.overwrite(output.storage, output.is_whole)

    def report(self, mark: Mark, outcome: str) -> None:
        self.passed_on.pop(mark, None)
        origin = mark.origin
        if mark.excuse != "allowed" and origin not in self._reported:
            self._reported[origin] = None
            self.unreported[_tally_of(origin)] = 0
            self.found.append(Finding(origin, outcome, mark.became_nan))

    def report_unread(self, mark: Mark, outcome: str) -> None:
        """In a data loader's worker it is on its way to the main process, which may discard it."""
        if get_worker_info() is None:
            self.report(mark, outcome)
        else:
            self.passed_on.pop(mark, None)
            self.sent_on[_tally_of(mark.origin)] = None

    def ended(self) -> list[Mark]:
        """Those that were passed on, and are in no tensor any more."""
        living = set(self.by_storage.values()) if self.passed_on else ()
        return [mark for mark in self.passed_on if mark not in living]

    def overwrite(self, storage: Any, is_whole: bool) -> None:
        """With finite values."""
        if (mark := self.by_storage.get(storage)) is not None:
            mark.is_untouched = False
            self._discard(mark)
            if is_whole:
                del self.by_storage[storage]

    def _discard(self, mark: Mark) -> None:
        mark.was_discarded = True
        self.passed_on.pop(mark, None)

    def _discard_inputs(self, call: Call) -> None:
        """An index or a comparison means something for an infinity, and nothing for a NaN."""
        if not self.passed_on or call.effects.name in _TESTS:
            return
        outputs = call.outputs()
        has_floats = any(each.has_floats for each in outputs)
        for operand in call.inputs() if outputs else ():
            mark = self.by_storage.get(operand.storage)
            if mark is not None and (has_floats or not _is_nan(mark)):
                self._discard(mark)

    def _mark_for(self, call: Call, output: Operand) -> Mark:
        inputs = [(self._of_input(call, each), each) for each in call.inputs() if each.is_bad]
        mark = self._inherited(call, output, inputs) if inputs else self._made(call, output)
        for other, _ in inputs:
            if other is not mark:
                self._discard(other)
        # A NaN that the program was given may stand for "missing", so copying it is no fault.
        is_moved = mark.origin.cause != "computed" and call.effects.name in _COPIES
        if mark.excuse is None and not is_moved and mark.origin not in self._reported:
            self.passed_on[mark] = None
        return mark

    def _of_input(self, call: Call, operand: Operand) -> Mark:
        mark = self.by_storage.get(operand.storage)
        if mark is None:
            if operand.has_nan:
                mark = Mark(self._origin(call, operand, "outside"))
            else:
                mark = Mark(self._brief(call, operand, "outside"), "mask")
            mark.excuse = "allowed" if call.is_allowed else mark.excuse
            self.by_storage[operand.storage] = mark
        elif mark.origin.cause in ("uninitialized", "received") and not mark.origin.count:
            mark.origin = attrs.evolve(mark.origin, value=value_in(operand), count=1)
            if mark.origin.cause == "received" and self._sites.has_scaler:
                mark.excuse = "scaled"
        return mark

    def _inherited(self, call: Call, output: Operand, inputs: list[tuple[Mark, Operand]]) -> Mark:
        def rank(pair: tuple[Mark, Operand]) -> tuple[Any, ...]:
            mark, operand = pair
            return not operand.has_nan, bool(mark.excuse), mark.was_discarded, mark.number

        mark, operand = min(inputs, key=rank)
        if operand.has_nan or not output.has_nan:
            return mark
        if mark.excuse in ("mask", "side result"):
            return self._made(call, output, mark.origin)
        return Mark(mark.origin, mark.excuse, call.site)

    def _made(self, call: Call, output: Operand, infinity_from: Origin | None = None) -> Mark:
        numbers = call.nonfinite_numbers()
        is_constant = call.effects.name == "lift_fresh" or any(
            each != each or not output.has_nan for each in numbers
        )
        if not output.has_nan and (is_constant or _is_from_least_value(call, output)):
            cause: Cause = "constant" if is_constant else "computed"
            return Mark(self._brief(call, output, cause), "allowed" if call.is_allowed else "mask")
        origin = self._origin(
            call, output, "constant" if is_constant else "computed", infinity_from
        )
        mark = Mark(origin, self._excuse_for(call))
        if mark.excuse == "scaled":
            self.first_scaled = self.first_scaled or mark
        elif mark.excuse is None and not is_constant:
            self.unreported[_tally_of(origin)] += 1
        return mark

    def _excuse_for(self, call: Call) -> Excuse | None:
        if call.is_allowed:
            return "allowed"
        if self._sites.has_scaler and (
            call.site.phase == "backward" or is_scalers(call.site.place)
        ):
            return "scaled"
        marks = filter(None, (self.by_storage.get(each.storage) for each in call.inputs()))
        return "unwritten" if any(mark.is_untouched for mark in marks) else None

    def _origin(
        self, call: Call, bad: Operand, cause: Cause, infinity_from: Origin | None = None
    ) -> Origin:
        return describe(call, bad, cause, self._saves, infinity_from)

    def _brief(self, call: Call, bad: Operand, cause: Cause) -> Origin:
        """For what a healthy program makes in every layer."""
        return Origin(site=call.site, cause=cause, value=value_in(bad))


def _is_nan(mark: Mark) -> bool:
    return mark.became_nan is not None or mark.origin.value != mark.origin.value


def _is_from_least_value(call: Call, output: Operand) -> bool:
    """Masks are also filled with a type's least value, which overflows when added or narrowed."""
    floats = [each for each in call.inputs() if each.dtype.is_floating_point]
    return output.bounds[1] != inf and any(
        each.bounds[0] == torch.finfo(each.dtype).min for each in floats
    )


def _tally_of(origin: Origin) -> Tally:
    place = origin.site.place
    return origin.site.operator, place.library_line or place.line, f"{origin.value:g}"
