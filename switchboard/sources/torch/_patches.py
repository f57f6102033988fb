"""Parts of PyTorch that go wrong around a mode, changed so that they do not.

The changes stay for the life of the process, as the mode does on threads other than the main one.
"""

from __future__ import annotations

from functools import wraps
from typing import Any

import torch

from ._dynamo import never_compiled
from ._mode import Mode

_MODE_KEYS = torch._C.DispatchKey.Python, torch._C.DispatchKey.PythonTLSSnapshot


def keep_subclasses_constructible(mode: Mode) -> None:
    """A mode makes a Python `Tensor` of each result, which a subclass's constructor refuses."""
    construct = torch.Tensor.__new__

    @wraps(construct)
    @never_compiled
    def __new__(cls: type, /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling() or cls is torch.Tensor:
            return construct(cls, *args, **kwargs)
        was_on = mode.set_on_this_thread(False)
        try:
            return construct(cls, *args, **kwargs)
        finally:
            mode.set_on_this_thread(was_on)

    torch.Tensor.__new__ = staticmethod(__new__)


def keep_changes_made_in_inference_mode() -> None:
    """At its exit the block resets the keys that send operators to a mode, but not the modes.

    If ours came on inside the block it would then hear nothing, and if it came off, every
    operator would fail.
    """
    leave = torch._C._InferenceMode.__exit__

    @never_compiled
    def __exit__(self: Any, *error: Any) -> None:
        is_included = torch._C._dispatch_tls_is_dispatch_key_included
        inside = [(key, is_included(key)) for key in _MODE_KEYS]
        leave(self, *error)
        for key, included in inside:
            torch._C._dispatch_tls_set_dispatch_key_included(key, included)

    torch._C._InferenceMode.__exit__ = __exit__


def keep_matrix_rank_writing_out() -> Any:
    """Under a mode it leaves `out` as it was. Keep the result: the change lasts as long as that.

    It has no gradient, so it can skip autograd. It then reaches the mode whole, and runs with the
    mode lifted.
    """
    library = torch.library.Library("aten", "IMPL")
    for overload in "out", "out_tol_tensor", "atol_rtol_float_out", "atol_rtol_tensor_out":
        for key in "AutogradCPU", "AutogradCUDA":
            library.impl(f"linalg_matrix_rank.{overload}", torch.library.fallthrough_kernel, key)
    return library
