"""The declaration's `models`: PyTorch as the watcher of whole models needs it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch

from ._frames import caller
from ._members import TorchModel
from ._mode import OperatorCall
from ._module_paths import follow_parents
from ._modules import Modules
from ._schemas import effects_of
from ._steps import Steps
from ._tensors import ranges_of, tensors_among

if TYPE_CHECKING:
    from .._models import Finder, IsOwn, Range

_MODULE_FILE = torch.nn.Module.to.__code__.co_filename


class TorchModels:
    follow_steps = Steps

    def model_of(self, target: Any, *, gradients: bool, tensors: bool) -> TorchModel | None:
        if isinstance(target, torch.nn.Module) or (tensors and isinstance(target, torch.Tensor)):
            return TorchModel(target, gradients)
        return None

    def written(self, call: OperatorCall) -> Sequence[Range] | None:
        """A custom operator's schema is only a claim, so all that it is given counts."""
        effects = effects_of(call.op)
        if not effects.is_builtin:
            return ranges_of(tensors_among([call.args, call.kwargs]))
        if effects.written:
            return ranges_of(effects.written_tensors(call.args, call.kwargs))
        if effects.name == "_to_copy" and not torch.is_grad_enabled():
            frame = caller()
            return () if frame and frame.f_code.co_filename == _MODULE_FILE else None
        return None

    def discover(self, gradients: bool) -> Callable[[], tuple[str, TorchModel] | None]:
        follow_parents()
        return partial(Modules().new_model, gradients)

    def finder(self, is_own: IsOwn, steps: Steps, saves: bool) -> Finder:
        from .nonfinite._finder import NonFiniteFinder

        follow_parents()
        return NonFiniteFinder(is_own, steps, saves)


models = TorchModels()
