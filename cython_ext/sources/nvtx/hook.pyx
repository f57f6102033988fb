"""This module turns NVTX's marks and ranges into instants and spans."""

from libc.stdint cimport uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, strlen
from switchboard_api cimport sb_callback, sb_span

from ...platform.machine cimport (
    add64, load32, load64, pthread_atfork, pthread_getspecific, pthread_key_create, pthread_key_t,
    pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock,
    pthread_setspecific, store32, store_pointer,
)
from ...platform.memory cimport compare_keys, make_room, tdelete, tree_get, tsearch
from ..shared.calls cimport address_of, import_table, is_heard, sb


cdef extern from "sources/nvtx/injection.h" nogil:
    enum:
        SB_NVTX_DO_MARK, SB_NVTX_DO_PUSH, SB_NVTX_DO_POP, SB_NVTX_DO_START, SB_NVTX_DO_END
        SB_NVTX_DO_CROWDED

    ctypedef struct sb_nvtx_data:
        const char *message
        const char *domain

    ctypedef struct sb_nvtx_thread_data:
        const char *name
        uint32_t thread

    ctypedef struct sb_nvtx_injection_t:
        void *hook
        uint64_t domains
        void (*release)(const char *) noexcept nogil


cdef extern from "sources/nvtx/early_users.h" nogil:
    ctypedef struct sb_names:
        char text[4096]
        size_t size

    void sb_find_early_users(sb_names *)


cdef extern from "Python.h" nogil:
    bint PyGILState_Check()
    void *PyGILState_GetThisThreadState()


cdef enum:
    MAX_DEPTH = 4096


cdef struct Range:  # followed by its message
    uint64_t id  # first: it is the key of a tree
    sb_nvtx_data data
    sb_span span


cdef struct Pushed:
    const char *domain
    uint64_t task  # the asyncio task or greenlet, or 0
    Range *range  # NULL if nobody heard it, so that its pop does not end another


cdef struct Stack:
    Pushed *items
    size_t count, capacity
    size_t skipped  # pushes past the limit


cdef sb_nvtx_injection_t *injection = NULL
cdef sb_callback *ranges = NULL
cdef sb_callback *marks = NULL
cdef sb_callback *thread_names = NULL
cdef uint32_t connected = 0  # atomic
cdef pthread_key_t key_of_stack
cdef pthread_mutex_t mutex  # protects `started`; nothing nests inside it
cdef void *started = NULL
cdef uint64_t next_id = 1  # atomic
cdef uint64_t too_deep = 0  # atomic: the pushes past the limit that someone would have heard
cdef object on_crowded = None


cdef Range *open_range(const sb_nvtx_data *data) noexcept nogil:
    if not load32(&connected) or not is_heard(ranges):
        return NULL
    cdef size_t size = strlen(data.message) + 1 if data.message != NULL else 0
    cdef Range *range = <Range *>malloc(sizeof(Range) + size)
    if range == NULL:
        return NULL
    range.data = data[0]
    if size:
        range.data.message = <const char *>memcpy(range + 1, data.message, size)
    sb.enter(ranges, &range.data, &range.span)
    return range


cdef void close_range(Range *range) noexcept nogil:
    if range != NULL:
        sb.exit(&range.span, NULL)
        free(range)


cdef void push(const sb_nvtx_data *data) noexcept nogil:
    cdef Stack *stack = <Stack *>pthread_getspecific(key_of_stack)
    if stack == NULL:
        stack = <Stack *>calloc(1, sizeof(Stack))
        if stack == NULL:
            return
        pthread_setspecific(key_of_stack, stack)
    cdef size_t at = stack.count
    if at == MAX_DEPTH or not make_room(&stack.items, &stack.capacity, at + 1, sizeof(Pushed)):
        stack.skipped += 1
        add64(&too_deep, load32(&connected) and is_heard(ranges))
        return
    stack.items[at] = Pushed(data.domain, sb.task(), NULL)
    stack.count += 1
    cdef Range *range = open_range(data)  # a handler may push too, and move the items
    stack.items[at].range = range


