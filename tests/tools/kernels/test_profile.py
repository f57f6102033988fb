import json
import threading
import time

import numpy as np
import pyopencl as cl
import pytest
from support import run_python

from switchboard import StateError
from switchboard.sources.opencl._launch import KernelCommand
from switchboard.tools.kernels import NoMatchError, Profiler, profile

pytestmark = [pytest.mark.pyopencl, pytest.mark.usefixtures("pocl")]

SLOW = """kernel void slow(global double *x, double d, int rounds) {
    double v = x[get_global_id(0)];
    #pragma nounroll
    for (int i = 0; i < rounds; i++) {
        v /= d;
    }
    x[get_global_id(0)] = v;
}"""


@pytest.fixture
def slow(job):
    kernel, values = job.kernels(SLOW, "-g")["slow"], job.buffer(np.ones(16))

    def slow():
        return kernel(job.queue, (16,), (1,), values, np.float64(1 + 1e-9), np.int32(1_000_000))

    slow.values = values
    return slow


@pytest.fixture
def profiler():
    with Profiler() as profiler:
        yield profiler


def test_the_slow_instruction_is_at_the_top(job, slow, profiler):
    found = profiler.profile_until(slow, 50, samples=200)
    top = found.instructions[0]
    assert (found.status, found.kernel, found.reason) == ("sampled", "slow", None)
    assert "div" in top.disassembly and top.hits > found.samples / 2 >= 100
    assert top.line in (None, "<source>:5") and top.stalls == {}
    assert sum(each.total_ns for each in found.instructions) == pytest.approx(found.device_ns)
    assert top.mean_ns == pytest.approx(top.total_ns / 16)
    table, exported = str(found), json.loads(found.to_json())
    assert top.disassembly in table.splitlines()[3] and "hardware thread trace" in table
    assert (exported["format"], exported["instructions"][0]["address"]) == (1, top.address)
    expected = (1 + 1e-9) ** (-1e6 * found.launches)
    assert job.read(slow.values, float) == pytest.approx(expected, rel=1e-8)


def test_exactly_the_next_launch_after_earlier_work_has_drained(job, slow, profiler, listen):
    taken, earlier = listen("device", "launch"), slow()
    found = profiler.profile(lambda: (job.saxpy(), job.twice()))
    assert earlier.command_execution_status == cl.command_execution_status.COMPLETE
    assert (found.kernel, found.launches, found.launch) == ("saxpy", 1, taken()[2].data.index)
    assert found.device_ns > 0 and job.result() == 4
    assert not any("div" in each.disassembly for each in found.instructions)


def test_the_device_time_is_the_events_own(make_job, profiler):
    job, events = make_job(cl.command_queue_properties.PROFILING_ENABLE), []
    found = profiler.profile(lambda: events.append(job.saxpy()))
    assert found.device_ns == events[0].profile.end - events[0].profile.start


def test_the_steps(job, profiler):
    with pytest.raises(StateError, match="not armed"):
        profiler.wait()
    job.twice()
    profiler.arm()
    with pytest.raises(StateError, match="armed already"):
        profiler.arm()
    with pytest.raises(NoMatchError, match=r"in 0\.01 s[\s\S]*twice"):
        profiler.wait(0.01)
    (later := threading.Timer(0.05, job.saxpy)).start()
    assert profiler.wait(60).kernel == "saxpy"
    later.join()
    profiler.arm()
    profiler.reset()
    job.saxpy()
    with pytest.raises(StateError, match="not armed"):
        profiler.wait()
    with pytest.raises(ZeroDivisionError):
        profiler.profile(lambda: 1 / 0)
    assert profiler.profile_until(job.twice, 3, samples=10**9).launches == 3
    with pytest.raises(StateError, match="with block"):
        Profiler().arm()


def test_a_launch_behind_a_user_event_is_not_waited_for(job, profiler):
    gate = cl.UserEvent(job.context)
    found = profiler.profile(lambda: job.saxpy(wait_for=[gate]))
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert found.status == "stood_down" and "user event" in str(found) and job.result() == 2


def test_a_kernel_that_outlasts_the_timeout_keeps_its_place_in_the_queue(job, monkeypatch):
    (held,) = job.kernels("""kernel void held(volatile global int *gate, global float *y) {
        while (!*gate) continue;
        y[1] = 7;
    }""").values()
    gate, result = cl.fsvm_empty(job.context, 1, np.int32), np.zeros(256, np.float32)
    gate[0], start = 0, KernelCommand.start_measuring
    # The short timeout is for the kernel alone, and not for the work before it.
    monkeypatch.setattr(KernelCommand, "start_measuring", lambda launch, _: start(launch, 60))
    try:
        with Profiler(timeout=0.2) as profiler:
            found = profiler.profile(lambda: held(job.queue, (1,), None, cl.SVM(gate), job.y))
        read = cl.enqueue_copy(job.queue, result, job.y, is_blocking=False)
        job.queue.flush()
        time.sleep(0.05)  # A read that had lost its place would run now.
    finally:
        gate[0] = 1
    read.wait()
    assert (found.status, found.reason) == ("stood_down", "the kernel did not end in 0.2 s")
    assert result[1] == 7


def test_a_second_profiler_gives_the_time_and_the_reason(slow, profiler):
    with Profiler() as second:
        profiler.arm()
        found = second.profile(slow)
    assert (found.status, found.reason) == ("timed", "another profiler is sampling this process")
    assert found.device_ns > 0 and profiler.wait().launch == found.launch


def test_code_objects_go_with_their_module(job, profiler):
    kernel, values = job.kernels(SLOW)["slow"], job.buffer(np.ones(16))
    kernel.set_args(values, np.float64(1 + 1e-9), np.int32(1_000_000))
    kernels = [kernel]
    del kernel
    profiler.profile_until(
        lambda: cl.enqueue_nd_range_kernel(job.queue, kernels[0], (16,), (1,)), 50, samples=1
    )
    assert [len(objects) for objects in profiler._modules.values()] == [1]
    kernels.clear()
    assert profiler._modules == {}


def test_a_block_gives_a_profile_for_each_kernel_up_to_the_limit(job, caplog):
    with profile(max_count=3) as tool:
        job.saxpy(), job.twice(), job.saxpy(), job.twice(), job.twice()
    assert [(each.kernel, each.launches) for each in tool.profiles] == [("saxpy", 2), ("twice", 1)]
    assert caplog.text.count("at the limit of 3 launches") == 1 and job.result() == 24


@pytest.mark.slow_native
def test_where_sampling_is_not_possible_there_is_the_timing_and_the_reason():
    done = run_python("""
        import signal
        import numpy as np
        from switchboard.tools.kernels import Profiler
        from support.opencl import Device
        for number in range(signal.SIGRTMIN, signal.SIGRTMAX + 1):
            signal.signal(number, print)
        job = Device()
        kernel = job.kernels("kernel void one(global int *x) { *x = 1; }")["one"]
        values = job.buffer(np.zeros(1))
        with Profiler() as profiler:
            found = profiler.profile_until(lambda: kernel(job.queue, (1,), None, values), 9)
        print(found.status, found.launches, found.device_ns > 0, found.reason)
    """)
    assert done.stdout.startswith("timed 1 True sampling needs a real-time signal")
