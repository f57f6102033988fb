// Times a loop, on the calling thread or on several new ones.
#include <sched.h>
#include <time.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace {
double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

// The loop is the same for every contestant, and is aligned so that its place does not matter.
template <class Body> __attribute__((noinline, aligned(64))) double timed(long count, Body body) {
    double start = now();
    for (long i = 0; i < count; i++) body();
    return (now() - start) / count;
}

void pin_to_nth_cpu(int n) {
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    n %= CPU_COUNT(&allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && n-- == 0) {
            CPU_ZERO(&one);
            CPU_SET(cpu, &one);
            sched_setaffinity(0, sizeof one, &one);
        }
    }
}

// With 0 threads it runs on the caller's. New threads are pinned, and start together.
template <class Body> double run(int threads, long count, Body body) {
    if (threads == 0) return timed(count, body);
    std::vector<double> times(threads);
    std::vector<std::thread> running;
    std::atomic<int> ready(0);
    for (int i = 0; i < threads; i++) {
        running.emplace_back([&, i] {
            pin_to_nth_cpu(i);
            for (ready++; ready < threads;) sched_yield();
            times[i] = timed(count, body);
        });
    }
    for (std::thread &thread : running) thread.join();
    return *std::max_element(times.begin(), times.end());
}
}  // namespace
