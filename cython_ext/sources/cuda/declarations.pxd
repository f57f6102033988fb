# External declarations. Those of CUPTI are our own, so that building needs no CUDA;
# tests/sources/cuda/test_headers.py holds them against the real headers.
from libc.stdint cimport uint32_t, uint64_t, uint8_t


cdef extern from "sources/cuda/cupti_abi.h" nogil:
    enum:
        SB_ACTIVITY_COPY, SB_ACTIVITY_FILL, SB_ACTIVITY_DRIVER, SB_ACTIVITY_KERNEL
        SB_ACTIVITY_PEER_COPY, SB_NO_MORE_RECORDS, SB_NODE_CREATED
        SB_DRIVER, SB_RUNTIME, SB_RESOURCE, SB_SYNC, SB_STATE
        SB_CONTEXT_CREATED, SB_CONTEXT_DESTROYING, SB_MODULE_LOADED, SB_MODULE_UNLOADING
        SB_MODULE_PROFILED, SB_FIRST_GRAPH_ID, SB_STREAM_ATTRIBUTE_CHANGED, SB_LAST_GRAPH_ID
        SB_STREAM_CREATED, SB_STREAM_DESTROYING, SB_CU_CTX_GET_CURRENT, SB_CUDA_NOT_INITIALIZED

    ctypedef struct sb_cupti_resource:
        uint64_t context, stream
        const void *descriptor

    ctypedef struct sb_cupti_module:
        uint32_t id
        uint64_t cubin_bytes, cubin

    ctypedef struct sb_cupti_graph:
        uint64_t graph, original_graph, node, original_node
        uint32_t node_type
        uint64_t dependency, graph_exec

    ctypedef struct sb_cupti_kernel:
        uint32_t kind, device, context, stream, correlation, graph
        uint32_t grid[3]
        uint32_t block[3]
        uint64_t start, end, node, grid_id
        const char *name

    ctypedef struct sb_cupti_copy:
        uint32_t device, context, stream, correlation, graph
        uint64_t bytes, start, end, node

    ctypedef struct sb_cupti_peer_copy:
        uint32_t correlation, graph
        uint64_t node

    ctypedef struct sb_cupti_subscriber_params:
        size_t size
        const char *name
        char *holder
        size_t holder_size
        uint8_t shared

    ctypedef struct sb_cuda_resource:
        uint64_t context, stream, module, cubin, cubin_bytes
        uint64_t graph, original_graph, node, original_node, node_type, dependency, graph_exec
        uint64_t descriptor

    ctypedef struct sb_cupti_data:
        uint32_t domain
        const void *cbdata

    ctypedef struct sb_cupti_call:
        uint32_t site
        const char *function_name
        const char *params
        void *result
        const char *symbol
        void *context
        uint32_t correlation
