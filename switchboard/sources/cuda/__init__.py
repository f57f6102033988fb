"""CUDA, as CUPTI's one subscriber."""

from switchboard import Declaration

from ..._native import library
from .._environment import offer


def _check() -> None:
    from ._library import check_driver

    check_driver()


def _catalogue(version: int = 13) -> dict[str, dict[int, str]]:
    from ._tables import names_by_domain

    return {f"cuda.{domain}": names for domain, names in names_by_domain(version).items()}


declaration = Declaration(
    f"{__name__}._source:CudaSource",
    catalogue=_catalogue,
    default=True,
    events=["device", "cuda.resource"],
    failures=["cuda.driver", "cuda.runtime"],
    modules=["torch", "cupy", "jax", "tensorflow", "triton", "pycuda.driver"],
    libraries=["libcuda.so", "libcudart", "libcupti"],
    prepare=lambda: offer("CUDA_INJECTION64_PATH", library("sources", "cuda", "injection")),
    check=_check,
    runtime=f"{__name__}._runtime:CudaRuntime",
)
