"""Standing around `Module.__call__`.

PyTorch's global hooks would do, but `torch.compile` warns of them. A module's own hooks would be
saved and copied with it, and turn off its fast paths.
"""

from __future__ import annotations

from typing import Any

from torch.compiler import is_dynamo_compiling
from torch.nn import Module

from ..._native.sources.libtorch.modules import Call
from ._dynamo import compiled_only_inline, without_compiler
from ._modules import follow_parents, known, learn

_describe = without_compiler(learn)


class ModuleCalls:
    def __init__(self) -> None:
        original = self._original = Module.__call__

        @compiled_only_inline
        def __call__(self: Any, *args: Any, **kwargs: Any) -> Any:
            if is_dynamo_compiling():
                return original(self, *args, **kwargs)
            with Call(self, known, _describe):
                return original(self, *args, **kwargs)

        self._ours = __call__
        follow_parents()

    def listen(self, on: bool) -> None:
        """Where something else has wrapped ours meanwhile, that stays, and only passes calls on."""
        if Module.__call__ is (self._original if on else self._ours):
            Module.__call__ = self._ours if on else self._original
