/* CUPTI's activity records. One is put into a buffer when its work is submitted, and gets its times
 * when that has run. Their clock is CLOCK_REALTIME, or what cuptiActivityRegisterTimestampCallback
 * gave. NVIDIA does not say that a finalize forgets that, so here it does not before 13.3. Each
 * thread has buffers of its own (CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER is 1 by default).
 */

#if HAS_V2
typedef CUpti_ActivityKernel13 kernel_record;
typedef CUpti_ActivityMemcpy7 copy_record;
typedef CUpti_ActivityMemset5 fill_record;
typedef CUpti_ActivityMemcpyPtoP5 peer_record;
#else
#if VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemset4 fill_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_record;
#endif

typedef union {
    CUpti_ActivityKind kind;
    kernel_record kernel;
    copy_record copy;
    fill_record fill;
    peer_record peer;
    CUpti_ActivityAPI call;
} record;

typedef struct buffer {
    struct buffer *next;
    uint8_t *bytes;
    size_t size, filled;
    int incomplete, is_full;
    pthread_t thread;
} buffer;

typedef struct work {
    struct work *next;
    CUpti_ActivityKind kind;
    CUstream stream;
    uint32_t correlation, graph, grid[3], block[3];
    uint64_t node, bytes, submitted, ns;
    const char *symbol;
    CUfunction function;
    CUdeviceptr target, source;
    void *host;
    int value;
    struct { buffer *in; uint8_t *at; } records[SUBSCRIBERS];
} work;

static struct client {
    atomic_uint kinds;
    atomic_char calls[IDS]; /* the driver's that are recorded */
    atomic_int call_count;
    void (*request)(void), (*complete)(void);
    buffer *buffers; /* the latest first */
    size_t dropped;
} clients[SUBSCRIBERS];

static pthread_mutex_t device_lock = PTHREAD_MUTEX_INITIALIZER; /* for the buffers and the work */
static work *queue;
static _Thread_local int in_buffer_callback;

atomic_uint kinds; /* of all subscribers, as bits */
atomic_int records_to_drop, records_without_times, stops_at_incomplete, forced_flushes, recorded_calls;
static _Atomic(CUpti_TimestampCallbackFunc) own_clock;

static uint64_t clock_now(void) {
    struct timespec now;
    if (own_clock) return own_clock();
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static size_t size_of(CUpti_ActivityKind kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(copy_record);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(peer_record);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(fill_record);
    case CUPTI_ACTIVITY_KIND_DRIVER: return sizeof(CUpti_ActivityAPI);
    default: return sizeof(kernel_record);
    }
}

static int has_work_or_records(void) { return queue || clients[0].buffers || clients[1].buffers; }

static buffer *buffer_of_thread(const struct client *client) {
    buffer *own = client->buffers;
    while (own && (own->is_full || !pthread_equal(own->thread, pthread_self()))) own = own->next;
    return own;
}

/* With the lock. cuptiActivityGetNumDroppedRecords counts the records that found no space. */
static uint8_t *append(struct client *client, const record *made) {
    size_t size = size_of(made->kind), most;
    int is_call = made->kind == CUPTI_ACTIVITY_KIND_DRIVER;
    if (!(is_call ? client->calls[made->call.cbid] + 0u : client->kinds & 1u << made->kind)) return NULL;
    if (!is_call && records_to_drop > 0) return records_to_drop--, client->dropped++, NULL;
    buffer *own = buffer_of_thread(client);
    if (!own || (own->is_full = own->filled + size > own->size)) {
        own = calloc(1, sizeof *own);
        ((void (*)(uint8_t **, size_t *, size_t *, void *))client->request)(&own->bytes, &own->size, &most, NULL);
        own->thread = pthread_self(), own->next = client->buffers, client->buffers = own;
    }
    recorded_calls += is_call, own->filled += size;
    return memcpy(own->bytes + own->filled - size, made, size);
}

static void record_call(int id, uint32_t correlation) {
    if (!clients[0].calls[id] && !clients[1].calls[id]) return;
    record made = {.call = {CUPTI_ACTIVITY_KIND_DRIVER, id, clock_now(), clock_now(), 0, 0, correlation, 0}};
    pthread_mutex_lock(&device_lock);
    append(&clients[0], &made), append(&clients[1], &made);
    pthread_mutex_unlock(&device_lock);
}

