"""CUDA, as CUPTI's one subscriber."""

from ..._declaration import Declaration
from .._environment import offer, own_library


def _check() -> None:
    from ._library import check_driver

    check_driver()


declaration = Declaration(
    f"{__name__}._source:CudaSource",
    default=True,
    events=["device", "cuda.resource"],
    modules=["torch", "cupy", "jax", "tensorflow", "triton", "pycuda.driver"],
    libraries=["libcuda.so", "libcudart", "libcupti"],
    prepare=lambda: offer("CUDA_INJECTION64_PATH", own_library("cuda", "injection")),
    check=_check,
)
