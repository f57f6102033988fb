/* What Kineto, the library behind torch.profiler, asks of CUPTI: see its CuptiActivityApi.cpp. */

atomic_int kineto_subscribes = 1; /* It did until February 2026, once, and then kept the subscription. */
atomic_int kineto_kernels, kineto_foreign_buffers;

static enum { UNTRIED, WORKS, HAS_NO_GPU } kineto_state;
static uint8_t *kineto_buffers[64];
static int kineto_lent;

static void kineto_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {}

/* It counts the processor's ticks, which are no nanoseconds. */
static uint64_t kineto_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 3 * (now.tv_sec * 1000000000ull + now.tv_nsec);
}

static void kineto_request(uint8_t **bytes, size_t *size, size_t *most) {
    *bytes = kineto_buffers[kineto_lent++ % 64] = (uint8_t *)malloc(*size = 1 << 16), *most = 0;
}

static void kineto_complete(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t filled) {
    int is_own = 0;
    for (int at = 0; at < 64; at++) is_own |= kineto_buffers[at] == bytes;
    kineto_foreign_buffers += !is_own;
    for (CUpti_Activity *each = NULL; is_own && cuptiActivityGetNextRecord(bytes, filled, &each) == CUPTI_SUCCESS;)
        kineto_kernels += each->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && ((kernel_record *)each)->end;
}

static const CUpti_ActivityKind KINETO_KINDS[] = {
    CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER};

void kineto_start(void) {
    CUpti_SubscriberHandle own;
    if (kineto_state == UNTRIED)
        kineto_state = kineto_subscribes && cuptiSubscribe(&own, kineto_callback, NULL) ? HAS_NO_GPU : WORKS;
    if (kineto_state == HAS_NO_GPU) return;
    cuptiActivityRegisterTimestampCallback(kineto_clock);
    cuptiActivityRegisterCallbacks(kineto_request, kineto_complete);
    for (int at = 0; at < 5; at++) cuptiActivityEnable(KINETO_KINDS[at]);
}

void kineto_stop(void) {
    if (kineto_state != WORKS) return;
    for (int at = 0; at < 5; at++) cuptiActivityDisable(KINETO_KINDS[at]);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}
