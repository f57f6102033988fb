"""Each thread's stack of external ids, with which a tool labels the device's work."""

from libc.stdint cimport uint32_t
from libc.stdlib cimport free, malloc
from switchboard_api cimport SB_INVALID, SB_OK

from ..platform.machine cimport (
    load32, pthread_getspecific, pthread_key_create, pthread_key_t, pthread_setspecific, store32,
)
from ..platform.status cimport fail, out_of_memory


cdef struct Entry:
    uint64_t id
    Entry *below


cdef pthread_key_t key
cdef uint32_t is_used = 0  # atomic; until it is, a launch need not look for its thread's stack


cdef int push(uint64_t id) noexcept nogil:
    if id == 0:
        return fail(SB_INVALID, "an external id cannot be 0, which stands for none")
    cdef Entry *entry = <Entry *>malloc(sizeof(Entry))
    if entry == NULL:
        return out_of_memory()
    entry[0] = Entry(id, <Entry *>pthread_getspecific(key))
    if pthread_setspecific(key, entry) != 0:
        free(entry)
        return out_of_memory()
    store32(&is_used, 1)
    return SB_OK


cdef uint64_t pop() noexcept nogil:
    cdef Entry *entry = <Entry *>pthread_getspecific(key)
    if entry == NULL:
        return 0
    cdef uint64_t id = entry.id
    pthread_setspecific(key, entry.below)
    free(entry)
    return id


cdef uint64_t top() noexcept nogil:
    cdef Entry *entry = <Entry *>pthread_getspecific(key) if load32(&is_used) else NULL
    return entry.id if entry != NULL else 0


cdef void thread_exits(void *entry) noexcept nogil:
    pthread_setspecific(key, entry)
    while pop():
        pass


def push_id(uint64_t id):
    if push(id) != SB_OK:
        raise MemoryError


def pop_id():
    return pop()


if pthread_key_create(&key, thread_exits) != 0:
    raise ImportError("external ids need a pthread key, and this process has none left")
