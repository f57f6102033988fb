"""One table says which model each module belongs to, and gives its path there."""

from __future__ import annotations

import re
import weakref
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch.nn import DataParallel
from torch.nn.parallel import DistributedDataParallel

_WRAPPERS = re.compile(r"\b(_orig_mod|_checkpoint_wrapped_module|_fsdp_wrapped_module)(\.|$)")
_MOST_OF_A_TYPE = 100  # models that are told apart


def without_wrappers(path: str) -> str:
    return _WRAPPERS.sub("", path).rstrip(".")


class ModuleMap:
    """This weak table goes by identity, since a module can define its own equality."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[object, Any]] = {}

    def get(self, module: Any) -> Any:
        entry = self._entries.get(id(module))
        return entry and entry[1]

    def set(self, module: Any, value: Any) -> None:
        key, entries = id(module), self._entries
        entries[key] = weakref.ref(module, lambda _: entries.pop(key, None)), value


_parents = ModuleMap()
_hooks: list[Any] = []


def follow_parents() -> None:
    """Follow parents too, since some models are never called: their `generate` calls the parts."""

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
        elif (compiled := dict(module._modules.items()).get("_orig_mod")) is not None:
            module = compiled
        else:
            return module


class ModuleEntry(NamedTuple):
    """This is what is known of a module. Native code reads the first two fields."""

    title: bytes
    """This is its path, after its model's name if another model has such paths.

    A model goes by its name, and a wrapper by its type's.
    """
    type: bytes
    path: str
    reference: object


known: dict[int, ModuleEntry] = {}  # by id
named_models: dict[int, tuple[bytes, bytes, object]] = {}
"""A model's id gives its name, its type's, and a weak reference. Native code reads the names."""
_model_names: set[bytes] = set()
_prefixed = ModuleMap()  # the models whose paths another model had first
on_forgetting: list[Callable[[], object]] = []
"""These are called when a module that has a path is freed."""
_models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # by id


def _forget(key: int) -> None:
    if (entry := known.pop(key, None)) is not None and entry.path:
        for function in on_forgetting:
            function()


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def name_model(model: Any) -> tuple[bytes, bytes, object]:
    """Name a model by its type, with a number if a living model has that name already."""
    key, kind = id(model), _encode(type(model).__name__)
    names = (b"%s#%d" % (kind, n) if n > 1 else kind for n in range(1, _MOST_OF_A_TYPE + 1))
    name = next((each for each in names if each not in _model_names), kind)
    _model_names.add(name)

    def forget(_: object) -> None:
        named_models.pop(key, None)
        _model_names.discard(name)

    return named_models.setdefault(key, (name, kind, weakref.ref(model, forget)))


def _add(module: Any, path: str, title: bytes = b"") -> None:
    key, name = id(module), _encode(type(module).__name__)
    title = title or _encode(path) or name
    known.setdefault(
        key, ModuleEntry(title, name, path, weakref.ref(module, lambda _: _forget(key)))
    )


def _walk(model: Any) -> Iterator[tuple[str, Any]]:
    """Do as `named_modules` does, which a program may have overridden."""
    paths, seen = [("", model)], set()
    for path, each in paths:
        if id(each) not in seen:
            seen.add(id(each))
            yield without_wrappers(path), each
            children = vars(each).get("_modules", {}).items()
            paths += [(f"{path}.{name}".lstrip("."), c) for name, c in children if c is not None]


def learn(module: Any) -> ModuleEntry:
    """Enter the module's whole model in the table."""
    model = model_around(module)
    _models[id(model)] = model
    parts = [(path, each) for path, each in _walk(model) if id(each) not in known]
    name = (named_models.get(id(model)) or name_model(model))[0]
    titles = {each.title for each in list(known.values())} if len(parts) > 1 else ()
    if any(path and _encode(path) in titles for path, _ in parts):
        _prefixed.set(model, True)
    for path, each in parts:
        prefix = name + b"." if _prefixed.get(model) else b""
        _add(each, path, prefix + _encode(path) if path else name if each is model else b"")
    _add(module, "")
    return known[id(module)]


def innermost_among(running: list[Any]) -> tuple[str | None, str | None]:
    """Return the path and type of the first of the running modules, which are innermost first.

    One that is in no model, since it was made on the spot, counts as its caller.
    """
    entries = [known.get(id(each)) or learn(each) for each in reversed(running)]
    if not entries:
        return None, None
    if found := next((each for each in reversed(entries) if each.path), None):
        return found.path, found.type.decode()
    return "", type(model_around(running[-1])).__name__


def members() -> Iterator[tuple[str, Any]]:
    """Yield the parameters and buffers of the models that have run, the latest model's first."""
    for model in reversed(list(_models.values())):
        for path, module in _walk(model):
            for name, tensor in list(chain(module._parameters.items(), module._buffers.items())):
                if tensor is not None:
                    yield f"{path}.{name}".lstrip("."), tensor


def name_of(parameter: Any) -> str | None:
    return next((name for name, each in members() if each is parameter), None)
