"""Testing each operator's results, and looking at the values that matter."""

from __future__ import annotations

import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import isfinite
from typing import Any
from weakref import WeakKeyDictionary

import torch

from ..._models import IsOwn, Origin, Remark
from .._frames import caller
from .._mode import OperatorCall
from .._schemas import Effects, effects_of
from .._steps import Step, Steps
from .._tensors import dense_parts, tensors_among, unobserved
from . import _host, _operands
from ._calls import Argument, Call, hold, operands_in
from ._describing import value_in
from ._marks import Mark, Marks
from ._operands import FLOATS, Operand, is_capturing, is_surely_finite, is_whole, test
from ._sites import Sites

MAX_CALLS = 256  # that wait for a device's tests to be read
MAX_BYTES = 256 << 20  # of those calls' results, past which `MIN_CALLS` are enough
MIN_CALLS = 8
MAX_COPIED = 1 << 20  # bytes of what one call overwrites, unless calls are to be saved
LEAST_SCALE = 2**-10  # an overflow that a `GradScaler` cannot cure by then is not of its making

_READS = "_local_scalar_dense", "item"
_OF_INTEREST = {*_READS, "ones_like", "_amp_update_scale_"}
_plainly = torch._C.DisableTorchFunction

Before = bytes | dict[int, Argument] | None
"""What an operator overwrites: the content of its first argument, or the arguments by id."""


