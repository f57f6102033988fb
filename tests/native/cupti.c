/* Stands in for libcupti where there is no GPU, and is compiled against NVIDIA's headers.
 *
 * As the real one does, it has one subscriber, makes handles stale at a finalize, delivers only
 * what is enabled, and leaves garbage in what its manual calls invalid.
 */
#define _GNU_SOURCE
#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION CUPTI_API_VERSION
#endif

enum { DOMAINS = 7, IDS = 2048, NEWER_ID = 2000 };
#define GARBAGE ((void *)8)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(CUpti_CallbackFunc) callback;
static uintptr_t handles;
static char holder[64];
static atomic_char enabled[DOMAINS][IDS];
static atomic_int in_callbacks;
static atomic_uint correlations;
static _Thread_local int in_exit, depth;

/* For tests to read and set. */
atomic_uintptr_t handle;
atomic_int finalizations, unsafe_finalizations, initialized, enable_waits, driver_is_silent, kinds;

int is_enabled(int domain, int id) { return enabled[domain][id]; }

static int known(CUpti_CallbackDomain domain, uint32_t id) {
    uint32_t sizes[] = {0, CUPTI_DRIVER_TRACE_CBID_SIZE, CUPTI_RUNTIME_TRACE_CBID_SIZE,
                        CUPTI_CBID_RESOURCE_SIZE, CUPTI_CBID_SYNCHRONIZE_SIZE, 0, CUPTI_CBID_STATE_SIZE};
    return (id > 0 && id < sizes[domain]) || id == NEWER_ID;
}

static int is_stale(CUpti_SubscriberHandle given) { return !given || (uintptr_t)given != handle; }

static void drop_subscriber(void) {
    for (int domain = 0; domain < DOMAINS; domain++)
        for (int id = 0; id < IDS; id++) enabled[domain][id] = 0;
    handle = 0;
}

