/* The part of CUPTI's interface that the binding uses, beside what switchboard_cuda.h has. */
#include "switchboard_cuda.h"

enum { SB_DRIVER = 1, SB_RUNTIME = 2, SB_RESOURCE = 3, SB_SYNC = 4, SB_STATE = 6 };

enum {
    SB_CONTEXT_CREATED = 1, SB_CONTEXT_DESTROYING = 2,
    SB_STREAM_CREATED = 3, SB_STREAM_DESTROYING = 4,
    SB_MODULE_LOADED = 6, SB_MODULE_UNLOADING = 7, SB_MODULE_PROFILED = 8,
    SB_FIRST_GRAPH_ID = 9, SB_STREAM_ATTRIBUTE_CHANGED = 21, SB_LAST_GRAPH_ID = 23
};

enum { SB_CU_CTX_GET_CURRENT = 304, SB_CUDA_NOT_INITIALIZED = 3 };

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

enum { SB_ACTIVITY_COPY = 1, SB_ACTIVITY_KERNEL = 10 };

/* How the activity records begin. Their later versions only add to the end. */
typedef struct {
    uint32_t kind, unused[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream, shape[10], correlation;
    int64_t grid;
    const char *name;
} sb_cupti_kernel;

typedef struct {
    uint32_t kind, unused;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation;
} sb_cupti_copy;

/* As in CUPTI 13.0. What later ones added stays off, so that we are the only subscriber. */
typedef struct {
    size_t size;
    const char *name;
    char *holder;
    size_t holder_size;
} sb_cupti_subscriber_params;
