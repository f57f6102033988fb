"""This allocator stands in front of PyTorch's own, and counts the host's tensor memory.

PyTorch's interface for reporting memory would take the place of `torch.profiler`'s state, and is
for one thread only.
"""

from libc.stdint cimport int64_t, uint64_t, uint8_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from switchboard_api cimport sb_callback

from ...platform.machine cimport (
    load_pointer, pthread_atfork, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t,
    pthread_mutex_unlock,
)
from ...platform.memory cimport compare_keys, tdelete, tree_get, tsearch
from ..shared.calls cimport address_of, sb
from .abi cimport sb_torch_data


cdef extern from "switchboard_libtorch.h" nogil:
    ctypedef struct sb_libtorch_memory_data:
        int64_t bytes
        uint64_t total, address


cdef enum:  # places among the virtual methods of c10::Allocator
    BEFORE = 2  # words of type information
    ALLOCATE = 2
    RAW_DELETER = 4
    METHODS = 8


ctypedef void (*Deleter)(void *) noexcept nogil
ctypedef sb_torch_data (*Allocate)(void *allocator, size_t size) noexcept nogil
ctypedef Deleter (*GetDeleter)(void *allocator) noexcept nogil
ctypedef void *(*Get)() noexcept nogil
ctypedef void (*Set)(void *allocator, uint8_t priority) noexcept nogil


cdef struct Block:
    uint64_t address  # first: it is the key of a tree
    size_t size


cdef Get get_allocator
cdef Set set_allocator
cdef void *original = NULL  # it has no state, so its other methods work on ours too
cdef void *methods[BEFORE + METHODS]
cdef void *ours = NULL  # the object: a pointer to its methods
cdef Deleter original_deleter
cdef sb_callback *changed = NULL
cdef pthread_mutex_t mutex  # protects the next two; nothing nests inside it
cdef void *blocks = NULL  # atomic, to see that there are none
cdef uint64_t total = 0


cdef sb_torch_data allocate(void *_, size_t size) noexcept nogil:
    """Allocate a counted block. PyTorch's exceptions pass through before anything needs undoing."""
    global total
    cdef sb_torch_data made = (<Allocate>(<void ***>original)[0][<int>ALLOCATE])(original, size)
    cdef Block *block = <Block *>malloc(sizeof(Block)) if made.data != NULL else NULL
    made.deleter = release
    if block == NULL:
        return made
    block[0] = Block(<uintptr_t>made.data, size)
    lock()
    tsearch(block, &blocks, compare_keys)
    total += size
    cdef sb_libtorch_memory_data data = sb_libtorch_memory_data(size, total, block.address)
    unlock()
    sb.emit(changed, &data)
    return made


cdef void release(void *address) noexcept nogil:
    global total
    cdef sb_libtorch_memory_data data
    cdef Block *block = NULL
    if load_pointer(&blocks) != NULL:
        lock()
        block = <Block *>tree_get(&address, &blocks, compare_keys)
        if block != NULL:
            tdelete(block, &blocks, compare_keys)
            total -= block.size
            data = sb_libtorch_memory_data(-<int64_t>block.size, total, block.address)
        unlock()
    if block != NULL:
        free(block)
        sb.emit(changed, &data)
    original_deleter(address)


cdef Deleter raw_deleter(void *_) noexcept nogil:
    return release


cdef void lock() noexcept nogil:
    pthread_mutex_lock(&mutex)


cdef void unlock() noexcept nogil:
    pthread_mutex_unlock(&mutex)


def install(functions, callback):
    global get_allocator, set_allocator, original, original_deleter, ours, changed
    get_allocator = <Get><uintptr_t>functions["get_allocator"]
    set_allocator = <Set><uintptr_t>functions["set_allocator"]
    original = (<Get><uintptr_t>functions["default_allocator"])()
    memcpy(methods, (<void ***>original)[0] - BEFORE, sizeof(methods))
    original_deleter = (<GetDeleter>methods[BEFORE + RAW_DELETER])(original)
    methods[BEFORE + ALLOCATE] = <void *>allocate
    methods[BEFORE + RAW_DELETER] = <void *>raw_deleter
    ours = &methods[<int>BEFORE]
    changed = address_of(callback)


def listen(bint on):
    """Start or stop counting. Return False if the program has its own allocator, which stays."""
    if get_allocator() == (original if on else <void *>&ours):
        set_allocator(<void *>&ours if on else original, 0)
    return not on or get_allocator() == <void *>&ours


pthread_mutex_init(&mutex, NULL)
pthread_atfork(lock, unlock, unlock)
