"""This source hears CUDA, as a subscriber of CUPTI."""

import os

from switchboard import Declaration

from ..._native import library
from .._environment import offer

_INJECTION = library("sources", "cuda", "injection")
_VARIABLE = "CUDA_INJECTION64_PATH"
# All but `module_profiled`, which comes with nearly every launch and is no change in a resource.
_RESOURCES = "[!m]*", "module_[!p]*"
_OF_WORK = "device", "device.graph", "device.stall:unfinished"


def _can_wait() -> bool:
    """Return whether CUDA has yet to start. Until then the program may map a CUPTI, or fork."""
    from ..._native.sources.cuda import cupti

    return os.environ.get(_VARIABLE) == _INJECTION and not cupti.has_driver_started()


def _has_begun_work() -> bool:
    from ._driver import active_contexts

    with active_contexts() as contexts:
        return bool(contexts)


def _check() -> None:
    from ._library import check_driver

    check_driver()


def _catalogue(version: int = 13) -> dict[str, dict[int, str]]:
    from ._tables import names_by_domain
    from ._work_domains import LAYOUTS

    own = {f"cuda.{domain}": names for domain, names in names_by_domain(version).items()}
    return own | {domain: dict(enumerate(layouts)) for domain, layouts in LAYOUTS.items()}


declaration = Declaration(
    f"{__name__}._source:CudaSource",
    catalogue=_catalogue,
    default=True,
    events=[*_OF_WORK, *(f"cuda.resource:{names}" for names in _RESOURCES)],
    titles={"device.stall": "kernel"},
    failures=["cuda.driver", "cuda.runtime"],
    modules=["torch", "cupy", "jax", "tensorflow", "triton", "pycuda.driver"],
    libraries=["libcuda.so", "libcudart", "libcupti"],
    prepare=lambda: offer(_VARIABLE, _INJECTION),
    can_wait=_can_wait,
    has_begun_work=_has_begun_work,
    check=_check,
    runtime=f"{__name__}._runtime:CudaRuntime",
    arrays=f"{__name__}._arrays:array_of",
)
