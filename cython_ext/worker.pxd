from libc.stdint cimport uint32_t, uint64_t


cdef struct Worker:
    const char *name
    void (*run)() noexcept nogil
    uint32_t started  # atomic
    uint32_t signalled  # atomic; a futex


cdef void wake(Worker *worker) noexcept nogil
cdef void nap(Worker *worker, uint64_t ns) noexcept nogil
