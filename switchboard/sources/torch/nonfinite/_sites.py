"""Where an operator runs: its phase, module and line, and for a derivative its forward line."""

from __future__ import annotations

import threading
from types import FrameType
from typing import Any

import torch

from ..._models import IsOwn, Line, Phase, Place, Site
from .._frames import TORCH, caller, is_in_backward
from .._mode import name_of
from .._modules import MODULE_CALL, Modules, running_modules
from .._steps import Steps

MAX_NODES = 1 << 16  # of each thread, the latest autograd nodes whose places are sure to be kept

_MAX_VIEWS = 64  # in a row
_PYTORCH, _LIBRARY, _OWN = 1, 2, 3  # whose file it is
_SCALER = "grad_scaler.py"
_NOWHERE = Place(None, None, None, None)
_next_node = torch.autograd._get_sequence_nr


class _Nodes:
    """Autograd numbers the nodes that a thread makes, each just before its operator runs."""

    def __init__(self) -> None:
        self.next: int = _next_node()
        self.places: dict[int, Place] = {}

    def add(self, number: int, place: Place) -> None:
        self.places[number] = place
        if len(self.places) > 2 * MAX_NODES:
            self.places = dict(list(self.places.items())[MAX_NODES:])

    def place_of(self, number: int) -> Place | None:
        """A view has none of its own, and takes that of the operator that it was made for."""
        found = map(self.places.get, range(number, min(number + _MAX_VIEWS, self.next)))
        return next(filter(None, found), None)


class Sites:
    def __init__(self, is_own: IsOwn, steps: Steps) -> None:
        self.modules = Modules()
        self.step = 0
        self.has_scaler = False
        self._is_own, self._steps = is_own, steps
        self._files: dict[str, int] = {}
        self._places: dict[tuple[Any, ...], tuple[Place, Any, Any]] = {}
        self._thread = threading.local()
        self._forward = _Nodes()  # of the thread that last made a node outside a backward pass
        self._thread.nodes = self._forward

    def note_node(self) -> None:
        """At an operator. If autograd has made a node since the last, it is this operator's."""
        number = _next_node()
        try:
            nodes = self._thread.nodes
        except AttributeError:
            nodes = self._thread.nodes = _Nodes()
            nodes.next = 0
        if number != nodes.next:
            nodes.next = number
            nodes.add(number - 1, self._locate()[1])
            if not is_in_backward():
                self._forward = nodes

    def here(self, op: Any) -> Site:
        phase, place = self._locate()
        node = torch._C._current_autograd_node() if phase == "backward" else None
        if phase == "forward" and self._steps.is_stepping():
            phase = "optimizer"
        return Site(name_of(op), phase, place, self.step, node and node.name())

    def _locate(self) -> tuple[Phase, Place]:
        if is_in_backward() and next(running_modules(), None) is None:
            return "backward", self._of_running_node()
        return "forward", self._read_stack()

    def _read_stack(self) -> Place:
        """In one pass, since it is for most forward operators. A line number is slow to find."""
        own = inner = module = None
        frame, files = caller(), self._files
        while frame is not None and (own is None or module is None):
            code = frame.f_code
            kind = files.get(code.co_filename) or self._kind_of(frame)
            if kind == _PYTORCH:
                if code is MODULE_CALL and module is None:
                    module = self.modules.path_of(frame)
            else:
                inner = inner or frame
                own = own or (frame if kind == _OWN else None)
            frame = frame.f_back
        key = (
            module,
            own and (id(own.f_code), own.f_lasti),
            inner and (id(inner.f_code), inner.f_lasti),
        )
        if (known := self._places.get(key)) is None:
            place = Place(_line_of(own), _line_of(inner), *(module or (None, None)))
            # The code is kept so that its id stays its own.
            known = self._places[key] = place, own and own.f_code, inner and inner.f_code
            self.has_scaler = self.has_scaler or is_scalers(place)
        return known[0]

    def _kind_of(self, frame: FrameType) -> int:
        file = frame.f_code.co_filename
        if file.startswith(TORCH) and not file.endswith(_SCALER):
            kind = _PYTORCH
        else:
            kind = _OWN if self._is_own(frame) else _LIBRARY
        if not file.startswith("<"):  # a name that different code can share
            self._files[file] = kind
        return kind

    def _of_running_node(self) -> Place:
        node = torch._C._current_autograd_node()
        if node is None:
            return _NOWHERE
        if hasattr(node, "variable"):  # it adds to a parameter's gradient, and has no number
            name = self.modules.name_of(node.variable)
            return Place(None, None, name and name.rpartition(".")[0], None)
        # The node of a write to a view is made after its operator.
        number = node._sequence_nr() - (node.name() == "torch::autograd::CopySlices")
        nodes = getattr(self._thread, "nodes", self._forward)
        return nodes.place_of(number) or self._forward.place_of(number) or _NOWHERE


def _line_of(frame: FrameType | None) -> Line | None:
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def is_scalers(place: Place) -> bool:
    """Whether a `GradScaler` itself called the operator."""
    return place.library_line is not None and place.library_line[0].endswith(_SCALER)
