"""This module follows a model's parameters, buffers and gradients as they come, go and move."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from operator import is_not
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from ....sources.torch._tensors import dense_parts, unobserved
from .._models import Member
from ._frames import frames, is_in_backward

_address = torch.Tensor.data_ptr
_is_present = partial(is_not, None)


def _are_gradients_settled() -> bool:
    """Return whether neither a backward pass nor `zero_grad` is writing the gradients."""
    return not is_in_backward() and all(frame.f_code.co_name != "zero_grad" for frame in frames())


def _place_of(tensor: Any) -> tuple[Any, ...]:
    parts = () if is_lazy(tensor) else dense_parts(tensor)
    return tuple((_address(each), each.shape, each.stride(), each.dtype) for each in parts)


def _gradient_of(tensor: Any) -> Any:
    """Return the gradient of a tensor that keeps one. Asking any other draws a warning."""
    return tensor.grad if tensor.is_leaf or tensor.retains_grad else None


class _Shards(Mapping[str, Any]):
    """FSDP2 swaps each of a module's parameters for a gathered copy while it computes.

    The shard is what lasts and is trained, so it is the one to watch.
    """

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.managed: dict[str, Any] = {}
        self._parameters = parameters

    def __getitem__(self, name: str) -> Any:
        return self.managed[name].sharded_param if name in self.managed else self._parameters[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parameters)

    def __len__(self) -> int:
        return len(self._parameters)


def _shards_in(modules: Iterable[Any]) -> dict[int, _Shards]:
    """Return the parameters of the modules that FSDP2 manages, by each module's id."""
    found: dict[int, _Shards] = {}
    for state in [each._get_fsdp_state() for each in modules if hasattr(each, "_get_fsdp_state")]:
        groups = getattr(state, "_fsdp_param_groups", None) or [state._fsdp_param_group]
        for managed in [each for group in filter(None, groups) for each in group.fsdp_params]:
            info = managed._module_info
            owners = [info.module, *info.shared_modules]
            for owner, name in zip(
                owners, [info.param_name, *info.shared_param_names], strict=True
            ):
                found.setdefault(id(owner), _Shards(owner._parameters)).managed[name] = managed
    return found


class TorchModel:
    """This follows a module or a tensor. `rename` gives a member's name, from its own."""

    def __init__(
        self, root: Any, gradients: bool, rename: Callable[[str], str] = str, weakly: bool = False
    ) -> None:
        self._root = weakref.ref(root) if weakly else lambda: root
        self._gradients, self._rename = gradients, rename
        self._children: list[Iterable[Any]] = []  # these two are live views of the modules' tables
        self._tensors: list[Iterable[Any]] = []

    def members(self) -> Iterator[Member]:
        with torch._C.DisableTorchFunction():
            named = list(self._named_tensors())
            found = [Member(name, _place_of(each), each) for name, each in named]
            if self._gradients and _are_gradients_settled():
                found += [
                    Member(f"{name}.grad".lstrip("."), _place_of(gradient), gradient, True)
                    for name, each in named
                    if (gradient := _gradient_of(each)) is not None
                ]
            return iter([each for each in found if each.place or each.target.is_meta])

    def _named_tensors(self) -> Iterator[tuple[str, Any]]:
        root = self._root()
        if isinstance(root, torch.Tensor):
            self._tensors = [[root]]
            yield "", root
            return
        self._children, self._tensors = [], []
        modules = [] if root is None else list(root.named_modules(remove_duplicate=False))
        shards = _shards_in(module for _, module in modules)
        for path, module in modules:
            self._children.append(module._modules.values())
            for table in shards.get(id(module), module._parameters), module._buffers:
                self._tensors.append(table.values())
                for name, tensor in list(table.items()):
                    if tensor is not None:
                        yield self._rename(f"{path}.{name}" if path else name), tensor

    def fingerprint(self) -> object:
        """Return the members' addresses.

        Those suffice, because a watch holds the old memory, so the new cannot reuse it.
        """
        if self._root() is None:
            return None
        children = list(map(id, chain.from_iterable(self._children)))
        tensors = list(filter(_is_present, chain.from_iterable(self._tensors)))
        with torch._C.DisableTorchFunction():
            if self._gradients and _are_gradients_settled():
                tensors += list(filter(_is_present, map(_gradient_of, tensors)))
            try:
                addresses: list[Any] = list(map(_address, tensors))
            except RuntimeError:
                addresses = [0] * len(tensors)
            if 0 in addresses:  # a sparse tensor or a wrapper has none of its own
                addresses = [a or _place_of(t) for a, t in zip(addresses, tensors, strict=True)]
        return children, addresses

    def pin(self, member: Member) -> Any:
        with unobserved():
            parts = dense_parts(member.target)
            return parts[0].detach() if len(parts) == 1 else member.target
