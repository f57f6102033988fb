"""What the source reports is right, or is said to be missing."""

import ctypes
import gc
from ctypes import byref, c_int32, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np
import pyopencl as cl
import pytest
from support import opencl
from support.opencl import READ_WRITE, Device

from switchboard import Site

pytestmark = pytest.mark.pyopencl

STALE = 0x5A5A5A5A
MAP = cl.map_flags


@pytest.fixture
def device():
    return Device()


@pytest.fixture
def loader():
    return opencl.loader()


def handle(thing):
    return c_void_p(thing.int_ptr)


def directions(events):
    return [(e.data.bytes, e.data.from_device, e.data.to_device, e.result) for e in events]


@pytest.mark.parametrize("queued", [False, True])
def test_a_failed_call_shows_no_output_but_its_status(device, loader, listen, queued):
    taken = listen("opencl.runtime", site=Site.EXIT, queued=queued)
    size, event, status = c_size_t(STALE), c_void_p(STALE), c_int32(STALE)
    devices, queue, zero = (c_void_p * 4)(STALE), handle(device.queue), c_size_t()
    loader.clGetCommandQueueInfo(queue, 1, zero, None, byref(size))
    loader.clGetDeviceIDs(handle(device.device.platform), c_uint64(0), 4, devices, None)
    arguments = queue, None, 1, c_uint64(MAP.READ), zero, zero, 0, None, byref(event), byref(status)
    loader.clEnqueueMapBuffer(*arguments)
    events = {event.name: event.data for event in taken()}
    assert events["clGetCommandQueueInfo"].param_value_size_ret is None
    assert events["clGetDeviceIDs"].devices is None
    mapped = events["clEnqueueMapBuffer"]
    assert (mapped.event, mapped.errcode_ret) == (None, cl.status_code.INVALID_MEM_OBJECT)
    assert (size.value, event.value, devices[0]) == (STALE,) * 3


@pytest.mark.parametrize("asks_how_many", [False, True])
def test_the_unused_end_of_a_list_is_not_stale(loader, listen, asks_how_many):
    known = [each.int_ptr for each in cl.get_platforms()]
    taken = listen("opencl.runtime", "clGetPlatformIDs", site=Site.EXIT)
    platforms, count = (c_void_p * 20)(*[STALE] * 20), c_uint32()
    assert loader.clGetPlatformIDs(20, platforms, byref(count) if asks_how_many else None) == 0
    (event,) = taken()
    assert event.data.platforms == (*known, *[0] * (20 - len(known)))
    assert event.data.num_platforms == (len(known) if asks_how_many else None)
    assert platforms[19] == STALE


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (MAP.READ, [(40, True, False, 0)]),
        (MAP.READ | MAP.WRITE, [(40, True, False, 0), (40, False, True, 0)]),
        (MAP.WRITE_INVALIDATE_REGION, [(40, False, True, 0)]),
    ],
)
def test_a_map_and_its_unmap_are_the_copies_that_they_stand_for(board, listen, flags, expected):
    taken, completed = listen("device", "copy", site=Site.EXIT), listen("device", "completed")
    device = Device()
    buffer = cl.Buffer(device.context, READ_WRITE, 400)
    array, _ = cl.enqueue_map_buffer(device.queue, buffer, flags, 8, (10,), np.float32)
    ends = {array.ctypes.data, buffer.int_ptr}
    array.base.release(device.queue).wait()
    assert board.collect()
    copies = taken()
    assert directions(copies) == expected
    assert all({each.data.source, each.data.destination} == ends for each in copies)
    assert {each.correlation for each in completed()} == {each.correlation for each in copies}


