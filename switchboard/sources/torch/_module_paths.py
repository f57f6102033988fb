"""Which model a module belongs to, and its path there."""

from __future__ import annotations

import re
import weakref
from typing import Any

import torch
from torch.nn import DataParallel
from torch.nn.parallel import DistributedDataParallel

_WRAPPERS = re.compile(r"\b(_orig_mod|_checkpoint_wrapped_module|_fsdp_wrapped_module)(\.|$)")


def without_wrappers(path: str) -> str:
    return _WRAPPERS.sub("", path).rstrip(".")


class ByModule:
    """A weak table that goes by identity, since a module can define its own equality."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[object, Any]] = {}

    def get(self, module: Any) -> Any:
        entry = self._entries.get(id(module))
        return entry and entry[1]

    def set(self, module: Any, value: Any) -> None:
        key, entries = id(module), self._entries
        entries[key] = weakref.ref(module, lambda _: entries.pop(key, None)), value


_parents = ByModule()
_hooks: list[Any] = []


def follow_parents() -> None:
    """For a model that is never called itself, such as one whose `generate` calls its parts."""

    def note(parent: Any, name: str, child: Any) -> None:
        if not torch.compiler.is_compiling() and child is not None:
            living = [each for each in _parents.get(child) or () if each() is not None]
            _parents.set(child, [*living, weakref.ref(parent)])

    if not _hooks:
        _hooks.append(torch.nn.modules.module.register_module_module_registration_hook(note))


def model_around(module: Any) -> Any:
    climbed = [module]
    while parents := [
        parent
        for reference in _parents.get(module) or ()
        if (parent := reference()) is not None
        and any(child is module for child in parent._modules.values())
        and not any(parent is each for each in climbed)
    ]:
        climbed.append(module := parents[0])
    while True:
        if isinstance(module, DataParallel | DistributedDataParallel):
            module = module.module
        elif (compiled := module._modules.get("_orig_mod")) is not None:
            module = compiled
        else:
            return module
