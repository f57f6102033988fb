"""This table has the storages that Python holds for the NaN finder, and the untested ones.

Each entry has a weak reference, which keeps no memory alive and gives the storage no Python object.
"""

cimport cython
from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free

from ...platform.machine cimport (
    load64, pthread_atfork, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t,
    pthread_mutex_unlock, store64,
)
from ...sources.libtorch.calls cimport ALLOCATES
from ...sources.libtorch.values cimport (
    ON_DEVICE, ON_HOST, Tensor, is_alive, read_tensor, release_weakly, retain_weakly, sample_of,
)


cdef enum:
    BUCKET_BITS = 12
    MIN_SWEPT = 1024  # entries


cdef struct Entry:
    char *storage
    Entry *next
    uint32_t holders  # `Storage` objects
    Untested untested


cdef pthread_mutex_t mutex  # protects the rest; nothing nests inside it
cdef Entry *buckets[1 << BUCKET_BITS]
cdef uint64_t count = 0  # atomic, to see that there are none
cdef uint64_t next_sweep = MIN_SWEPT


cdef inline Entry **link_to(char *storage) noexcept nogil:
    cdef Entry **link = &buckets[<uintptr_t>storage * 0x9E3779B97F4A7C15U >> 64 - <int>BUCKET_BITS]
    while link[0] != NULL and link[0].storage != storage:
        link = &link[0].next
    return link


cdef Entry *find_or_add(char *storage) noexcept nogil:
    cdef Entry **link = link_to(storage)
    if link[0] == NULL:
        link[0] = <Entry *>calloc(1, sizeof(Entry))
        if link[0] != NULL:
            link[0].storage = storage
            retain_weakly(storage)
            store64(&count, count + 1)
    return link[0]


cdef bint unlink_if_needless(Entry **link, Entry **unlinked) noexcept nogil:
    cdef Entry *entry = link[0]
    if entry.holders or entry.untested.operator != NULL and is_alive(entry.storage):
        return False
    link[0] = entry.next
    entry.next = unlinked[0]
    unlinked[0] = entry
    store64(&count, count - 1)
    return True


cdef void unlock_and_free(Entry *unlinked) noexcept nogil:
    """Unlock and then free the entries, since the end of a storage can wait for the GIL."""
    cdef Entry *entry
    unlock()
    while unlinked != NULL:
        entry = unlinked
        unlinked = entry.next
        release_weakly(entry.storage)
        free(entry)


cdef void sweep(bint all_untested) noexcept nogil:
    """Drop the entries of storages that have gone, or all that Python does not hold."""
    global next_sweep
    cdef Entry *unlinked = NULL
    cdef Entry **link
    cdef int at
    lock()
    for at in range(1 << BUCKET_BITS):
        link = &buckets[at]
        while link[0] != NULL:
            if all_untested:
                link[0].untested.operator = NULL
            if not unlink_if_needless(link, &unlinked):
                link = &link[0].next
    next_sweep = 2 * count + MIN_SWEPT
    unlock_and_free(unlinked)


cdef Entry copy_of(char *storage) noexcept nogil:
    cdef Entry copy
    copy.storage, copy.holders = NULL, 0
    if load64(&count):
        lock()
        if link_to(storage)[0] != NULL:
            copy = link_to(storage)[0][0]
        unlock()
    return copy


cdef bint is_held(char *storage) noexcept nogil:
    return copy_of(storage).holders != 0


cdef bint is_known(char *storage) noexcept nogil:
    return copy_of(storage).storage != NULL


cdef void note_untested(char *storage, Untested untested) noexcept nogil:
    lock()
    cdef Entry *entry = find_or_add(storage)
    if entry != NULL:
        entry.untested = untested
    cdef bint is_due = count >= next_sweep
    unlock()
    if is_due:
        sweep(False)


cdef void compare_sample(char *storage) noexcept nogil:
    """Learn whether other code has filled it, before an operator does."""
    if load64(&count) == 0:
        return
    lock()
    cdef Entry *entry = link_to(storage)[0]
    if entry != NULL and entry.untested.sample:
        if is_alive(storage):
            entry.untested.is_foreign = sample_of(storage) != entry.untested.sample
        entry.untested.sample = 0
    unlock()


cdef void note_filled(char *storage, bint wholly) noexcept nogil:
    cdef Entry *unlinked = NULL
    if load64(&count) == 0:
        return
    lock()
    cdef Entry **link = link_to(storage)
    if link[0] != NULL:
        link[0].untested.is_untouched, link[0].untested.sample = False, 0
        if wholly:
            link[0].untested.operator = NULL
            unlink_if_needless(link, &unlinked)
    unlock_and_free(unlinked)


@cython.final
cdef class Storage:
    """This stands for a dense tensor's storage. While it exists, Python is shown writes to that."""

    cdef Entry *entry

    def __cinit__(self, tensor):
        cdef Tensor read
        read_tensor(<const char *><uintptr_t>tensor._cdata, &read)
        if read.storage == NULL:
            raise ValueError("the tensor has no storage")
        lock()
        self.entry = find_or_add(read.storage)
        if self.entry != NULL:
            self.entry.holders += 1
        unlock()
        if self.entry == NULL:
            raise MemoryError

    def __dealloc__(self):
        cdef Entry *unlinked = NULL
        if self.entry != NULL:
            lock()
            self.entry.holders -= 1
            unlink_if_needless(link_to(self.entry.storage), &unlinked)
            unlock_and_free(unlinked)

    def __hash__(self):
        return <uintptr_t>self.entry >> 4

    def __eq__(self, other):
        return isinstance(other, Storage) and (<Storage>other).entry == self.entry

    @property
    def is_alive(self):
        return is_alive(self.entry.storage)

    @property
    def is_untouched(self):
        """This says whether the storage has been allocated, and nothing has written to it."""
        compare_sample(self.entry.storage)
        cdef Untested untested = copy_of(self.entry.storage).untested
        return untested.operator != NULL and untested.is_untouched and not untested.is_foreign

    def untested(self):
        """Return None, or the cause, operator, place, time and pass that left it untested."""
        compare_sample(self.entry.storage)
        cdef Untested why = copy_of(self.entry.storage).untested
        if why.operator == NULL:
            return None
        cause = "uninitialized" if why.operator.kind == ALLOCATES else "received"
        cause = "foreign" if why.is_foreign else cause
        return cause, <object>why.operator.effects, why.place, why.time, why.is_backward

    def fill(self, bint wholly):
        note_filled(self.entry.storage, wholly)


def is_whole(tensor):
    """Return whether a dense tensor is all of its storage."""
    cdef Tensor read
    read_tensor(<const char *><uintptr_t>tensor._cdata, &read)
    return read.memory in (ON_HOST, ON_DEVICE) and read.is_whole


cdef void lock() noexcept nogil:
    pthread_mutex_lock(&mutex)


cdef void unlock() noexcept nogil:
    pthread_mutex_unlock(&mutex)


pthread_mutex_init(&mutex, NULL)
pthread_atfork(lock, unlock, unlock)