static CUptiResult subscribe(CUpti_SubscriberHandle *out, CUpti_CallbackFunc function,
                             const char *name, char *old, size_t room) {
    CUptiResult result = CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    pthread_mutex_lock(&mutex);
    if (!handle) {
        *out = (CUpti_SubscriberHandle)(handle = ++handles);
        callback = function;
        snprintf(holder, sizeof holder, "%s", name ? name : "");
        initialized = 1;
        result = CUPTI_SUCCESS;
    } else if (old) {
        snprintf(old, room, "%s", holder);
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

CUptiResult cuptiGetVersion(uint32_t *version) { return *version = VERSION, CUPTI_SUCCESS; }

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    return *text = result ? "CUPTI_ERROR" : "CUPTI_SUCCESS", CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *out, CUpti_CallbackFunc function, void *user) {
    return (void)user, subscribe(out, function, NULL, NULL, 0);
}

#if CUPTI_API_VERSION >= 130000
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *out, CUpti_CallbackFunc function, void *user,
                              CUpti_SubscriberParams *p) {
    return (void)user, subscribe(out, function, p->subscriberName, p->oldSubscriberName, p->oldSubscriberSize);
}
#endif

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle given) {
    if (is_stale(given)) return CUPTI_ERROR_INVALID_PARAMETER;
    drop_subscriber();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void) {
    finalizations++;
    if (!in_exit) unsafe_finalizations++;
    drop_subscriber();
    initialized = 0;
    kinds = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackState(uint32_t *state, CUpti_SubscriberHandle given,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (is_stale(given) || !known(domain, id)) return CUPTI_ERROR_INVALID_PARAMETER;
    return *state = enabled[domain][id], CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle given,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (is_stale(given) || !known(domain, id)) return CUPTI_ERROR_INVALID_PARAMETER;
    while (enable_waits && in_callbacks) usleep(100);
    enabled[domain][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle given, CUpti_CallbackDomain domain) {
    if (is_stale(given)) return CUPTI_ERROR_INVALID_PARAMETER;
    for (int id = 0; id < IDS; id++) enabled[domain][id] = on && known(domain, id);
    return CUPTI_SUCCESS;
}

/* ---- Activity records: kept until a flush, and timed by a clock that is not the host's ---- */

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif
typedef union { kernel_record kernel; CUpti_ActivityMemcpy6 copy; } activity;

static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc return_buffer;
static activity activities[1024];
static size_t activity_count;

CUptiResult cuptiGetTimestamp(uint64_t *time) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return *time = now.tv_sec * 1000000000ull + now.tv_nsec, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    return request_buffer = request, return_buffer = complete, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    kinds |= 1 << kind;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    kinds &= ~(1 << kind);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t filled, CUpti_Activity **record) {
    *record = (CUpti_Activity *)(*record ? (uint8_t *)*record + sizeof(activity) : buffer);
    return (uint8_t *)*record < buffer + filled ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    uint8_t *buffer;
    size_t size, most, filled;
    if (!activity_count) return (void)flags, CUPTI_SUCCESS;
    request_buffer(&buffer, &size, &most);
    pthread_mutex_lock(&mutex);
    memcpy(buffer, activities, filled = activity_count * sizeof(activity));
    activity_count = 0;
    pthread_mutex_unlock(&mutex);
    return_buffer(NULL, 0, buffer, size, filled);
    return CUPTI_SUCCESS;
}

/* A kernel if there is a symbol, else a copy. Each takes a microsecond, on device 1's stream 7. */
void run_on_device(uint32_t correlation, const char *symbol, uint64_t bytes) {
    CUpti_ActivityKind kind = symbol ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL : CUPTI_ACTIVITY_KIND_MEMCPY;
    uint64_t now;
    if (!(kinds & 1 << kind)) return;
    cuptiGetTimestamp(&now);
#define WHEN_AND_WHERE .kind = kind, .start = now, .end = now + 1000, .deviceId = 1, .streamId = 7
    activity record = {.copy = {WHEN_AND_WHERE, .correlationId = correlation, .bytes = bytes}};
    if (symbol) record.kernel = (kernel_record){WHEN_AND_WHERE, .correlationId = correlation, .name = symbol};
    pthread_mutex_lock(&mutex);
    if (activity_count < sizeof activities / sizeof *activities) activities[activity_count++] = record;
    pthread_mutex_unlock(&mutex);
}

/* ---- Making callbacks ---- */

static void deliver(int domain, int id, const void *data, int is_exit) {
    int outer = in_exit;
    if (!enabled[domain][id]) return;
    in_exit = is_exit;
    if (enable_waits) in_callbacks++;
    callback(NULL, (CUpti_CallbackDomain)domain, id, data);
    if (enable_waits) in_callbacks--;
    in_exit = outer;
}

void api(int domain, int id, int site, const char *name, uint32_t correlation, const char *symbol,
         const void *params, int result) {
    static _Thread_local uint64_t correlation_data[8];
    if (site == CUPTI_API_ENTER) correlation_data[depth++ % 8] = 0xBAD;
    CUpti_CallbackData data = {
        .callbackSite = site, .functionName = name, .functionParams = params,
        .functionReturnValue = site == CUPTI_API_EXIT ? &result : GARBAGE,
        .symbolName = symbol ? symbol : GARBAGE, .context = (CUcontext)0xC0, .contextUid = 1,
        .correlationData = &correlation_data[(depth - 1) & 7], .correlationId = correlation,
    };
    deliver(domain, id, &data, site == CUPTI_API_EXIT);
    if (site == CUPTI_API_EXIT) depth--;
}

void instant(int domain, int id, uint32_t module, size_t cubin_bytes) {
    CUpti_ModuleResourceData code = {module, cubin_bytes, "cubin"};
    CUpti_GraphData graph = {.graph = (CUgraph)0x61, .graphExec = (CUgraphExec)0x62};
    CUpti_StreamAttrData attribute = {.stream = (CUstream)0x51};
    CUpti_ResourceData resource = {(CUcontext)0xC0, {(CUstream)0x51}, GARBAGE};
    CUpti_SynchronizeData sync = {(CUcontext)0xC0, (CUstream)0x51};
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

/* This library is also loaded as libcuda.so.1. */
CUresult cuCtxGetCurrent(CUcontext *context) {
    cuCtxGetCurrent_params params = {context};
    uint32_t correlation = ++correlations;
    *context = NULL;
    for (int site = 0; site < 2 && !driver_is_silent; site++)
        api(1, CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent, site, "cuCtxGetCurrent", correlation, NULL, &params, 0);
    return CUDA_SUCCESS;
}
