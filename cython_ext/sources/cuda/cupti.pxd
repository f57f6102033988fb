from libc.stdint cimport uint32_t


ctypedef void (*Callback)(void *user, uint32_t domain, uint32_t id, const void *) noexcept nogil

cdef enum:
    NOT_ASKED, PENDING, RUNNING

cdef Callback callback
cdef uint32_t teardown  # atomic: one of the three above

cdef void finalize_at_exit() noexcept nogil
