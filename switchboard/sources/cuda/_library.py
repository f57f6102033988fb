"""This module finds libcupti. A second copy beside the program's own would hear nothing."""

import ctypes
import os
from pathlib import Path

from switchboard import SourceError

from ..._native.platform.libraries import loaded_libraries
from ..._native.sources.cuda import cupti

NEEDS_DRIVER = "It needs an NVIDIA GPU, and a driver at least as new as itself: check nvidia-smi"


def check_driver() -> None:
    """Raise if there is no driver. This does not start it, or choose the program's libcupti."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise SourceError(f"CUDA's driver is missing ({error}): check nvidia-smi") from None


def _check_driver_of_cuda_13(library: Path) -> None:
    """Raise unless CUPTI 13 can use the driver, or any call of 13.2 would overflow the stack."""
    version = ctypes.c_int()
    try:
        status = ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except (OSError, AttributeError) as error:
        raise SourceError(f"{library} has no driver ({error}). {NEEDS_DRIVER}") from None
    if status:
        raise SourceError(f"{library} has a driver that gives error {status}. {NEEDS_DRIVER}")
    if (major := version.value // 1000) < 13:
        raise SourceError(f"{library} is for CUDA 13, and the driver for {major}. {NEEDS_DRIVER}")


def _find() -> Path:
    mapped = [Path(path).resolve() for path in loaded_libraries()]
    copies = [path for path in mapped if path.name.startswith("libcupti")]
    majors = {path.name.split(".")[2] for path in mapped if path.name.startswith("libcudart.so.")}
    if copies:  # of several, the one that goes with the program's runtime
        return max(copies, key=lambda path: bool(majors.intersection(path.name.split("."))))
    from cuda import pathfinder

    try:
        return Path(str(pathfinder.load_nvidia_dynamic_lib("cupti").abs_path))
    except (pathfinder.DynamicLibNotFoundError, OSError):
        raise SourceError(
            "CUPTI was not found: install the extra cu12 or cu13 of callback-switchboard, import "
            "a CUDA build of PyTorch first, or pass attach() the path as library="
        ) from None


def load_cupti(path: str | os.PathLike[str] | None) -> tuple[Path, int]:
    """Return the library and its version: 18 for 12.1 to 28 for 12.9, then 130000 and up."""
    library = _find() if path is None else Path(path)
    try:
        if hasattr(ctypes.CDLL(str(library)), "cuptiSubscribe_v2"):  # which CUDA 12's lacks
            _check_driver_of_cuda_13(library)
        cupti.load(os.fsencode(library))
    except OSError as error:
        raise SourceError(f"{library} cannot be used as CUPTI: {error}") from None
    version = cupti.version()
    if version == 0:  # from 13.3 on, even this needs the driver
        raise SourceError(f"{library} does not answer. {NEEDS_DRIVER}")
    if version < 18 or version >= 140000:
        raise SourceError(f"{library} is CUPTI {version}: use the one from CUDA 12 or 13")
    return library, version
