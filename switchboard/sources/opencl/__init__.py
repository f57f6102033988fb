"""This source hears OpenCL, through a layer in the ICD loader."""

import os

from switchboard import Declaration

from ..._native import library

_LAYER = library("sources", "opencl", "layer")
_VARIABLE = "OPENCL_LAYERS"


def _layers() -> str:
    """Return the variable's value, with our layer first.

    That is because ocl-icd cuts it up in place, and a second loader sees only its first part.
    """
    others = [path for path in os.environ.get(_VARIABLE, "").split(":") if path not in ("", _LAYER)]
    return ":".join([_LAYER, *others])


def _prepare() -> None:
    if ":" not in _LAYER:
        os.environ[_VARIABLE] = _layers()


def _check() -> None:
    from ._loaders import check_installed

    check_installed()


def _catalogue() -> dict[str, dict[int, str]]:
    from ._functions import FUNCTIONS
    from ._layouts import RESOURCE_CALLBACKS

    return {
        "opencl.runtime": dict(enumerate(FUNCTIONS)),
        "opencl.resource": dict(enumerate(RESOURCE_CALLBACKS)),
    }


declaration = Declaration(
    f"{__name__}._source:OpenCLSource",
    catalogue=_catalogue,
    default=True,
    events=["device", "opencl.resource"],
    failures=["opencl.runtime"],
    modules=["pyopencl"],
    libraries=["libOpenCL"],
    prepare=_prepare,
    check=_check,
    runtime=f"{__name__}._runtime:OpenCLRuntime",
    arrays=f"{__name__}._arrays:array_of",
    attach_early=True,
)
