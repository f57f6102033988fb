"""An annotation holds what the runtime would not tell us of a queue, a program or a mapping."""

from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy

from ...platform.machine cimport (
    pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock,
)
from ...platform.memory cimport compare_keys, tdelete, tree_get, tsearch


cdef struct Annotation:  # followed by its bytes
    uint64_t handle
    size_t size


cdef pthread_mutex_t mutex  # nothing nests inside it
cdef void *tree = NULL


cdef void annotate(uint64_t handle, const void *start, size_t size) noexcept nogil:
    forget(handle)
    cdef Annotation *new = <Annotation *>malloc(sizeof(Annotation) + size)
    if new == NULL:
        return
    new[0] = Annotation(handle, size)
    memcpy(new + 1, start, size)
    pthread_mutex_lock(&mutex)
    cdef Annotation **kept = <Annotation **>tsearch(new, &tree, compare_keys)
    if kept == NULL or kept[0] != new:
        free(new)
    pthread_mutex_unlock(&mutex)


cdef void forget(uint64_t handle) noexcept nogil:
    pthread_mutex_lock(&mutex)
    cdef void *found = tree_get(&handle, &tree, compare_keys)
    if found != NULL:
        tdelete(found, &tree, compare_keys)
        free(found)
    pthread_mutex_unlock(&mutex)


cdef bint is_annotated(uint64_t handle) noexcept nogil:
    return append_annotation(handle, NULL)


cdef bint append_annotation(uint64_t handle, Bytes *to) noexcept nogil:
    """Append the object's annotation, or return False without one. The caller frees `to.start`."""
    pthread_mutex_lock(&mutex)
    cdef Annotation *found = <Annotation *>tree_get(&handle, &tree, compare_keys)
    cdef bint is_whole = found != NULL and (to == NULL or append(to, found + 1, found.size))
    pthread_mutex_unlock(&mutex)
    return is_whole


cdef bint append(Bytes *to, const void *start, size_t size) noexcept nogil:
    cdef char *more = <char *>realloc(to.start, to.size + size + 1)
    if more != NULL:
        memcpy(more + to.size, start, size)
        to[0] = Bytes(more, to.size + size)
    return more != NULL


def annotation_of(uint64_t handle):
    cdef Bytes found = Bytes(NULL, 0)
    try:
        return found.start[:found.size] if append_annotation(handle, &found) else None
    finally:
        free(found.start)


pthread_mutex_init(&mutex, NULL)
