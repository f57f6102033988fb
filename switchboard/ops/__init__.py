"""Named operators and classes, written in Python or C. Each call is a span on a board."""

from .._core.ops.call import Call
from .._core.ops.dtypes import DType
from .._core.ops.errors import (
    AmbiguousKeyError,
    LibraryError,
    NoImplementationError,
    OperatorError,
    SchemaError,
    UnknownOperatorError,
)
from .._core.ops.operators import Operator
from .._core.ops.tensors import Tensor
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
