/* Called with the GIL, which it keeps while another thread launches. Gives 1 if that hangs. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stddef.h>
#include <time.h>

typedef int (*enqueue)(void *, void *, unsigned, const size_t *, const size_t *, const size_t *,
                       unsigned, void *, void *);
static struct { enqueue function; void *queue, *kernel; int status; } job;

static void *launch(void *unused) {
    size_t size = 256;
    job.status = job.function(job.queue, job.kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
    return unused;
}

int launch_beside_gil(enqueue function, void *queue, void *kernel) {
    pthread_t thread;
    struct timespec deadline = {time(NULL) + 30, 0};
    job.function = function, job.queue = queue, job.kernel = kernel;
    pthread_create(&thread, NULL, launch, NULL);
    return pthread_timedjoin_np(thread, NULL, &deadline) ? 1 : job.status;
}
