from libc.stdint cimport uint32_t, uint64_t


cdef struct Worker:
    const char *name
    void (*run)() noexcept nogil
    uint32_t started  # atomic
    uint32_t signalled  # atomic; a futex


cdef bint spawn(void *(*run)(void *) noexcept nogil, void *argument) noexcept nogil
cdef void settle_in(const char *name) noexcept nogil
cdef void before_users_code() noexcept nogil
cdef void after_users_code() noexcept nogil
cdef void wake(Worker *worker) noexcept nogil
cdef void nap(Worker *worker, uint64_t ns) noexcept nogil
