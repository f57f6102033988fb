"""This module tells what an operator reads and writes, also where its schema does not say."""

from __future__ import annotations

from functools import cache
from typing import Any, Literal

import attrs
import torch

from ._abi import AUTOCAST, TYPES, key_set

Kind = Literal["computes", "view", "allocates", "communicates"]

STATISTICS = "running_mean", "running_var"  # batch norm writes them, and its schemas do not say so

_ALLOCATING = {
    "empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided",
    "resize_", "resize_as_", "_resize_output_",
}  # fmt: skip
# Of their first argument, these take at most the shape and the type.
_IGNORING_SELF = {
    "copy_", "fill_", "zero_", "_foreach_copy_", "_foreach_zero_", "bernoulli_", "cauchy_",
    "exponential_", "geometric_", "log_normal_", "normal_", "random_", "uniform_", "lift_fresh",
}  # fmt: skip
_CONSTRUCTING = "empty", "lift_fresh", "alias", "detach", "set_"
# These call the operators of `c10d`, whose schemas do not say what they write either.
_AROUND_COLLECTIVES = "_c10d_functional", "_c10d_functional_autograd", "c10d_functional", "_dtensor"
_ONLY_SENDING = "send", "barrier", "monitored_barrier_", "check_for_nan"
_SENDING_IN_PLACE = "allreduce_", "allreduce_coalesced_", "broadcast_", "reduce_"
_LIST_WISE = "_foreach_", "_fused_adam", "_fused_adagrad", "_fused_sgd", "_amp_foreach_"
# The first can fill its result itself. The second hands over a forward-mode derivative, which was
# computed inside other operators.
_FALSELY_COMPOSITE = "max_pool1d", "_unpack_dual"
_REQUIRED = object()


@attrs.frozen(kw_only=True, eq=False)
class Effects:
    op: Any
    full_name: str
    """This is a name such as `aten.add.Tensor`."""
    name: str
    """This is the name without its namespace and overload."""
    kind: Kind = "computes"
    is_builtin: bool = False
    parameters: tuple[str, ...] = ()
    signature: tuple[tuple[str, bool, Any, dict[int, Any]], ...] = ()
    """Each parameter has its name, whether it is a keyword, its default, and its enumeration."""
    written: tuple[str, ...] = ()
    unread: frozenset[str] = frozenset()
    returns: int = 1
    is_composite: bool = False
    """If so, it only calls other operators, unless a tensor has one of `own_keys`."""
    own_keys: int = 0
    autocast_keys: int = 0
    """Under these keys, autocast converts its arguments and calls it again."""
    constructs: bool = False
    """If so, a tensor's constructor may call it."""
    is_list_wise: bool = False
    """If so, it does the same to each position of its lists."""
    is_pointwise: bool = False


def effects_of(qualified: str, overload: str) -> Effects:
    """Describe an operator, from its names in the dispatcher."""
    namespace, _, name = qualified.partition("::")
    full_name = f"{namespace}.{name}.{overload or 'default'}"
    op = _find(namespace, name, overload)
    schema = torch._C._get_schema(qualified, overload)
    arguments, is_builtin = schema.arguments, namespace in ("aten", "prims")
    parameters = tuple(each.name for each in arguments)
    has_statistics = is_builtin and "norm" in name and "backward" not in name
    written = [
        each.name
        for each in arguments
        if (each.alias_info and each.alias_info.is_write)
        or (has_statistics and each.name in STATISTICS)
    ]
    unread = {each.name for each in arguments if each.is_out}
    if is_builtin and (name in _IGNORING_SELF or name.endswith("_like") or name[:4] == "new_"):
        unread |= {"self"} & {*parameters}
    if namespace == "c10d" and name not in _ONLY_SENDING:
        written, unread = [parameters[0]], set() if name in _SENDING_IN_PLACE else {parameters[0]}
    has_kernel = _kernels_of(f"{qualified}.{overload}".removesuffix("."))
    is_list_wise = is_builtin and name.startswith(_LIST_WISE)
    is_composite = is_builtin and has_kernel("CompositeImplicitAutograd")
    tags = getattr(op, "tags", ())
    return Effects(
        op=op,
        full_name=full_name,
        name=name,
        kind=_kind_of(namespace, name, op) if is_builtin or namespace == "c10d" else "computes",
        is_builtin=is_builtin,
        parameters=parameters,
        signature=tuple(map(_describe_parameter, arguments)),
        written=tuple(written),
        unread=frozenset(unread),
        returns=len(schema.returns),
        is_composite=(is_composite and name not in _FALSELY_COMPOSITE)
        or namespace in _AROUND_COLLECTIVES,
        own_keys=_own_keys(has_kernel) if is_composite else 0,
        autocast_keys=key_set(*filter(has_kernel, AUTOCAST)),
        constructs=is_builtin and name in _CONSTRUCTING,
        is_list_wise=is_list_wise,
        is_pointwise=is_list_wise or torch.Tag.pointwise in tags,
    )


def _find(namespace: str, name: str, overload: str) -> Any:
    """Return the operator, or None if `torch.ops` cannot name it."""
    packet = getattr(getattr(torch.ops, namespace, None), name, None)
    return getattr(packet, overload or "default", None)


def _kernels_of(name: str) -> Any:
    return lambda key: torch._C._dispatch_has_kernel_for_dispatch_key(name, key)


def _own_keys(has_kernel: Any) -> int:
    """Return the keys of the tensors for which a composite operator has a kernel of its own."""
    backends = {"CPU": key_set("CPU"), "CUDA": key_set("CUDA")}
    found = sum(bits & ~key_set("Dense") for name, bits in backends.items() if has_kernel(name))
    for layout in "Sparse", "SparseCsr", "NestedTensor", "Quantized", "Mkldnn":
        if has_kernel(f"{layout}CPU"):
            found |= key_set(f"{layout}CPU") & ~key_set("CPU")
    return found


def _kind_of(namespace: str, name: str, op: Any) -> Kind:
    if namespace == "c10d":
        return "communicates"
    if name in _ALLOCATING:
        return "allocates"
    if op is None or name in ("lift_fresh", "_unpack_dual"):  # these hand over new data
        return "computes"
    is_in_place = torch.Tag.inplace_view in op.tags
    is_view = op.is_view or is_in_place or name in ("_unsafe_view", "set_", "record_stream")
    return "view" if is_view else "computes"


def _describe_parameter(argument: Any) -> tuple[str, bool, Any, dict[int, Any]]:
    default = argument.default_value if argument.has_default_value() else _REQUIRED
    kind = str(argument.real_type).removeprefix("Optional[").removesuffix("]")
    return argument.name, argument.kwarg_only, default, _members_of(kind)


@cache
def _members_of(kind: str) -> dict[int, Any]:
    """Return an enumeration's members by number, which is how RecordFunction gives them."""
    names = {
        "ScalarType": TYPES,
        "Layout": [
            *("strided", "sparse_coo", "sparse_csr", "_mkldnn", "sparse_csc", "sparse_bsr"),
            *("sparse_bsc", "jagged"),
        ],
        "MemoryFormat": [
            *("contiguous_format", "preserve_format", "channels_last", "channels_last_3d"),
        ],
    }.get(kind, [])
    return {at: getattr(torch, name) for at, name in enumerate(names) if hasattr(torch, name)}
