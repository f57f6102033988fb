"""This package gives the watcher PyTorch's models and optimizers, and the NaN finder."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

from ...._native.tools.watch import places
from ....sources.torch import _modules
from ....sources.torch._tensors import ranges_of, tensors_among
from . import _sites  # noqa: F401  (which tells `places` what a module's call looks like)
from ._frames import caller
from ._members import TorchModel
from ._steps import StepListener

if TYPE_CHECKING:
    from ....sources.torch._source import OperatorCall
    from .._models import Finder, Range, Stoppable

_MODULE_FILE = torch.nn.Module.to.__code__.co_filename
_IDLE = (
    "_unsafe_view", "alias", "as_strided", "detach", "empty", "empty_like", "expand", "permute",
    "select", "slice", "split", "squeeze", "t", "transpose", "unbind", "unsqueeze", "view",
)  # fmt: skip


class TorchModels:
    follow_steps = StepListener
    idle_operators: Sequence[str] = [f"aten.{name}.*" for name in _IDLE]

    def model_of(self, target: Any, *, gradients: bool, tensors: bool) -> TorchModel | None:
        if isinstance(target, torch.nn.Module) or (tensors and isinstance(target, torch.Tensor)):
            return TorchModel(target, gradients)
        return None

    def is_inert(self, call: OperatorCall) -> bool:
        effects = call.effects
        return effects.is_builtin and not effects.written and effects.name != "_to_copy"

    def written(self, call: OperatorCall) -> Sequence[Range]:
        ranges, is_partial = call.written_ranges()
        return ranges_of(tensors_among(call.aliases({}))) if is_partial else ranges

    def may_meet_new_member(self, call: OperatorCall) -> bool:
        if call.effects.name == "_to_copy":
            frame = None if torch.is_grad_enabled() else caller()
            return frame is not None and frame.f_code.co_filename == _MODULE_FILE
        return not call.writes_only_a_temporary()

    def discover(self, gradients: bool) -> Callable[[], tuple[str, TorchModel] | None]:
        _modules.follow_parents()
        called, found = _modules.ModuleMap(), _modules.ModuleMap()

        def new_model() -> tuple[str, TorchModel] | None:
            module = places.outermost_module()
            if module is None or called.get(module):
                return None
            called.set(module, True)
            if found.get(model := _modules.model_around(module)):
                return None
            found.set(model, True)
            members = TorchModel(model, gradients, _modules.without_wrappers, weakly=True)
            return type(model).__name__, members

        return new_model

    def finder(
        self, steps: StepListener, saves: bool, react: Callable[[Stoppable], None]
    ) -> Finder:
        from ._finder import NonFiniteFinder

        _modules.follow_parents()
        return NonFiniteFinder(steps, saves, react)

    def rank(self) -> int | None:
        distributed = torch.distributed
        is_running = distributed.is_available() and distributed.is_initialized()
        return distributed.get_rank() if is_running else None


models = TorchModels()
