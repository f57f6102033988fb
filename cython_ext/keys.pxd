from libc.stdint cimport uint64_t


cdef inline int compare_keys(const void *a, const void *b) noexcept nogil:
    """For a tree of structures that begin with a 64-bit key."""
    cdef uint64_t first = (<const uint64_t *>a)[0], second = (<const uint64_t *>b)[0]
    return (first > second) - (first < second)
