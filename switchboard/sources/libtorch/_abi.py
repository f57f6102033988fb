"""Where each version of PyTorch keeps what we read, and the check that this one does."""

from __future__ import annotations

import ctypes
import re
from typing import Any, NamedTuple

from switchboard import SourceError

from ..._native.sources.libtorch import hook, shapes

OLDEST, NEWEST = 6, 16  # of PyTorch 2

_SYMBOLS = {
    "add_global": "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE",
    "add_local": "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE",
    "remove": "_ZN2at14removeCallbackEm",
    "name": "_ZNK2at14RecordFunction4nameEv",
    "is_async": "_ZNK2at14RecordFunction7isAsyncEv",
    "get_allocator": "_ZN3c1015GetCPUAllocatorEv",
    "set_allocator": "_ZN3c1015SetCPUAllocatorEPNS_9AllocatorEh",
    "default_allocator": "_ZN3c1022GetDefaultCPUAllocatorEv",
    "undefined_tensor": "_ZN3c1019UndefinedTensorImpl10_singletonE",
}
# In the order of c10::ScalarType, which saved models fix.
TYPES = [
    *("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64", "complex32"),
    *("complex64", "complex128", "bool", "qint8", "quint8", "qint32", "bfloat16", "quint4x2"),
    *("quint2x4", "bits1x8", "bits2x4", "bits4x2", "bits8", "bits16", "float8_e5m2"),
    *("float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz", "uint16", "uint32", "uint64"),
    *(f"{kind}{bits}" for kind in ("uint", "int") for bits in range(1, 8)),
    *("float8_e8m0fnu", "float4_e2m1fn_x2"),
]


class Layout(NamedTuple):
    """tests/sources/torch/print_layout.cpp prints these from a version's headers."""

    sequence: int  # offsets in at::RecordFunction
    forward_thread: int
    list_tag: int  # of c10::IValue
    sizes: int  # offsets in c10::TensorImpl
    dtype: int
    policy: int
    custom_sizes: int  # a bit of the policy


def layout_of(torch: Any) -> Layout:
    found = re.match(r"2\.(\d+)\.", torch.__version__)
    if not found or not OLDEST <= (minor := int(found[1])) <= NEWEST:
        raise _refusal(torch, "is a version whose layout it does not know")
    function = 0 if torch._C._GLIBCXX_USE_CXX11_ABI else -24  # std::string was shorter
    tensor = -8 if minor >= 13 else 0
    list_tag = 14 if minor >= 9 else 13
    return Layout(
        200 + function, 304 + function, list_tag, 64 + tensor, 168 + tensor, 174 + tensor, 8
    )


def _refusal(torch: Any, cause: str) -> SourceError:
    return SourceError(
        f"PyTorch {torch.__version__} {cause}. This source knows the releases 2.{OLDEST} to "
        f"2.{NEWEST}: upgrade callback-switchboard, or use the slower source 'torch'"
    )


def _observed_as_expected(torch: Any) -> bool:
    """On views, which compute nothing and make no node. No mode of the program's sees them."""
    with (
        torch._C._DisableTorchDispatch(),
        torch._C.DisableTorchFunction(),
        torch.inference_mode(False),
        torch.enable_grad(),
    ):
        tensor = torch.empty(2, 3, dtype=torch.float64, device="cpu")
        sequence = torch.autograd._get_sequence_nr()
        for call, expected in (
            (tensor.t, (b"aten::t", b"float64[2,3]")),
            (
                lambda: torch._VF.broadcast_tensors([tensor]),
                (b"aten::broadcast_tensors", b"[float64[2,3]]"),
            ),
        ):
            *seen, thread, forward_thread = hook.observe(call)
            if seen != [*expected, sequence] or not 0 < thread < 2**24 or forward_thread:
                return False
    return True


def bind(torch: Any) -> dict[str, int]:
    """Tells the native code of this PyTorch, and gives its symbols' addresses."""
    layout = layout_of(torch)
    library = ctypes.CDLL(torch._C.__file__)  # a search of it covers the libraries that it needs
    try:
        symbols = {
            name: ctypes.addressof(ctypes.c_char.in_dll(library, symbol))
            for name, symbol in _SYMBOLS.items()
        }
    except ValueError as error:
        raise _refusal(torch, f"lacks a symbol ({error})") from None
    types = [name.encode() * hasattr(torch, name) for name in TYPES]
    shapes.configure(layout, symbols["undefined_tensor"], types)
    hook.configure(layout, symbols)
    if not _observed_as_expected(torch):
        raise _refusal(torch, "is not built as that release is")
    return symbols
