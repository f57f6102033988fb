"""Comparing memory that may be unmapped at any moment.

Having the kernel copy it first would more than double the time. So for the length of the
comparison we handle faults ourselves, and pass on all that are not ours.
"""

from libc.stdint cimport uintptr_t

from ..machine cimport (
    pthread_atfork, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock,
)


cdef extern from * nogil:
    """
    #include <pthread.h>
    #include <setjmp.h>
    #include <signal.h>

    static const int sb_faults[2] = {SIGSEGV, SIGBUS};
    static struct sigaction sb_before[2];
    static sigjmp_buf sb_escape;
    static volatile pthread_t sb_comparing;

    static void sb_on_fault(int number, siginfo_t *info, void *context) {
        const struct sigaction *before = &sb_before[number == SIGBUS];
        if (sb_comparing == pthread_self() && info->si_code > 0) siglongjmp(sb_escape, 1);
        if (before->sa_handler == SIG_DFL || before->sa_handler == SIG_IGN) {
            sigaction(number, before, NULL); /* a real fault comes again when we return */
            if (info->si_code <= 0) raise(number);
        } else if (before->sa_flags & SA_SIGINFO) {
            before->sa_sigaction(number, info, context);
        } else {
            before->sa_handler(number);
        }
    }

    static void sb_stop_guarding(void) {
        sb_comparing = 0;
        for (int i = 0; i < 2; i++) {
            struct sigaction now;
            sigaction(sb_faults[i], NULL, &now);
            if (now.sa_sigaction == sb_on_fault) sigaction(sb_faults[i], &sb_before[i], NULL);
        }
    }

    static int sb_same_if_mapped(const void *first, const void *second, size_t size) {
        struct sigaction ours = {.sa_sigaction = sb_on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
        volatile int same = 0;
        sigset_t faults, mask;
        sigemptyset(&faults);
        for (int i = 0; i < 2; i++) {
            sigaddset(&faults, sb_faults[i]);
            sigaction(sb_faults[i], NULL, &sb_before[i]); /* whole, before ours can be called */
            sigaction(sb_faults[i], &ours, NULL);
        }
        pthread_sigmask(SIG_UNBLOCK, &faults, &mask);
        if (!sigsetjmp(sb_escape, 0)) {
            sb_comparing = pthread_self();
            same = !memcmp(first, second, size);
        }
        sb_stop_guarding();
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
        return same;
    }
    """
    bint same_if_mapped "sb_same_if_mapped"(const void *first, const void *second, size_t size)
    void stop_guarding "sb_stop_guarding"()


cdef pthread_mutex_t mutex  # protects the guard; nothing nests inside it


def is_same(uintptr_t first, uintptr_t second, size_t size):
    """False too if some of it cannot be read."""
    pthread_mutex_lock(&mutex)
    cdef bint same = same_if_mapped(<void *>first, <void *>second, size)
    pthread_mutex_unlock(&mutex)
    return same


cdef void after_fork_in_child() noexcept nogil:
    stop_guarding()
    pthread_mutex_init(&mutex, NULL)


pthread_mutex_init(&mutex, NULL)
pthread_atfork(NULL, NULL, after_fork_in_child)
