"""A real PyTorch program's callbacks on an H100, replayed through the binding."""

import ctypes
import gzip
import itertools
import json
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import TESTS
from support.nvidia import DRIVER, RESOURCE, RUNTIME, SYNC

from switchboard import ALL, CHandler, Site

DOMAINS = {
    DRIVER: "cuda.driver",
    RUNTIME: "cuda.runtime",
    RESOURCE: "cuda.resource",
    SYNC: "cuda.sync",
}
BEGIN_CAPTURE, END_CAPTURE, GRAPH_LAUNCH = 539, 497, 514


@pytest.fixture(scope="module")
def recording():
    with gzip.open(TESTS / "data/cupti-h100.jsonl.gz") as lines:
        records = [record for record in map(json.loads, lines) if record["domain"] in DOMAINS]
    # The recording lacks the stream of the capture calls. It is that of the launches between them.
    begin, end = (
        [at for at, r in enumerate(records) if (r["domain"], r["cbid"]) == (DRIVER, id)]
        for id in (BEGIN_CAPTURE, END_CAPTURE)
    )
    captured = [record for record in records[begin[1] : end[0]] if "grid" in record]
    for record in captured:
        record["captured"] = True
    for at in begin + end:
        records[at]["stream"] = captured[0]["stream"]
    return records


@pytest.fixture
def replay(stand_in, cuda, recording):
    def send(records):
        for r in records:
            if "site" not in r:
                size = ctypes.c_size_t(r.get("cubin_bytes", 0))
                stand_in.lib.instant(r["domain"], r["cbid"], r.get("module", 0), size)
                continue
            facts = [*r.get("grid", [0] * 3), *r.get("block", [0] * 3)]
            facts += [r.get(name, 0) for name in ("shared", "stream", "bytes", "address")]
            stand_in.lib.replay(
                *(r["domain"], r["cbid"], r["site"], r["name"].encode(), r["correlation"]),
                r["symbol"].encode() if r.get("symbol") else None,
                *((ctypes.c_uint64 * 10)(*facts), r.get("result", 0)),
            )

    def replay():
        with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
            for thread, records in itertools.groupby(recording, lambda record: record["thread"]):
                (second if thread else first).submit(send, list(records)).result()

    return replay


def driver_exits(recording, *names):
    return [r for r in recording if r["domain"] == DRIVER and r["site"] and r["name"] in names]


@pytest.mark.parametrize("queued", [False, True])
def test_every_callback_arrives_in_order_by_name(board, tool, replay, recording, queued):
    seen = []

    def note(event):
        is_call = event.site is not Site.INSTANT
        call = (event.name, event.site is Site.EXIT, event.correlation) if is_call else ()
        seen.append((event.domain, event.id, *call))
        assert event.data._asdict() is not None

    for domain in DOMAINS.values():
        tool.register(domain, ALL, note, queued=queued)
    replay()
    assert board.flush()
    assert len(seen) > 23_000 and seen == [
        (
            DOMAINS[r["domain"]],
            r["cbid"],
            *(r[k] for k in ("name", "site", "correlation") if k in r),
        )
        for r in recording
    ]


def test_c_handlers_get_every_pair(tool, replay, recording, native):
    counts = (ctypes.c_long * 3)()
    for domain in ("cuda.driver", "cuda.runtime"):
        tool.register(domain, ALL, CHandler(native.lib.check_pairs, counts))
    replay()
    sites = Counter(record.get("site") for record in recording)
    assert list(counts) == [sites[0], sites[1], 0]


def test_arguments_and_results_are_read_by_name(listen, replay, recording):
    launches = listen("cuda.driver", "cuLaunchKernel*", site=Site.EXIT)
    allocations = listen("cuda.driver", "cuMemAlloc_v2")
    modules = listen("cuda.resource", "module_loaded")
    replay()
    grids = [getattr(e.data, "config", e.data).gridDimX for e in launches()]
    assert grids == [r["grid"][0] for r in recording if "grid" in r and r["site"]]
    assert [(e.data.bytesize, e.data.dptr, e.result) for e in allocations()] == [
        (r["bytes"], r.get("address"), r.get("result")) for r in recording if "bytes" in r
    ]
    assert [(e.data.module, e.data.cubin_bytes) for e in modules()] == [
        (r["module"], r["cubin_bytes"]) for r in recording if r["cbid"] == 6 and "module" in r
    ]


def test_device_has_each_launch_once(listen, replay, recording):
    taken = listen("device", "launch", site=Site.EXIT)
    listen("cuda.runtime")  # whose launches must not count again
    replay()
    events = taken()
    expected = driver_exits(recording, "cuLaunchKernel", "cuLaunchKernelEx", "cuGraphLaunch")
    assert [event.correlation for event in events] == [r["correlation"] for r in expected]
    first = events[0].data.index
    assert [event.data.index for event in events] == list(range(first, first + 263))
    assert [(e.data.graph, e.data.captured) for e in events] == [
        (r["cbid"] == GRAPH_LAUNCH, "captured" in r) for r in expected
    ]
    kernels = [event.data for event in events if not event.data.graph]
    expected = [record for record in expected if "grid" in record]
    assert [(list(k.grid), list(k.block), k.shared, k.stream) for k in kernels] == [
        (r["grid"], r["block"], r["shared"], r["stream"]) for r in expected
    ]
    symbols = "\n".join(record["symbol"] for record in expected)
    names = subprocess.check_output(["c++filt", "--no-verbose"], input=symbols, text=True)
    assert [kernel.kernel for kernel in kernels] == names.splitlines()
    assert "double" in names.splitlines()  # Triton's, which has no runtime call around it


def test_device_has_the_other_operations(listen, replay, recording):
    taken = listen("device", ALL)
    replay()
    events = [e for e in taken() if e.site is not Site.ENTER and e.data.runtime == "cuda"]
    counts = Counter(event.name for event in events)
    assert counts == {
        "launch": 263,
        "copy": len(driver_exits(recording, "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoDAsync_v2")),
        "sync": len(driver_exits(recording, "cuStreamSynchronize", "cuCtxSynchronize_v2")),
        "fill": 6,
        "alloc": 19,
        "free": 1,  # two more are of a null pointer
        "context_created": 1,
        "module_loaded": 30,
    }
    sizes, expected = {}, []
    for r in driver_exits(recording, "cuMemAlloc_v2", "cuMemFree_v2"):
        if r["address"] == 0:
            continue
        sizes[r["address"]] = r.get("bytes") or sizes[r["address"]]
        expected.append(("alloc" if "bytes" in r else "free", r["address"], sizes[r["address"]]))
    memory = [event for event in events if event.name in ("alloc", "free")]
    assert [(e.name, e.data.address, e.data.bytes) for e in memory] == expected
