"""Small, dense tensors on the host, read by address. An operator for that would cost far more."""

from __future__ import annotations

from ctypes import PyDLL, c_size_t, c_uint64, c_void_p, string_at
from typing import Any

import torch

from switchboard._native import library

from ._operands import FLOATS

MAX_BYTES = 1 << 20  # past which PyTorch's threads are quicker

_ORDINARY = torch.Tensor, torch.nn.Parameter
_EXPONENTS = {
    torch.float16: 0x7C00_7C00_7C00_7C00,
    torch.bfloat16: 0x7F80_7F80_7F80_7F80,
    torch.float32: 0x7F80_0000_7F80_0000,
    torch.float64: 0x7FF0_0000_0000_0000,
}
_STRIDED = torch.strided
_are_finite = PyDLL(library("platform", "floats")).sb_are_finite
_are_finite.argtypes = c_void_p, c_size_t, c_uint64


def _address_of(value: Any) -> int:
    """0 for anything but such a tensor, with its elements in a row."""
    is_plain = (
        type(value) in _ORDINARY
        and value.is_cpu
        and value.layout is _STRIDED
        and not value.is_nested
        and value.is_contiguous()
        and value.nbytes <= MAX_BYTES
    )
    try:
        return value.data_ptr() if is_plain else 0
    except RuntimeError:  # it has no storage
        return 0


def is_plainly_finite(value: Any) -> bool:
    """False says only that it needs a closer look."""
    if not (address := _address_of(value)):
        return False
    if (exponents := _EXPONENTS.get(value.dtype)) is None:
        return value.dtype not in FLOATS
    return bool(_are_finite(address, value.nbytes, exponents))


def content_of(value: Any) -> bytes | None:
    address = _address_of(value)
    is_as_stored = address and value.dtype in _EXPONENTS and not value.is_neg()
    return string_at(address, value.nbytes) if is_as_stored else None


def as_tensor(content: bytes, like: Any) -> Any:
    return torch.frombuffer(bytearray(content), dtype=like.dtype).view(like.shape)