def test_maps_of_images_and_shared_memory_are_copies(device, listen, pocl):
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    image = cl.create_image(device.context, READ_WRITE, format, (4, 4))
    shared = cl.SVM(cl.csvm_empty(device.context, 5, np.float32))
    taken = listen("device", "copy", site=Site.EXIT)
    array, *_ = cl.enqueue_map_image(device.queue, image, MAP.WRITE, (0, 0), (4, 2), (8, 4), "f4")
    array.base.release(device.queue).wait()
    with shared.map_rw(device.queue):
        pass
    device.queue.finish()
    there_and_back = [(size, out, not out, 0) for size in (128, 20) for out in (True, False)]
    assert directions(taken()) == there_and_back


def test_memory_that_is_made_from_the_hosts_is_a_copy_inside_its_alloc(device, listen):
    taken, host = listen("device", ["alloc", "copy"]), np.ones(16, np.float32)
    buffer = device.buffer(host)
    cl.Buffer(device.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)
    events = taken()
    assert [event.name for event in events] == ["alloc", "copy", "copy", "alloc", "alloc", "alloc"]
    assert directions(events[2:3]) == [(64, False, True, 0)]
    assert (events[2].data.source, events[2].data.destination) == (host.ctypes.data, buffer.int_ptr)


def test_an_event_that_outlives_its_queue_still_hides_the_profiling(listen, pocl):
    ended = listen("opencl.resource", "queue_destroyed")
    listen("device", "completed")
    device = Device()
    event, queue = cl.enqueue_marker(device.queue), device.queue.int_ptr
    event.wait()
    del device.queue
    gc.collect()
    assert queue in [each.data.handle for each in ended()]
    with pytest.raises(cl.RuntimeError, match="PROFILING_INFO_NOT_AVAILABLE"):
        _ = event.profile.end


def test_a_tool_that_comes_too_late_for_a_queues_times_is_told(board, device):
    buffer = device.buffer(np.ones(4, np.float32))
    with board.subscriber("late") as late:
        late.register("device", "completed", lambda event: None)
        in_time = Device()
        in_time.read(in_time.buffer(np.ones(4, np.float32)))
        assert board.collect() and late.gaps() == []
        for _ in range(3):
            device.read(buffer)
        (gap,) = late.gaps()
    assert gap.startswith("opencl: the device's times of 3 commands: their queue was made before")


def test_an_extension_function_works_and_is_a_gap_once_it_is_called(device, loader, tool, pocl):
    find = loader.clGetExtensionFunctionAddressForPlatform
    find.restype = c_void_p

    def extension(name, result=c_int32):
        return ctypes.CFUNCTYPE(result)(find(handle(device.device.platform), name))

    create, fill = (
        extension(b"clCreateCommandBufferKHR", c_void_p),
        extension(b"clCommandFillBufferKHR"),
    )
    finalize, enqueue = map(
        extension, [b"clFinalizeCommandBufferKHR", b"clEnqueueCommandBufferKHR"]
    )
    assert find(handle(device.device.platform), b"clNoSuchFunction") is None
    assert tool.gaps() == []

    buffer, pattern = device.buffer(np.zeros(4, np.float32)), byref(ctypes.c_float(7))
    commands = c_void_p(create(1, byref(handle(device.queue)), None, None))
    sizes = map(c_size_t, (4, 4, 8))
    assert fill(commands, None, handle(buffer), pattern, *sizes, 0, None, None, None) == 0
    assert finalize(commands) == 0
    for _ in range(2):
        assert enqueue(0, None, commands, 0, None, None) == 0
        device.queue.finish()
    assert list(device.read(buffer)) == [0, 7, 7, 0]
    assert extension(b"clReleaseCommandBufferKHR")(commands) == 0
    assert any("2 calls of clEnqueueCommandBufferKHR" in gap for gap in tool.gaps())


def test_an_images_size_is_unknown_until_the_runtime_has_chosen_it(device, listen):
    taken, format = (
        listen("device", "alloc"),
        cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT),
    )
    cl.create_image(device.context, READ_WRITE, format, (4, 4))
    assert [event.data.bytes for event in taken()] == [None, 256]
