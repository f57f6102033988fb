# Arrays, trees and buffers that native code keeps without the GIL.
from libc.stdint cimport uint64_t
from libc.stdlib cimport realloc


ctypedef int (*Comparison)(const void *, const void *) noexcept nogil


cdef extern from "<search.h>" nogil:
    void *tsearch(const void *key, void **root, Comparison)
    void *tfind(const void *key, void **root, Comparison)
    void *tdelete(const void *key, void **root, Comparison)


cdef extern from "<string.h>" nogil:
    void *copy_bytes "memcpy"(void *, const void *, size_t)
    size_t strnlen(const char *, size_t)


cdef struct Cursor:  # the free part of a buffer
    char *at
    char *end


cdef inline int compare_keys(const void *a, const void *b) noexcept nogil:
    """Compare two structures that begin with a 64-bit key, for a tree."""
    cdef uint64_t first = (<const uint64_t *>a)[0], second = (<const uint64_t *>b)[0]
    return (first > second) - (first < second)


cdef inline void *tree_get(const void *key, void **root, Comparison compare) noexcept nogil:
    cdef void **node = <void **>tfind(key, root, compare)
    return node[0] if node != NULL else NULL


cdef inline bint make_room(void *items, size_t *capacity, size_t needed,
                           size_t item_size) noexcept nogil:
    """Grow the array whose pointer is at `items`. Return False if memory ran out."""
    if needed <= capacity[0]:
        return True
    cdef size_t grown = max(needed, 2 * capacity[0])
    cdef void *moved = realloc((<void **>items)[0], grown * item_size)
    if moved == NULL:
        return False
    (<void **>items)[0] = moved
    capacity[0] = grown
    return True


cdef inline size_t padded(size_t size) noexcept nogil:
    return (size + 7) & ~<size_t>7


cdef inline void *take(Cursor *cursor, const void *source, size_t size) noexcept nogil:
    """Copy bytes to the cursor. Return NULL if they do not fit."""
    cdef char *copy = cursor.at
    if padded(size) > <size_t>(cursor.end - copy):
        return NULL
    cursor.at += padded(size)
    if not 16 <= size <= 32:
        return copy_bytes(copy, source, size)
    copy_bytes(copy, source, 16)  # two moves that may overlap, and no call
    copy_bytes(copy + size - 16, <const char *>source + size - 16, 16)
    return copy
