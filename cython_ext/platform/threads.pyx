"""These are our background threads. A worker starts when it is first woken, which needs no GIL.

They take none of the program's signals. They run on the CPUs that the process had at our import,
since the thread that happens to start one may be pinned.
"""

from posix.unistd cimport usleep

from .machine cimport (
    fence, futex_wait, futex_wake, load32, pthread_atfork, pthread_create, pthread_detach,
    pthread_self, pthread_setname_np, pthread_t, replace32, store32, swap32,
)

from _thread import allocate_lock, start_new_thread


cdef extern from * nogil:
    """
    #include <pthread.h>
    #include <sched.h>
    #include <signal.h>
    #include <sys/syscall.h>
    #include <unistd.h>

    static cpu_set_t sb_cpus[8]; /* for 8,192 of them */
    static __thread sigset_t sb_mask_before;
    static __thread int sb_is_blocking;

    #define sb_note_cpus() sched_getaffinity(getpid(), sizeof sb_cpus, sb_cpus)
    #define sb_use_noted_cpus() sched_setaffinity(0, sizeof sb_cpus, sb_cpus)

    /* A fault is left open: blocked, it would end the process without the program's handler. */
    static void sb_our_mask(sigset_t *mask) {
        static const int open[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL,
                                   SIGTRAP, SIGSYS, SIGKILL, SIGSTOP};
        sigfillset(mask);
        for (size_t i = 0; i < sizeof open / sizeof *open; i++) sigdelset(mask, open[i]);
    }

    static void sb_block_signals(void) {
        sigset_t ours;
        sb_our_mask(&ours);
        pthread_sigmask(SIG_SETMASK, &ours, &sb_mask_before);
    }

    static int sb_has_our_mask(void) {
        sigset_t ours, present;
        sb_our_mask(&ours);
        pthread_sigmask(SIG_BLOCK, NULL, &present);
        for (int number = 1; number <= SIGSYS; number++)
            if (sigismember(&ours, number) != sigismember(&present, number)) return 0;
        return 1;
    }

    #define sb_restore_signals() pthread_sigmask(SIG_SETMASK, &sb_mask_before, NULL)

    static __thread sigset_t sb_pending_before;

    #define sb_note_pending() sigpending(&sb_pending_before)

    /* Addressed to a thread's id, this call reaches its whole process, and may keep the sender. */
    static void sb_pass_on_pending(void) {
        sigset_t pending, one;
        siginfo_t info;
        struct timespec at_once = {0, 0};
        sigpending(&pending);
        for (int number = 1; number < NSIG; number++) {
            if (sigismember(&pending, number) != 1 || sigismember(&sb_pending_before, number))
                continue;
            sigemptyset(&one);
            sigaddset(&one, number);
            if (sigtimedwait(&one, &info, &at_once) == number)
                syscall(SYS_rt_sigqueueinfo, syscall(SYS_gettid), number, &info);
        }
    }

    static void sb_unblock_in_child(void) {
        sigset_t none;
        sigemptyset(&none);
        if (sb_is_blocking || sb_has_our_mask()) pthread_sigmask(SIG_SETMASK, &none, NULL);
        sb_is_blocking = 0;
    }
    """
    bint is_blocking "sb_is_blocking"
    void note_cpus "sb_note_cpus"()
    void use_noted_cpus "sb_use_noted_cpus"()
    void block_signals "sb_block_signals"()
    bint is_our_mask "sb_has_our_mask"()
    void restore_signals "sb_restore_signals"()
    void note_pending "sb_note_pending"()
    void pass_on_pending "sb_pass_on_pending"()
    void unblock_in_child "sb_unblock_in_child"()


cdef enum:
    FIRST_SLEEP_US = 20
    LONGEST_SLEEP_US = 1000


cdef bint poll(Condition holds, const void *subject, uint64_t deadline) noexcept nogil:
    """Return whether the condition came to hold in time.

    The paths that it waits for need not signal anything.
    """
    cdef unsigned int sleep = FIRST_SLEEP_US
    while not holds(subject):
        if now() >= deadline:
            return False
        usleep(sleep)
        sleep = min(2 * sleep, <unsigned int>LONGEST_SLEEP_US)
    return True


cdef bint spawn(void *(*run)(void *) noexcept nogil, void *argument) noexcept nogil:
    """Start a thread, and return whether that worked.

    A thread begins with its maker's signal mask, so this leaves it no moment without ours.
    """
    cdef pthread_t thread
    block_signals()
    cdef bint started = pthread_create(&thread, NULL, run, argument) == 0
    restore_signals()
    if started:
        pthread_detach(thread)
    return started


cdef bint has_our_mask() noexcept nogil:
    """Return whether this is a thread of ours, or has inherited its signal mask from one."""
    return is_our_mask()


cdef void init_thread(const char *name) noexcept nogil:
    global is_blocking
    is_blocking = True
    use_noted_cpus()
    pthread_setname_np(pthread_self(), name)


cdef void before_users_code() noexcept nogil:
    note_pending()


cdef void after_users_code() noexcept nogil:
    """Send the process any signal that was raised on this thread, where it would stay blocked."""
    pass_on_pending()


cdef void *start(void *worker) noexcept nogil:
    init_thread((<Worker *>worker).name)
    (<Worker *>worker).run()
    return NULL


cdef void wake(Worker *worker) noexcept nogil:
    if load32(&worker.started) or not replace32(&worker.started, 0, 1):
        if swap32(&worker.signalled, 1) == 0:
            futex_wake(&worker.signalled)
    elif not spawn(start, worker):
        store32(&worker.started, 0)  # the next wake tries again


cdef void sleep_for(Worker *worker, uint64_t ns) noexcept nogil:
    """Sleep until woken, or for `ns` if that is not 0."""
    futex_wait(&worker.signalled, ns)
    swap32(&worker.signalled, 0)


def memory_fence():
    fence()


def start_python_thread(name, work):
    """Run `work` on a thread like the workers, and return a lock that it holds until it ends."""
    def run():
        init_thread(encoded)
        try:
            work()
        finally:
            running.release()

    encoded = name.encode()
    running = allocate_lock()
    running.acquire()
    block_signals()
    try:
        start_new_thread(run, ())
    finally:
        restore_signals()
    return running


note_cpus()
pthread_atfork(NULL, NULL, unblock_in_child)
