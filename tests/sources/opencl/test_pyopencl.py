"""pyopencl, on the loader in its wheel."""

import ctypes
import gc
import time

import numpy as np
import pyopencl as cl
import pytest
from support import wait_until
from support.opencl import READ_WRITE, Device

import switchboard
from switchboard import ALL, CHandler, Site

pytestmark = pytest.mark.pyopencl

SOURCE = """
kernel void twice(global float *x, local float *scratch) {
    scratch[0] = 2;
    x[get_global_id(1) * get_global_size(0) + get_global_id(0)] *= scratch[0];
}
"""


class Job(Device):
    def __init__(self):
        super().__init__()
        self.kernel = cl.Program(self.context, SOURCE).build(cache_dir=False).twice
        self.host = np.ones(64, np.float32)
        self.values = cl.Buffer(self.context, READ_WRITE, self.host.nbytes)
        cl.enqueue_copy(self.queue, self.values, self.host)

    def launch(self, grid=(64,), block=(8,)):
        return self.kernel(self.queue, grid, block, self.values, cl.LocalMemory(256))


@pytest.fixture
def job():
    job = Job()
    yield job
    job.queue.finish()


def exits(events):
    return [event for event in events if event.site is not Site.ENTER]


def test_a_kernel_with_a_long_name(job, listen):
    name, taken = "k" * 150, listen("device", "launch")
    (kernel,) = cl.Program(job.context, f"kernel void {name}() {{}}").build().all_kernels()
    kernel(job.queue, (1,), None)
    assert [event.data.kernel for event in taken()] == [name] * 2


@pytest.mark.parametrize("queued", [False, True])
def test_a_call_is_a_span_with_its_arguments_and_result(job, listen, queued):
    taken = listen("opencl.runtime", "clEnqueueND*", queued=queued)
    marker = cl.enqueue_marker(job.queue)
    job.kernel.set_args(job.values, cl.LocalMemory(4))
    done = cl.enqueue_nd_range_kernel(job.queue, job.kernel, (16, 4), (4, 2), wait_for=[marker])
    enter, exit = taken()
    assert (enter.name, enter.correlation) == ("clEnqueueNDRangeKernel", exit.correlation)
    assert (enter.data.event, enter.result, exit.result) == (None, None, 0)
    assert exit.data._asdict() == {
        "command_queue": job.queue.int_ptr,
        "kernel": job.kernel.int_ptr,
        "work_dim": 2,
        "global_work_offset": None,
        "global_work_size": (16, 4),
        "local_work_size": (4, 2),
        "num_events_in_wait_list": 1,
        "event_wait_list": (marker.int_ptr,),
        "event": done.int_ptr,
    }


def test_a_failed_call_shows_its_status_and_strings(job, listen):
    program = job.kernel.program
    taken = listen("opencl.runtime", "clCreateKernel", site=Site.EXIT)
    with pytest.raises(cl.LogicError):
        cl.Kernel(program, "nothing")
    (event,) = taken()
    assert (event.data.kernel_name, event.result) == ("nothing", 0)
    assert event.data.errcode_ret == cl.status_code.INVALID_KERNEL_NAME


def test_launches_are_numbered_while_anyone_listens_and_compute_the_same(job, tool, listen):
    taken = listen("device", "launch")
    job.launch((16, 4), (4, 2))
    tool.disable("device")
    job.launch()
    tool.enable("device")
    job.launch(block=None)
    first, second = (event.data for event in exits(taken()))
    assert (first.runtime, first.kernel, first.stream) == ("opencl", "twice", job.queue.int_ptr)
    assert (first.grid, first.block, first.auto_block) == ((4, 2, 1), (4, 2, 1), False)
    assert (second.grid, second.block, second.auto_block) == ((64, 1, 1), (1, 1, 1), True)
    assert second.index == first.index + 1 and first.shared >= 256
    assert first.function == job.kernel.int_ptr
    cl.enqueue_copy(job.queue, job.host, job.values)
    assert set(job.host) == {8}


