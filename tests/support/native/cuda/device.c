/* The driver's two devices, with their contexts, streams and graphs.
 *
 * Work runs as late as CUDA allows: when someone waits for it, or when the queue is full.
 */

enum { QUEUE_LENGTH = 1024 };

struct CUstream_st { int device; uint32_t id; CUgraph capture; };
struct CUgraph_st { work nodes[8]; int count; uint32_t id; };
struct CUgraphExec_st { struct CUgraph_st graph; };

static struct CUstream_st default_streams[] = {{0, 7, NULL}, {1, 7, NULL}};
static work **queue_end = &queue;
static atomic_uint graph_ids;
static atomic_int captures, in_use[2];
static _Thread_local CUstreamCaptureMode capture_mode;
static _Thread_local int in_injection;

atomic_int queued, waits, stalled, ends_spinning, driver_is_silent, ignores_edits;

static void perform(work *job);

static CUstream resolved(CUstream stream) {
    return (uintptr_t)stream <= 2 ? &default_streams[device_of(current_context())] : stream;
}

/* NCCL's guide, "Group Calls": a collective ends only once its other rank has been launched. */
static int waits_for_peer(const work *job) {
    static unsigned ended[2];
    int device = job->stream->device;
    if (!job->symbol || strncmp(job->symbol, "nccl", 4)) return 0;
    int has_peer = ended[!device] > ended[device];
    for (work *other = queue; other; other = other->next)
        has_peer |= other->symbol && !strncmp(other->symbol, "nccl", 4) && other->stream->device != device;
    ended[device] += has_peer;
    return !has_peer;
}

static int never_ends(const work *job) { return job->symbol && strstr(job->symbol, "spin") && !ends_spinning; }

/* A node's handle is its id. An executable graph has clones of the nodes, whose ids its records have:
 * see NVIDIA's sample cuda_graphs_trace. The recording has the order of the callbacks. */
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) {
    return *id = (uintptr_t)node, node ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static uint64_t node_of(const struct CUgraph_st *graph, int at) { return (uint64_t)graph->id << 32 | at; }

static void announce_node(int id, CUgraph graph, int at, CUgraph original) {
    CUpti_GraphData data = {.graph = graph, .originalGraph = original, .node = (CUgraphNode)node_of(graph, at),
                            .originalNode = original ? (CUgraphNode)node_of(original, at) : NULL};
    deliver(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){current_context(), {NULL}, &data}, 0);
}

/* Runs what it can of one stream, or else of one device, or else of both. Whether that was all. */
static int advance(CUstream stream, int device) {
    static uint64_t busy_until[2];
    CUstream blocked[2] = {0};
    pthread_mutex_lock(&device_lock);
    work **link = &queue, *job;
    int is_idle = 1;
    while ((job = *link)) {
        int on = job->stream->device, is_asked = stream ? job->stream == stream : device != !on;
        if (is_asked && (stalled || blocked[on] == job->stream || never_ends(job) || waits_for_peer(job)))
            blocked[on] = job->stream, is_idle = is_asked = 0;
        if (!is_asked) {
            link = &job->next;
            continue;
        }
        if (busy_until[on] > clock_now() + 3600 * 1000000000ull) busy_until[on] = 0; /* of another clock */
        uint64_t start = job->submitted > busy_until[on] ? job->submitted : busy_until[on];
        busy_until[on] = start + job->ns;
        perform(job), end_records(job, start);
        *link = job->next, queued--, free(job);
    }
    queue_end = link;
    pthread_mutex_unlock(&device_lock);
    return is_idle;
}

/* cuStreamBeginCapture: work on a capturing stream becomes a node, and does not run. The recording
 * shows the node's callback inside the launch's. */
static void submit(work job) {
    CUgraph graph = job.stream->capture;
    if (graph) {
        graph->nodes[graph->count++] = job;
        announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, graph, graph->count - 1, NULL);
        return;
    }
    work *kept = memcpy(malloc(sizeof job), &job, sizeof job);
    kept->submitted = clock_now();
    pthread_mutex_lock(&device_lock);
    begin_records(kept, job.stream->device, job.stream->id);
    *queue_end = kept, queue_end = &kept->next;
    pthread_mutex_unlock(&device_lock);
    if (++queued > QUEUE_LENGTH) advance(NULL, -1), hand_back(FULL_ONES);
}

/* cuCtxSynchronize: CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, which also spoils the capture. */
static CUresult wait_for(CUstream stream) {
    if (stream ? stream->capture != NULL : captures > 0) return illegal_calls++, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    waits++;
    while (!advance(stream, device_of(current_context()))) usleep(200);
    return CUDA_SUCCESS;
}

/* cuThreadExchangeStreamCaptureMode: only a relaxed thread may make such calls beside a capture. */
static void potentially_unsafe(void) { illegal_calls += captures && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED; }

