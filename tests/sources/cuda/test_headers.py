"""Our tables and declarations, against NVIDIA's headers."""

import ctypes
import re
import runpy

import pytest
from support import ROOT, check_cpp, same_offsets
from support.nvidia import header_folders, includes

from switchboard._native.sources.cuda.operations import NodeEvent
from switchboard.sources.cuda import _subscription, _tables

NATIVE = ROOT / "cython_ext/sources/cuda"
PREFIXES = {
    "driver": "CUPTI_DRIVER_TRACE_CBID_",
    "runtime": "CUPTI_RUNTIME_TRACE_CBID_",
    "resource": "CUPTI_CBID_RESOURCE_",
    "sync": "CUPTI_CBID_SYNCHRONIZE_",
    "state": "CUPTI_CBID_STATE_",
}
pytestmark = pytest.mark.parametrize("major", [12, 13])


def activity_header(major):
    return (header_folders(major)[0] / "cupti_activity.h").read_text()


def same_layout(name, layout):
    yield f"static_assert(sizeof({name}) == {ctypes.sizeof(layout)});"
    yield from same_offsets(name, layout)
    for field in layout._outputs_:
        size = ctypes.sizeof(dict(layout._fields_)[field]._type_)
        yield f"static_assert(sizeof(*{name}::{field}) == {size});"


def test_every_id_size_and_offset(major):
    tables, lines = _tables.Tables(major), ["#include <all_params.h>"]
    for name, layout in tables.structures.items():
        lines += same_layout(name, layout)
    for domain, rows in tables.domains.items():
        lines.append(f"static_assert({PREFIXES[domain]}SIZE == {len(rows) + 1});")
        for row in rows:
            constant = PREFIXES[domain] + (row.cupti_name or row.name.upper())
            lines.append(f"static_assert({constant} == {row.id});")
            if row.cupti_name and row.layout._fields_:
                lines += same_layout(f"{row.cupti_name}_params", row.layout)
    assert len(lines) > 5000
    check_cpp(lines, *includes(major), f"-I{NATIVE}/interop")


@pytest.mark.slow
def test_the_tables_are_what_the_script_writes(major):
    generate = runpy.run_path(str(NATIVE / "generate_tables.py"))["generate"]
    table = (ROOT / f"switchboard/sources/cuda/cuda{major}.json").read_text()
    assert generate(header_folders(major)) == (major, table)


def test_our_own_declarations(major):
    pairs = {
        ("sb_cupti_call", "CUpti_CallbackData"): "site=callbackSite function_name=functionName "
        "params=functionParams result=functionReturnValue symbol=symbolName context=context "
        "context_uid=contextUid correlation_data=correlationData correlation=correlationId",
        ("sb_cupti_resource", "CUpti_ResourceData"): "context=context stream=resourceHandle "
        "descriptor=resourceDescriptor",
        ("sb_cupti_module", "CUpti_ModuleResourceData"): "id=moduleId cubin_bytes=cubinSize "
        "cubin=pCubin",
        ("sb_cupti_graph", "CUpti_GraphData"): "graph=graph original_graph=originalGraph node=node "
        "original_node=originalNode node_type=nodeType dependency=dependency graph_exec=graphExec",
    }
    places = "start=start end=end device=deviceId context=contextId stream=streamId "
    places += "correlation=correlationId graph=graphId node=graphNodeId"
    for ours, (kind, first, more) in [  # the first is CUDA 12.0's
        ("kernel", ("Kernel", 9, "name=name grid[0]=gridX block[2]=blockZ grid_id=gridId")),
        ("copy", ("Memcpy", 5, "bytes=bytes")),
        ("copy", ("Memset", 4, "bytes=bytes")),
        ("peer_copy", ("MemcpyPtoP", 4, "bytes=bytes")),
    ]:
        versions = re.findall(rf"}} CUpti_Activity{kind}(\d+);", activity_header(major))
        for version in range(first, max(map(int, versions)) + 1):
            pairs[f"sb_cupti_{ours}", f"CUpti_Activity{kind}{version}"] = f"{places} {more}"
    if major == 13:
        pairs["sb_cupti_subscriber_params", "CUpti_SubscriberParams"] = (
            "size=structSize name=subscriberName holder=oldSubscriberName "
            "holder_size=oldSubscriberSize shared=allowMultipleSubscribers padding=padding"
        )
    constants = {
        "SB_ACTIVITY_COPY": "CUPTI_ACTIVITY_KIND_MEMCPY",
        "SB_ACTIVITY_KERNEL": "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL",
        "SB_ACTIVITY_FILL": "CUPTI_ACTIVITY_KIND_MEMSET",
        "SB_ACTIVITY_PEER_COPY": "CUPTI_ACTIVITY_KIND_MEMCPY2",
        "SB_ACTIVITY_DRIVER": "CUPTI_ACTIVITY_KIND_DRIVER",
        "SB_NO_MORE_RECORDS": "CUPTI_ERROR_MAX_LIMIT_REACHED",
        "SB_NODE_CREATED": "CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED",
        int(NodeEvent.NODE_DESTROYING): "CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING",
        int(NodeEvent.NODE_CLONED): "CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED",
        "SB_DRIVER": "CUPTI_CB_DOMAIN_DRIVER_API",
        "SB_RUNTIME": "CUPTI_CB_DOMAIN_RUNTIME_API",
        "SB_RESOURCE": "CUPTI_CB_DOMAIN_RESOURCE",
        "SB_SYNC": "CUPTI_CB_DOMAIN_SYNCHRONIZE",
        "SB_STATE": "CUPTI_CB_DOMAIN_STATE",
        "SB_CU_CTX_GET_CURRENT": "CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent",
        "SB_CUDA_NOT_INITIALIZED": "CUDA_ERROR_NOT_INITIALIZED",
        "SB_FIRST_GRAPH_ID": "CUPTI_CBID_RESOURCE_GRAPH_CREATED",
        _subscription._HELD: "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED",
        _subscription._INVALID_PARAMETER: "CUPTI_ERROR_INVALID_PARAMETER",
        "sizeof(sb_cupti_call)": "sizeof(CUpti_CallbackData)",
    }
    lines = ["#include <cupti.h>", "#include <cupti_abi.h>"]
    lines += [f"static_assert((long){a} == (long){b});" for a, b in constants.items()]
    for (ours, theirs), fields in pairs.items():
        for a, b in (field.split("=") for field in fields.split()):
            lines.append(f"static_assert(offsetof({ours}, {a}) == offsetof({theirs}, {b}));")
            lines.append(f"static_assert(sizeof({ours}::{a}) == sizeof({theirs}::{b}));")
    lines += same_offsets("sb_cuda_resource", _tables.Resource)
    lines += same_offsets("CUpti_SynchronizeData", _tables.Sync)
    check_cpp(lines, *includes(major), f"-I{NATIVE}")