def test_each_way_to_copy_is_one_copy(job, listen):
    queue, host, buffer = job.queue, job.host, job.values
    other = cl.Buffer(job.context, READ_WRITE, host.nbytes)
    pixels = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    image, image2 = (cl.create_image(job.context, READ_WRITE, pixels, (4, 4)) for _ in range(2))
    box = {"buffer_origin": (0, 0), "host_origin": (0, 0), "region": (8, 3)}
    part = {"origin": (0, 0), "region": (2, 3)}
    between = {"src_origin": (0, 0), "region": (2, 3)}
    taken = listen("device", "copy", site=Site.EXIT)
    for destination, origin, options, size in [
        (buffer, host, {}, 256),
        (host, buffer, {}, 256),
        (other, buffer, {"byte_count": 12}, 12),
        (buffer, host, box, 24),
        (host, buffer, box, 24),
        (other, buffer, {**between, "dst_origin": (0, 0)}, 6),
        (image, host, part, 96),
        (host, image, part, 96),
        (image2, image, {**between, "dest_origin": (0, 0)}, 96),
        (buffer, image, {**part, "offset": 0}, 96),
        (image, buffer, {**part, "offset": 0}, 96),
    ]:
        cl.enqueue_copy(queue, destination, origin, **options)
        ((data, result),) = ((event.data, event.result) for event in taken())
        ends = [host.ctypes.data if end is host else end.int_ptr for end in (origin, destination)]
        assert (data.bytes, data.stream, result) == (size, queue.int_ptr, 0)
        assert [data.source, data.destination] == ends
        assert (data.from_device, data.to_device) == (origin is not host, destination is not host)
        assert data.blocking == (origin is host or destination is host)


def test_a_buffer_is_freed_when_it_is_destroyed_not_when_it_is_released(job, listen):
    memory = listen("device", ["alloc", "free"], context=job.context)
    resources = listen("opencl.resource", "buffer_*", context=job.context)
    buffer = cl.Buffer(job.context, READ_WRITE, 4096)
    part = buffer.get_sub_region(0, 1024)
    whole, sub = buffer.int_ptr, part.int_ptr
    buffer.release()
    assert [(e.name, e.data.address, e.data.bytes, e.data.context) for e in memory()] == [
        ("alloc", 0, 4096, job.context.int_ptr),
        ("alloc", whole, 4096, job.context.int_ptr),
    ]
    part.release()
    assert [(e.name, e.data.address, e.data.bytes) for e in memory()] == [("free", whole, 4096)] * 2
    assert sorted((e.name, e.data.bytes, e.data.handle, e.data.parent) for e in resources()) == [
        (name, *facts)
        for name in ("buffer_created", "buffer_destroyed")
        for facts in ((1024, sub, whole), (4096, whole, 0))
    ]


def test_shared_virtual_memory_is_device_memory(job, listen):
    if "PoCL" not in job.queue.device.platform.version:
        pytest.skip("needs shared virtual memory, as PoCL has")
    taken = listen("device", ["alloc", "copy", "free"], context=job.context, site=Site.EXIT)
    for queue in (None, job.queue):  # freed at once, or through the queue
        shared = cl.SVMAllocation(job.context, 256, 64, cl.svm_mem_flags.READ_WRITE, queue)
        address = shared.svm_ptr
        cl.enqueue_copy(job.queue, shared, job.host)
        shared.release()
        alloc, copy, free = (event.data for event in taken())
        assert (alloc.address, alloc.bytes) == (free.address, free.bytes) == (address, 256)
        assert (copy.destination, copy.from_device, copy.to_device) == (address, False, True)


def test_work_completes_on_a_queue_made_while_someone_listens(job, board, listen):
    completed, launches = listen("device", "completed"), listen("device", "launch", site=Site.EXIT)
    job.launch().wait()
    job.queue = cl.CommandQueue(job.context)
    before = time.monotonic_ns()
    job.launch().wait()
    with board.suspended():
        (event,) = completed()
    assert (event.data.kernel, event.correlation) == ("twice", launches()[1].correlation)
    assert before < event.data.start_ns <= event.data.end_ns < time.monotonic_ns()


