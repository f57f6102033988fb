"""These maps hold what `device` must remember, since CUDA may not be asked inside a callback."""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strcmp, strlen, strncmp
from posix.dlfcn cimport RTLD_LAZY, dlopen, dlsym

from ...platform.machine cimport (
    pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock, store_pointer,
)
from ...platform.memory cimport compare_keys, tdelete, tree_get, tsearch


cdef struct Entry:
    uint64_t key, value
    Entry *previous
    Entry *next


cdef struct Name:
    char *symbol
    char *text


ctypedef char *(*Demangle)(const char *, char *, size_t *, int *) noexcept nogil

cdef pthread_mutex_t mutex  # protects the trees and lists; nothing nests inside it
cdef void *trees[7]
cdef void *names = NULL
cdef Demangle demangle = NULL


cdef int compare_names(const void *a, const void *b) noexcept nogil:
    return strcmp((<const Name *>a).symbol, (<const Name *>b).symbol)


cdef void erase(Map map, Entry *entry) noexcept nogil:
    tdelete(entry, &trees[<int>map], compare_keys)
    if entry.next != NULL:
        entry.next.previous = entry.previous
    if entry.previous != NULL:
        entry.previous.next = entry.next
    else:
        store_pointer(&entries[<int>map], entry.next)
    free(entry)


cdef uint64_t map_get(Map map, uint64_t key) noexcept nogil:
    """Return the key's value, or 0 if it is not there."""
    if is_empty(map):
        return 0
    pthread_mutex_lock(&mutex)
    cdef Entry *entry = <Entry *>tree_get(&key, &trees[<int>map], compare_keys)
    cdef uint64_t value = entry.value if entry != NULL else 0
    pthread_mutex_unlock(&mutex)
    return value


cdef void map_put(Map map, uint64_t key, uint64_t value) noexcept nogil:
    """Set the key's value. A value of 0 erases the entry."""
    if value == 0 and is_empty(map):
        return
    pthread_mutex_lock(&mutex)
    cdef Entry *entry = <Entry *>tree_get(&key, &trees[<int>map], compare_keys)
    if entry != NULL:
        erase(map, entry)
    entry = <Entry *>malloc(sizeof(Entry)) if value else NULL
    if entry != NULL:
        entry[0] = Entry(key, value, NULL, <Entry *>entries[<int>map])
        if tsearch(entry, &trees[<int>map], compare_keys) == NULL:
            free(entry)
        else:
            if entry.next != NULL:
                entry.next.previous = entry
            store_pointer(&entries[<int>map], entry)
    pthread_mutex_unlock(&mutex)


cdef void map_erase(Map map, uint64_t value) noexcept nogil:
    """Erase the entries that have this value; all of them if it is 0."""
    pthread_mutex_lock(&mutex)
    cdef Entry *entry = <Entry *>entries[<int>map]
    cdef Entry *following
    while entry != NULL:
        following = entry.next
        if value in (0, entry.value):
            erase(map, entry)
        entry = following
    pthread_mutex_unlock(&mutex)


cdef uint64_t map_least(Map map) noexcept nogil:
    """Return the least value, or 0 if the map is empty."""
    cdef uint64_t least = 0
    pthread_mutex_lock(&mutex)
    cdef Entry *entry = <Entry *>entries[<int>map]
    while entry != NULL:
        least = min(least, entry.value) if least else entry.value
        entry = entry.next
    pthread_mutex_unlock(&mutex)
    return least


cdef Name *new_name(const char *symbol) noexcept nogil:
    cdef size_t size = strlen(symbol) + 1
    cdef Name *name = <Name *>malloc(sizeof(Name) + size)
    if name == NULL:
        return NULL
    name.symbol = <char *>memcpy(name + 1, symbol, size)
    # Only with the prefix: a Triton kernel named `f` would come out as `float`.
    name.text = NULL
    if demangle != NULL and strncmp(symbol, "_Z", 2) == 0:
        name.text = demangle(symbol, NULL, NULL, NULL)
    if name.text == NULL:
        name.text = name.symbol
    tsearch(name, &names, compare_names)
    return name


cdef const char *demangled(const char *symbol) noexcept nogil:
    """Return a symbol's readable name, which is made once for each kernel and never freed."""
    cdef Name key
    if symbol == NULL:
        return "<unknown>"
    key.symbol = <char *>symbol
    pthread_mutex_lock(&mutex)
    cdef Name *name = <Name *>tree_get(&key, &names, compare_names)
    if name == NULL:
        name = new_name(symbol)
    pthread_mutex_unlock(&mutex)
    if name == NULL:
        return "<unknown>"
    return name.text


def is_anything_capturing():
    return may_be_capturing()


def forget_allocations():
    map_erase(ALLOCATIONS, 0)


def forget_captures():
    cdef int map
    for map in range(STREAMS, LENT):
        map_erase(<Map>map, 0)


cdef void *cpp_library = dlopen("libstdc++.so.6", RTLD_LAZY)
if cpp_library != NULL:
    demangle = <Demangle>dlsym(cpp_library, "__cxa_demangle")
pthread_mutex_init(&mutex, NULL)
