"""The finder judges the calls that may have a bad value, and tests the values that matter."""

from __future__ import annotations

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import inf, isfinite
from typing import Any
from weakref import WeakKeyDictionary

import attrs

from switchboard import Event, Site

from ...._native.tools.watch import scanner
from ...._native.tools.watch.storages import Storage, is_whole
from ....sources.torch import _modules
from ....sources.torch._effects import Effects
from ....sources.torch._tensors import dense_parts, tensors_among, unobserved
from ..._text import counted
from .._guard import thread
from .._models import Origin, Remark, Stoppable
from . import _operands, _scan
from ._calls import HeldCall, HeldTensor, hold, operands_in
from ._frames import frames
from ._marks import Mark, Marks
from ._operands import FLOATS, Operand, is_capturing, is_surely_finite, test
from ._origins import value_in
from ._scan import CompiledRegion, Scan
from ._sites import Sites
from ._steps import StepListener, TorchStep

MAX_CALLS = 256  # that wait for a device's tests to be read
MAX_BYTES = 256 << 20  # of those calls' results, past which `MIN_CALLS` are enough
MIN_CALLS = 8
LEAST_SCALE = 2**-10  # an overflow that a `GradScaler` cannot cure by then is not of its making

_UNCOMPILED = "for the operator and its line, run again with TORCHDYNAMO_DISABLE=1 set"
_UNSCALE = "_amp_foreach_non_finite_check_and_unscale_"