/* As NVIDIA's sample cupti_trace_injection describes it. It does not allow CUDA calls there. */
CUresult cuInit(unsigned flags) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (driver_is_started || atomic_exchange(&driver_is_started, 1) || !path) return CUDA_SUCCESS;
    void *tool = dlopen(path, RTLD_NOW);
    in_injection = 1;
    if (tool) ((int (*)(void))dlsym(tool, "InitializeInjection"))();
    return in_injection = 0;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    illegal_calls += in_injection;
    if (!driver_is_started) return CUDA_ERROR_NOT_INITIALIZED;
    if (driver_is_silent) return *context = current_context(), CUDA_SUCCESS;
    BEGIN(cuCtxGetCurrent, NULL, context);
    *context = current_context();
    END(cuCtxGetCurrent, NULL);
}

/* It obeys a callback that changes its arguments unless `ignores_edits`. NVIDIA does not say. */
CUresult cuDriverGetVersion(int *version) {
    BEGIN(cuDriverGetVersion, NULL, version);
    *(ignores_edits ? version : params.driverVersion) = CUDA_VERSION;
    END(cuDriverGetVersion, NULL);
}

CUresult cuGetErrorName(CUresult error, const char **name) { return *name = "CUDA_ERROR", 0; }
CUresult cuDeviceGetCount(int *count) { return *count = 2, driver_is_started ? 0 : CUDA_ERROR_NOT_INITIALIZED; }
CUresult cuDeviceGetName(char *name, int room, CUdevice device) { return strcpy(name, "stand-in"), 0; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return in_use[device]++, *context = CONTEXTS[device], 0; }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return in_use[device]--, 0; }
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) { return *flags = 0, *active = in_use[device] > 0, 0; }
CUresult cuCtxGetDevice(CUdevice *device) { return *device = device_of(current_context()), 0; }
CUresult cuCtxPopCurrent(CUcontext *context) { return *context = context_stack[context_depth--], 0; }

CUresult cuCtxPushCurrent(CUcontext context) {
    if (context != CONTEXTS[device_of(context)]) return CUDA_ERROR_INVALID_CONTEXT;
    return context_stack[++context_depth] = context, CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    void *params = NULL;
    uint32_t correlation = ++correlations;
    CUresult result = CUDA_SUCCESS;
    ANNOUNCE(cuCtxSynchronize, 0, NULL);
    result = wait_for(NULL);
    END(cuCtxSynchronize, NULL);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    static atomic_uint ids = 13;
    *stream = malloc(sizeof **stream);
    **stream = (struct CUstream_st){device_of(current_context()), ids++, NULL};
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) { return 0; }
CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) { return *context = CONTEXTS[resolved(stream)->device], 0; }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) { return *status = resolved(stream)->capture != NULL, 0; }

CUresult cuStreamQuery(CUstream stream) {
    if (resolved(stream)->capture) return illegal_calls++, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    potentially_unsafe(), waits++;
    return advance(resolved(stream), 0) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

/* An event stands for all of its stream's work. */
CUresult cuEventCreate(CUevent *event, unsigned flags) { return *event = malloc(sizeof(CUstream)), 0; }
CUresult cuEventDestroy(CUevent event) { return free(event), 0; }
CUresult cuEventRecord(CUevent event, CUstream stream) { return *(CUstream *)event = resolved(stream), 0; }
CUresult cuEventQuery(CUevent event) { return cuStreamQuery(*(CUstream *)event); }

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *wanted) {
    CUstreamCaptureMode before = capture_mode;
    return capture_mode = *wanted, *wanted = before, CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode how) {
    BEGIN(cuStreamBeginCapture_v2, NULL, stream, how);
    stream->capture = calloc(1, sizeof *stream->capture), captures++;
    stream->capture->id = ++graph_ids;
    END(cuStreamBeginCapture_v2, NULL);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    BEGIN(cuStreamEndCapture, NULL, stream, graph);
    *graph = stream->capture, stream->capture = NULL, captures--;
    END(cuStreamEndCapture, NULL);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *made, CUgraph graph, unsigned long long flags) {
    BEGIN(cuGraphInstantiateWithFlags, NULL, made, graph, flags);
    *made = malloc(sizeof **made);
    (*made)->graph = *graph, (*made)->graph.id = ++graph_ids;
    for (int at = 0; at < graph->count; at++) {
        announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &(*made)->graph, at, NULL);
        announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &(*made)->graph, at, graph);
    }
    END(cuGraphInstantiateWithFlags, NULL);
}

/* "Per-node trace": one callback, and a record for each node, with the call's correlation. */
CUresult cuGraphLaunch(CUgraphExec launched, CUstream stream) {
    BEGIN(cuGraphLaunch, NULL, launched, stream);
    for (int at = 0; at < launched->graph.count; at++) {
        work job = launched->graph.nodes[at];
        job.stream = resolved(stream), job.correlation = correlation;
        job.graph = launched->graph.id, job.node = node_of(&launched->graph, at);
        submit(job);
    }
    END(cuGraphLaunch, NULL);
}

/* An executable graph is a snapshot, so either may be destroyed while the other lives. */
CUresult cuGraphDestroy(CUgraph graph) {
    BEGIN(cuGraphDestroy, NULL, graph);
    for (int at = 0; at < graph->count; at++) announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, graph, at, NULL);
    END(cuGraphDestroy, NULL);
}

CUresult cuGraphExecDestroy(CUgraphExec launched) {
    BEGIN(cuGraphExecDestroy, NULL, launched);
    END(cuGraphExecDestroy, NULL);
}
