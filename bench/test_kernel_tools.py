"""What a kernel tool costs a launch that it does not match, on PoCL, with an empty kernel."""

import time
from contextlib import suppress
from statistics import median

import pyopencl as cl
import pytest
from support.opencl import Device

from switchboard.tools.kernels import NoMatchError, dump

LAUNCHES = 200


@pytest.mark.parametrize("held", [False, True])
def test_a_launch_that_does_not_match(race, tmp_path, held):
    """Held behind a user event, nothing runs, which leaves the least that a launch can cost."""
    job = Device()
    kernel = job.kernels("kernel void idle() {}")["idle"]

    def launches(listener):
        if listener:
            listener.enable("device", "launch")
        if held:
            gate = cl.UserEvent(job.context)
            cl.enqueue_marker(job.queue, [gate])
        start = time.perf_counter_ns()
        for _ in range(LAUNCHES):
            cl.enqueue_nd_range_kernel(job.queue, kernel, (1,), None)
        if not held:
            job.queue.finish()
        elapsed = time.perf_counter_ns() - start
        if held:
            gate.set_status(cl.command_execution_status.COMPLETE)
            job.queue.finish()
        if listener:
            listener.disable("device", "launch")
        return elapsed / LAUNCHES

    with suppress(NoMatchError), dump(tmp_path, kernel="sax*") as tool:
        tool._subscriber.disable("device", "launch")
        race(
            "Unmatched OpenCL launch, " + ("the call alone" if held else "run to its end"),
            lambda: launches(tool._subscriber),
            ("no listener", lambda: launches(None)),
            rounds=1000,
            statistic=min if held else median,
        )
