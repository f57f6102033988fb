"""This source hears NVTX's ranges and marks, through its injection interface."""

import os

from switchboard import Declaration, SourceError

from ..._native import library
from .._environment import offer

_INJECTION = library("sources", "nvtx", "injection")
_VARIABLE = "NVTX_INJECTION64_PATH"


def _check_free() -> None:
    holder = os.environ.get(_VARIABLE)
    if holder and holder != _INJECTION:
        raise SourceError(
            f"NVTX has one listener, and {_VARIABLE} names {holder}: run without that tool"
        )


declaration = Declaration(
    f"{__name__}._source:NvtxSource",
    catalogue=lambda: {"nvtx": {0: "range", 1: "mark"}, "nvtx.thread": {0: "named"}},
    default=True,
    events=["nvtx"],
    titles={"nvtx": "message"},
    ranges="nvtx:range",
    thread_names="nvtx.thread",
    modules=["nvtx", "torch", "cupy", "jax", "tensorflow"],
    prepare=lambda: offer(_VARIABLE, _INJECTION),
    check=_check_free,
)
