"""The declaration of the `openmp` source. Commands import it before a program, so it is light."""

import atexit
import os
from importlib.machinery import EXTENSION_SUFFIXES

from switchboard import Declaration, SourceError

TOOL = os.path.join(os.path.dirname(__file__), f"tool{EXTENSION_SUFFIXES[0]}")
VARIABLE = "OMP_TOOL_LIBRARIES"
LLVM = ("libomp.", "libomp-", "libiomp5")  # wheels add a hash to a library's name
GCC = ("libgomp",)
# A trace has a row for each domain and title. In one domain these two would be added up.
CATALOGUE = {"openmp.region": {0: "region"}, "openmp.work": {0: "work"}}


def loaded(prefixes: tuple[str, ...]) -> list[str]:
    """The paths of the loaded libraries whose names start like that."""
    with open("/proc/self/maps", "rb") as maps:
        paths = {os.fsdecode(line.split(maxsplit=5)[-1].rstrip()) for line in maps}
    return sorted(path for path in paths if os.path.basename(path).startswith(prefixes))


def check() -> None:
    if (holder := os.environ.get(VARIABLE)) and holder != TOOL:
        raise SourceError(f"OpenMP takes one tool, and {VARIABLE} names {holder}: run without it")
    if os.environ.get("OMP_TOOL", "").lower() == "disabled":
        raise SourceError("OpenMP's tools are switched off: unset OMP_TOOL")


def offer_tool() -> None:
    """The runtime reads the variable once, at the program's first OpenMP call."""
    if not os.environ.get(VARIABLE):
        os.environ[VARIABLE] = TOOL


def _attach_if_missed() -> None:
    """A runtime that never loads the tool never has us attached, and we could not say why."""
    if loaded(LLVM + GCC):
        import ctypes

        ctypes.CDLL(TOOL).tool_ask_to_attach()


def _prepare() -> None:
    offer_tool()
    atexit.register(_attach_if_missed)


declaration = Declaration(
    "switchboard_openmp.source:OpenMPSource",
    catalogue=lambda: CATALOGUE,
    events=list(CATALOGUE),
    titles=dict.fromkeys(CATALOGUE, "name"),
    libraries=LLVM + GCC,
    prepare=_prepare,
    check=check,
)
