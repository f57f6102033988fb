"""These are the reader-writer lock's slow paths, its write side, and the life of a reader slot."""

from libc.string cimport memset
from posix.unistd cimport usleep

from ..platform.machine cimport (
    load32, membarrier, membarrier_register, pthread_atfork, pthread_getspecific,
    pthread_key_create, pthread_key_t, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t,
    pthread_mutex_unlock, pthread_setspecific, relax, sched_yield, store32, store64, thread_id,
)


cdef extern from "<stdlib.h>" nogil:
    void *aligned_alloc(size_t alignment, size_t size)


cdef enum:
    SLOT_ALIGNMENT = 128  # two cache lines, because neighbours are prefetched in pairs
    SPINS = 200
    NO_TASK = 1  # as Frame.task: the frame is only kept occupied

cdef pthread_mutex_t table_mutex
# Held while the gate is shut, so readers sleep on it. It also protects who owns which slot.
# Nests inside the table mutex.
cdef pthread_mutex_t gate_mutex
cdef pthread_key_t reader_key
cdef size_t readers_in_use = 0
cdef bint barrier_chosen = False


cdef void require_fences() noexcept nogil:
    """Make readers fence from now on.

    Hiding every thread from the cache keeps it out of fast_path.pyx, which has no fences.
    """
    cdef size_t i
    store64(&lock.gate, lock.gate | FENCED)
    for i in range(1 << CACHE_BITS):
        store64(&lock.cache[i].thread, 0)


cdef void choose_barrier() noexcept nogil:
    """Choose between `membarrier` and fences, before the first board exists.

    That is not done at import, since registering can take milliseconds.
    """
    global barrier_chosen
    lock_table()
    if not barrier_chosen:
        barrier_chosen = True
        if not membarrier_register():
            pthread_mutex_lock(&gate_mutex)
            require_fences()
            pthread_mutex_unlock(&gate_mutex)
    unlock_table()


