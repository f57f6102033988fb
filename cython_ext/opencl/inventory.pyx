"""The OpenCL objects that are alive, by handle, and what the tools ask about them."""

from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc, realloc

from ..machine cimport (
    add64, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock, tdelete,
    tree_get, tsearch,
)
from . cimport cl


cdef extern from "<search.h>" nogil:
    enum:
        postorder, leaf
    void twalk(const void *root, void *visit)


ctypedef int32_t (*Retain)(void *handle) noexcept nogil

cdef pthread_mutex_t mutex  # protects the tree; never held around an emit
cdef void *objects = NULL
cdef uint64_t serials = 0
cdef Object *listed = NULL  # what a walk of the tree has found so far
cdef size_t listed_count = 0


cdef uint64_t end_of(const Object *item) noexcept nogil:
    return item.facts.handle + (item.facts.bytes if item.kind == SHARED_MEMORY else 1)


cdef int compare(const void *a, const void *b) noexcept nogil:
    """Shared memory equals any address inside it."""
    cdef const Object *first = <const Object *>a
    cdef const Object *second = <const Object *>b
    return (first.facts.handle >= end_of(second)) - (second.facts.handle >= end_of(first))


cdef Object *find(uint64_t handle) noexcept nogil:
    cdef Object key
    key.facts.handle = handle
    key.kind = CONTEXT
    return <Object *>tree_get(&key, &objects, compare)


cdef uint64_t owner_of(const Object *item) noexcept nogil:
    """The object that this one keeps alive."""
    if item.kind == KERNEL:
        return item.facts.parent
    return 0 if item.kind in (CONTEXT, SHARED_MEMORY) else item.facts.context


cdef void insert(Object *item) noexcept nogil:
    """Fills in a kernel's context."""
    cdef Object *stored = <Object *>malloc(sizeof(Object))
    if stored == NULL:
        return
    pthread_mutex_lock(&mutex)
    cdef Object *other = <Object *>tree_get(item, &objects, compare)
    while other != NULL:  # destroyed behind our back, through an extension function
        tdelete(other, &objects, compare)
        free(other)
        other = <Object *>tree_get(item, &objects, compare)
    other = find(owner_of(item))
    if other != NULL:
        other.references += 1
        item.facts.context = other.facts.context
    stored[0] = item[0]
    stored.serial = add64(&serials, 1)
    if tsearch(stored, &objects, compare) == NULL:
        free(stored)
    pthread_mutex_unlock(&mutex)


cdef void add_reference(uint64_t handle) noexcept nogil:
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(handle)
    if item != NULL:
        item.references += 1
    pthread_mutex_unlock(&mutex)


cdef bint take_away(uint64_t handle, int kind, bint destroyed, Object *gone) noexcept nogil:
    """One reference, or with `destroyed` all. If none is left, moves the object to `gone`."""
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(handle)
    cdef bint ends = item != NULL and item.kind == kind and item.facts.handle == handle
    if ends and not destroyed:
        item.references -= 1
        ends = item.references == 0 and not item.has_destructor
    if ends:
        gone[0] = item[0]
        tdelete(item, &objects, compare)
        free(item)
    pthread_mutex_unlock(&mutex)
    return ends


cdef bint mark_built(uint64_t handle, Object *before) noexcept nogil:
    pthread_mutex_lock(&mutex)
    cdef Object *program = find(handle)
    if program != NULL:
        before[0] = program[0]
        program.on_device = True
    pthread_mutex_unlock(&mutex)
    return program != NULL


cdef bint is_shared_memory(const void *address) noexcept nogil:
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(<uint64_t>address)
    cdef bint found = item != NULL and item.kind == SHARED_MEMORY
    pthread_mutex_unlock(&mutex)
    return found


def memory_at(uint64_t handle):
    """For a live cl_mem, or an address in shared memory: its start, size, context and serial
    number, and whether it is shared memory. Otherwise None.
    """
    cdef Object copy
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(handle)
    if item != NULL:
        copy = item[0]
    pthread_mutex_unlock(&mutex)
    if item == NULL or copy.kind not in (BUFFER, SHARED_MEMORY):
        return None
    facts = copy.facts.handle, copy.facts.bytes, copy.facts.context, copy.serial
    return *facts, copy.kind == SHARED_MEMORY


cdef void list_object(const Object **node, int order, int _depth) noexcept nogil:
    global listed, listed_count
    cdef Object *more = NULL
    if order in (postorder, leaf) and node[0].kind in (QUEUE, SHARED_MEMORY):
        more = <Object *>realloc(listed, (listed_count + 1) * sizeof(Object))
    if more != NULL:
        more[listed_count] = node[0][0]
        listed, listed_count = more, listed_count + 1


cdef list all_of(int kind, uint64_t context, Retain retain):
    global listed, listed_count
    pthread_mutex_lock(&mutex)
    listed, listed_count = NULL, 0
    twalk(objects, <void *>list_object)
    cdef Object *found = listed
    cdef size_t count = 0, i
    for i in range(listed_count):
        if found[i].kind == kind and found[i].facts.context == context:
            found[count] = found[i]
            count += 1
            if retain != NULL:  # now, or its last release could come first; this cannot call back
                retain(<void *>found[i].facts.handle)
    pthread_mutex_unlock(&mutex)
    try:
        return [(found[i].facts.handle, found[i].facts.bytes) for i in range(count)]
    finally:
        free(found)


def shared_memory_of(uint64_t context):
    """Each allocation's address and size."""
    return all_of(SHARED_MEMORY, context, NULL)


def retain_queues_of(uint64_t context, uint64_t runtime):
    """The program's queues, for the caller to release."""
    cdef Retain retain = <Retain>(<void **>runtime)[<int>cl.SB_clRetainCommandQueue]
    return [handle for handle, _ in all_of(QUEUE, context, retain)]


pthread_mutex_init(&mutex, NULL)