cdef size_t newest_in(const Stack *stack, const char *domain, uint64_t task) noexcept nogil:
    """Return the place after the task's newest push, or else after any task's, or else 0."""
    cdef size_t at = stack.count, fallback = 0
    while at and not (stack.items[at - 1].domain == domain and stack.items[at - 1].task == task):
        if not fallback and stack.items[at - 1].domain == domain:
            fallback = at
        at -= 1
    return at or fallback


cdef void pop(const char *domain) noexcept nogil:
    """End the newest range. Each domain nests on its own, and so does each task."""
    cdef Stack *stack = <Stack *>pthread_getspecific(key_of_stack)
    if stack == NULL:
        return
    if stack.skipped:
        stack.skipped -= 1
        return
    cdef size_t at = newest_in(stack, domain, sb.task()), later
    if at == 0:
        return
    cdef Range *popped = stack.items[at - 1].range
    for later in range(at, stack.count):
        stack.items[later - 1] = stack.items[later]
    stack.count -= 1
    close_range(popped)


cdef void thread_exits(void *argument) noexcept nogil:
    cdef Stack *stack = <Stack *>argument
    cdef size_t at
    for at in range(stack.count):
        if stack.items[at].range != NULL:
            sb.abandon(&stack.items[at].range.span)
            free(stack.items[at].range)
    free(stack.items)
    free(stack)


cdef void lock() noexcept nogil:
    pthread_mutex_lock(&mutex)


cdef void unlock() noexcept nogil:
    pthread_mutex_unlock(&mutex)


cdef uint64_t start(const sb_nvtx_data *data) noexcept nogil:
    """Begin a range, and return its id. That is no address, so that a stale one is harmless."""
    cdef uint64_t id = add64(&next_id, 1)
    cdef Range *opened = open_range(data)
    if opened != NULL:
        opened.id = id
        lock()
        tsearch(opened, &started, compare_keys)
        unlock()
    return id


cdef void end(uint64_t id) noexcept nogil:
    lock()
    cdef Range *found = <Range *>tree_get(&id, &started, compare_keys)
    if found != NULL:
        tdelete(found, &started, compare_keys)
    unlock()
    close_range(found)


cdef void tell_of_crowding() noexcept with gil:
    on_crowded()


cdef uint64_t hook(int action, const sb_nvtx_data *data, uint64_t id) noexcept nogil:
    cdef sb_nvtx_thread_data named
    if action == SB_NVTX_DO_START:
        return start(data)
    if action == SB_NVTX_DO_PUSH:
        push(data)
    elif action == SB_NVTX_DO_POP:
        pop(data.domain)
    elif action == SB_NVTX_DO_END:
        end(id)
    elif action == SB_NVTX_DO_CROWDED:
        # The nvtx package has the GIL. Any other caller must not be made to wait for it.
        if PyGILState_GetThisThreadState() != NULL and PyGILState_Check():
            tell_of_crowding()
    elif action == SB_NVTX_DO_MARK and load32(&connected):
        sb.emit(marks, data)
    elif load32(&connected):
        named.name, named.thread = data.message, id
        sb.emit(thread_names, &named)
    return 0


def use_injection(uintptr_t address):
    """Use the library whose sb_nvtx_injection is at that address."""
    global injection
    injection = <sb_nvtx_injection_t *>address


def domains_created():
    return load64(&injection.domains)


def count_too_deep():
    return load64(&too_deep)


def early_users():
    """Return the names of the loaded files that have used NVTX with no tool, and so stay silent."""
    cdef sb_names names
    with nogil:
        sb_find_early_users(&names)
    return names.text[:names.size].decode(errors="replace").splitlines()


def release_string(const char *text):
    injection.release(text)


def install(range_callback, mark_callback, thread_callback, when_crowded):
    global ranges, marks, thread_names, on_crowded
    on_crowded = when_crowded
    import_table()
    ranges, marks = address_of(range_callback), address_of(mark_callback)
    thread_names = address_of(thread_callback)
    store_pointer(&injection.hook, <void *>hook)


def set_connected(bint on):
    store32(&connected, on)


if pthread_key_create(&key_of_stack, thread_exits) != 0:
    raise ImportError("the nvtx source needs a pthread key, and this process has none left")
pthread_mutex_init(&mutex, NULL)
pthread_atfork(lock, unlock, unlock)
