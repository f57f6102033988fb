"""The watcher finds bugs that are planted in pyopencl programs."""

import inspect

import numpy as np
import pyopencl as cl
import pytest
from pyopencl.array import zeros
from support import run_python
from support.opencl import READ_WRITE, Device

from switchboard import ArgumentTypeError, ArgumentValueError
from switchboard.tools.watch import ChangeError, Watcher

pytestmark = pytest.mark.pyopencl

SOURCE = "kernel void put(global float *x, int at, float value) { x[at] = value; }"


class Job(Device):
    def __init__(self, properties=0):
        super().__init__(properties)
        self.kernel = self.kernels(SOURCE)["put"]
        self.count = self.alignment // 4
        self.whole = self.buffer(np.zeros(2 * self.count, np.float32))
        self.first, self.second = (
            self.whole.get_sub_region(start, self.alignment) for start in (0, self.alignment)
        )

    def put(self, buffer, at, value, **options):
        return self.kernel(
            self.queue, (1,), None, buffer, np.int32(at), np.float32(value), **options
        )


@pytest.fixture
def job():
    return Job()


def test_a_kernel_that_writes_one_element_past_its_sub_buffer(job, watcher, listen):
    taken = listen("device", "launch")
    for name in ("whole", "first", "second"):
        watcher.watch(getattr(job, name), name=name, dtype=np.float32, when="overrun")
    job.put(job.first, job.count - 1, 1)
    job.put(job.second, 0, 2)
    assert watcher.changes == []
    job.put(job.first, job.count, 3)
    whole, second = watcher.changes
    assert (second.name, second.culprit, second.launch) == ("second", "put", taken()[-1].data.index)
    assert (second.element, second.old, second.new, second.overrun) == ((0,), 2, 3, True)
    assert (whole.name, whole.element) == ("whole", (job.count,))
    assert second.location.endswith(f"opencl.py:{inspect.getsourcelines(Job.put)[1] + 1}")


def test_copies_are_named_in_both_directions_and_so_is_a_fill(job, watcher):
    host = np.ones(job.count, np.float32)
    watcher.watch(job.first, name="device")
    watcher.watch(host, name="host")
    cl.enqueue_copy(job.queue, job.first, host, is_blocking=False)
    cl.enqueue_fill_buffer(job.queue, job.first, np.float32(4), 0, 4)
    cl.enqueue_copy(job.queue, host, job.first, is_blocking=False)
    assert [(c.name, c.culprit, c.overrun) for c in watcher.changes] == [
        ("device", "copy", False), ("device", "fill", False), ("host", "copy", False),
    ]  # fmt: skip


def test_a_strided_array_and_arguments_that_were_set_long_before(job, watcher):
    matrix = zeros(job.queue, (4, 4), np.float32)
    job.kernel.set_args(matrix.data, np.int32(9), np.float32(5))
    watcher.watch(matrix[:, 1], name="column")
    cl.enqueue_nd_range_kernel(job.queue, job.kernel.clone(), (1,), None)
    job.put(matrix.data, 10, 6)
    assert [(c.element, c.new, c.overrun) for c in watcher.changes] == [((2,), 5, False)]


@pytest.mark.parametrize(
    "properties", [0, cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE]
)
def test_launches_that_wait_for_a_user_event_do_not_hang_and_are_named(watcher, properties):
    job = Job(properties)
    gate = cl.UserEvent(job.context)
    watcher.watch(job.first, name="first", dtype=np.float32)
    first = job.put(job.first, 0, 1, wait_for=[gate])
    with watcher.allow():
        second = job.put(job.first, 0, 2, wait_for=[first])
    third = job.put(job.first, 0, 3, wait_for=[second])
    assert watcher.check() == []
    gate.set_status(cl.command_execution_status.COMPLETE)
    third.wait()
    assert [(c.culprit, c.old, c.new) for c in watcher.check()] == [("put", 0, 1), ("put", 2, 3)]
    assert watcher.changes[1].launch == watcher.changes[0].launch + 2


def test_a_released_buffer_and_one_that_the_host_may_not_read(job, watcher):
    hidden = job.buffer(np.zeros(4, np.float32), cl.mem_flags.HOST_NO_ACCESS)
    watcher.watch(hidden, name="hidden", dtype=np.float32)
    job.put(hidden, 2, 8)
    hidden.release()
    watcher.check()
    assert [(change.element, change.new) for change in watcher.changes] == [((2,), 8)]


def test_a_buffer_that_lives_in_a_watched_array(job, watcher):
    host = np.zeros(1024, np.float32)
    host = host[-host.ctypes.data % job.alignment // 4 :][:64]
    buffer = cl.Buffer(job.context, READ_WRITE | cl.mem_flags.USE_HOST_PTR, hostbuf=host)
    watcher.watch(host, name="host")
    job.put(buffer, 1, 2)
    assert [(change.culprit, change.overrun) for change in watcher.changes] == [("put", False)]


def test_a_device_address_until_it_is_freed(pocl, job, watcher):
    shared = cl.SVMAllocation(job.context, 256, 0, cl.svm_mem_flags.READ_WRITE)
    cl.enqueue_svm_memfill(job.queue, shared, np.float32(0))
    with pytest.raises(ArgumentValueError, match="4 bytes past the end of its allocation"):
        watcher.watch(shared.svm_ptr + 4, length=256, name="header")
    watcher.watch(shared.svm_ptr + 16, length=16, name="header")
    job.put(shared, 5, 1)
    shared.release()
    again = cl.SVMAllocation(job.context, 256, 0, cl.svm_mem_flags.READ_WRITE)
    job.put(again, 5, 2)
    changed, freed = watcher.changes
    assert (changed.culprit, changed.offset, changed.overrun) == ("put", 6, False)
    assert freed.kind == "freed"


def test_raise_waits_for_a_safe_point_and_a_failed_launch_is_the_programs_own(job):
    with pytest.raises(ChangeError, match="by put"), Watcher(on_change="raise") as watcher:
        watcher.watch(job.first, name="first")
        with pytest.raises(cl.LogicError, match="WORK_GROUP_SIZE"):
            job.kernel(job.queue, (3,), (2,), job.first, np.int32(0), np.float32(1))
        job.put(job.first, 0, 1)
        reached = True
    assert reached and job.read(job.first)[0] == 1


def test_an_image_is_refused(job, watcher):
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    with pytest.raises(ArgumentTypeError, match="image"):
        watcher.watch(cl.create_image(job.context, READ_WRITE, format, (4, 4)), name="image")


def test_importing_the_watcher_too_late_says_so():
    run_python("""
        import numpy as np, pytest, switchboard
        from support.opencl import Device
        buffer = Device().buffer(np.zeros(4))
        from switchboard.tools.watch import watcher
        with pytest.raises(switchboard.SourceError, match="too late"):
            watcher.watch(buffer, name="late")
    """)