class NonFiniteFinder:
    suffix = ".pt"

    def __init__(self, is_own: IsOwn, steps: Steps, saves: bool) -> None:
        self._sites = Sites(is_own, steps)
        self._marks = Marks(self._sites, saves)
        self.found = self._marks.found
        self.is_allowing = False
        self.operators = 0
        self._saves = saves
        self._lock = threading.RLock()
        self._calls: list[Call] = []
        self._held: defaultdict[int, list[Operand]] = defaultdict(list)  # theirs, by storage
        self._bytes = 0
        self._steps: WeakKeyDictionary[Any, int] = WeakKeyDictionary()  # by optimizer
        self._scaled_steps = self._skipped_steps = 0
        self._last_skipped: Origin | None = None
        self._gaps: dict[str, None] = {}

    # Operators

    def before(self, call: OperatorCall) -> Before:
        """Preserves what the operator is about to overwrite."""
        effects = effects_of(call.op)
        if not effects.written or effects.kind != "computes":
            return None
        if effects.writes_only_first and not self._calls and "cpu" not in _operands.BATCHED:
            if not self._saves and effects.written[0][1] in effects.unread:
                return None
            with _plainly():
                if (content := _host.content_of(call.args[0])) is not None:
                    return content
        if self._is_blind():
            return None
        kept: dict[int, Argument] = {}
        with _plainly():
            named = effects.named(call.args, call.kwargs)
            for _, name in effects.written:
                if self._saves or name not in effects.unread:
                    hold(named.get(name), kept)
            size = sum(part.tensor.nbytes for each in kept.values() for part in each.parts)
            for argument in kept.values():
                argument.preserve(self._saves or size <= MAX_COPIED)
            if self._calls:
                self._preserve_held(effects.written_tensors(call.args, call.kwargs))
        return kept

    def after(self, call: OperatorCall, before: Before, result: Any) -> None:
        self.operators += 1
        effects = effects_of(call.op)
        if effects.kind == "view":
            if effects.name == "expand":  # the one view whose derivative computes: it sums
                self._sites.note_node()
            return
        self._sites.note_node()
        with _plainly():
            if effects.kind != "computes":
                self._presume(call, effects, result)
                return
            written = effects.written_tensors(call.args, call.kwargs) if effects.written else ()
            outputs = [result] if type(result) is torch.Tensor else tensors_among([result])
            if written and not (len(written) == 1 and written[0] is result):
                outputs += written
            if not self._is_done_with(outputs, written) and not self._is_blind():
                with self._lock:
                    self._follow(call, effects, before, result)
            if effects.name in _OF_INTEREST:
                self._look_at(call, effects.name, result)

    def _is_blind(self) -> bool:
        """Under a mode that traces, our operators would become the program's."""
        if is_capturing():
            self._gaps["operators in a CUDA graph"] = None
            return True
        return bool(torch._C._len_torch_dispatch_stack())

    def _is_done_with(self, outputs: list[Any], written: Sequence[Any]) -> bool:
        """So it is with nearly all operators on the host."""
        is_done, is_batched = not self._marks.passed_on, "cpu" in _operands.BATCHED
        for output in outputs:
            if not is_batched and _host.is_plainly_finite(output):
                continue
            for part in () if self._is_blind() else dense_parts(output):
                kind = part.device.type
                if kind in _operands.BATCHED:
                    is_done = False
                elif kind != "cpu":
                    self._gaps[f"tensors on {kind}"] = None
                    return True
                elif is_done and part.dtype in FLOATS:
                    is_done = is_surely_finite(part)
        if is_done and written and self._marks.by_storage:
            with self._lock:
                if self._calls:
                    return False
                for part in [part for each in written for part in dense_parts(each)]:
                    self._marks.overwrite(part.untyped_storage(), is_whole(part))
        return is_done

    def _follow(self, call: OperatorCall, effects: Effects, before: Before, result: Any) -> None:
        named = effects.named(call.args, call.kwargs)
        kept = before if isinstance(before, dict) else {}
        if isinstance(before, bytes):
            hold(call.args[0], kept).parts[0].tensor = _host.as_tensor(before, call.args[0])
        after: dict[int, Argument] = {}
        held = Call(
            effects,
            self._sites.here(call.op),
            arguments={name: hold(each, kept) for name, each in named.items()},
            written=[hold(named.get(name), after) for _, name in effects.written],
            results=hold(result if effects.returns > 1 else [result], after),
            is_allowed=self.is_allowing,
        )
        inputs, outputs = operands_in(list(held.arguments.values())), held.outputs()
        devices = {each.storage.device.type for each in outputs}
        if devices == {"cpu"} and (named.get("non_blocking") is True):
            for device in {each.storage.device for each in inputs}:
                _operands.wait_for(device)  # or the copy may not have arrived
        self._calls.append(held)
        if not devices <= _operands.BATCHED or not (outputs or self._held):
            self._catch_up()
            return
        for output in outputs:
            output.queue_test()
            self._bytes += output.tensor.nbytes
        copies = [operand for operand in inputs if operand.tensor is not None] + outputs
        for operand in copies:
            self._held[id(operand.storage)].append(operand)
        if len(self._calls) >= (MIN_CALLS if self._bytes > MAX_BYTES else MAX_CALLS):
            self._catch_up()

    def _preserve_held(self, written: list[Any]) -> None:
        """The calls that are waiting must be judged by the values that they met."""
        with self._lock:
            for part in (part for each in written for part in dense_parts(each)):
                for operand in self._held.pop(id(part.untyped_storage()), ()):
                    size = 0 if operand.tensor is None else operand.tensor.nbytes
                    copy = self._saves or size <= MAX_COPIED
                    operand.preserve(copy)
                    self._bytes += size * copy

    def _presume(self, call: OperatorCall, effects: Effects, result: Any) -> None:
        """New memory is not read, nor is that of a collective, which may still be running."""
        is_new = effects.kind == "allocates"
        tensors = tensors_among([result] if is_new else [result, call.args])
        parts = [part for each in tensors for part in dense_parts(each)]
        if (floats := [each for each in parts if each.dtype in FLOATS]) and not is_capturing():
            with self._lock:
                if not is_new:
                    self._catch_up()
                site = self._sites.here(call.op)
                for part in floats:
                    storage = part.untyped_storage()
                    if not (effects.written and storage in self._marks.by_storage):  # resized
                        self._marks.presume(
                            storage, site, "uninitialized" if is_new else "received"
                        )

    def _catch_up(self) -> None:
        calls, self._calls, self._bytes = self._calls, [], 0
        self._held.clear()
        self._marks.take(calls)
        del calls  # which hold the storages
        for mark in self._marks.ended():
            self._marks.report_unread(mark, "ended in a result that no operator read")

    # Where a value matters

    def _look_at(self, call: OperatorCall, name: str, result: Any) -> None:
        if (name in _READS and (type(result) is not float or isfinite(result))) or self._is_blind():
            return
        with self._lock:
            self._judge(call, name, result)

    def _judge(self, call: OperatorCall, name: str, result: Any) -> None:
        if name in _READS:
            for mark, _ in self._bad_among([call.args[0]], call if result != result else None):
                if mark.excuse is None:
                    self._marks.report(mark, "was read by the program as a number")
        elif name == "_amp_update_scale_":
            self._after_scaled_step(call.args[0], call.args[2])
        elif (frame := caller()) is not None and frame.f_code.co_name == "_make_grads":
            for mark, _ in self._bad_among([call.args[0]], call):  # `backward` is starting
                if mark.excuse != "scaled":
                    self._marks.report(mark, "reached the loss")

    def _bad_among(
        self, tensors: list[Any], reader: OperatorCall | None = None
    ) -> list[tuple[Mark, int]]:
        """With each one's position. Those that have no mark are tested only for a `reader`."""
        self._catch_up()
        marks = self._marks.by_storage
        operands = [
            (Operand(part), at)
            for at, tensor in enumerate(tensors if marks or reader else ())
            for part in dense_parts(tensor)
            if reader is not None or part.untyped_storage() in marks
        ]
        test(operand for operand, _ in operands)
        bad = [(operand, at) for operand, at in operands if operand.is_bad]
        for operand, _ in bad:
            if reader is not None and operand.storage not in marks:
                site = self._sites.here(reader.op)
                origin = Origin(site=site, cause="outside", value=value_in(operand))
                marks[operand.storage] = Mark(origin, "allowed" if self.is_allowing else None)
        return [(marks[operand.storage], at) for operand, at in bad]

    def _after_scaled_step(self, scale: Any, found_overflow: Any) -> None:
        self._catch_up()
        mark, self._marks.first_scaled = self._marks.first_scaled, None
        self._scaled_steps += 1
        self._sites.step = max(self._sites.step, self._scaled_steps)
        if mark is not None and found_overflow.item():
            self._skipped_steps += 1
            self._last_skipped = mark.origin
            if (now := scale.item()) < LEAST_SCALE:
                outcome = f"still makes the GradScaler skip steps, at a scale of {now:g}"
                self._marks.report(mark, outcome)

    def before_step(self, step: Step) -> None:
        """A fused optimizer is told of a scaler's overflow, and a closure makes new gradients."""
        if step.closure is None and not hasattr(step.optimizer, "found_inf"):
            with self._outside_operators() as may_look:
                owners = [each for each in step.parameters() if each.grad is not None]
                for mark, at in self._bad_among([each.grad for each in owners]) if may_look else ():
                    self._marks.report(mark, f"reached the gradient of {self._name(owners[at])}")

    def after_step(self, step: Step) -> None:
        with self._outside_operators() as may_look:
            parameters, state = step.parameters(), getattr(step.optimizer, "state", {})
            for mark, at in self._bad_among(parameters) if may_look else ():
                if mark.excuse != "mask":
                    self._marks.report(mark, f"reached {self._name(parameters[at])}")
            if may_look and self._marks.by_storage:
                kept = [(p, each) for p in parameters for each in tensors_among([state.get(p)])]
                for mark, at in self._bad_among([each for _, each in kept]):
                    if mark.excuse is None:
                        name = self._name(kept[at][0])
                        self._marks.report(mark, f"reached the optimizer's state for {name}")
            if step.depth <= 1:
                steps = self._steps[step.optimizer] = self._steps.get(step.optimizer, 0) + 1
                self._sites.step = max(self._sites.step, steps)

    def _name(self, parameter: Any) -> str:
        name = self._sites.modules.name_of(parameter)
        return f"the parameter {name}" if name else f"a parameter of shape {list(parameter.shape)}"

    def settle(self, is_last: bool) -> None:
        with self._outside_operators() as may_look:
            if may_look:
                self._catch_up()
            for mark in list(self._marks.passed_on) if is_last else ():
                self._marks.report_unread(mark, "had not been discarded when the watch ended")

    @contextmanager
    def _outside_operators(self) -> Iterator[bool]:
        with self._lock, unobserved():
            yield not is_capturing()

    # At the end

    def remarks(self) -> Iterator[Remark]:
        if (last := self._last_skipped) is not None:
            text = (
                f"made {last.value:g} in step {last.site.step}, which the GradScaler skipped "
                f"({self._skipped_steps} of {self._scaled_steps} steps)"
            )
            place = last.site.place
            yield Remark(last.site.operator, place.library_line or place.line, text)
        for operator, line, value in self._marks.sent_on:
            text = f"made {value} in a data loader's worker, which passed it on"
            yield Remark(operator, line, text, may_matter=True)
        for tally, count in self._marks.unreported.most_common():
            if count and tally not in self._marks.sent_on:
                calls = f"{count} call{'s' * (count != 1)}"
                text = f"made {tally[2]} in {calls}, and the program discarded it"
                yield Remark(tally[0], tally[1], text)

    def gaps(self) -> list[str]:
        compiler = sys.modules.get("torch._dynamo.utils")
        is_compiled = compiler is not None and compiler.counters["stats"]["unique_graphs"]
        return [*self._gaps, *["operators that torch.compile has fused"] * bool(is_compiled)]
