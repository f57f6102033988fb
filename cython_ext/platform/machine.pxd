# External declarations: machine.h, and the parts of libc that Cython does not ship.
from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef extern from "platform/machine.h" nogil:
    uint32_t load32 "sb_load32"(uint32_t *at)
    uint32_t load_seq_cst32 "sb_load_seq_cst32"(uint32_t *at)
    void store32 "sb_store32"(uint32_t *at, uint32_t value)
    uint32_t swap32 "sb_swap32"(uint32_t *at, uint32_t value)
    bint replace32 "sb_replace32"(uint32_t *at, uint32_t old, uint32_t value)
    uint64_t load64 "sb_load64"(uint64_t *at)
    uint64_t load_seq_cst64 "sb_load_seq_cst64"(uint64_t *at)
    void store64 "sb_store64"(uint64_t *at, uint64_t value)
    bint replace64 "sb_replace64"(uint64_t *at, uint64_t old, uint64_t value)
    uint64_t add64 "sb_add64"(uint64_t *at, int64_t amount)
    void *load_pointer "sb_load_pointer"(void **at)
    void store_pointer "sb_store_pointer"(void **at, void *value)
    void *swap_pointer "sb_swap_pointer"(void **at, void *value)
    bint replace_pointer "sb_replace_pointer"(void **at, void *old, void *value)

    void compiler_barrier "sb_compiler_barrier"()
    void fence "sb_fence"()
    void relax "sb_relax"()
    void prefetch_write "sb_prefetch_write"(const void *at)
    void put_pair "sb_put_pair"(void *at, uint64_t first, uint64_t second)
    void copy_pair "sb_copy_pair"(void *at, const void *source, uint64_t flip_in_second)
    void *opaque "sb_opaque"(void *pointer)
    void assume "sb_assume"(bint condition)
    bint likely "sb_likely"(bint condition)
    bint unlikely "sb_unlikely"(bint condition)

    bint membarrier_register "sb_membarrier_register"()
    bint membarrier "sb_membarrier"()
    uint64_t thread_pointer "sb_thread_pointer"()
    uint32_t thread_id "sb_thread_id"()
    uint64_t now "sb_now"()
    uint64_t cycles "sb_cycles"()
    void futex_wait "sb_futex_wait"(uint32_t *at, uint64_t ns)
    void futex_wake "sb_futex_wake"(uint32_t *at)


ctypedef void (*Step)() noexcept nogil


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef unsigned int pthread_key_t
    ctypedef unsigned long pthread_t

    int pthread_mutex_init(pthread_mutex_t *, void *attributes)
    int pthread_mutex_lock(pthread_mutex_t *)
    int pthread_mutex_unlock(pthread_mutex_t *)
    int pthread_key_create(pthread_key_t *, void (*destructor)(void *) noexcept nogil)
    int pthread_key_delete(pthread_key_t)
    void *pthread_getspecific(pthread_key_t)
    int pthread_setspecific(pthread_key_t, const void *)
    int pthread_create(pthread_t *, void *attributes, void *(*run)(void *) noexcept nogil, void *)
    int pthread_detach(pthread_t)
    pthread_t pthread_self()
    int pthread_setname_np(pthread_t, const char *)
    int pthread_atfork(Step before, Step parent, Step child)
    int sched_yield()
