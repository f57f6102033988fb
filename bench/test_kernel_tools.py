"""What a kernel tool costs a launch that it does not match, on PoCL.

The launches wait behind a user event, so that only the host's call is timed.
"""

import time
from contextlib import nullcontext, suppress

import numpy as np
import pyopencl as cl
from opencl_support import Device

import switchboard
from switchboard.tools.kernels import NoMatchError, dump

LAUNCHES = 200


def test_a_launch_that_does_not_match(race, natives, tmp_path):
    job = Device()
    kernel = job.kernels("kernel void idle(global int *x) {}")["idle"]
    kernel.set_args(buffer := job.buffer(np.zeros(1, np.int32)))

    def launches(tool):
        gate = cl.UserEvent(job.context)
        cl.enqueue_marker(job.queue, [gate])
        with suppress(NoMatchError), tool:
            for _ in range(LAUNCHES):  # starting a tool has emptied the caches
                cl.enqueue_nd_range_kernel(job.queue, kernel, (1,), None)
            start = time.perf_counter_ns()
            for _ in range(LAUNCHES):
                cl.enqueue_nd_range_kernel(job.queue, kernel, (1,), None)
            elapsed = time.perf_counter_ns() - start
        gate.set_status(cl.command_execution_status.COMPLETE)
        job.queue.finish()
        return elapsed / LAUNCHES

    def listening():
        handler = switchboard.CHandler(natives.loops.nothing)
        return launches(switchboard.default().register("device", "launch", handler))

    race(
        "OpenCL launch that a kernel tool does not match",
        lambda: launches(dump(tmp_path, kernel="sax*")),
        ("the source attached, no listener", lambda: launches(nullcontext()), {"within": 1.05}),
        ("an empty C handler", listening, {"within": 1.05}),
        rounds=400,
    )
    buffer.release()
