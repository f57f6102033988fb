"""Marks follow bad values from storage to storage, until they are discarded or they matter.

Healthy programs make NaNs and infinities too, so making one proves nothing. Each gets a `Mark`,
which the results of operators inherit from their inputs.
"""

from __future__ import annotations

from collections import Counter
from itertools import count
from math import inf
from typing import Any, Literal
from weakref import WeakKeyDictionary

import attrs
import torch
from torch.utils.data import get_worker_info

from ...._native.tools.watch.storages import Storage
from ....sources.torch._effects import STATISTICS
from .._models import CallSite, Cause, Finding, Origin
from ._calls import HeldCall, operands_in
from ._operands import Operand, test
from ._origins import describe, value_in
from ._sites import Sites, is_scalers

# Why a value is no fault by itself. It still is one in a loss, a gradient or a parameter.
BenignReason = Literal["mask", "unwritten", "side result", "scaled", "allowed"]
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
    benign_reason: BenignReason | None = None
    became_nan: CallSite | None = None
    was_discarded: bool = False
    is_in_gradient: bool = False
    """The latest operator to pass it on was in the backward pass."""
    is_in_worker: bool = False
    """That operator ran in a data loader's worker."""
    was_sent: bool = False
    number: int = attrs.field(factory=lambda: next(_numbers))


