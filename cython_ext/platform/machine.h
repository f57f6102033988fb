/* What Cython cannot say: atomics, barriers, the thread pointer and raw system calls. */
#ifndef SB_MACHINE_H
#define SB_MACHINE_H

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SB_INLINE static inline __attribute__((always_inline, unused))

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
/* The same instructions, but gcc then folds the address into them, and saves a register each. */
#define SB_ACQUIRE(at)                                                                            \
    ({ __typeof__(*(at)) seen = *(volatile __typeof__(*(at)) *)(at);                              \
       __asm__ volatile("" ::: "memory");                                                         \
       seen; })
#define SB_RELEASE(at, value)                                                                     \
    ({ __asm__ volatile("" ::: "memory"); *(volatile __typeof__(*(at)) *)(at) = (value); })
#else
#define SB_ACQUIRE(at) __atomic_load_n(at, __ATOMIC_ACQUIRE)
#define SB_RELEASE(at, value) __atomic_store_n(at, value, __ATOMIC_RELEASE)
#endif

/* Loads acquire and stores release. Read-modify-write operations are sequentially consistent.
 *
 * Where two threads each write one variable and then read the other's, that is not enough: C11 lets
 * both reads miss. Each side then needs a fence in between, or else a read-modify-write followed
 * by sb_load_seq_cst. */
#define SB_ATOMICS(suffix, type)                                                                  \
    SB_INLINE type sb_load##suffix(type *at) { return SB_ACQUIRE(at); }                           \
    SB_INLINE type sb_load_seq_cst##suffix(type *at) {                                            \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                             \
    }                                                                                             \
    SB_INLINE void sb_store##suffix(type *at, type value) { SB_RELEASE(at, value); }              \
    SB_INLINE type sb_swap##suffix(type *at, type value) {                                        \
        return __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST);                                  \
    }                                                                                             \
    SB_INLINE int sb_replace##suffix(type *at, type old, type value) {                            \
        return __atomic_compare_exchange_n(at, &old, value, 0, __ATOMIC_SEQ_CST,                  \
                                           __ATOMIC_SEQ_CST);                                     \
    }

typedef void *sb_pointer;
SB_ATOMICS(32, uint32_t)
SB_ATOMICS(64, uint64_t)
SB_ATOMICS(_pointer, sb_pointer)

SB_INLINE uint64_t sb_add64(uint64_t *at, int64_t amount) {
    return __atomic_fetch_add(at, (uint64_t)amount, __ATOMIC_SEQ_CST);
}

SB_INLINE void sb_compiler_barrier(void) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

#if defined(__x86_64__)
/* A locked instruction orders as mfence does for ordinary memory, at a fraction of the cost. */
SB_INLINE void sb_fence(void) { __asm__ volatile("lock orq $0, -8(%%rsp)" ::: "memory", "cc"); }
SB_INLINE void sb_relax(void) { __builtin_ia32_pause(); }
SB_INLINE void sb_prefetch_write(const void *at) {
    __asm__("prefetchw %0" ::"m"(*(const char *)at));
}
SB_INLINE uint64_t sb_thread_pointer(void) {
    uint64_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}
SB_INLINE uint64_t sb_cycles(void) { return __builtin_ia32_rdtsc(); }
#elif defined(__aarch64__)
SB_INLINE void sb_fence(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
SB_INLINE void sb_relax(void) { __asm__ volatile("yield"); }
SB_INLINE void sb_prefetch_write(const void *at) { __builtin_prefetch(at, 1); }
SB_INLINE uint64_t sb_thread_pointer(void) { return (uint64_t)__builtin_thread_pointer(); }
/* Not used here: the counter may tick as seldom as every 40 ns, and be read far out of order. */
SB_INLINE uint64_t sb_cycles(void) { return 0; }
#else
#error "switchboard supports x86-64 and AArch64"
#endif

/* Two words in one store, since stores are what a span's time goes on. Not atomic. */
typedef uint64_t sb_pair __attribute__((vector_size(16), aligned(8), may_alias));
SB_INLINE void sb_put_pair(void *at, uint64_t first, uint64_t second) {
    *(sb_pair *)at = (sb_pair){first, second};
}
SB_INLINE void sb_copy_pair(void *at, const void *from, uint64_t flip_in_second) {
    *(sb_pair *)at = *(const sb_pair *)from ^ (sb_pair){0, flip_in_second};
}

/* Makes the compiler keep an address in a register, and not work it out again. */
SB_INLINE void *sb_opaque(void *pointer) {
    __asm__("" : "+r"(pointer));
    return pointer;
}

#define sb_assume(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define sb_likely(condition) __builtin_expect(!!(condition), 1)
#define sb_unlikely(condition) __builtin_expect(!!(condition), 0)

SB_INLINE int sb_membarrier_register(void) {
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

SB_INLINE int sb_membarrier(void) {
    return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

SB_INLINE uint32_t sb_thread_id(void) { return (uint32_t)syscall(SYS_gettid); }

SB_INLINE uint64_t sb_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

/* Sleeps while *at is 0, for at most `ns`, or without limit if that is 0. */
SB_INLINE void sb_futex_wait(uint32_t *at, uint64_t ns) {
    struct timespec limit = {(time_t)(ns / 1000000000u), (long)(ns % 1000000000u)};
    syscall(SYS_futex, at, FUTEX_WAIT_PRIVATE, 0, ns ? &limit : NULL, NULL, 0);
}

SB_INLINE void sb_futex_wake(uint32_t *at) {
    syscall(SYS_futex, at, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

#endif