class NonFiniteFinder:
    """The finder calls `react` after each call that it has judged, and that may stop the call."""

    suffix = ".pt"

    def __init__(
        self, steps: StepListener, saves: bool, react: Callable[[Stoppable], None]
    ) -> None:
        self._sites = Sites(steps)
        self._marks = Marks(self._sites, saves)
        self.found = self._marks.found
        self.is_allowing = False
        self._first_operator = scanner.count_operators()
        self._saves, self._react = saves, react
        self._lock = threading.RLock()
        self._calls: list[HeldCall] = []
        self._held: defaultdict[Storage, list[Operand]] = defaultdict(list)  # theirs
        self._bytes = 0
        self._steps: WeakKeyDictionary[Any, int] = WeakKeyDictionary()  # by optimizer
        self._scaled_steps = self._skipped_steps = 0
        self._last_skipped: Origin | None = None
        self._gaps: dict[str, None] = {}
        handlers = {"before": self._before, "after": self._after}
        handlers |= {"collective": self._before_collective, "region": self._around_region}
        self._scan = Scan({name: self._guarded(each) for name, each in handlers.items()}, saves)

    @property
    def operators(self) -> int:
        return scanner.count_operators() - self._first_operator

    def close(self) -> None:
        self._scan.close()

    def _guarded(self, judge: Callable[[Event], None]) -> Callable[[Event], None]:
        def handler(event: Event) -> None:
            if thread.is_ours or _is_compiling():
                return
            with self._looking() as may_look:
                if may_look:
                    judge(event)
                else:
                    self._gaps["operators in a CUDA graph"] = None
            if event.name != "before" and event.site is not Site.ENTER:
                self._react(getattr(event.data, "call", event.data))

        return handler

    @contextmanager
    def _looking(self) -> Iterator[bool]:
        """Give whether tensors may be tested now. A test would become part of a captured graph."""
        with self._lock, unobserved():
            try:
                yield not is_capturing()
            finally:
                self._scan.show_all(bool(self._calls or self._marks.passed_on))

    # Operators

    def _before(self, event: Event) -> None:
        """Preserve what the operator is about to overwrite, where native code cannot."""
        scanned = event.data
        kept: dict[int, HeldTensor] = {}
        effects = scanned.call.effects
        if effects.kind == "allocates":
            self._catch_up()
            return
        named = dict(zip(effects.parameters, scanned.call.aliases({}), strict=False))
        for name in effects.written:
            if self._saves or name not in effects.unread:
                hold(named[name], kept)
        size = sum(part.tensor.nbytes for each in kept.values() for part in each.parts)
        for argument in kept.values():
            argument.preserve(self._saves or size <= _scan.MAX_COPIED)
        if not effects.is_builtin:  # it may write the others too, which must be tested first
            for part in operands_in(hold(list(named.values()), kept)):
                part.queue_test()
        if self._calls:
            self._preserve_held(tensors_among(named[name] for name in effects.written))
        scanned.notes[self] = named, kept

    def _after(self, event: Event) -> None:
        scanned = event.data
        aliases: dict[int, Any] = {}
        effects = scanned.call.effects
        named = dict(zip(effects.parameters, scanned.call.aliases(aliases), strict=False))
        results = scanned.results.aliases(aliases)
        written = tensors_among(named[name] for name in effects.written)
        others = [] if effects.is_builtin else tensors_among(named.values())
        if effects.name == _UNSCALE:
            self._catch_up()
        if not self._is_done_with([*tensors_among(results), *written, *others], written):
            earlier, kept = scanned.notes.get(self) or (named, _restored(scanned, named, aliases))
            after: dict[int, HeldTensor] = {}
            call = HeldCall(
                effects,
                self._sites.here(effects.full_name),
                arguments={name: hold(each, kept) for name, each in earlier.items()},
                written={name: hold(named[name], after) for name in effects.written},
                results=hold(results, after),
                is_allowed=self.is_allowing,
            )
            if not effects.is_builtin:
                undeclared = [name for name in named if name not in effects.written]
                call.undeclared = {name: hold(named[name], after) for name in undeclared}
            self._follow(call, is_late=named.get("non_blocking") is True)
        self._look_at(effects, list(named.values()), results)

    def _around_region(self, event: Event) -> None:
        """Treat compiled code as one operator. Its inputs are not kept, since it frees them."""
        region: CompiledRegion = event.data
        if event.site is Site.ENTER:
            self._catch_up()
            inputs: dict[str, Any] = {}
            for at, each in enumerate(region.inputs):
                if not all(map(scanner.is_plainly_finite, _parts_of([each]))):
                    inputs[f"input {at}"] = hold(each, {})
                    inputs[f"input {at}"].preserve(copy=False)
            mutated = region.graph.mutated_input_idxs
            event.slot = inputs, {f"input {at}": region.inputs[at] for at in mutated}
        elif event.slot is not None and event.error is None:
            inputs, written = event.slot
            results, overwritten = tensors_among([event.result]), list(written.values())
            if not self._is_done_with(results + overwritten, overwritten):
                self._follow(self._call_of(region, inputs, written, results))
                self._catch_up()

    def _call_of(
        self,
        region: CompiledRegion,
        inputs: dict[str, Any],
        written: dict[str, Any],
        results: list[Any],
    ) -> HeldCall:
        site = self._sites.here("")
        after: dict[int, HeldTensor] = {}
        name = f"torch.compile({site.place.compiled or '...'})"
        # The results of a training graph end with what it saves for its backward pass.
        returns = 1 if region.graph.fx_kwargs.get("is_inference") else len(results)
        return HeldCall(
            Effects(op=None, full_name=name, name=name, returns=returns),
            attrs.evolve(site, operator=name, is_compiled=True, advice=_UNCOMPILED),
            arguments=inputs,
            written={name: hold(each, after) for name, each in written.items()},
            results=hold(results, after),
            is_allowed=self.is_allowing,
            is_uncertain=region.block.has_communicated,
        )

    def _is_done_with(self, outputs: list[Any], written: Sequence[Any]) -> bool:
        """Return whether the outputs need no tracking, which is usual on the CPU."""
        is_done = not self._marks.passed_on
        for output in outputs:
            parts = dense_parts(output)
            if not parts and output.numel() and output.dtype in FLOATS and _is_opaque(output):
                self._gaps[f"tensors of the layout {output.layout} on {output.device.type}"] = None
            for part in parts:
                kind = part.device.type
                if kind in _operands.BATCHED:
                    is_done = False
                elif kind != "cpu":
                    self._gaps[f"tensors on {kind}"] = None
                    return True
                elif is_done and not scanner.is_plainly_finite(part):
                    is_done = is_surely_finite(part)
        if is_done and written:
            if self._calls:
                return False
            for part in _parts_of(written):
                self._marks.overwrite(Storage(part), is_whole(part))
        for part in _parts_of(outputs) if is_done else ():
            Storage(part).fill(is_whole(part))
        return is_done

    def _follow(self, call: HeldCall, is_late: bool = False) -> None:
        """Queue a call to be judged.

        `is_late` says that a copy to the host may not have arrived.
        """
        inputs, outputs = operands_in(list(call.arguments.values())), call.outputs()
        outputs += operands_in(list(call.undeclared.values()))
        devices = {each.device.type for each in outputs}
        if devices == {"cpu"} and is_late:
            for device in {each.device for each in inputs}:
                _operands.wait_for(device)
        self._calls.append(call)
        if not devices <= _operands.BATCHED or not (outputs or self._held):
            self._catch_up()
            return
        for output in outputs:
            output.queue_test()
            self._bytes += output.tensor.nbytes
        for operand in [each for each in inputs if each.tensor is not None] + outputs:
            self._held[operand.storage].append(operand)
        if len(self._calls) >= (MIN_CALLS if self._bytes > MAX_BYTES else MAX_CALLS):
            self._catch_up()

    def _preserve_held(self, written: list[Any]) -> None:
        """Preserve what is about to be written, which the waiting calls are judged by."""
        for part in _parts_of(written):
            for operand in self._held.pop(Storage(part), ()):
                size = 0 if operand.tensor is None else operand.tensor.nbytes
                copy = self._saves or size <= _scan.MAX_COPIED
                operand.preserve(copy)
                self._bytes += size * copy

    def _before_collective(self, event: Event) -> None:
        call = event.data.call
        effects = call.effects
        named = dict(zip(effects.parameters, call.aliases({}), strict=False))
        self._catch_up()
        marks = self._marks.by_storage
        sent = _parts_of([each for name, each in named.items() if name not in effects.unread])
        bad = self._bad_among([each for each in sent if Storage(each) in marks])
        received = _parts_of([named[name] for name in effects.written])
        self._marks.communicate(
            self._sites.here(effects.full_name) if bad else None,
            [mark for mark, _ in bad],
            [(Storage(each), is_whole(each)) for each in received],
        )

    def _catch_up(self) -> None:
        calls, self._calls, self._bytes = self._calls, [], 0
        self._held.clear()
        self._marks.take(calls)
        del calls  # which hold the storages
        for mark in self._marks.ended():
            if mark.is_in_gradient:
                self._marks.report_unread(mark, "reached a gradient, which no step then used")
            else:
                self._marks.report_unread(mark, "ended in a result that no operator read")

    # Where a value matters

    def _look_at(self, effects: Effects, args: list[Any], results: list[Any]) -> None:
        name = effects.name
        if name == "_local_scalar_dense" and type(results[0]) is float and not isfinite(results[0]):
            reader = effects.full_name if results[0] != results[0] else None
            for mark, _ in self._bad_among([args[0]], reader):
                if mark.benign_reason in (None, "unwritten"):
                    self._marks.report(mark, "was read by the program as a number")
        elif name == _UNSCALE:
            for mark, _ in self._bad_among(args[0]):
                if mark.benign_reason is None:
                    self._marks.report(mark, "reached a gradient, so the GradScaler skips the step")
        elif name == "_amp_update_scale_":
            self._after_scaled_step(args[0], args[2])
        elif name == "ones_like" and any(f.f_code.co_name == "_make_grads" for f in frames()):
            for mark, _ in self._bad_among([args[0]], effects.full_name):  # `backward` is starting
                if mark.benign_reason != "scaled":
                    self._marks.report(mark, "reached the loss")

    def _bad_among(self, tensors: list[Any], reader: str | None = None) -> list[tuple[Mark, int]]:
        """Return the marks of the bad tensors, each with its tensor's position.

        Those of which nothing is known are tested only for a `reader`, which is an operator.
        """
        self._catch_up()
        operands = [
            (Operand(part), at)
            for at, tensor in enumerate(tensors)
            for part in dense_parts(tensor)
            if (reader or scanner.may_be_marked(part)) and not scanner.is_plainly_finite(part)
        ]
        test(operand for operand, _ in operands)
        found = []
        for operand, at in operands:
            if operand.is_bad and (mark := self._marks.of(operand)) is not None:
                found.append((mark, at))
            elif operand.is_bad and reader is not None:
                site = self._sites.here(reader)
                origin = Origin(site=site, cause="outside", value=value_in(operand))
                mark = Mark(origin, "allowed" if self.is_allowing else None)
                self._marks.by_storage[operand.storage] = mark
                found.append((mark, at))
        return found

    def _after_scaled_step(self, scale: Any, found_overflow: Any) -> None:
        self._catch_up()
        mark, self._marks.first_scaled = self._marks.first_scaled, None
        self._scaled_steps += 1
        self._sites.reach_step(self._scaled_steps)
        if mark is not None and found_overflow.item():
            self._skipped_steps += 1
            self._last_skipped = mark.origin
            if (now := scale.item()) < LEAST_SCALE:
                outcome = f"still makes the GradScaler skip steps, at a scale of {now:g}"
                self._marks.report(mark, outcome)

    def before_step(self, step: TorchStep) -> None:
        """Report the bad gradients that the step would use.

        It leaves out a fused optimizer, which is told of a scaler's overflow, and a closure, which
        makes new gradients.
        """
        if step.closure is None and not hasattr(step.optimizer, "found_inf"):
            with self._looking() as may_look:
                owners = [each for each in step.parameters() if each.grad is not None]
                for mark, at in self._bad_among([each.grad for each in owners]) if may_look else ():
                    self._marks.report(mark, f"reached the gradient of {_name(owners[at])}")

    def after_step(self, step: TorchStep) -> None:
        with self._looking() as may_look:
            parameters, state = step.parameters(), getattr(step.optimizer, "state", {})
            for mark, at in self._bad_among(parameters) if may_look else ():
                if mark.benign_reason != "mask":
                    self._marks.report(mark, f"reached {_name(parameters[at])}")
            if may_look and self._marks.has_faults():
                kept = [(p, each) for p in parameters for each in tensors_among([state.get(p)])]
                for mark, at in self._bad_among([each for _, each in kept]):
                    if mark.benign_reason is None:
                        name = _name(kept[at][0])
                        self._marks.report(mark, f"reached the optimizer's state for {name}")
                self._look_at_models()
            if step.depth <= 1:
                steps = self._steps[step.optimizer] = self._steps.get(step.optimizer, 0) + 1
                self._sites.reach_step(steps)

    def _look_at_models(self) -> None:
        """Report a model's bad members, which reach its checkpoints whatever their readers do.

        A computed -inf is let pass, since that is one way to make a mask.
        """
        members = list(_modules.members())
        for mark, at in self._bad_among([tensor for _, tensor in members]):
            is_mask = mark.origin.value == -inf and mark.became_nan is None
            if mark.benign_reason is None and mark.origin.cause == "computed" and not is_mask:
                self._marks.report(mark, f"reached the model's {members[at][0]}")

    def settle(self, is_last: bool) -> None:
        with self._looking() as may_look:
            if may_look:
                self._catch_up()
                if self._marks.has_faults():
                    self._look_at_models()
            elif is_last and self._calls:
                self._gaps["the last operators before a CUDA graph"] = None
            for mark in list(self._marks.passed_on) if is_last else ():
                self._marks.report_unread(mark, "had not been discarded when the watch ended")

    # At the end

    def remarks(self) -> Iterator[Remark]:
        if (last := self._last_skipped) is not None:
            text = (
                f"made {last.value:g} in step {last.site.step}, which the GradScaler skipped "
                f"({self._skipped_steps} of {self._scaled_steps} steps)"
            )
            place = last.site.place
            yield Remark(last.site.operator, place.library_line or place.line, text)
        for (operator, line, value), fate in self._marks.sent_on.items():
            yield Remark(operator, line, f"made {value}{fate}", may_matter=True)
        for tally, count in self._marks.unreported.most_common():
            if count and tally not in self._marks.sent_on:
                calls = counted(count, "call")
                text = f"made {tally[2]} in {calls}, and the program discarded it"
                yield Remark(tally[0], tally[1], text)

    def gaps(self) -> list[str]:
        return [*self._gaps, *self._scan.gaps()]


