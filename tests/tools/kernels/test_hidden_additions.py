"""The program cannot see the profiling, the queues and the events that tools add."""

import ctypes
from contextlib import nullcontext

import numpy as np
import pyopencl as cl
import pytest
from support import opencl

from switchboard.tools.kernels import dump, profile, replace
from switchboard.tools.trace import record

pytestmark = pytest.mark.pyopencl

QUEUE_PROPERTIES = 0x1093
PROFILING = cl.command_queue_properties.PROFILING_ENABLE
OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
SAME = "kernel void twice(global float *y) { y[get_global_id(0)] *= 2; }"


def answers(job):
    event = job.twice()
    event.wait()
    try:
        has_times = event.profile.end >= event.profile.start > 0
    except cl.RuntimeError as error:
        has_times = error.code
    its_own = event.command_queue.int_ptr == job.queue.int_ptr
    return job.queue.properties, its_own, event.command_type, has_times


@pytest.mark.slow_native
@pytest.mark.parametrize("properties", [0, PROFILING, OUT_OF_ORDER])
@pytest.mark.parametrize("name", ["record", "dump", "replace", "profile"])
def test_a_queue_and_its_events_answer_as_they_do_alone(
    make_job, tmp_path, write, pocl, name, properties
):
    tools = {
        "record": lambda: record(tmp_path / "run.json", sources=["opencl"]),
        "dump": lambda: dump(tmp_path),
        "replace": lambda: replace({"twice": write(SAME)}),
        "profile": profile,
    }
    found = []
    for tool in (nullcontext, tools[name]):
        with tool():
            found.append(answers(make_job(properties)))
    assert found[0] == found[1]


@pytest.mark.parametrize("given", [(), (0,), (QUEUE_PROPERTIES, OUT_OF_ORDER, 0)])
def test_a_queue_reads_back_the_list_that_it_was_made_from(job, listen, pocl, given):
    loader = opencl.loader()
    create = loader.clCreateCommandQueueWithProperties
    create.restype = ctypes.c_void_p
    owners = [ctypes.c_void_p(each.int_ptr) for each in (job.context, job.device)]

    def read_back():
        properties = (ctypes.c_uint64 * len(given))(*given) if given else None
        queue = ctypes.c_void_p(create(*owners, properties, None))
        words, size = np.zeros(8, np.uint64), ctypes.c_size_t(99)
        room = ctypes.c_size_t(words.nbytes), words.ctypes
        status = loader.clGetCommandQueueInfo(queue, 0x1098, *room, ctypes.byref(size))
        loader.clReleaseCommandQueue(queue)
        return status, size.value, list(words)

    alone = read_back()
    listen("device", "completed")
    assert read_back() == alone
