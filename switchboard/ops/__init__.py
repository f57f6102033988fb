"""Plugins supply named operators and classes, in Python or C. Each call is a span on a board."""

from .._native.hosts.ops.call import Call
from .._native.hosts.ops.dtypes import DType
from .._native.hosts.ops.errors import (
    AmbiguousKeyError,
    LibraryError,
    NoImplementationError,
    OperatorError,
    SchemaError,
    UnknownOperatorError,
)
from .._native.hosts.ops.operators import Operator
from .._native.hosts.ops.tensors import Tensor
from ._registry import Registry

__all__ = [
    "AmbiguousKeyError",
    "Call",
    "DType",
    "LibraryError",
    "NoImplementationError",
    "Operator",
    "OperatorError",
    "Registry",
    "SchemaError",
    "Tensor",
    "UnknownOperatorError",
]
