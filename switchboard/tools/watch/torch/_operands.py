"""An operand is a tensor as it was at a call, which is tested for bad values on its own device."""

from __future__ import annotations

import cmath
from collections import defaultdict
from collections.abc import Iterable
from math import isfinite
from typing import Any

import torch

from ...._native.tools.watch.storages import Storage, is_whole

BATCHED = {"cuda"}
"""The tests of these types of device are queued, and read many at a time."""

FLOATS = {
    each
    for name, each in vars(torch).items()
    if isinstance(each, torch.dtype)
    and (each.is_floating_point or each.is_complex)
    and not name.startswith("float4")  # which has neither NaN nor infinity
}
_SUMMED = torch.float32, torch.float64, torch.bfloat16, torch.complex64, torch.complex128
_REDUCIBLE = torch.float32, torch.float64, torch.bfloat16, torch.float16


def is_surely_finite(tensor: Any) -> bool:
    """Return whether a host's tensor is proved finite.

    A sum is finite only if all its terms are, but it can also overflow.
    """
    if tensor.dtype in _SUMMED:
        return cmath.isfinite(tensor.sum().item())
    return all(isfinite(each.item()) for each in _bounds_of(tensor))


def as_real(tensor: Any) -> Any:
    """Return the tensor in a type that has comparisons.

    A complex number becomes the greater of its parts' magnitudes.
    """
    if tensor.is_complex():
        return torch.view_as_real(tensor.conj() if tensor.is_conj() else tensor).abs().amax(-1)
    return tensor if tensor.dtype in _REDUCIBLE else tensor.float()


def _bounds_of(tensor: Any) -> Any:
    """Return two scalars on the tensor's device.

    `aminmax` propagates NaN, and waits for nothing.
    """
    if 0 in tensor.stride():  # or an expanded mask would be written out whole
        sizes = [
            size if step else 1 for size, step in zip(tensor.shape, tensor.stride(), strict=True)
        ]
        tensor = tensor.as_strided(sizes, tensor.stride())
    return torch.aminmax(as_real(tensor))


class Operand:
    """An operand is a dense tensor. Once it has been overwritten, `tensor` is a copy or None."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor.detach()
        self.storage = Storage(tensor)
        self.shape, self.dtype, self.device = tensor.shape, tensor.dtype, tensor.device
        self.is_whole = is_whole(tensor)
        self.bounds, self.has_bounds = (0.0, 0.0), self.has_floats
        self._queued: Any = None if self.has_floats else ()

    @property
    def has_floats(self) -> bool:
        return self.dtype in FLOATS

    @property
    def is_bad(self) -> bool:
        return not (isfinite(self.bounds[0]) and isfinite(self.bounds[1]))

    @property
    def has_nan(self) -> bool:
        return self.bounds[0] != self.bounds[0] or self.bounds[1] != self.bounds[1]

    def queue_test(self) -> None:
        if self._queued is None:
            self._queued = _bounds_of(self.tensor)

    def preserve(self, copy: bool) -> None:
        """Keep a copy or only the bounds, before its memory is written to."""
        if self.tensor is None:
            return
        if copy:
            self.tensor = self.tensor.clone()
        else:
            self.queue_test()
            self.tensor = None

    def restore(self, copy: bytearray | tuple[int, int] | None) -> None:
        """After a write, take what native code kept: the bytes, or the bits of their bounds.

        None says only that it was finite.
        """
        now, self.tensor = self.tensor, None
        if isinstance(copy, bytearray):
            flat = torch.frombuffer(copy, dtype=self.dtype)
            steps = zip(self.shape, now.stride(), strict=True)
            if len(flat) == 1 + sum((size - 1) * step for size, step in steps):  # not resized
                self.tensor = flat.as_strided(self.shape, now.stride())
                self.tensor = self.tensor.conj() if now.is_conj() else self.tensor
                self.tensor = self.tensor.neg() if now.is_neg() else self.tensor
                return
        self._queued, self.has_bounds = (), isinstance(copy, tuple)
        if isinstance(copy, tuple):
            real = self.dtype.to_real()
            bits = torch.tensor(copy, dtype=getattr(torch, f"int{8 * real.itemsize}"), device="cpu")
            self.bounds = tuple(bits.view(real).tolist())


def test(operands: Iterable[Operand]) -> None:
    """Set the operands' `bounds`, with one copy to the host for each device."""
    by_device = defaultdict(list)
    for operand in dict.fromkeys(operands):
        operand.queue_test()
        if operand._queued:
            by_device[operand._queued[0].device].append(operand)
    for device, waiting in by_device.items():
        values = _read(device, [each for operand in waiting for each in operand._queued])
        for operand, low, high in zip(waiting, values[::2], values[1::2], strict=True):
            operand.bounds, operand._queued = (low, high), ()


def _read(device: Any, scalars: list[Any]) -> list[float]:
    wait_for(device)
    values: list[float] = torch.stack(scalars).tolist()
    return values


def wait_for(device: Any) -> None:
    """Wait for all the device's streams, since each test ran on that of its operator."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def is_capturing() -> bool:
    """Return whether a graph is being captured.

    A test would then become part of it, and a wait is an error.
    """
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())
