/* CUPTI's subscribers and their callbacks. What its headers call invalid holds garbage. */

enum { DOMAINS = 7, IDS = 2048, NEWER_ID = 2000, SUBSCRIBERS = 2 };
enum { UNDECIDED, V1, V2_ALONE, V2_SHARED };
#define REFUSED CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED

typedef struct {
    atomic_uintptr_t handle;
    _Atomic(CUpti_CallbackFunc) callback;
    char name[64];
    atomic_char enabled[DOMAINS][IDS];
} subscriber;

static pthread_mutex_t subscribing = PTHREAD_MUTEX_INITIALIZER;
static subscriber subscribers[SUBSCRIBERS];
static uintptr_t handles;
static atomic_int mode, in_callbacks;
static atomic_uint correlations;
static _Thread_local int in_exit, in_resource_callback, depth;

atomic_uintptr_t handle; /* of any subscriber, or 0 */
atomic_int initialized, finalizations, unsafe_finalizations, finalizing_threads, threads_awaited;
atomic_int enable_waits, driver_is_old, uses_before_cuda, driver_is_started;

static void drop_activities(int subscriber);
static void record_call(int id, uint32_t correlation);
static int has_work_or_records(void);

int is_enabled(int domain, int id) {
    return subscribers[0].enabled[domain][id] || subscribers[1].enabled[domain][id];
}

/* "Dynamic Attach and Detach": any call initializes CUPTI, also after a finalize. */
static void initialize(void) {
    initialized = 1;
    uses_before_cuda += !driver_is_started;
}

static int known(CUpti_CallbackDomain domain, uint32_t id) {
    uint32_t sizes[] = {0, CUPTI_DRIVER_TRACE_CBID_SIZE, CUPTI_RUNTIME_TRACE_CBID_SIZE,
                        CUPTI_CBID_RESOURCE_SIZE, CUPTI_CBID_SYNCHRONIZE_SIZE, 0, CUPTI_CBID_STATE_SIZE};
    return (id > 0 && id < sizes[domain]) || id == NEWER_ID;
}

/* Or -1. cuptiFinalize: "old subscriber handles are invalid". */
static int index_of(CUpti_SubscriberHandle given) {
    initialize();
    for (int at = 0; given && at < SUBSCRIBERS; at++)
        if (subscribers[at].handle == (uintptr_t)given) return at;
    return -1;
}

static void drop_subscriber(int at) {
    for (int domain = 0; domain < DOMAINS; domain++)
        for (int id = 0; id < IDS; id++) subscribers[at].enabled[domain][id] = 0;
    subscribers[at].handle = 0;
    drop_activities(at);
    if (!(handle = subscribers[!at].handle)) mode = UNDECIDED;
}

/* "Enabling Multiple Subscribers": the first decides, and the others must ask for the same.
 * "Overview": sharing needs driver r610. */
static CUptiResult subscribe(CUpti_SubscriberHandle *out, CUpti_CallbackFunc function, int asked,
                             const char *name, char *old, size_t room) {
    initialize();
    pthread_mutex_lock(&subscribing);
    int at = subscribers[0].handle != 0;
    int fits = (!handle || (asked == V2_SHARED && mode == V2_SHARED)) && !subscribers[at].handle &&
               !(asked == V2_SHARED && driver_is_old);
    if (old && handle) snprintf(old, room, "%s", subscribers[!subscribers[0].handle].name);
    if (fits) {
        subscribers[at].callback = function;
        snprintf(subscribers[at].name, sizeof subscribers[at].name, "%s", name ? name : "");
        *out = (CUpti_SubscriberHandle)(handle = subscribers[at].handle = ++handles);
        mode = asked;
    }
    pthread_mutex_unlock(&subscribing);
    return fits ? CUPTI_SUCCESS : REFUSED;
}

CUptiResult cuptiGetVersion(uint32_t *version) { return initialize(), *version = VERSION, CUPTI_SUCCESS; }

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    return *text = result ? "CUPTI_ERROR" : "CUPTI_SUCCESS", CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *out, CUpti_CallbackFunc function, void *user) {
    return subscribe(out, function, V1, NULL, NULL, 0);
}

#if VERSION >= 130000
/* CUpti_SubscriberParams has 32 bytes in 13.0, and 40 from 13.2 on. */
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *out, CUpti_CallbackFunc function, void *user,
                              CUpti_SubscriberParams *p) {
    int is_long = VERSION >= 130200 && p->structSize == CUpti_SubscriberParams_STRUCT_SIZE;
    if (!is_long && p->structSize != 32) return CUPTI_ERROR_INVALID_PARAMETER;
    int asked = !HAS_V2 ? V1 : is_long && p->allowMultipleSubscribers ? V2_SHARED : V2_ALONE;
    return subscribe(out, function, asked, p->subscriberName, p->oldSubscriberName, p->oldSubscriberSize);
}
#endif

