/* Callbacks and records that a test asks for by name, with no driver call behind them. */

/* A kernel if there is a symbol, else a copy. Each takes a microsecond. */
void run_on_device(uint32_t correlation, const char *symbol, uint64_t bytes) {
    if (!kinds) return;
    submit((work){
        .kind = symbol ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL : CUPTI_ACTIVITY_KIND_MEMCPY,
        .stream = &default_streams[device_of(context_in_callbacks())], .correlation = correlation,
        .symbol = symbol, .bytes = bytes, .grid = {4, 1, 1}, .block = {32, 1, 1}, .ns = 1000});
}

void instant(int domain, int id, uint32_t module, size_t cubin_bytes) {
    CUpti_ModuleResourceData code = {module, cubin_bytes, "cubin"};
    CUpti_GraphData graph = {.graph = (CUgraph)0x61, .graphExec = (CUgraphExec)0x62};
    CUpti_StreamAttrData attribute = {.stream = (CUstream)0x51};
    CUpti_ResourceData resource = {CONTEXTS[1], {(CUstream)0x51}, GARBAGE};
    CUpti_SynchronizeData sync = {CONTEXTS[1], (CUstream)0x51};
    CUpti_StateData state = {.notification = {CUPTI_ERROR_UNKNOWN, "it broke"}};
    if (id >= CUPTI_CBID_RESOURCE_MODULE_LOADED) resource.resourceDescriptor = &code;
    if (id >= CUPTI_CBID_RESOURCE_GRAPH_CREATED) resource.resourceDescriptor = &graph;
    if (id == CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED) resource.resourceDescriptor = &attribute;
    deliver(domain, id, domain == CUPTI_CB_DOMAIN_RESOURCE ? (void *)&resource
                        : domain == CUPTI_CB_DOMAIN_STATE ? (void *)&state : (void *)&sync, 0);
}

typedef struct { uint64_t grid[3], block[3], shared, stream, bytes, address; } facts;

/* One recorded API callback. Arguments that the recording lacks are zero. */
void replay(int domain, int id, int site, const char *name, uint32_t correlation,
            const char *symbol, const facts *f, int result) {
    CUstream stream = (CUstream)f->stream;
    CUdeviceptr address = site == CUPTI_API_EXIT ? f->address : 0xBAD;
    CUlaunchConfig config = {f->grid[0], f->grid[1], f->grid[2], f->block[0], f->block[1],
                             f->block[2], f->shared, stream, NULL, 0};
    union {
        char zeros[512];
        cuLaunchKernel_params launch;
        cuLaunchKernelEx_params launch_ex;
        cuMemAlloc_v2_params alloc;
        cuMemFree_v2_params free;
        cuStreamBeginCapture_v2_params capture;
    } params = {{0}};
    switch (domain == CUPTI_CB_DOMAIN_DRIVER_API ? id : 0) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
        params.launch = (cuLaunchKernel_params){
            NULL, f->grid[0], f->grid[1], f->grid[2], f->block[0], f->block[1], f->block[2],
            f->shared, stream, GARBAGE, GARBAGE};
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx: params.launch_ex.config = &config; break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2:
        params.alloc = (cuMemAlloc_v2_params){&address, f->bytes};
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2: params.free.dptr = f->address; break;
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture: params.capture.hStream = stream; break;
    }
    api(domain, id, site, name, correlation, symbol, &params, result);
}

/* cudaLaunchKernel, with the driver's launch inside it. */
void launch(long count) {
    cudaLaunchKernel_v7000_params runtime = {.gridDim = {4, 1, 1}, .blockDim = {32, 1, 1}};
    cuLaunchKernel_params driver = {NULL, 4, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL};
    const char *symbol = "_Z5scalePfi";
    cuInit(0); /* as the runtime does at its first call */
    while (count--) {
        uint32_t correlation = ++correlations;
        api(2, 211, 0, "cudaLaunchKernel", correlation, symbol, &runtime, 0);
        api(1, 307, 0, "cuLaunchKernel", correlation, symbol, &driver, 0);
        run_on_device(correlation, symbol, 0);
        api(1, 307, 1, "cuLaunchKernel", correlation, symbol, &driver, 0);
        api(2, 211, 1, "cudaLaunchKernel", correlation, symbol, &runtime, 0);
    }
}

/* PyTorch's caching allocator, which calls CUDA under a lock that other threads take with the GIL. */
static pthread_mutex_t allocator = PTHREAD_MUTEX_INITIALIZER;

void launch_under_lock(void) {
    pthread_mutex_lock(&allocator);
    launch(1);
    pthread_mutex_unlock(&allocator);
}
