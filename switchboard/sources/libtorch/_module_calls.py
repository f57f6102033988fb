"""Standing around `Module.__call__`.

PyTorch's global hooks would do, but `torch.compile` warns of them. A module's own hooks would be
saved and copied with it, and turn off its fast paths.
"""

from __future__ import annotations

import weakref
from typing import Any

from torch.compiler import is_dynamo_compiling
from torch.nn import Module

from ..._native.sources.libtorch.modules import Call
from ..torch._dynamo import compiled_only_inline, without_compiler
from ..torch._module_paths import follow_parents, model_around, without_wrappers

_known: dict[int, tuple[bytes, bytes, object]] = {}  # by id: path, type, and a weak reference


def _learn(module: Any, path: str) -> None:
    key, kind = id(module), type(module).__name__
    names = (each.encode(errors="backslashreplace") for each in (path or kind, kind))
    _known.setdefault(key, (*names, weakref.ref(module, lambda _: _known.pop(key, None))))  # type: ignore[arg-type]


def _learn_model(module: Any) -> tuple[bytes, bytes, object]:
    """A model goes by its type's name, and so does a wrapper, or a module made on the spot."""
    paths, seen = [("", model_around(module))], set()
    for path, each in paths:  # not `named_modules`, which a program may override
        if id(each) not in seen:
            seen.add(id(each))
            _learn(each, without_wrappers(path))
            children = vars(each).get("_modules", {}).items()
            paths += [(f"{path}.{name}".lstrip("."), c) for name, c in children if c is not None]
    _learn(module, "")
    return _known[id(module)]


_describe = without_compiler(_learn_model)


class ModuleCalls:
    def __init__(self) -> None:
        original = self._original = Module.__call__

        @compiled_only_inline
        def __call__(self: Any, *args: Any, **kwargs: Any) -> Any:
            if is_dynamo_compiling():
                return original(self, *args, **kwargs)
            with Call(self, _known, _describe):
                return original(self, *args, **kwargs)

        self._ours = __call__
        follow_parents()

    def listen(self, on: bool) -> None:
        """Where something else has wrapped ours meanwhile, that stays, and only passes calls on."""
        if Module.__call__ is (self._original if on else self._ours):
            Module.__call__ = self._ours if on else self._original