cdef Reader *new_reader(Reader *owner) noexcept nogil:
    """Return a new reader slot, under the gate mutex.

    With an owner, it is lent to that slot for good.
    """
    cdef size_t size = (sizeof(Reader) // SLOT_ALIGNMENT + 1) * SLOT_ALIGNMENT
    cdef Reader *reader = <Reader *>aligned_alloc(SLOT_ALIGNMENT, size)
    if reader != NULL:
        memset(reader, 0, size)
        reader.owner = owner if owner != NULL else reader
        reader.frames_used = 1
        reader.correlation = take_correlations()
        reader.instant.slot = &reader.instant_slot
        reader.next = lock.readers
        store_pointer(<void **>&lock.readers, reader)
    return reader


cdef Reader *vacant_reader() noexcept nogil:
    cdef Reader *reader = lock.readers
    while reader != NULL and (reader.in_use or reader.owner != reader):
        reader = reader.next
    return reader if reader != NULL else new_reader(NULL)


cdef Reader *find_reader() noexcept nogil:
    """Return the slot of a thread that is new, or whose place in the cache another thread has."""
    global readers_in_use
    cdef Reader *reader = <Reader *>pthread_getspecific(reader_key)
    if reader != NULL:
        return reader
    cdef size_t index = cache_index(thread_pointer())
    pthread_mutex_lock(&gate_mutex)
    reader = vacant_reader()
    if reader != NULL and pthread_setspecific(reader_key, reader) != 0:
        reader = NULL
    if reader != NULL:
        reader.in_use = True
        reader.thread = thread_id()
        readers_in_use += 1
        if lock.cache[index].reader == NULL and not lock.gate & FENCED:
            reader.instant.correlation = max(lock.series[index], 2 * index + 1)
            lock.cache[index].reader = reader
            store64(&lock.cache[index].thread, thread_pointer())
    pthread_mutex_unlock(&gate_mutex)
    return reader


cdef void evict(size_t index) noexcept nogil:
    lock.series[index] = lock.cache[index].reader.instant.correlation
    store64(&lock.cache[index].thread, 0)
    lock.cache[index].reader = NULL


cdef void vacate(Reader *reader) noexcept nogil:
    global readers_in_use
    cdef Reader *slot = reader
    cdef uint32_t i
    while slot != NULL:
        for i in range(slot.frames_used):
            slot.frames[i].task = NULL
            close_frame(&slot.frames[i])
        store32(&slot.frames_used, 1)
        slot = slot.more
    store32(&reader.in_python, 0)
    reader.interleaved = False
    reader.interrupt = NULL
    reader.thread_state = NULL
    if reader.spare_event != NULL:
        # Free-threaded, the next thread would count its references atomically, and another
        # thread's event could be allocated on the same cache line.
        reader.left_event, reader.spare_event = reader.spare_event, NULL
    reader.in_use = False
    readers_in_use -= 1


cdef void thread_exits(void *slot) noexcept nogil:
    cdef size_t index = cache_index(thread_pointer())
    if lock.on_thread_exit != NULL:
        lock.on_thread_exit(<Reader *>slot)
    pthread_mutex_lock(&gate_mutex)
    if lock.cache[index].reader == slot:
        evict(index)
    vacate(<Reader *>slot)
    pthread_mutex_unlock(&gate_mutex)


cdef Frame *find_frame(Reader *reader) noexcept nogil:
    """Return a free frame, or NULL.

    Frames are not a stack: greenlets end dispatches in any order.
    """
    cdef Reader *slot = reader
    cdef uint32_t i
    while slot != NULL:
        for i in range(MAX_NESTING):
            if slot.frames[i].pinned == NULL:
                if i >= slot.frames_used:
                    store32(&slot.frames_used, i + 1)
                return &slot.frames[i]
        if slot == reader and nesting(reader) >= MAX_NESTING:
            return NULL
        if slot.more == NULL:
            pthread_mutex_lock(&gate_mutex)
            slot.more = new_reader(reader)
            pthread_mutex_unlock(&gate_mutex)
        slot = slot.more
    return NULL


cdef Frame *next_own_frame(OwnFrames *walk) noexcept nogil:
    """Return the thread's next frame, or NULL at the end.

    It passes over the frames of greenlets that are switched out.
    """
    cdef Frame *frame
    while walk.slot != NULL:
        while walk.index < walk.slot.frames_used:
            frame = &walk.slot.frames[walk.index]
            walk.index += 1
            if frame.pinned == NULL or frame.task == <void *>NO_TASK:
                continue
            if frame.task == NULL or lock.is_current_task(walk.slot.owner, frame.task):
                return frame
            walk.slot.owner.interleaved = True
        walk[0] = OwnFrames(walk.slot.more, 0)
    return NULL


cdef size_t nesting(Reader *reader) noexcept nogil:
    cdef OwnFrames walk = OwnFrames(reader, 0)
    cdef size_t depth = 0
    while next_own_frame(&walk) != NULL:
        depth += 1
    return depth


cdef void guard_first_frame(Reader *reader) noexcept nogil:
    """After a dispatch among greenlets, keep the first frame occupied for as long as another is.

    An emit that finds it free takes itself not to be nested, and looks no further.
    """
    cdef Frame *first = &reader.frames[0]
    cdef Reader *slot = reader
    cdef uint32_t i
    while slot != NULL:
        for i in range(slot == reader, slot.frames_used):
            if slot.frames[i].pinned != NULL:
                if first.pinned == NULL:
                    first.task = <void *>NO_TASK
                    store_pointer(&first.pinned, <void *>UNPINNED)
                return
        slot = slot.more
    reader.interleaved = False
    if first.task == <void *>NO_TASK:
        first.task = NULL
        close_frame(first)


cdef bint inside_handler() noexcept nogil:
    cdef OwnFrames walk = OwnFrames(<Reader *>pthread_getspecific(reader_key), 0)
    return next_own_frame(&walk) != NULL


cdef void pass_gate(Frame *frame) noexcept nogil:
    """Finish `read_lock` when a writer is at work or readers must fence."""
    fence()
    if not load64(&lock.gate) & WRITING:
        return
    store_pointer(&frame.pinned, NULL)
    pthread_mutex_lock(&gate_mutex)
    # Claimed under the mutex, so the next writer sees it, and a stream of writers starves nobody.
    store_pointer(&frame.pinned, <void *>READING)
    pthread_mutex_unlock(&gate_mutex)


cdef void lock_table() noexcept nogil:
    pthread_mutex_lock(&table_mutex)


cdef void unlock_table() noexcept nogil:
    pthread_mutex_unlock(&table_mutex)


cdef void order_all_threads() noexcept nogil:
    """This pairs with the barriers in `read_lock` and `admit`, and makes them full ones."""
    fence()
    cdef size_t own = pthread_getspecific(reader_key) != NULL
    if lock.gate & FENCED or readers_in_use == own or membarrier():
        return
    # A seccomp filter has arrived since we registered. Readers fence from now on, and this
    # sleep outlasts by far any store that one of them made without a fence.
    require_fences()
    fence()
    usleep(20000)


cdef void barrier_for_readers() noexcept nogil:
    """Put a memory barrier on every reader. The caller must have the table mutex."""
    pthread_mutex_lock(&gate_mutex)
    order_all_threads()
    pthread_mutex_unlock(&gate_mutex)


cdef void wait_for_reader(Frame *frame) noexcept nogil:
    cdef size_t tries = 0
    while load_pointer(&frame.pinned) == <void *>READING:
        tries += 1
        if tries < SPINS:
            relax()
        elif tries < 2 * SPINS:
            sched_yield()
        else:
            usleep(50)  # a reader of lower priority gets nothing from a yield


cdef void write_lock() noexcept nogil:
    """Shut the gate, and wait for the readers. The caller must have the table mutex."""
    pthread_mutex_lock(&gate_mutex)
    store64(&lock.gate, lock.gate | WRITING)
    order_all_threads()
    cdef Reader *reader = lock.readers
    cdef uint32_t i
    while reader != NULL:
        for i in range(load32(&reader.frames_used)):
            wait_for_reader(&reader.frames[i])
        reader = reader.next


cdef void write_unlock() noexcept nogil:
    store64(&lock.gate, lock.gate - WRITING + ONE_WRITE)
    pthread_mutex_unlock(&gate_mutex)


cdef void before_fork() noexcept nogil:
    lock_table()
    pthread_mutex_lock(&gate_mutex)


cdef void after_fork_in_parent() noexcept nogil:
    pthread_mutex_unlock(&gate_mutex)
    unlock_table()


cdef void after_fork_in_child() noexcept nogil:
    """Free what the other threads had pinned, since only this one lives on."""
    cdef Reader *own = <Reader *>pthread_getspecific(reader_key)
    cdef Reader *reader = lock.readers
    cdef size_t i
    while reader != NULL:
        if reader == own:
            reader.thread = thread_id()
        elif reader.in_use:
            vacate(reader)
        reader = reader.next
    for i in range(1 << CACHE_BITS):
        if lock.cache[i].reader != NULL and lock.cache[i].reader != own:
            evict(i)
    after_fork_in_parent()


def is_fenced():
    """Return whether readers fence, because the kernel refused `membarrier`."""
    return bool(load64(&lock.gate) & FENCED)


cdef Reader probe
assert <char *>&probe.instant_slot - <char *>&probe.instant.name == 8

pthread_mutex_init(&table_mutex, NULL)
pthread_mutex_init(&gate_mutex, NULL)
if pthread_key_create(&reader_key, thread_exits) != 0:
    raise ImportError("switchboard needs a pthread key, and this process has none left")
pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child)
