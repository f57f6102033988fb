"""This module samples the instruction that each running thread is at.

The kernel's CPU-time timers tick only every few milliseconds, which is longer than many kernels
run. So a thread of ours looks at the others' CPU clocks far more often, and signals those that
have moved. A thread that sleeps is left alone.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from posix.time cimport clock_gettime, nanosleep, timespec

from ...platform.machine cimport add64, load32, load64, store32, store64


cdef extern from * nogil:
    """
    #include <signal.h>
    #include <sys/syscall.h>
    #include <ucontext.h>
    #include <unistd.h>

    static uint64_t sb_interrupted_at(void *context) {
    #ifdef __aarch64__
        return ((ucontext_t *)context)->uc_mcontext.pc;
    #else
        return ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    #endif
    }

    /* A real-time signal that is ours, or was nobody's; or 0. It is never given back, since one
     * that arrived late would then end the process. */
    static int sb_take_signal(void *handler) {
        for (int number = SIGRTMAX - 2; number >= SIGRTMIN; number--) {
            struct sigaction action;
            if (sigaction(number, NULL, &action)) continue;
            if ((void *)action.sa_sigaction == handler) return number;
            if (action.sa_handler != SIG_DFL) continue;
            action.sa_sigaction = (void (*)(int, siginfo_t *, void *))handler;
            action.sa_flags = SA_SIGINFO | SA_RESTART;
            sigemptyset(&action.sa_mask);
            if (!sigaction(number, &action, NULL)) return number;
        }
        return 0;
    }

    #define sb_signal_thread(thread, number) syscall(SYS_tgkill, getpid(), thread, number)
    #define sb_this_thread() syscall(SYS_gettid)
    /* As pthread_getcpuclockid makes it, which takes no native id. */
    #define sb_cpu_clock(thread) ((clockid_t)(~(uint32_t)(thread) << 3 | 6))
    """
    uint64_t interrupted_at "sb_interrupted_at"(void *context)
    int take_signal "sb_take_signal"(void *handler)
    long signal_thread "sb_signal_thread"(int thread, int number)
    int this_thread "sb_this_thread"()
    int cpu_clock "sb_cpu_clock"(int thread)


cdef enum:
    MAX_THREADS = 1024
    MAX_SAMPLES = 1 << 20
    PERIOD_NS = 100000


cdef struct Thread:
    int32_t id
    uint32_t signalled  # atomic: so that a thread that blocks the signal gets only one
    uint64_t cpu_ns


cdef Thread threads[MAX_THREADS]
cdef uint32_t thread_count = 0  # atomic
cdef uint64_t samples[MAX_SAMPLES]
cdef uint64_t taken = 0  # atomic
cdef uint32_t running = 0  # atomic
cdef int signal_number = 0


cdef void on_signal(int _number, void *_info, void *context) noexcept nogil:
    cdef uint64_t at = add64(&taken, 1)
    cdef int32_t own = this_thread()
    cdef uint32_t i
    if at < MAX_SAMPLES:
        store64(&samples[at], interrupted_at(context))
    for i in range(load32(&thread_count)):
        if threads[i].id == own:
            store32(&threads[i].signalled, False)


cdef uint64_t cpu_time(int32_t thread) noexcept nogil:
    cdef timespec time
    if clock_gettime(cpu_clock(thread), &time) != 0:
        return 0
    return time.tv_sec * 1000000000ull + time.tv_nsec


def prepare(ids):
    """Prepare to sample those threads. Return False if every signal that could serve is in use."""
    global signal_number
    store32(&thread_count, 0)
    for at, id in enumerate(ids[:MAX_THREADS]):
        threads[<int>at] = Thread(id, False, cpu_time(id))
    store32(&thread_count, min(len(ids), MAX_THREADS))
    store64(&taken, 0)
    signal_number = take_signal(<void *>on_signal)
    store32(&running, signal_number != 0)
    return signal_number != 0


def run():
    """Take samples until `stop`, or until there is no more room."""
    cdef timespec period = timespec(0, PERIOD_NS)
    cdef uint64_t used
    cdef uint32_t i
    with nogil:
        while load32(&running) and load64(&taken) < MAX_SAMPLES:
            nanosleep(&period, NULL)
            for i in range(load32(&thread_count)):
                used = cpu_time(threads[i].id)
                if used >= threads[i].cpu_ns + PERIOD_NS // 2 and not load32(&threads[i].signalled):
                    threads[i].cpu_ns = used
                    store32(&threads[i].signalled, True)
                    signal_thread(threads[i].id, signal_number)


def stop():
    store32(&running, False)


def addresses():
    return [load64(&samples[i]) for i in range(min(load64(&taken), <uint64_t>MAX_SAMPLES))]