def _name(parameter: Any) -> str:
    name = _modules.name_of(parameter)
    return f"the parameter {name}" if name else f"a parameter of shape {list(parameter.shape)}"


def _parts_of(values: Sequence[Any]) -> list[Any]:
    return [part for each in tensors_among(values) for part in dense_parts(each)]


def _is_opaque(tensor: Any) -> bool:
    """Return whether a tensor in which no dense part was found has values nonetheless."""
    return tensor.is_mkldnn or tensor.device.type not in ("cpu", "cuda", "meta")


def _is_compiling() -> bool:
    """Return whether the compiler is running operators on made-up values, as to time kernels."""
    guards = sys.modules.get("torch._guards")
    return guards is not None and guards.TracingContext.try_get() is not None


def _restored(
    scanned: scanner.Scanned, named: dict[str, Any], aliases: dict[int, Any]
) -> dict[int, HeldTensor]:
    """Return the arguments that are no longer as the operator met them, by id."""
    kept: dict[int, HeldTensor] = {}
    for identity, copy in scanned.copies.items():
        for part in operands_in(hold(aliases.get(identity), kept)):
            part.restore(copy)
    for at, value in enumerate(named.values()):
        for part in operands_in(hold(value, kept)) if scanned.finite >> at & 1 else ():
            if part.tensor is not None and not scanner.is_plainly_finite(part.tensor):
                part.restore(None)
    return kept
