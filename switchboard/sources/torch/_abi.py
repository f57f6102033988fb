"""This module knows where each version of PyTorch keeps what we read, and checks this one."""

from __future__ import annotations

import ctypes
import re
from functools import cache
from typing import Any, NamedTuple

from switchboard import SourceError

from ..._base import ranks
from ..._native.sources.libtorch import calls, entry, hook, shapes, values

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
    "to_object": "_ZN5torch3jit10toPyObjectEN3c106IValueE",
    "variable_hooks": "_ZN2at4impl16GetVariableHooksEv",
    "is_recording": "_ZN2at23isRecordFunctionEnabledEv",
    "set_recording": "_ZN2at20enableRecordFunctionEb",
    "in_parallel": "_ZN2at18in_parallel_regionEv",
    "count_threads": "_ZN2at15get_num_threadsEv",
    "graph_task_id": "_ZN5torch8autograd25get_current_graph_task_idEv",
    "count_exceptions": "_ZSt19uncaught_exceptionsv",
    "caught_exception": "__cxa_current_exception_type",
    "make_warning": (
        "_ZN3c107WarningC1ESt7variantIJNS0_11UserWarningENS0_18DeprecationWarningEEE"
        "NS_14SourceLocationEPKcb"
    ),
    "warn": "_ZN3c104warnERKNS_7WarningE",
    "warning_handler": "_ZN3c1012WarningUtils19get_warning_handlerEv",
    "set_warning_handler": "_ZN3c1012WarningUtils19set_warning_handlerEPNS_14WarningHandlerE",
    "thread_keys": "_ZN3c104impl26raw_local_dispatch_key_setE",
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
AUTOCAST = [
    f"Autocast{device}"
    for device in ("CPU", "CUDA", "XPU", "IPU", "HPU", "XLA", "MPS", "PrivateUse1")
]
# In the order of c10::IValue::Tag. A star marks a counted pointer. A plus marks what PyTorch can
# always turn into a Python object.
_TAGS = """
    None Tensor* Storage*+ Double+ ComplexDouble*+ Int UInt+ SymInt*+ SymFloat*+ SymBool*+ Bool+
    Tuple*+ String*+ Blob* GenericList* GenericDict*+ Future* Await* Device+ Stream* Object*+
    PyObject*+ Uninitialized Capsule* RRef* Quantizer* Generator*+ Enum*
"""


class Offsets(NamedTuple):
    """tests/sources/pytorch/print_layout.cpp prints these from a version's headers."""

    sequence: int  # offsets in at::RecordFunction
    forward_thread: int
    string: int  # the size of a std::string
    list_tag: int  # of c10::IValue
    counted_tags: int  # a bit for each
    sizes: int  # offsets in c10::TensorImpl
    dtype: int
    policy: int
    custom_sizes: int  # a bit of the policy
    convertible_tags: int  # which no header says


def import_torch() -> Any:
    try:
        import torch
    except ImportError as error:
        raise SourceError(f"PyTorch cannot be imported ({error}): install torch") from error
    return torch


def layout_of(torch: Any) -> Offsets:
    found = re.match(r"2\.(\d+)\.", torch.__version__)
    if not found or not OLDEST <= (minor := int(found[1])) <= NEWEST:
        raise _refusal(torch, "is a version whose layout it does not know")
    string = 32 if torch._C._GLIBCXX_USE_CXX11_ABI else 8
    tensor = -8 if minor >= 13 else 0
    tags = [tag for tag in _TAGS.split() if minor >= 9 or tag != "UInt+"]
    return Offsets(
        sequence=168 + string,
        forward_thread=272 + string,
        string=string,
        list_tag=tags.index("GenericList*"),
        counted_tags=sum(1 << at for at, tag in enumerate(tags) if "*" in tag),
        sizes=64 + tensor,
        dtype=168 + tensor,
        policy=174 + tensor,
        custom_sizes=8,
        convertible_tags=sum(1 << at for at, tag in enumerate(tags) if "+" in tag),
    )


def key_set(*names: str) -> int:
    """Return the bits of some dispatch keys."""
    from torch import _C

    bits = 0
    for name in names:
        key = getattr(_C.DispatchKey, name, None) or _C._dispatch_key_parse(name)
        bits |= _C.DispatchKeySet(key).raw_repr()
    return bits


def _keys() -> dict[str, int]:
    dense = key_set("Dense")
    return {
        **{name.lower(): key_set(name) & ~dense for name in ("CPU", "CUDA", "Meta")},
        "dense": dense,
        "python": key_set("Python"),
        "tracer": key_set("Tracer"),
        "autocast": key_set(*AUTOCAST),
        "autograd": key_set("AutogradFunctionality", "AutogradOther", "AutogradNestedTensor"),
        "wrappers": key_set(
            *("FuncTorchBatched", "FuncTorchGradWrapper", "Batched", "BatchedNestedTensor"),
            "Functionalize",
        ),
        "transforms": key_set("FuncTorchDynamicLayerFrontMode", "FuncTorchDynamicLayerBackMode"),
    }


def _refusal(torch: Any, cause: str) -> SourceError:
    return SourceError(
        f"PyTorch {torch.__version__} {cause}. switchboard knows the releases 2.{OLDEST} to "
        f"2.{NEWEST}: use one of those, or upgrade callback-switchboard"
    )


def _observed_as_expected(torch: Any) -> bool:
    """Check on views, which compute nothing and make no node. No mode of the program sees them."""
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


def _rank_in_group(distributed: Any) -> int | None:
    is_member = distributed.is_available() and distributed.is_initialized()
    return distributed.get_rank() if is_member else None


@cache
def bind(torch: Any) -> dict[str, int]:
    """Tell the native code of this PyTorch, and return its symbols' addresses."""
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
    itemsizes = [getattr(torch, name).itemsize if hasattr(torch, name) else 0 for name in TYPES]
    entry.configure(torch, library._handle, symbols, _keys())
    values.configure(layout, symbols, itemsizes)
    calls.configure(layout, symbols)
    ranks.finders.append(lambda: _rank_in_group(torch.distributed))
    parallel = ctypes.cast(getattr(library, "GOMP_parallel", 0), ctypes.c_void_p)
    return symbols | {"parallel": parallel.value or 0}
