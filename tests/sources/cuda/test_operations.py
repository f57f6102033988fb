"""Driver calls that the recording lacks. test_headers.py holds their structures to the headers."""

import ctypes
import itertools

import pytest
from support.nvidia import DRIVER, RESOURCE, STATE, SYNC

from switchboard import Site
from switchboard.sources.cuda._tables import Tables

TABLES = Tables(13)
ROWS = {row.name: row for row in TABLES.domains["driver"]}
CORRELATIONS = itertools.count(1 << 30)


def pointer_to(structure, **fields):
    return ctypes.pointer(TABLES.structures[structure](**fields))


def output(value):
    return ctypes.pointer(ctypes.c_uint64(value))


@pytest.fixture
def call(stand_in, cuda):
    def call(name, result=0, **fields):
        row, correlation = ROWS[name], next(CORRELATIONS)
        symbol = b"f" if "Launch" in name and "Graph" not in name else None
        params = ctypes.byref(row.layout(**fields))
        for site in (0, 1):
            stand_in.lib.api(
                DRIVER, row.id, site, name.encode(), correlation, symbol, params, result
            )

    return call


def test_every_way_to_launch(call, listen):
    taken = listen("device", "launch", site=Site.EXIT)
    shape = {"gridDimX": 1, "gridDimY": 2, "gridDimZ": 3, "sharedMemBytes": 9}
    shape |= {"blockDimX": 4, "blockDimY": 5, "blockDimZ": 6}
    call("cuLaunchCooperativeKernel", f=7, hStream=8, **shape)
    call("cuLaunchKernel_ptsz", f=7, **shape)
    call("cuLaunchKernelEx_ptsz", f=7, config=pointer_to("CUlaunchConfig", hStream=8, **shape))
    launches = [event.data for event in taken()]
    assert [launch.stream for launch in launches] == [8, 2, 8]  # 2 is the thread's own
    assert {(k.kernel, k.runtime, k.grid, k.block, k.shared, k.function) for k in launches} == {
        ("f", "cuda", (1, 2, 3), (4, 5, 6), 9, 7)
    }
    call("cuLaunchHostFunc")
    call("cuLaunchKernelEx", result=1)  # with a null configuration
    assert [event.result for event in taken()] == [1]


def test_a_capture_spreads_through_events_and_ends_everywhere(call, listen):
    taken = listen("device", "launch", site=Site.EXIT)

    def captured():
        for stream in (10, 20, 30):
            call("cuLaunchKernel", hStream=stream)
        return [event.data.stream for event in taken() if event.data.captured]

    call("cuStreamBeginCapture_v2", hStream=30, result=900)
    call("cuStreamBeginCapture_v2", hStream=10)
    assert captured() == [10]
    call("cuEventRecord", hEvent=5, hStream=10)
    call("cuEventRecord", hEvent=6, hStream=20)
    call("cuStreamWaitEvent", hEvent=5, hStream=20)
    call("cuStreamWaitEvent", hEvent=6, hStream=30)
    assert captured() == [10, 20]
    call("cuStreamEndCapture", hStream=10)
    call("cuStreamWaitEvent", hEvent=5, hStream=20)
    assert captured() == []


SIZES = (ctypes.c_size_t * 2)(3, 4)
RECTANGLE = {"WidthInBytes": 8, "Height": 3, "srcHost": 1, "srcDevice": 9, "dstDevice": 2}


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("cuMemcpyHtoD_v2", {"srcHost": 1, "dstDevice": 2, "ByteCount": 5}, (5, 1, 2, "hd", True)),
        (
            "cuMemcpyDtoHAsync_v2",
            {"srcDevice": 1, "dstHost": 2, "ByteCount": 5},
            (5, 1, 2, "dh", False),
        ),
        (
            "cuMemcpyAtoD_v2_ptds",
            {"srcArray": 1, "dstDevice": 2, "ByteCount": 5},
            (5, 1, 2, "dd", True),
        ),
        (
            "cuMemcpyPeerAsync",
            {"srcDevice": 1, "dstDevice": 2, "ByteCount": 5},
            (5, 1, 2, "dd", False),
        ),
        ("cuMemcpyAsync", {"src": 1, "dst": 2, "ByteCount": 5}, (5, 1, 2, "unified", False)),
        (
            "cuMemcpyBatchAsync_v2",
            {"sizes": ctypes.addressof(SIZES), "count": 2},
            (7, 0, 0, "unified", False),
        ),
        (
            "cuMemcpy2D_v2",
            {"pCopy": pointer_to("CUDA_MEMCPY2D", srcMemoryType=1, dstMemoryType=2, **RECTANGLE)},
            (24, 1, 2, "hd", True),
        ),
        (
            "cuMemcpy3DAsync_v2",
            {"pCopy": pointer_to("CUDA_MEMCPY3D", srcMemoryType=4, Depth=2, **RECTANGLE)},
            (48, 9, 2, "unified", False),
        ),
    ],
)
def test_every_kind_of_copy(call, listen, name, fields, expected):
    taken = listen("device", "copy", site=Site.EXIT)
    call(name, **fields)
    ((copy,),) = [[event.data for event in taken()]]
    direction = "unified" if copy.unified else "hd"[copy.from_device] + "hd"[copy.to_device]
    assert (copy.bytes, copy.source, copy.destination, direction, copy.blocking) == expected


