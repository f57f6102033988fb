from libc.stdint cimport uint64_t


cdef struct Running:  # what the calling code is part of
    uint64_t task  # 0 outside any
    bint is_coroutine  # `task` is that object's address
    void *context  # of its context variables, or NULL


cdef Running running() noexcept nogil
cdef uint64_t current_task() noexcept nogil
cdef object current_greenlet()