def test_work_says_where_it_ran_and_has_its_threads_external_id(board, listen):
    taken = listen("device", ["launch", "copy", "fill", "completed"])
    job = Job()
    assert board.collect() and taken()
    switchboard.push_external_id(7)
    job.launch()
    cl.enqueue_fill_buffer(job.queue, job.values, np.float32(0), 8, 16)
    assert switchboard.pop_external_id() == 7
    cl.enqueue_copy(job.queue, job.host, job.values)
    assert board.collect()
    events = [event for event in taken() if event.site is not Site.ENTER]
    calls = [event for event in events if event.name != "completed"]
    completed = {event.correlation: event.data for event in events if event.name == "completed"}
    kernel, fill, copy = (completed[event.correlation] for event in calls)
    assert [event.name for event in calls] == ["launch", "fill", "copy"]
    assert (calls[1].data.destination, calls[1].data.bytes) == (job.values.int_ptr, 16)
    assert (kernel.grid, kernel.block) == (calls[0].data.grid, calls[0].data.block)
    assert [(each.fill, each.bytes) for each in (fill, copy)] == [(True, 16), (False, 256)]
    works = [*(event.data for event in calls), kernel, fill, copy]
    assert [(each.device, each.context, each.external_id) for each in works] == 2 * [
        (job.queue.device.int_ptr, job.context.int_ptr, id) for id in (7, 7, 0)
    ]


def test_waits_are_syncs(job, listen):
    taken = listen("device", "sync", site=Site.EXIT)
    job.launch().wait()
    job.queue.finish()
    assert [event.data.stream for event in taken()] == [0, job.queue.int_ptr]


def test_a_context_and_a_module_come_and_go_once(listen):
    taken, seen = listen("device", ["context_*", "module_*"]), []
    job = Job()
    context = job.context.int_ptr
    job.launch().wait()
    del job
    gc.collect()

    def names():
        seen.extend(event.name for event in taken() if event.data.context == context)
        # An earlier test's context, which ended late, may have had the same handle.
        return seen[seen.index("context_created") :]

    wait_until(lambda: "context_destroyed" in names())
    assert names() == ["context_created", "module_loaded", "module_unloaded", "context_destroyed"]


@pytest.mark.parametrize("whole_board", [False, True])
def test_python_and_c_handlers_stop_at_finalize_and_come_back(
    job, board, source, tool, listen, native, whole_board
):
    owner, pairs = board if whole_board else source, (ctypes.c_long * 3)()
    tool.register("opencl.runtime", "clEnqueueND*", CHandler(native.lib.check_pairs, pairs))
    taken = listen("device", ["launch", "alloc", "free"], context=job.context, site=Site.EXIT)
    job.launch()
    assert owner.finalize() and not source.status.attached
    job.launch()
    made_meanwhile = cl.Buffer(job.context, READ_WRITE, 8)
    owner.reenable()
    job.launch()
    made_meanwhile.release()
    assert [event.name for event in taken()] == ["launch", "launch", "free"]
    assert list(pairs) == [2, 2, 0]


@pytest.mark.parametrize("queued", [False, True])
def test_a_handlers_own_calls_raise_only_resource_events_and_only_for_others(
    job, board, tool, listen, queued
):
    own, second = [], Job()
    contexts = job.context.int_ptr, second.context.int_ptr

    @tool.on("device", ["launch", "alloc"], site=Site.EXIT, queued=queued)
    def busy(event):
        own.append(event.name)
        second.launch().wait()
        cl.Buffer(second.context, READ_WRITE, 8).release()

    taken = listen("device", ["launch", "alloc", "free", "sync"], site=Site.EXIT)
    calls = listen("opencl.runtime", ["clCreateBuffer", "clWaitForEvents"])
    for _ in range(2):
        job.launch()
        assert board.flush(100)  # The handler waits while PoCL compiles the kernel.
    events = [e for e in taken() if e.name != "free" or e.data.context in contexts]
    assert own == ["launch"] * 2 and calls() == []
    assert sorted(event.name for event in events) == sorted(["alloc", "free", "launch"] * 2)
    first, last = (event.data.index for event in events if event.name == "launch")
    assert last == first + 1


def test_listening_to_everything_pairs_every_call(board, listen):
    calls, resources = listen("opencl.runtime", ALL), listen("opencl.resource")
    Job().launch().wait()
    open_calls, events = set(), calls()
    for event in events:
        assert event.data._asdict()
        (open_calls.add if event.site is Site.ENTER else open_calls.remove)(event.correlation)
    assert len(events) > 20 and not open_calls
    assert {"queue_created", "program_built", "kernel_created"} <= {e.name for e in resources()}


def test_status_names_the_runtime(job, board, source):
    status = source.status
    assert board.attach("opencl") is source and status.attached and status.last_status == 0
    assert status.version.startswith("OpenCL ") and "libOpenCL" in status.library
