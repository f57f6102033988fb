"""A kernel on each of c10d's operators feeds the `collective` domain.

A RecordFunction callback could read the same arguments, but would slow every other operator.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any

from switchboard import Callback

from ..._native.sources.libtorch import collectives, failures
from ..collective import Collective
from ._abi import key_set, layout_of

_SYMBOLS = {
    "dispatcher": "_ZN3c1010Dispatcher13realSingletonEv",
    "make_function": (
        "_ZN5torch11CppFunctionC1EN3c1014KernelFunctionESt8optionalINS1_4impl12CppSignatureEE"
        "St10unique_ptrINS1_14FunctionSchemaESt14default_deleteIS8_EE"
    ),
    "destroy_function": "_ZN5torch11CppFunctionD1Ev",
    "add_kernel": "_ZNR5torch7Library5_implEPKcONS_11CppFunctionENS_17_RegisterOrVerifyE",
    "kernel_for": (
        "_ZNK3c104impl13OperatorEntry25computeDispatchTableEntryERKNS_10DispatcherE"
        "NS_11DispatchKeyE"
    ),
    "report_error": "_ZNK3c104impl13OperatorEntry11reportErrorENS_11DispatchKeyE",
}
_GLOO_WORKS = "_ZTVN4c10d16ProcessGroupGloo8SendWorkE", "_ZTVN4c10d16ProcessGroupGloo8RecvWorkE"
# Each operator's operation, and the argument that has its inputs. A barrier's tensor is a dummy.
# `monitored_barrier_` is left out: it is made of sends, and names the missing ranks itself.
_OPERATORS = {
    "allreduce_": ("all_reduce", 0),
    "allreduce_coalesced_": ("all_reduce", 0),
    "allgather_": ("all_gather", 1),
    "_allgather_base_": ("all_gather", 1),
    "allgather_coalesced_": ("all_gather", 1),
    "allgather_into_tensor_coalesced_": ("all_gather", 1),
    "reduce_scatter_": ("reduce_scatter", 1),
    "_reduce_scatter_base_": ("reduce_scatter", 1),
    "reduce_scatter_tensor_coalesced_": ("reduce_scatter", 1),
    "alltoall_": ("all_to_all", 1),
    "alltoall_base_": ("all_to_all", 1),
    "broadcast_": ("broadcast", 0),
    "reduce_": ("reduce", 0),
    "gather_": ("gather", 1),
    "scatter_": ("scatter", 0),
    "barrier": ("barrier", -1),
    "send": ("send", 0),
    "recv_": ("recv", 0),
    "recv_any_source_": ("recv", 0),
}


def _position(names: list[str], *wanted: str) -> int:
    return next((at for at, name in enumerate(names) if name in wanted), -1)


def _operators(torch: Any) -> dict[bytes, tuple[str, int, int, int, int, int]]:
    found = {}
    for name, (operation, inputs) in _OPERATORS.items():
        for schema in torch._C._jit_get_schemas_for_operator(f"c10d::{name}"):
            names = [argument.name for argument in schema.arguments]
            group, peer = names.index("process_group"), _position(names, "dst", "src", "root_rank")
            places = len(names), group, inputs, peer, _position(names, "async_op")
            found[f"c10d::{name}".encode()] = (operation, *places)
    return found


def _dispatch_keys(torch: Any) -> dict[int, int]:
    """Return the number of each dispatch key that can follow ours, by its bits in a set."""
    key, keys = torch._C.DispatchKey, torch._C.DispatchKeySet
    return {keys(key(n)).raw_repr(): n for n in reversed(range(int(key.Autograd)))}


def install(torch: Any, failed: Callback) -> list[str]:
    """Add the kernels, and return the gaps. They stay, since the calls must go on being counted."""
    if collectives.is_installed() or not torch.distributed.is_available():
        return []
    library = ctypes.CDLL(torch._C.__file__)
    try:
        symbols = {
            name: ctypes.addressof(ctypes.c_char.in_dll(library, symbol))
            for name, symbol in _SYMBOLS.items()
        }
    except ValueError as error:
        return [f"the groups of collectives: PyTorch {torch.__version__} lacks a symbol ({error})"]
    tables = (ctypes.cast(getattr(library, name, 0), ctypes.c_void_p) for name in _GLOO_WORKS)
    failures.install(failed, *(table.value or 0 for table in tables))  # Gloo may be left out.
    keys = key_set("Dense"), key_set("Meta"), key_set("BackendSelect")
    collectives.configure(layout_of(torch), _dispatch_keys(torch), *keys)
    collectives.install(
        torch._C._dispatch_library("IMPL", "c10d", "BackendSelect", __file__, 0),
        symbols,
        _operators(torch),
        torch.distributed.distributed_c10d,
        Collective,
        os.path.dirname(os.__file__) + os.sep,
    )
    return []
