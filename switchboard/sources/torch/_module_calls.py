"""This module wraps `Module.__call__`.

PyTorch's global hooks would do, but `torch.compile` warns of them. A module's own hooks would be
saved and copied with it, and turn off its fast paths.
"""

from __future__ import annotations

import sys
from typing import Any

from torch.compiler import is_dynamo_compiling
from torch.nn import Module

from ..._native.sources.libtorch.modules import ModuleCall
from ._dynamo import compiled_only_inline, without_compiler
from ._modules import known, learn, name_model, named_models

_describe, _name_model = without_compiler(learn), without_compiler(name_model)


@without_compiler
def _drop_first_frame(error: BaseException) -> None:
    BaseException.with_traceback(error, error.__traceback__ and error.__traceback__.tb_next)


class ModuleCalls:
    def __init__(self) -> None:
        original = self._original = Module.__call__

        @compiled_only_inline
        def __call__(self: Any, *args: Any, **kwargs: Any) -> Any:
            if is_dynamo_compiling():
                return original(self, *args, **kwargs)
            with ModuleCall(self, known, _describe, named_models, _name_model):
                try:
                    return original(self, *args, **kwargs)
                except BaseException as error:  # The program's traceback has no frame of ours.
                    _drop_first_frame(error)
                    raise

        self._ours = __call__

    def listen(self, on: bool, may_recompile: bool) -> None:
        """Put our wrapper in, or take it out.

        Where something else has wrapped ours meanwhile, that stays, and only passes calls on.

        Compiled code checks that `Module.__call__` is what it was. So once there is any, ours stays
        too, and is put in only if the program may be made to compile again.
        """
        compiler = sys.modules.get("torch._dynamo.convert_frame")
        if getattr(getattr(compiler, "input_codes", None), "seen", None) and not may_recompile:
            return
        if Module.__call__ is (self._original if on else self._ours):
            Module.__call__ = self._ours if on else self._original
