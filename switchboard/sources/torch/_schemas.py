"""What an operator reads and writes, from its schema and from what schemas leave unsaid."""

from __future__ import annotations

from typing import Any, Literal

import attrs
import torch

from ._tensors import tensors_among

Kind = Literal["computes", "view", "allocates", "communicates"]

_ALLOCATING = {
    "empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided",
    "resize_", "resize_as_", "_resize_output_",
}  # fmt: skip
# Of their first argument, these take at most the shape and the type.
_IGNORING_SELF = {
    "copy_", "fill_", "zero_", "_foreach_copy_", "_foreach_zero_", "bernoulli_", "cauchy_",
    "exponential_", "geometric_", "log_normal_", "normal_", "random_", "uniform_", "lift_fresh",
}  # fmt: skip
_COLLECTIVES = "c10d", "_c10d_functional", "_c10d_functional_autograd", "_dtensor"
_LIST_WISE = "_foreach_", "_fused_adam", "_fused_adagrad", "_fused_sgd", "_amp_foreach_"
_STATISTICS = "running_mean", "running_var"  # batch norm writes them, and its schemas do not say so


@attrs.frozen
class Effects:
    op: Any
    name: str
    """Without its namespace and overload."""
    kind: Kind
    is_builtin: bool
    parameters: tuple[str, ...] = ()
    written: tuple[tuple[int, str], ...] = ()
    """By position and name."""
    writes_only_first: bool = False
    unread: frozenset[str] = frozenset()
    returns: int = 1
    is_list_wise: bool = False
    """It does the same to each position of its lists."""
    is_pointwise: bool = False

    def written_tensors(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        if self.writes_only_first and isinstance(args[0], torch.Tensor):
            return [args[0]]
        return tensors_among(
            [args[at] if at < len(args) else kwargs.get(name) for at, name in self.written]
        )

    def named(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        names = self.parameters or [f"argument {at}" for at in range(len(args))]
        return dict(zip(names, args, strict=False)) | kwargs


_known: dict[int, Effects] = {}  # by id, since an operator's hash is a Python function


def effects_of(op: Any) -> Effects:
    return _known.get(id(op)) or _known.setdefault(id(op), _read(op))


def _read(op: Any) -> Effects:
    if isinstance(op, torch._ops.HigherOrderOperator):
        return Effects(op, op.name(), "computes", is_builtin=False)
    name, arguments = op._opname, op._schema.arguments
    is_builtin = op.namespace in ("aten", "prims")
    has_statistics = is_builtin and "norm" in name and "backward" not in name
    unread = {each.name for each in arguments if each.is_out}
    if is_builtin and (name in _IGNORING_SELF or name.endswith("_like") or name[:4] == "new_"):
        unread.add("self")
    is_list_wise = is_builtin and name.startswith(_LIST_WISE)
    written = tuple(
        (at, each.name)
        for at, each in enumerate(arguments)
        if each.is_write or (has_statistics and each.name in _STATISTICS)
    )
    return Effects(
        op,
        name,
        _kind_of(op, is_builtin),
        is_builtin,
        parameters=tuple(each.name for each in arguments),
        written=written,
        writes_only_first=[at for at, _ in written] == [0] and not arguments[0].kwarg_only,
        unread=frozenset(unread),
        returns=len(op._schema.returns),
        is_list_wise=is_list_wise,
        is_pointwise=is_list_wise or torch.Tag.pointwise in op.tags,
    )


def _kind_of(op: Any, is_builtin: bool) -> Kind:
    name = op._opname
    if op.namespace in _COLLECTIVES:
        return "communicates"
    if not is_builtin or name == "lift_fresh":  # which is how `torch.tensor` hands over its data
        return "computes"
    if name in _ALLOCATING:
        return "allocates"
    if torch.Tag.inplace_view in op.tags or name in ("_unsafe_view", "set_", "record_stream"):
        return "view"
    # Under `inference_mode`, `to` and `reshape` arrive whole, and only may be views.
    is_composite = torch._C._dispatch_has_kernel_for_dispatch_key(
        op.name(), "CompositeImplicitAutograd"
    )
    return "view" if op.is_view and not is_composite else "computes"
