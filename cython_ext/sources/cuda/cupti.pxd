from libc.stdint cimport uint32_t, uint64_t


ctypedef void (*Callback)(void *user, uint32_t domain, uint32_t id, const void *) noexcept nogil

cdef enum:
    NOT_ASKED, PENDING, RUNNING, ENDING

cdef Callback callback
cdef void *subscriber  # atomic
cdef bint has_v2  # CUPTI 13.3 or later, whose activity calls take the subscriber
cdef bint is_shared  # Our subscription is one of several, or may become that.
cdef uint32_t teardown  # atomic: one of the four above

cdef int look_up(void *table, list names, bint required) except -1
cdef void *driver_function(const char *name) noexcept nogil
cdef bint identify(uint64_t context, uint32_t *device, uint32_t *id) noexcept nogil
cdef void finalize_at_exit() noexcept nogil
