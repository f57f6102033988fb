// Timed loops. Each returns the nanoseconds of one iteration, as the slowest thread saw it.
#include <switchboard.h>

#include "timing.h"

namespace {
const sb_api *sb;
struct { long a, b, c; } payload;
}  // namespace

extern "C" {

void nothing(const sb_event *, void *) {}
void kineto_nothing(unsigned, unsigned, const void *) {}

int load() { return (sb = sb_import()) != nullptr; }

sb_callback *find(void *board, const char *domain, const char *name) {
    return sb->find(sb->board_of(board), domain, name);
}

double emit_if_active(int threads, long count, sb_callback *callback) {
    return run(threads, count, [=] { if (sb_active(callback)) sb->emit(callback, &payload); });
}

// One call through a function pointer, as the peer gets.
double emit(int threads, long count, sb_callback *callback) {
    return run(threads, count, [=, emit = sb->emit] { emit(callback, &payload); });
}

double span(int threads, long count, sb_callback *callback) {
    return run(threads, count, [=] {
        sb_span span;
        sb->enter(callback, &payload, &span);
        sb->exit(&span, nullptr);
    });
}

// A steady stream: a burst of 100 events whenever the schedule is due one.
double emit_paced(long per_second, long count, sb_callback *callback) {
    double start = now();
    for (long sent = 0; sent < count; sent += 100) {
        while (now() - start < sent * 1e9 / per_second) {}
        for (int i = 0; i < 100; i++) sb->emit(callback, &payload);
    }
    return (now() - start) / count;
}

double kineto(int threads, long count, void (*dispatch)(unsigned, unsigned, const void *)) {
    return run(threads, count, [=] { dispatch(2, 211, &payload); });
}

double kineto_four(int threads, long count, void (*dispatch)(unsigned, unsigned, const void *)) {
    return run(threads, count, [=] { dispatch(3, 1, &payload); });
}

double kineto_three(int threads, long count, void (*dispatch)(unsigned, unsigned, const void *)) {
    return run(threads, count, [=] { dispatch(3, 2, &payload); });
}

double emit_for(double seconds, sb_callback *callback, long *count) {
    double start = now();
    for (*count = 0; now() - start < seconds * 1e9; *count += 1000)
        for (int i = 0; i < 1000; i++) sb->emit(callback, &payload);
    return (now() - start) / *count;
}

double call(int threads, long count, sb_handler handler) {
    return run(threads, count, [=] { handler(nullptr, &payload); });
}

// The least that four handlers can cost: one call that makes four.
__attribute__((noinline)) static void call_four(sb_handler volatile *handler) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) (*handler)(nullptr, &payload);
    asm volatile("");
}

double four_calls(int threads, long count, sb_handler handler) {
    sb_handler volatile kept = handler;
    auto *volatile dispatch = call_four;
    return run(threads, count, [&] { dispatch(&kept); });
}

double read_clock(int threads, long count, void *) {
    return run(threads, count, [] {
        timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
    });
}
}
