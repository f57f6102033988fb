"""NVTX's ranges and marks, through its injection interface."""

import os

from ..._core.errors import SourceError
from ..._declaration import Declaration
from .._environment import offer, own_library

_INJECTION = own_library("nvtx", "injection")
_VARIABLE = "NVTX_INJECTION64_PATH"


def _check_free() -> None:
    holder = os.environ.get(_VARIABLE)
    if holder and holder != _INJECTION:
        raise SourceError(
            f"NVTX has one listener, and {_VARIABLE} names {holder}: run without that tool"
        )


declaration = Declaration(
    f"{__name__}._source:NvtxSource",
    default=True,
    events=["nvtx"],
    modules=["nvtx", "torch", "cupy", "jax", "tensorflow"],
    prepare=lambda: offer(_VARIABLE, _INJECTION),
    check=_check_free,
)
