// An empty zone of one tracer's. For each line of "threads count" it prints the time of one.
#include <cstdio>

#include "timing.h"

#if defined(TRACY_ENABLE)
#include <tracy/Tracy.hpp>
#define ZONE ZoneScoped
#elif defined(LTTNG)
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_zone.h"
#define ZONE lttng_ust_tracepoint(bench, enter); lttng_ust_tracepoint(bench, exit)
#elif defined(FLOOR)
#define ZONE asm volatile("" ::"r"(__builtin_ia32_rdtsc() + __builtin_ia32_rdtsc()))
#else
#include <switchboard.hpp>
#define ZONE SB_ZONE("bench", "zone")
#endif

int main() {
    int threads;
    long count;
    while (scanf("%d %ld", &threads, &count) == 2) {
        printf("%f\n", run(threads, count, [] { ZONE; }));
        fflush(stdout);
    }
}