#if HAS_V2
/* "This API itself does not load the CUPTI library". */
CUptiResult cuptiIsTracingSessionRunning(uint8_t *is_running) { return *is_running = initialized, 0; }
#endif

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle given) {
    pthread_mutex_lock(&subscribing);
    int at = index_of(given);
    if (at >= 0) drop_subscriber(at);
    pthread_mutex_unlock(&subscribing);
    return at < 0 ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

/* cuptiFinalize: threads that reach an exit callback enter it, so that CUPTI can coordinate them.
 * Elsewhere the client must synchronize and flush first. It does nothing beside a second subscriber.
 */
CUptiResult cuptiFinalize(void) {
    finalizing_threads++;
    for (int tries = 0; finalizing_threads < threads_awaited && tries < 30000; tries++) usleep(1000);
    pthread_mutex_lock(&subscribing);
    if (initialized && !(subscribers[0].handle && subscribers[1].handle)) {
        finalizations++;
        unsafe_finalizations += !in_exit && has_work_or_records();
        drop_subscriber(0), drop_subscriber(1);
        initialized = 0;
    }
    pthread_mutex_unlock(&subscribing);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackState(uint32_t *state, CUpti_SubscriberHandle given,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    int at = index_of(given);
    if (at < 0 || !known(domain, id)) return CUPTI_ERROR_INVALID_PARAMETER;
    return *state = subscribers[at].enabled[domain][id], CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle given,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    int at = index_of(given);
    if (at < 0 || !known(domain, id)) return CUPTI_ERROR_INVALID_PARAMETER;
    while (enable_waits && in_callbacks) usleep(100);
    subscribers[at].enabled[domain][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle given, CUpti_CallbackDomain domain) {
    int at = index_of(given);
    if (at < 0) return CUPTI_ERROR_INVALID_PARAMETER;
    for (int id = 0; id < IDS; id++) subscribers[at].enabled[domain][id] = on && known(domain, id);
    return CUPTI_SUCCESS;
}

/* cuptiGetDeviceId "may be called from within callback functions". */
CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *id) { return *id = device_of(context), 0; }
CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id) { return *id = 11 + device_of(context), 0; }

static void deliver(int domain, int id, const void *data, int is_exit) {
    for (subscriber *each = subscribers; each < subscribers + SUBSCRIBERS; each++) {
        if (!each->enabled[domain][id]) continue;
        int was_exit = in_exit, was_resource = in_resource_callback, counts = enable_waits;
        in_exit = is_exit, in_resource_callback = domain > CUPTI_CB_DOMAIN_RUNTIME_API;
        if (counts) in_callbacks++;
        each->callback(NULL, (CUpti_CallbackDomain)domain, id, data);
        if (counts) in_callbacks--;
        in_exit = was_exit, in_resource_callback = was_resource;
    }
}

void api(int domain, int id, int site, const char *name, uint32_t correlation, const char *symbol,
         const void *params, int result) {
    static _Thread_local uint64_t correlation_data[8];
    if (site == CUPTI_API_ENTER) correlation_data[depth++ % 8] = 0xBAD;
    CUpti_CallbackData data = {
        .callbackSite = site, .functionName = name, .functionParams = params,
        .functionReturnValue = site == CUPTI_API_EXIT ? &result : GARBAGE,
        .symbolName = symbol ? symbol : GARBAGE, .context = context_in_callbacks(), .contextUid = 1,
        .correlationData = &correlation_data[(depth - 1) & 7], .correlationId = correlation,
    };
    deliver(domain, id, &data, site == CUPTI_API_EXIT);
    if (site == CUPTI_API_EXIT) depth--;
    if (site == CUPTI_API_EXIT && domain == CUPTI_CB_DOMAIN_DRIVER_API) record_call(id, correlation);
}

/* Around the body of a driver function. */
#define ANNOUNCE(name, site, symbol) \
    api(1, CUPTI_DRIVER_TRACE_CBID_##name, site, #name, correlation, symbol, &params, result)
#define BEGIN(name, symbol, ...)           \
    name##_params params = {__VA_ARGS__};  \
    uint32_t correlation = ++correlations; \
    CUresult result = CUDA_SUCCESS;        \
    ANNOUNCE(name, 0, symbol)
#define END(name, symbol) return ANNOUNCE(name, 1, symbol), result
