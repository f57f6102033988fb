"""This table finds each operator's callback by its name, without a lock.

A model's step pushes all this out of the caches, so the operators lie side by side, in the order of
their first use, and the first few thousand bytes of `slots` serve most programs.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, strlen
from switchboard_api cimport SB_MAX_NAME, sb_declaration

from ...platform.machine cimport (
    likely, load32, pthread_atfork, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t,
    pthread_mutex_unlock, store32,
)
from ...platform.memory cimport padded
from ..shared.calls cimport sb


cdef enum:
    MAX_OPERATORS = 1 << 14  # later ones share a callback
    MAX_WORDS = 34  # of an Operator with the longest name
    SLOT_BITS = 15
    FIRST_SLOT_BITS = 10


cdef struct Operator:  # followed by its name
    sb_callback *callback
    size_t size


cdef uint64_t operators[1 + MAX_OPERATORS * MAX_WORDS]
cdef uint32_t used = 1  # words of that
cdef uint32_t slots[1 << SLOT_BITS]  # atomic: 0, or an index in `operators` that never changes
cdef uint32_t count = 0  # atomic
cdef pthread_mutex_t mutex  # for filling a slot; the board's own locks nest inside it
cdef sb_callback *shared = NULL
cdef const sb_layout *payload = NULL


cdef void use_domain(sb_callback *others, const sb_layout *layout) noexcept nogil:
    global shared, payload
    shared, payload = others, layout


cdef inline Operator *find(const char *name, size_t size, size_t *slot) noexcept nogil:
    """Return the operator of that name, or NULL with the empty `slot` where it belongs."""
    cdef uint64_t hash = size, word = 0
    cdef size_t at = 0
    cdef Operator *found
    while at + 8 < size:
        memcpy(&word, name + at, 8)
        hash = (hash ^ word) * 0x9E3779B97F4A7C15U
        at += 8
    if likely(size >= 8):
        memcpy(&word, name + size - 8, 8)
    else:
        memcpy(&word, name, size)
    hash = (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15U
    at = hash >> (64 - <int>FIRST_SLOT_BITS)
    while load32(&slots[at]):
        found = <Operator *>&operators[slots[at]]
        if found.size == size and memcmp(found + 1, name, size) == 0:
            return found
        at = (at + (hash >> 24 | 1)) % (1 << SLOT_BITS)
    slot[0] = at
    return NULL


cdef sb_callback *declare(const char *name, size_t size) noexcept nogil:
    cdef char printable[SB_MAX_NAME + 1]
    cdef size_t at
    for at in range(size):
        printable[at] = name[at] if 32 <= <unsigned char>name[at] < 127 else c"?"
    printable[size] = 0
    cdef sb_declaration declaration = sb_declaration(&printable[0], count + 1, payload)
    cdef sb_callback *callback = sb.find_or_add(shared, &declaration)
    return callback if callback != NULL else shared


cdef sb_callback *add(const char *name, size_t size) noexcept nogil:
    global used
    cdef size_t slot
    lock()
    cdef Operator *added = find(name, size, &slot)
    if added == NULL and count < MAX_OPERATORS:
        added = <Operator *>&operators[used]
        added[0] = Operator(declare(name, size), size)
        memcpy(added + 1, name, size)
        store32(&count, count + 1)
        store32(&slots[slot], used)
        used += (sizeof(Operator) + padded(size)) // 8
    unlock()
    return added.callback if added != NULL else shared


cdef sb_callback *callback_named(const char *name) noexcept nogil:
    cdef size_t size = min(strlen(name), <size_t>SB_MAX_NAME), slot
    cdef const Operator *found = find(name, size, &slot)
    if likely(found != NULL):
        return found.callback
    return add(name, size) if load32(&count) < MAX_OPERATORS else shared


cdef void lock() noexcept nogil:
    pthread_mutex_lock(&mutex)


cdef void unlock() noexcept nogil:
    pthread_mutex_unlock(&mutex)


pthread_mutex_init(&mutex, NULL)
pthread_atfork(lock, unlock, unlock)
