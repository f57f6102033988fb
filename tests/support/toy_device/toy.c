/* A made-up accelerator, and its source's native half. It uses only switchboard's public header.
 * Its memory faults on the host. Its one kernel, scale(x, n, factor), runs at the next wait.
 */
#define _GNU_SOURCE
#include <string.h>
#include <switchboard.h>
#include <time.h>

enum { BASE = 0x1000, SIZE = 256 };

typedef struct { uint64_t x; int32_t n; float factor; } scale_args;

static float memory[SIZE / sizeof(float)];
static scale_args queued;
static uint64_t queued_correlation;
scale_args toy_arguments; /* of the launch that is being made */
int toy_connected;

static const sb_api *sb;
static sb_callback *launch, *completed, *call;

int toy_install(sb_callback *launches, sb_callback *completions, sb_callback *calls) {
    launch = launches, completed = completions, call = calls;
    return (sb = sb_import()) != NULL;
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

void toy_wait(void) {
    if (!queued.x) return;
    sb_device_completed done = {.runtime = "toy", .kernel = "scale(float*)", .start_ns = now(), .stream = 1};
    sb_origin origin = {queued_correlation, NULL, 0};
    for (int i = 0; i < queued.n; i++) memory[(queued.x - BASE) / sizeof(float) + i] *= queued.factor;
    queued.x = 0;
    done.end_ns = now() + 1;
    if (toy_connected) sb->emit_from(completed, &done, &origin);
}

void toy_write(uint64_t to, const void *from, size_t size) {
    toy_wait();
    memcpy((char *)memory + (to - BASE), from, size);
}

/* It does not wait. */
void toy_peek(void *to, uint64_t from, size_t size) { memcpy(to, (char *)memory + (from - BASE), size); }

int32_t toy_scale(uint64_t x, int32_t n, float factor) {
    int32_t status = n < 0 ? -1 : 0;
    sb_span api, device;
    sb_device_launch facts = {
        .runtime = "toy", .kernel = "scale(float*)", .grid = {(uint64_t)n, 1, 1}, .block = {1, 1, 1}, .stream = 1};
    sb_origin origin = {0, "_Z5scalePf", SB_SYMBOL};
    toy_wait();
    toy_arguments = (scale_args){x, n, factor};
    sb_span_clear(&api);
    sb_span_clear(&device);
    if (toy_connected) sb->enter(call, &toy_arguments, &api);
    if (toy_connected && sb_active(launch) && !sb->is_echo(launch)) {
        facts.index = sb->next_launch(launch);
        sb->enter_from(launch, &facts, &device, &origin);
    }
    if (status == 0) queued = toy_arguments, queued_correlation = sb_span_correlation(&device);
    if (sb_span_is_open(&device)) sb->exit(&device, &status);
    if (sb_span_is_open(&api)) sb->exit(&api, &status);
    return status;
}