class Marks:
    def __init__(self, sites: Sites, saves: bool) -> None:
        self.by_storage: dict[Storage, Mark] = {}
        self.passed_on: dict[Mark, None] = {}
        """These marks were not discarded by their latest reader."""
        self.found: list[Finding] = []
        self.unreported: Counter[Tally] = Counter()
        """This counts how often an operator at a line made a value that has not mattered."""
        self.sent_on: dict[Tally, str] = {}
        """Another process has to judge these. Each says how it got there."""
        self.first_scaled: Mark | None = None
        self._reported: WeakKeyDictionary[Origin, None] = WeakKeyDictionary()
        self._sites, self._saves = sites, saves
        self._next_pruning = 0

    def of(self, operand: Operand) -> Mark | None:
        """Return a bad operand's mark. Memory that could not be tested gets one only now."""
        mark = self.by_storage.get(operand.storage)
        if mark is not None or (untested := operand.storage.untested()) is None:
            return mark
        cause, effects, place, time, is_backward = untested
        site = self._sites.earlier(effects.full_name, place, time, is_backward)
        mark = Mark(Origin(site=site, cause=cause, value=value_in(operand), count=1))
        if cause == "uninitialized":
            mark.benign_reason = "unwritten"
        elif self._sites.has_scaler and (cause == "received" or site.phase == "backward"):
            mark.benign_reason = "scaled"
        elif mark.origin.value == -inf:
            mark.benign_reason = "mask"
        self.by_storage[operand.storage] = mark
        return mark

    def communicate(
        self, site: CallSite | None, sent: list[Mark], received: list[tuple[Storage, bool]]
    ) -> None:
        """Follow a collective's bad inputs to its outputs, each given with whether it is whole."""
        for storage, is_whole in received:
            earlier = self.by_storage.get(storage)
            if earlier is not None and earlier not in sent:
                self._discard(earlier)
            if earlier is not None and (is_whole or earlier.benign_reason):
                del self.by_storage[storage]
        faults = [mark for mark in sent if mark.benign_reason in (None, "allowed", "scaled")]
        for mark in faults if site is not None else ():
            mark.was_sent = True
            self.by_storage.update((storage, mark) for storage, _ in received)
            if site is not None and mark.benign_reason is None and site.phase == "backward":
                self.report(mark, f"reached the gradients that {site.operator} sent to other ranks")
            elif site is not None and mark in self.passed_on:
                self._send_on(mark, f", which {site.operator} sent to other ranks")

    def take(self, calls: list[HeldCall]) -> None:
        """Judge the calls in the order in which they ran, with two reads from each device."""
        test(
            operand
            for call in calls
            for operand in call.outputs() + operands_in(list(call.undeclared.values()))
        )
        custom = [call for call in calls if call.undeclared]
        test(operands_in([list(call.arguments.values()) for call in custom]))
        for call in custom:
            call.add_undeclared_writes()
        parts = [
            (part, [each for each in part.outputs() if each.is_bad])
            for call in calls
            for part in call.split()
        ]
        test(each for call, bad in parts if bad for each in call.inputs())
        for call, bad in parts:
            mark = self._judge(call, bad)
            written = operands_in(list(call.written.values()))
            for output in call.outputs():
                if mark is not None and output.is_bad:
                    self.by_storage[output.storage] = mark
                elif output in written:
                    self.overwrite(output.storage, output.is_whole)
                output.storage.fill(output.is_whole)

    def _judge(self, call: HeldCall, bad: list[Operand]) -> Mark | None:
        """Return the mark for a call's bad outputs."""
        side_results = call.side_results()
        if main := [each for each in bad if each not in side_results]:
            mark = self._mark_for(call, max(main, key=lambda each: each.has_nan))
            for name in STATISTICS if call.effects.is_builtin else ():
                if any(each.is_bad for each in operands_in(call.written.get(name))):
                    self.report(mark, f"reached {name}, which is saved with the model")
            return mark
        self._discard_inputs(call)
        if not bad:
            return None
        inputs = [(self.of(each), each) for each in call.inputs() if each.has_nan]
        inherited = next((mark for mark, _ in inputs if mark is not None), None)
        if inherited is None and call.site.is_compiled and any(each.has_nan for each in bad):
            # It is no mask, and may be one of the program's own results.
            return self._made(call, next(each for each in bad if each.has_nan))
        return inherited or Mark(self._brief(call, bad[0], "computed"), "side result")

    def report(self, mark: Mark, outcome: str) -> None:
        self.passed_on.pop(mark, None)
        origin = mark.origin
        if mark.benign_reason != "allowed" and origin not in self._reported:
            self._reported[origin] = None
            self.unreported[_tally_of(origin)] = 0
            self.found.append(Finding(origin, outcome, mark.became_nan))

    def report_unread(self, mark: Mark, outcome: str) -> None:
        """Report a value that nothing read, unless a data loader's worker is passing it on.

        The main process may then still discard it.
        """
        if not mark.is_in_worker:
            self.report(mark, outcome)
        else:
            self._send_on(mark, " in a data loader's worker, which passed it on")

    def _send_on(self, mark: Mark, how: str) -> None:
        self.passed_on.pop(mark, None)
        self.sent_on[_tally_of(mark.origin)] = how

    def ended(self) -> list[Mark]:
        """Return those that were passed on, and are in no tensor any more."""
        if self.passed_on or len(self.by_storage) > self._next_pruning:
            self.by_storage = {key: each for key, each in self.by_storage.items() if key.is_alive}
            self._next_pruning = 2 * len(self.by_storage) + 16
        living = set(self.by_storage.values()) if self.passed_on else ()
        return [mark for mark in self.passed_on if mark not in living]

    def has_faults(self) -> bool:
        """Return whether some tensor may hold a value that is not benign, and no report yet."""
        return any(
            mark.benign_reason is None and storage.is_alive and mark.origin not in self._reported
            for storage, mark in self.by_storage.items()
        )

    def overwrite(self, storage: Storage, is_whole: bool) -> None:
        """Note that finite values have been written."""
        storage.fill(is_whole)
        if (mark := self.by_storage.get(storage)) is not None:
            self._discard(mark)
            if is_whole:
                del self.by_storage[storage]

    def _discard(self, mark: Mark) -> None:
        mark.was_discarded = True
        self.passed_on.pop(mark, None)

    def _discard_inputs(self, call: HeldCall) -> None:
        """Note that a call with finite results has discarded its bad inputs.

        An index or a comparison means something for an infinity, and nothing for a NaN.
        """
        if not self.passed_on or call.effects.name in _TESTS:
            return
        outputs = call.outputs()
        has_floats = any(each.has_floats for each in outputs)
        for operand in call.inputs() if outputs else ():
            mark = self.by_storage.get(operand.storage)
            if mark is not None and (has_floats or not _is_nan(mark)):
                self._discard(mark)

    def _mark_for(self, call: HeldCall, output: Operand) -> Mark:
        inputs = [(self._of_input(call, each), each) for each in call.inputs() if each.is_bad]
        mark = self._inherited(call, output, inputs) if inputs else self._made(call, output)
        for other, _ in inputs:
            if other is not mark:
                self._discard(other)
        # A NaN that the program was given may stand for "missing", so copying it is no fault.
        is_moved = mark.origin.cause != "computed" and call.effects.name in _COPIES
        if mark.benign_reason is None and not is_moved and mark.origin not in self._reported:
            self.passed_on[mark] = None
            mark.is_in_worker = get_worker_info() is not None
            mark.is_in_gradient = call.site.phase == "backward"
        return mark

    def _of_input(self, call: HeldCall, operand: Operand) -> Mark:
        mark = self._of_delivery(call, operand) or self.of(operand)
        if mark is None:
            if operand.has_nan:
                mark = Mark(self._origin(call, operand, "outside"))
            else:
                mark = Mark(self._brief(call, operand, "outside"), "mask")
            mark.benign_reason = "allowed" if call.is_allowed else mark.benign_reason
            self.by_storage[operand.storage] = mark
        return mark

    def _of_delivery(self, call: HeldCall, operand: Operand) -> Mark | None:
        """Return a collective's mark, if the call copies from a buffer of that one's to its output.

        Gloo does so after the collective's operator has returned.
        """
        if call.effects.name != "copy_" or operand.storage in self.by_storage:
            return None
        for output in call.outputs():
            mark, untested = self.by_storage.get(output.storage), output.storage.untested()
            if untested and untested[0] == "received" and output.is_bad:
                return mark if mark is not None and mark.was_sent else self.of(output)
        return None

    def _inherited(
        self, call: HeldCall, output: Operand, inputs: list[tuple[Mark, Operand]]
    ) -> Mark:
        def rank(pair: tuple[Mark, Operand]) -> tuple[Any, ...]:
            mark, operand = pair
            is_new = mark.origin not in self._reported  # A known cause explains it best.
            return (
                not operand.has_nan,
                bool(mark.benign_reason),
                is_new,
                mark.was_discarded,
                mark.number,
            )

        mark, operand = min(inputs, key=rank)
        if operand.has_nan or not output.has_nan:
            return mark
        if mark.benign_reason in ("mask", "side result"):
            return self._made(call, output, mark.origin)
        return Mark(mark.origin, mark.benign_reason, call.site)

    def _made(self, call: HeldCall, output: Operand, infinity_from: Origin | None = None) -> Mark:
        numbers = call.nonfinite_numbers()
        is_constant = call.effects.name == "lift_fresh" or any(
            each != each or not output.has_nan for each in numbers
        )
        if not output.has_nan and (is_constant or _may_be_mask(call, output)):
            cause: Cause = "constant" if is_constant else "computed"
            return Mark(self._brief(call, output, cause), "allowed" if call.is_allowed else "mask")
        origin = self._origin(
            call, output, "constant" if is_constant else "computed", infinity_from
        )
        mark = Mark(origin, self._benign_reason_for(call))
        if mark.benign_reason == "scaled":
            self.first_scaled = self.first_scaled or mark
        elif mark.benign_reason is None and not is_constant:
            self.unreported[_tally_of(origin)] += 1
        return mark

    def _benign_reason_for(self, call: HeldCall) -> BenignReason | None:
        if call.is_allowed:
            return "allowed"
        if self._sites.has_scaler and (
            call.site.phase == "backward" or is_scalers(call.site.place)
        ):
            return "scaled"
        is_garbage = any(each.storage.is_untouched for each in call.inputs())
        return "unwritten" if is_garbage and call.effects.is_builtin else None

    def _origin(
        self, call: HeldCall, bad: Operand, cause: Cause, infinity_from: Origin | None = None
    ) -> Origin:
        return describe(call, bad, cause, self._saves, infinity_from)

    def _brief(self, call: HeldCall, bad: Operand, cause: Cause) -> Origin:
        """Return an origin without details, for what a healthy program makes in every layer."""
        return Origin(site=call.site, cause=cause, value=value_in(bad))


def _is_nan(mark: Mark) -> bool:
    return mark.became_nan is not None or mark.origin.value != mark.origin.value


def _may_be_mask(call: HeldCall, output: Operand) -> bool:
    """Return whether the value may be a mask of a type's least value, which has overflowed.

    Such a mask overflows when it is added or narrowed. The constants of compiled code are unknown.
    """
    if call.site.is_compiled:
        return output.bounds[1] != inf and output.shape.numel() > 1
    floats = [each for each in call.inputs() if each.dtype.is_floating_point]
    return output.bounds[1] != inf and any(
        each.bounds[0] == torch.finfo(each.dtype).min for each in floats
    )


def _tally_of(origin: Origin) -> Tally:
    place = origin.site.place
    return origin.site.operator, place.library_line or place.line, f"{origin.value:g}"
