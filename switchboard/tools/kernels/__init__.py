"""Dump, replay, replace and profile launches of a program's kernels."""

from ...sources._runtimes import attach_early
from ._dumping import dump
from ._errors import DumpError, KernelToolError, NoMatchError
from ._loading import Dump, DumpedArgument, load
from ._profile import Instruction, Profile
from ._profiling import Profiler, profile
from ._replacing import replace
from ._replaying import Replay, replay

__all__ = [
    "Dump",
    "DumpError",
    "DumpedArgument",
    "Instruction",
    "KernelToolError",
    "NoMatchError",
    "Profile",
    "Profiler",
    "Replay",
    "dump",
    "load",
    "profile",
    "replace",
    "replay",
]

attach_early()
