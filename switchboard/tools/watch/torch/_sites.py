"""This module finds an operator's phase, module and line, and a derivative's forward line."""

from __future__ import annotations

import sys
import threading
from array import array
from bisect import bisect_right
from types import FrameType
from typing import Any

import torch

from switchboard import Switchboard

from ...._native.tools.watch import places, scanner
from ....sources.torch import _modules
from ..._lines import is_own
from .._models import CallSite, Line, Phase, Place
from ._frames import OURS, TORCH, frames, is_in_backward
from ._steps import StepListener

_SCALER = "grad_scaler.py"
_MODULE_CALL = torch.nn.Module._wrapped_call_impl.__code__
_BACKWARD = torch.autograd.graph._engine_run_backward.__code__


class _Places:
    """This table has the process's places, by the numbers that native code keeps for them."""

    def __init__(self) -> None:
        self.by_number = [Place(None, None, None, None)]
        self.scaler_sightings = 0
        self._numbers: dict[Place, int] = {}
        self._lock = threading.RLock()
        self._board = Switchboard()  # which keeps a failure of ours from reaching the program
        self._ask = self._board.add_domain("places", ["new"])["new"].emit
        self._board.register("places", "new", lambda event: event.data.append(_read_stack()))

    def learn(self) -> int:
        answers: list[Place] = []
        self._ask(answers)
        place = answers[0] if answers else self.by_number[0]
        with self._lock:
            self.scaler_sightings += is_scalers(place)
            if place not in self._numbers:
                self.by_number.append(place)
                self._numbers[place] = len(self.by_number) - 1
            return self._numbers[place]


_places = _Places()
places.configure(_MODULE_CALL, _places.learn)
_modules.on_forgetting.append(places.forget_stacks)


def _read_stack() -> Place:
    own = inner = compiled = None
    modules = []
    rewritten = getattr(sys.modules.get("torch._dynamo.utils"), "orig_code_map", ())
    for frame in frames():
        code = frame.f_code
        if code is _MODULE_CALL:
            modules.append(frame.f_locals["self"])
        elif code is _BACKWARD and modules:  # which the backward pass is running again
            modules.append(None)
        if compiled is None and code in rewritten:
            compiled = code
        if not code.co_filename.startswith((TORCH, OURS)) or code.co_filename.endswith(_SCALER):
            inner = inner or frame
            own = own or (frame if is_own(frame) else None)
    end = next((at for at, each in enumerate(modules) if each is None), len(modules))
    path, kind = _modules.innermost_among(modules[:end])
    function = None
    if compiled is not None:
        name = compiled.co_qualname.rpartition("<locals>.")[2]
        function = kind if kind and compiled.co_filename.startswith(TORCH) else name
    return Place(_line_of(own), _line_of(inner), path, kind, function)


def _line_of(frame: FrameType | None) -> Line | None:
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def is_scalers(place: Place) -> bool:
    """Return whether a `GradScaler` itself called the operator."""
    return place.library_line is not None and place.library_line[0].endswith(_SCALER)


def _is_deriving() -> bool:
    """Return whether a backward pass is running, and is not in a module that it runs again."""
    if not is_in_backward():
        return False
    codes = (frame.f_code for frame in frames())
    return next((c for c in codes if c is _MODULE_CALL or c is _BACKWARD), None) is not _MODULE_CALL


class Sites:
    def __init__(self, steps: StepListener) -> None:
        self._steps = steps
        self._step_ends = array("Q")  # in operators
        self._scaler_sightings = _places.scaler_sightings
        places.forget_stacks()

    @property
    def has_scaler(self) -> bool:
        return _places.scaler_sightings > self._scaler_sightings

    def reach_step(self, step: int) -> None:
        self._step_ends.extend([scanner.count_operators()] * (step - len(self._step_ends)))

    def here(self, operator: str) -> CallSite:
        step = len(self._step_ends)
        if _is_deriving():
            node = torch._C._current_autograd_node()
            return CallSite(operator, "backward", _place_of(node), step, node and node.name())
        phase: Phase = "optimizer" if self._steps.is_stepping() else "forward"
        return CallSite(operator, phase, _places.by_number[places.here()], step)

    def earlier(self, operator: str, place: int, time: int, is_backward: bool) -> CallSite:
        """Return the site of a call that only native code has seen."""
        step = bisect_right(self._step_ends, time - 1)
        phase: Phase = "backward" if is_backward else "forward"
        return CallSite(operator, phase, _places.by_number[place], step)


def _place_of(node: Any) -> Place:
    if node is None:
        return _places.by_number[0]
    if hasattr(node, "variable"):  # it adds to a parameter's gradient, and has no number
        name = _modules.name_of(node.variable)
        return Place(None, None, name and name.rpartition(".")[0], None)
    is_late = node.name() == "torch::autograd::CopySlices"  # which is made after its operator
    return _places.by_number[scanner.place_of_node(is_late)]