/* With the lock. "Correlation ID Mechanism": there are ids only while API calls are recorded. */
static void begin_records(work *job, int device, uint32_t stream) {
    int has_ids = clients[0].call_count || clients[1].call_count || kinds & 1u << CUPTI_ACTIVITY_KIND_RUNTIME;
    static int64_t grids; /* gridId: "each kernel is assigned a unique grid ID" */
    record made;
#define COMMON .kind = job->kind, .deviceId = device, .contextId = 11 + device, .streamId = stream, \
    .correlationId = has_ids ? job->correlation : 0, .graphId = job->graph, .graphNodeId = job->node
    switch (job->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY: made.copy = (copy_record){COMMON, .bytes = job->bytes}; break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2: made.peer = (peer_record){COMMON, .bytes = job->bytes, .dstDeviceId = !device}; break;
    case CUPTI_ACTIVITY_KIND_MEMSET: made.fill = (fill_record){COMMON, .bytes = job->bytes, .value = job->value}; break;
    default:
        made.kernel = (kernel_record){
            COMMON, .name = job->symbol, .gridX = job->grid[0], .gridY = job->grid[1], .gridZ = job->grid[2],
            .blockX = job->block[0], .blockY = job->block[1], .blockZ = job->block[2], .gridId = ++grids};
    }
    for (int at = 0; at < SUBSCRIBERS; at++)
        if ((job->records[at].at = append(&clients[at], &made))) (job->records[at].in = buffer_of_thread(&clients[at]))->incomplete++;
}

/* With the lock. cuptiActivityGetNextRecord: times are 0 when device memory was short. All four
 * kinds have theirs at the same offset. */
static void end_records(work *job, uint64_t start) {
    uint64_t times[] = {start, start + job->ns};
    if (records_without_times > 0 && job->records[0].at) records_without_times--, times[0] = times[1] = 0;
    for (int at = 0; at < SUBSCRIBERS; at++) {
        if (!job->records[at].at) continue;
        memcpy(job->records[at].at + offsetof(kernel_record, start), times, sizeof times);
        job->records[at].in->incomplete--;
    }
}

enum { FULL_ONES, COMPLETE_ONES, ALL_OF_THEM };

/* With the lock. The oldest comes first. */
static buffer *take_buffers(int at, int which) {
    buffer *taken = NULL, **link = &clients[at].buffers;
    while (*link) {
        buffer *each = *link;
        if (which != ALL_OF_THEM && (each->incomplete || (which == FULL_ONES && !each->is_full))) link = &each->next;
        else *link = each->next, each->next = taken, taken = each;
    }
    for (work *job = queue; job && which == ALL_OF_THEM; job = job->next) job->records[at].at = NULL;
    return taken;
}

/* "Flushing Activity Buffers". It hits every subscriber. */
static void hand_back(int which) {
    for (int at = 0; at < SUBSCRIBERS; at++) {
        pthread_mutex_lock(&device_lock);
        buffer *each = take_buffers(at, which);
        void (*complete)(void) = clients[at].complete;
        pthread_mutex_unlock(&device_lock);
        for (buffer *next; each; each = next) {
            in_buffer_callback++;
            if (mode == V2_ALONE || mode == V2_SHARED)
                ((void (*)(uint8_t *, size_t, size_t, void *))complete)(each->bytes, each->size, each->filled, GARBAGE);
            else
                ((CUpti_BuffersCallbackCompleteFunc)complete)(NULL, 0, each->bytes, each->size, each->filled);
            in_buffer_callback--;
            next = each->next, free(each);
        }
    }
}

static void drop_activities(int at) {
    pthread_mutex_lock(&device_lock);
    take_buffers(at, ALL_OF_THEM);
    clients[at].kinds = clients[at].dropped = clients[at].call_count = 0;
    for (int id = 0; id < IDS; id++) clients[at].calls[id] = 0;
    if (HAS_V2) own_clock = NULL;
    kinds = clients[!at].kinds;
    pthread_mutex_unlock(&device_lock);
}

/* cuptiActivityFlushAll does not wait for the device, and is for API callbacks only. */
CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    initialize();
    illegal_calls += in_buffer_callback || in_resource_callback;
    forced_flushes += flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    hand_back(flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? ALL_OF_THEM : COMPLETE_ONES);
    return CUPTI_SUCCESS;
}

static CUptiResult set_callbacks(int at, void (*request)(void), void (*complete)(void)) {
    return clients[at].request = request, clients[at].complete = complete, CUPTI_SUCCESS;
}

static CUptiResult set_call(int at, CUpti_CallbackId id, int on) {
    if (!known(CUPTI_CB_DOMAIN_DRIVER_API, id)) return CUPTI_ERROR_INVALID_PARAMETER;
    return clients[at].call_count += on - atomic_exchange(&clients[at].calls[id], on), CUPTI_SUCCESS;
}