@pytest.mark.parametrize(
    ("name", "fields", "size"),
    [
        ("cuMemsetD8Async", {"N": 5, "hStream": 8}, 5),
        ("cuMemsetD32_v2", {"N": 5}, 20),
        ("cuMemsetD2D16Async_ptsz", {"Width": 5, "Height": 3, "dstPitch": 64}, 30),
    ],
)
def test_every_kind_of_fill(call, listen, name, fields, size):
    taken = listen("device", "fill", site=Site.EXIT)
    call(name, dstDevice=9, **fields)
    stream = fields.get("hStream", 2 * name.endswith("ptsz"))
    assert [(e.data.bytes, e.data.destination, e.data.stream) for e in taken()] == [
        (size, 9, stream)
    ]


@pytest.mark.parametrize("queued", [False, True])
def test_the_outputs_of_a_failed_call_are_not_read(run, queued):
    run(f"""
        seen, outputs = [], {{"cuFuncGetName": "name", "cuMemAlloc_v2": "dptr"}}
        note = lambda event: seen.append(getattr(event.data, outputs[event.name]))
        board.attach("cuda")
        board.register("cuda.driver", [*outputs], note, site=Site.EXIT, queued={queued})
        variable = ctypes.c_uint64(8)
        assert app.status("cuFuncGetName", ctypes.byref(variable), None)
        assert app.status("cuMemAlloc_v2", ctypes.byref(variable), 1 << 50)
        app.get("cuFuncGetName", app.load(two))
        assert board.flush() and seen == [None, None, SYMBOL] and variable.value == 8
    """)


def test_a_free_knows_the_size_of_every_kind_of_allocation(call, listen):
    taken = listen("device", "free", site=Site.EXIT)
    call("cuMemAllocPitch_v2", dptr=output(100), pPitch=output(512), WidthInBytes=500, Height=3)
    call("cuMemAllocAsync", dptr=output(200), bytesize=7)
    call("cuMemCreate", handle=output(300), size=8)
    call("cuMemAlloc_v2", dptr=output(400), bytesize=9, result=2)
    call("cuMemFree_v2", dptr=100)
    call("cuMemFreeAsync_ptsz", dptr=200)
    call("cuMemRelease", handle=300)
    call("cuMemFree_v2", dptr=400)
    sizes = [(e.data.address, e.data.bytes) for e in taken() if e.data.runtime == "cuda"]
    assert sizes == [(100, 1536), (200, 7), (300, 8), (400, None)]


def test_a_size_that_the_call_does_not_show_is_unknown(call, listen):
    taken = listen("device", ["copy", "alloc"])
    call("cuMemcpy3DBatchAsync", numOps=2)
    call("cuMemcpyDtoD_v2", ByteCount=0)
    call("cuMemAllocPitch_v2", dptr=output(100), pPitch=output(512), WidthInBytes=500, Height=3)
    assert [event.data.bytes for event in taken()] == [None, None, 0, 0, None, 1536]


def test_resource_sync_and_state_payloads(stand_in, cuda, listen):
    resources, syncs, states = (listen(f"cuda.{name}") for name in ("resource", "sync", "state"))
    for domain, id in [
        (RESOURCE, 1),
        (RESOURCE, 3),
        (RESOURCE, 18),
        (RESOURCE, 21),
        (SYNC, 1),
        (STATE, 1),
    ]:
        stand_in.lib.instant(domain, id, 0, None)
    assert [(e.name, e.data.context, e.data.stream, e.data.graph_exec) for e in resources()] == [
        ("context_created", 0xC0, 0, 0),
        ("stream_created", 0xC0, 0x51, 0),
        ("graphexec_created", 0xC0, 0, 0x62),
        ("stream_attribute_changed", 0xC0, 0x51, 0),
    ]
    assert [(e.name, e.data.stream) for e in syncs()] == [("stream_synchronized", 0x51)]
    assert [(e.name, e.data.result, e.data.message) for e in states()] == [
        ("fatal_error", 999, "it broke")
    ]
