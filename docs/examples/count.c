/* A C handler that counts calls by callback id. It runs on the caller's thread, without the GIL. */
#include <switchboard.h>

void count(const sb_event *event, void *user) {
    long *counts = user;
    if (event->site != SB_EXIT) __atomic_fetch_add(&counts[event->callback], 1, __ATOMIC_RELAXED);
}
