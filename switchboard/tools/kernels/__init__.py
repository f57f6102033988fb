"""Dump, replay, replace and profile launches of a program's kernels.

`dump`, `replace` and `profile` are context managers, whose end raises `KernelToolError` if the
tool has not done its job. Import them before the first OpenCL call, which is when OpenCL can be
hooked. The examples here work on this program:

>>> import numpy as np, pyopencl as cl
>>> SOURCE = "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }"
>>> queue = cl.CommandQueue(cl.create_some_context(interactive=False))
>>> scale = cl.Program(queue.context, SOURCE).build().scale
>>> def step():
...     host = np.ones(4, np.float32)
...     x = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
...     scale(queue, host.shape, None, x, np.float32(3))
...     cl.enqueue_copy(queue, host, x)
...     return host
"""

from ...sources._runtimes import attach_early
from ._dump_reader import Dump, DumpedArgument, load
from ._dump_writer import dump
from ._errors import DumpError, KernelToolError, NoMatchError
from ._profile import Instruction, Profile
from ._profiler import Profiler, profile
from ._replacement import replace
from ._replay import Replay, replay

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
