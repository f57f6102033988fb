"""OpenCL, through a layer in the ICD loader."""

import os

from ..._declaration import Declaration
from .._environment import own_library

_LAYER = own_library("opencl", "layer")
_VARIABLE = "OPENCL_LAYERS"


def _layers() -> str:
    """Ours is first: ocl-icd cuts the variable up in place, and a second loader sees only that."""
    others = [path for path in os.environ.get(_VARIABLE, "").split(":") if path not in ("", _LAYER)]
    return ":".join([_LAYER, *others])


def _prepare() -> None:
    if ":" not in _LAYER:
        os.environ[_VARIABLE] = _layers()


def _check() -> None:
    from ._loaders import check_installed

    check_installed()


declaration = Declaration(
    f"{__name__}._source:OpenCLSource",
    default=True,
    events=["device", "opencl.resource"],
    modules=["pyopencl"],
    libraries=["libOpenCL"],
    prepare=_prepare,
    check=_check,
)
