"""Running an operator from inside a mode as it would have run without one.

PyTorch's dispatcher takes an operator through layers, each named by a key: autocast, autograd,
version counting (`ADInplaceOrView`), lazy conjugation and so on. Before it calls a mode, it turns
off all that lie above the kernel. But a kernel calls further operators, and those need some of the
layers: `pinv` multiplies by a lazy conjugate, and `_foreach_add_` leaves it to `add_` to count
versions.

Without a mode, a kernel has the layers that the program had on, less those that turned themselves
off as the operator went through them. PyTorch tells a mode the former. The latter we infer from
which layers have a kernel of their own for the operator.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from functools import cache, partial, reduce
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import _C
from torch._C import DispatchKey, DispatchKeySet
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Run = Callable[[Args, Kwargs], Any]


def _key_set(names: Iterable[str]) -> Any:
    sets = (DispatchKeySet(_C._dispatch_key_parse(name)) for name in names)
    return reduce(DispatchKeySet.__or__, sets, DispatchKeySet(DispatchKey.Undefined))


_NO_LAYERS = _key_set([])
_VERSIONS = _key_set(["ADInplaceOrView"])
_AUTOGRAD = _key_set(["AutogradFunctionality", "AutogradOther", "AutogradNestedTensor"])
_BACKEND_SELECT = _key_set(["BackendSelect"])
_BACKENDS = _C._dispatch_keyset_full_after(DispatchKey.BackendSelect)
_LAZY_TENSORS = DispatchKey.Conjugate, DispatchKey.Negative, DispatchKey.ZeroTensor

# Autocast also turns itself off for the parts of a composite operator, which a mode cannot see.
# These are the parts whose kernels call operators that it would cast, with their composite.
_PART_OF = {
    "aten::_cdist_forward": "aten::cdist",
    "aten::_euclidean_dist": "aten::cdist",
    "aten::_trilinear": "aten::bilinear",
}


@cache
def runner_of(op: Any) -> Run:
    """For when no subclass and no other mode handles the operator."""
    if isinstance(op, torch._ops.HigherOrderOperator):  # dispatched in Python, with no layer off
        return partial(pass_on, op)
    if op.namespace not in ("aten", "prims"):
        return partial(_run_custom, op)
    if op is torch.ops.aten.linalg_pinv.atol_rtol_tensor:
        # `pinverse` always passes tolerances. Of two possible callers, assume the more precise.
        alone, part = _Builtin(op, op.name()), _Builtin(op, "aten::pinverse")
        return lambda args, kwargs: (part if "atol" in kwargs else alone).run(args, kwargs)
    return _Builtin(op, _PART_OF.get(op.name(), op.name())).run


def pass_on(op: Any, args: Args, kwargs: Kwargs) -> Any:
    """For when one does. The layers are then off without us too, and it may count on that."""
    return op(*args, **kwargs)


def has_other_modes() -> bool:
    """For our `__torch_dispatch__`: whether the operator came from a mode, or goes on to one."""
    if _C._len_torch_dispatch_stack():
        return True
    if not is_in_torch_dispatch_mode():  # on any thread
        return False
    # A mode is off the stack while it runs, so only its frame shows it.
    frame: FrameType | None = sys._getframe(1).f_back
    while frame is not None and frame.f_code.co_name != "__torch_dispatch__":
        frame = frame.f_back
    return frame is not None


class _Builtin:
    """One of PyTorch's own operators. We call it afresh, since only so does it accept `x + 1`.

    No layer does its work twice, since we turn on only those that have no kernel for it.
    """

    def __init__(self, op: Any, name_for_autocast: str) -> None:
        self._op = op
        self._name_for_autocast = name_for_autocast
        self._layers = cache(self._find_layers)
        # Many of a model's operators are views. Their kernels compute nothing, and need no layer.
        self._computes = not (op.is_view and _has_kernel(op.name(), "ADInplaceOrView"))

    def run(self, args: Args, kwargs: Kwargs) -> Any:
        layers = None
        if self._computes:
            layers = self._layers(_off_in_program())
            _allow_lazy_tensors()
        try:
            with _C.DisableTorchFunction():  # `__torch_function__` has had its turn
                if layers is None:
                    return self._op._op(*args, **kwargs)
                with _turned_on(layers):
                    return self._op._op(*args, **kwargs)
        except RuntimeError:
            restored = self._with_numbers_as_tensors(args)
            if restored is None:
                raise
        return self.run(restored, kwargs)

    def _find_layers(self, off: int) -> Any:
        layers = _autocast_layers(self._name_for_autocast, off)
        if not _has_kernel(self._op.name(), "ADInplaceOrView") and not self._autograd_stops(off):
            layers |= _VERSIONS
        layers -= DispatchKeySet.from_raw_repr(off)
        return None if layers == _NO_LAYERS else layers

    def _autograd_stops(self, off: int) -> bool:
        """Where autograd runs it turns version counting off, but for in-place and `out=` calls."""
        schema = self._op._schema
        return (
            not DispatchKeySet.from_raw_repr(off).has(DispatchKey.AutogradOther)
            and _has_autograd_kernel(self._op.name())
            and any(map(_takes_tensor, schema.arguments))
            and not schema.name.endswith("_")
            and not any(parameter.is_out for parameter in schema.arguments)
        )

    def _with_numbers_as_tensors(self, args: Args) -> Args | None:
        """A tensor that C++ made of a number reaches a mode as that number, which most operators
        refuse before they run. None if that is not why this one failed.
        """
        parameters = self._op._schema.arguments
        refused = {
            place: torch.from_numpy(np.asarray(value))
            for place, value in enumerate(args)
            if isinstance(value, int | float | complex) and _takes_tensor(parameters[place])
        }
        if not refused or _C._should_allow_numbers_as_tensors(self._op._opname):
            return None
        return tuple(refused.get(place, value) for place, value in enumerate(args))


def _run_custom(op: Any, args: Args, kwargs: Kwargs) -> Any:
    """Straight to the backend, because its kernel needs layers on that it must not pass again.

    Nothing is cached, as a program can register another kernel at any time.
    """
    name, off = op.name(), _off_in_program()
    layers = _autocast_layers(name, off)
    if not _has_autograd_kernel(name):
        layers |= _AUTOGRAD
    # For an operator that writes, `custom_op` counts versions and leaves the layer on.
    if not _has_kernel(name, "ADInplaceOrView") or (op._defined_in_python and not op.is_view):
        layers |= _VERSIONS
    below = _BACKENDS | _BACKEND_SELECT if _has_kernel(name, "BackendSelect") else _BACKENDS
    keys = torch._ops._compute_keyset(args, kwargs, below)
    _allow_lazy_tensors()
    with _turned_on(layers - DispatchKeySet.from_raw_repr(off)):
        return op._handle.redispatch_boxed(keys, *args, **kwargs)


def _has_kernel(name: str, key: str) -> bool:
    return bool(_C._dispatch_has_kernel_for_dispatch_key(name, key))


def _has_autograd_kernel(name: str) -> bool:
    return any(_has_kernel(name, key) for key in ("Autograd", "AutogradCPU", "AutogradCUDA"))


def _takes_tensor(parameter: Any) -> bool:
    return "Tensor" in str(parameter.type)


def _autocast_layers(name: str, off: int) -> Any:
    return _key_set(key for key in _autocast_keys_on(off) if not _has_kernel(name, key))


@cache
def _autocast_keys_on(off: int) -> list[str]:
    keys, is_off = DispatchKey.__members__.items(), DispatchKeySet.from_raw_repr(off).has
    return [name for name, key in keys if name.startswith("Autocast") and not is_off(key)]


def _off_in_program() -> int:
    """The layers that were off where the program called PyTorch, as the bits of a key set."""
    with _C._RestorePythonTLSSnapshot():
        bits: int = _C._dispatch_tls_local_exclude_set().raw_repr()
    return bits


def _allow_lazy_tensors() -> None:
    """These layers never turn themselves off, so there is nothing to infer and nothing to undo."""
    for key in _LAZY_TENSORS:
        _C._dispatch_tls_set_dispatch_key_excluded(key, False)


def _turned_on(layers: Any) -> Any:
    included, excluded = _C._dispatch_tls_local_include_set(), _C._dispatch_tls_local_exclude_set()
    return _C._ForceDispatchKeyGuard(included, excluded - layers)