/* cuptiActivityEnableDriverApi: the whole kind "overrides the settings done by this API". */
static CUptiResult set_kind(int at, CUpti_ActivityKind kind, unsigned on) {
    for (int id = 0; kind == CUPTI_ACTIVITY_KIND_DRIVER && id < IDS; id++) set_call(at, id, on);
    clients[at].kinds = (clients[at].kinds & ~(1u << kind)) | on << kind;
    return kinds = clients[0].kinds | clients[1].kinds, CUPTI_SUCCESS;
}

/* cuptiActivityGetNextRecord may give CUPTI_ERROR_INVALID_KIND at an incomplete record. */
static CUptiResult next_record(uint8_t *bytes, size_t filled, CUpti_Activity **found) {
    uint8_t *at = *found ? (uint8_t *)*found + size_of((*found)->kind) : bytes;
    if (at >= bytes + filled) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    if (stops_at_incomplete && !((copy_record *)at)->end) return CUPTI_ERROR_INVALID_KIND;
    return *found = (CUpti_Activity *)at, CUPTI_SUCCESS;
}

static CUptiResult take_dropped(int at, size_t *count) {
    pthread_mutex_lock(&device_lock);
    *count = clients[at].dropped, clients[at].dropped = 0;
    return pthread_mutex_unlock(&device_lock);
}

/* "V1 to V2 API Migration": the two sets cannot be mixed. */
#define OLD(call) return initialize(), mode == V2_ALONE || mode == V2_SHARED ? REFUSED : (call)
#define NEW(call)                                     \
    int at = index_of(given);                         \
    if (at < 0) return CUPTI_ERROR_INVALID_PARAMETER; \
    return mode == V1 ? REFUSED : (call)

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    OLD(set_callbacks(0, (void (*)(void))request, (void (*)(void))complete));
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { OLD(set_kind(0, kind, 1)); }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { OLD(set_kind(0, kind, 0)); }
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) { OLD((own_clock = clock, CUPTI_SUCCESS)); }
#if VERSION >= 23 /* Kineto uses it from CUDA 12.5 on. */
CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t on) { OLD(set_call(0, id, on)); }
#endif
CUptiResult cuptiGetTimestamp(uint64_t *time) { OLD((*time = clock_now(), CUPTI_SUCCESS)); }
CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t filled, CUpti_Activity **found) {
    OLD(next_record(bytes, filled, found));
}
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    OLD(take_dropped(0, count));
}

#if HAS_V2
CUptiResult cuptiActivityRegisterCallbacks_v2(CUpti_SubscriberHandle given, CUpti_BuffersCallbackRequestFunc_v2 request,
                                              CUpti_BuffersCallbackCompleteFunc_v2 complete) {
    NEW(set_callbacks(at, (void (*)(void))request, (void (*)(void))complete));
}
CUptiResult cuptiActivityEnable_v2(CUpti_SubscriberHandle given, CUpti_ActivityKind kind, CUpti_ActivityConfig *config) {
    NEW(set_kind(at, kind, 1));
}
CUptiResult cuptiActivityDisable_v2(CUpti_SubscriberHandle given, CUpti_ActivityKind kind, CUpti_ActivityConfig *config) {
    NEW(set_kind(at, kind, 0));
}
CUptiResult cuptiActivityEnableDriverApi_v2(CUpti_SubscriberHandle given, CUpti_CallbackId id, uint8_t on) {
    NEW(set_call(at, id, on));
}
CUptiResult cuptiGetTimestamp_v2(CUpti_SubscriberHandle given, uint64_t *time) {
    NEW((*time = clock_now(), CUPTI_SUCCESS));
}
CUptiResult cuptiActivityGetNextRecord_v2(CUpti_SubscriberHandle given, uint8_t *bytes, size_t filled, CUpti_Activity **found) {
    NEW(next_record(bytes, filled, found));
}
CUptiResult cuptiActivityGetNumDroppedRecords_v2(CUpti_SubscriberHandle given, CUcontext context, uint32_t stream, size_t *count) {
    NEW(take_dropped(at, count));
}

/* For a null subscriber, the union. Without a buffer, only the count. */
CUptiResult cuptiActivityGetEnabledKinds(CUpti_SubscriberHandle given, CUpti_ActivityKind *found, uint32_t *room, uint32_t *count) {
    if (given || found) return CUPTI_ERROR_NOT_SUPPORTED;
    return *count = __builtin_popcount(kinds), CUPTI_SUCCESS;
}
#endif
