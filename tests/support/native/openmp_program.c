/* Parallel regions whose threads sleep, so that their durations do not depend on free cores. */
#define _GNU_SOURCE
#include <omp.h>
#include <unistd.h>

/* Gives the size of the team. */
int count(void) {
    int threads = 0;
#pragma omp parallel
#pragma omp atomic
    threads++;
    return threads;
}

/* Thread 0 works before the barrier, and thread 1 after it. */
void take_turns(void (*work)(int thread)) {
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0 && work) work(0);
#pragma omp barrier
        if (omp_get_thread_num() == 1 && work) work(1);
    }
}

/* The tasks run while the threads are in the last barrier. */
void run_tasks(int tasks, int ms) {
#pragma omp parallel num_threads(2)
#pragma omp master
    for (int i = 0; i < tasks; i++) {
#pragma omp task
        usleep(ms * 1000);
    }
}

void nest(int times) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
    for (int i = 0; i < times; i++) count();
}

void league(int ms) {
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(1)
    usleep(ms * 1000);
}

static __attribute__((noinline)) void hidden(int ms) {
#pragma omp parallel num_threads(1)
    usleep(ms * 1000);
}

void call_hidden(int ms) { hidden(ms); }

/* As C++ names `space::solve(int)`. */
void solve(int ms) __asm__("_ZN5space5solveEi");
void solve(int ms) {
#pragma omp parallel num_threads(1)
    usleep(ms * 1000);
}

#ifdef OTHER_TOOL
/* Built as an OMPT tool, which only says that the runtime has taken it. */
static int initialize(void) { return write(1, "other tool\n", 11) > 0; }
static void finalize(void) {}

void *ompt_start_tool(void) {
    static struct { int (*initialize)(void); void (*finalize)(void); void *data; } tool = {
        initialize, finalize, NULL};
    return &tool;
}
#endif
