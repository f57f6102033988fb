"""These types describe the payloads of `torch` and `libtorch`, without importing PyTorch."""

from typing import Any

from .._payload import Payload

__all__ = ["Inputs", "Memory", "Module", "Operator", "OperatorCall", "Range"]


class OperatorCall:
    """This is the payload of the spans in `torch.op`, for annotations.

    Attributes:
        op: The operator, such as `torch.ops.aten.add.Tensor`.
        args: Its positional arguments.
        kwargs: Its keyword arguments.
    """

    op: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Operator(Payload):
    """This is the payload of the spans in `libtorch.op`.

    Attributes:
        node: The number of the autograd node that it makes or runs, or 0.
        backward: It runs that node.
    """

    node: int
    backward: bool


class Range(Payload):
    """This is the payload of the spans in `libtorch.range` and `libtorch.collective`.

    Attributes:
        message: The range's label, or the collective's name.
    """

    message: str


class Inputs(Payload):
    """This is the payload of `libtorch.inputs`, an instant with its operator's correlation.

    Attributes:
        shapes: The inputs' types and shapes, as in `float32[8,32], int64[8]`.
    """

    shapes: str


class Module(Payload):
    """A module's call has this payload, as a span of `libtorch.module` or `libtorch.model`.

    Attributes:
        path: Its place in its model, such as `transformer.h.3.attn`, or the model's name.
        type: The name of its class.
    """

    path: str
    type: str


class Memory(Payload):
    """Each allocation and free on the host has this payload, as an instant of `libtorch.memory`.

    Attributes:
        bytes: Its size, which is below 0 for a free.
        total: The bytes in use afterwards, of those allocated since someone began to listen.
        address: Its address.
    """

    bytes: int
    total: int
    address: int


_BY_DOMAIN: dict[str, type] = {
    "torch.op": OperatorCall,
    "libtorch.op": Operator,
    "libtorch.range": Range,
    "libtorch.collective": Range,
    "libtorch.inputs": Inputs,
    "libtorch.module": Module,
    "libtorch.model": Module,
    "libtorch.memory": Memory,
}


def type_of(domain: str, callback: str) -> type | None:
    """Return the type of that callback's payload, or None if this module does not have it."""
    return _BY_DOMAIN.get(domain)
