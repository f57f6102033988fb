/* The part of CUPTI's interface that the binding uses, beside what switchboard_cuda.h has. */
#include "switchboard_cuda.h"

enum { SB_DRIVER = 1, SB_RUNTIME = 2, SB_RESOURCE = 3, SB_SYNC = 4, SB_STATE = 6 };

enum {
    SB_CONTEXT_CREATED = 1, SB_CONTEXT_DESTROYING = 2,
    SB_STREAM_CREATED = 3, SB_STREAM_DESTROYING = 4,
    SB_MODULE_LOADED = 6, SB_MODULE_UNLOADING = 7, SB_MODULE_PROFILED = 8,
    SB_FIRST_GRAPH_ID = 9, SB_NODE_CREATED = 13, SB_STREAM_ATTRIBUTE_CHANGED = 21,
    SB_LAST_GRAPH_ID = 23
};

enum { SB_CU_CTX_GET_CURRENT = 304, SB_CUDA_NOT_INITIALIZED = 3, SB_NO_MORE_RECORDS = 12 };

typedef struct {
    uint64_t context, stream;
    const void *descriptor;
} sb_cupti_resource;

typedef struct {
    uint32_t id;
    uint64_t cubin_bytes, cubin;
} sb_cupti_module;

typedef struct {
    uint64_t graph, original_graph, node, original_node;
    uint32_t node_type;
    uint64_t dependency, graph_exec;
} sb_cupti_graph;

enum {
    SB_ACTIVITY_COPY = 1, SB_ACTIVITY_FILL = 2, SB_ACTIVITY_DRIVER = 4, SB_ACTIVITY_KERNEL = 10,
    SB_ACTIVITY_PEER_COPY = 22
};

/* How the activity records begin. Their later versions only add to the end. */
typedef struct {
    uint32_t kind, unused[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream, grid[3], block[3], memory[4], correlation;
    int64_t grid_id;
    const char *name;
    uint64_t unused_too[4], node;
    uint32_t shared_limit, graph;
} sb_cupti_kernel;

typedef struct { /* of a copy or a fill */
    uint32_t kind, unused;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation, flags[2];
    uint64_t unused_too, node;
    uint32_t graph;
} sb_cupti_copy;

typedef struct {
    uint32_t kind, unused;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, ends[4], correlation;
    uint64_t unused_too, node;
    uint32_t graph;
} sb_cupti_peer_copy;

typedef struct {
    size_t size;
    const char *name;
    char *holder;
    size_t holder_size;
    uint8_t shared, padding[7]; /* up to 13.1 it ends before these */
} sb_cupti_subscriber_params;
