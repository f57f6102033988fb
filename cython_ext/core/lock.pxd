# The reader-writer lock, and the per-thread slots that make its read side plain loads and stores.
#
# The table mutex serializes writers and protects everything in structs.pxd. Inside it, the write
# lock excludes readers for as long as it takes to swap pointers. Neither is held while a handler
# runs, while Python code runs, or while waiting for the GIL, so both may be taken with the GIL.
from cpython.ref cimport PyObject
from libc.stdint cimport uint32_t, uint64_t
from switchboard_api cimport sb_event

from ..platform.clock cimport Clock
from ..platform.machine cimport (
    add64, assume, compiler_barrier, fence, likely, load64, load_pointer, opaque,
    store_pointer, thread_pointer, unlikely,
)
from .structs cimport Binding, Cell, Entry, HandlerList


cdef enum:
    MAX_NESTING = 256
    CACHE_BITS = 10

    # One counter of correlations for all threads would cost more than the emit. Even ones come
    # in blocks. Odd ones are for fast_path.pyx: each place in the cache has a series of them.
    CORRELATION_BLOCK = 65536
    FAST_PATH_STRIDE = 2 << CACHE_BITS

    # Frame.pinned is NULL if the frame is free, a Binding that fast_path.pyx is calling, or odd:
    # a handler list plus LIST, or one of the other two.
    LIST = 1
    READING = 1
    UNPINNED = 3

    # Lock.gate
    WRITING = 1
    FENCED = 2
    ONE_WRITE = 4  # the other bits count the writes


cdef struct Frame:  # one dispatch in progress. Its thread stores, writers load.
    void *pinned
    void *calling  # the Binding in use
    void *task  # which greenlet is calling Python handlers from it, or NULL; its thread's alone


cdef struct Reader:  # a thread's slot. Never freed: a later thread takes it over.
    # For fast_path.pyx, whose emits need not set again the fields that never change.
    sb_event instant
    uint64_t instant_slot  # right after the event's last field, its name
    uint64_t correlation  # the latest one handed out
    PyObject *spare_event
    uint32_t thread
    uint32_t holds_garbage  # atomic: a writer found something retired in one of its frames
    uint32_t frames_used  # atomic: a high-water mark
    uint32_t in_python  # atomic: how many times it has entered Python from native code
    uint32_t interleaved  # greenlets are taking turns in its frames
    uint32_t *open_spans  # see owed_exits.pxd; NULL until it is needed
    Frame frames[MAX_NESTING]
    Clock clock
    bint touched_source  # its latest write changed what a source should deliver
    bint in_use
    void *thread_state  # the PyThreadState that we keep for a native thread
    PyObject *left_event  # an ended thread's spare, until a thread here can release it
    PyObject *interrupt  # owned: what the thread is to raise once it is back from native code
    uint64_t main_state  # see tasks.pyx: the number of the thread state that the next is of
    void *main_chunk
    Reader *more  # a slot that only lends this one its frames, for many greenlets
    Reader *owner  # the thread's own slot, which is this one unless it is lent
    Reader *next


cdef struct Cached:
    uint64_t thread  # atomic: a thread pointer
    Reader *reader


cdef struct Lock:
    # By a hash of the thread pointer. This finds a thread's slot with neither a call nor static
    # TLS, of which dlopen can run out.
    Cached cache[1 << CACHE_BITS]
    uint64_t gate  # atomic
    Reader *readers  # atomic; grows at the front
    void (*on_thread_exit)(Reader *) noexcept nogil
    bint (*is_current_task)(Reader *, void *task) noexcept nogil
    uint64_t series[1 << CACHE_BITS]  # how far each place's odd correlations have got
    uint64_t next_block  # atomic; far from `gate`, which every emit reads


cdef struct OwnFrames:  # a walk over the dispatches that the calling code is inside
    Reader *slot
    uint32_t index


cdef Lock lock

cdef void choose_barrier() noexcept nogil
cdef Reader *find_reader() noexcept nogil
cdef Frame *find_frame(Reader *reader) noexcept nogil
cdef Frame *next_own_frame(OwnFrames *walk) noexcept nogil
cdef void guard_first_frame(Reader *reader) noexcept nogil
cdef bint inside_handler() noexcept nogil
cdef void pass_gate(Frame *frame) noexcept nogil
cdef void lock_table() noexcept nogil
cdef void unlock_table() noexcept nogil
cdef void barrier_for_readers() noexcept nogil
cdef void write_lock() noexcept nogil
cdef void write_unlock() noexcept nogil


cdef inline size_t cache_index(uint64_t pointer) noexcept nogil:
    return <uint32_t>(<uint32_t>pointer * 0x9E3779B1U) >> (32 - <int>CACHE_BITS)


cdef inline Reader *cached_reader() noexcept nogil:
    cdef uint64_t pointer = thread_pointer()
    cdef Cached *cached = <Cached *>opaque(&lock.cache[cache_index(pointer)])
    if unlikely(load64(&cached.thread) != pointer):
        return NULL
    assume(cached.reader != NULL)
    return cached.reader


cdef inline Reader *this_reader() noexcept nogil:
    """Return this thread's slot, or NULL if memory ran out."""
    cdef Reader *reader = cached_reader()
    return reader if likely(reader != NULL) else find_reader()


cdef inline uint64_t take_correlations() noexcept nogil:
    return add64(&lock.next_block, CORRELATION_BLOCK) + 2


cdef inline uint64_t next_correlation(Reader *reader) noexcept nogil:
    reader.correlation += 2
    if unlikely(reader.correlation % CORRELATION_BLOCK == 0):
        reader.correlation = take_correlations()
    return reader.correlation


cdef inline void read_lock(Frame *frame) noexcept nogil:
    """Take the read lock. The next store to `frame.pinned` releases it."""
    store_pointer(&frame.pinned, <void *>READING)
    # Pairs with the barrier in write_lock. Without it this thread could see an open gate while
    # the writer sees an idle frame, and pin a list that is being freed.
    compiler_barrier()
    if unlikely(load64(&lock.gate) & (WRITING | FENCED)):
        pass_gate(frame)


cdef inline HandlerList *pin(Frame *frame, Cell *cell) noexcept nogil:
    """Return the cell's handlers, safe until `close_frame`. If NULL, the frame is free again."""
    read_lock(frame)
    cdef void *handlers = load_pointer(<void **>&cell.handlers)
    store_pointer(&frame.pinned, <char *>handlers + LIST if likely(handlers != NULL) else NULL)
    return <HandlerList *>handlers


cdef inline Binding *admit(Frame *frame, const Entry *entry) noexcept nogil:
    """Return the entry's binding, or NULL if it has been removed.

    It is safe until the next `admit` or `close_frame`.
    """
    cdef Binding *binding = entry.binding
    store_pointer(&frame.calling, binding)
    # Pairs with the barrier in write_lock, which follows the clearing of the serial. Without it
    # a removal could miss this call, and its library could be unloaded under it.
    compiler_barrier()
    if unlikely(load64(&lock.gate) & FENCED):
        fence()
    return binding if likely(load64(&binding.serial) == entry.serial) else NULL


cdef inline void close_frame(Frame *frame) noexcept nogil:
    store_pointer(&frame.calling, NULL)
    store_pointer(&frame.pinned, NULL)


cdef inline Binding *running_in(Frame *frame) noexcept nogil:
    """Return the binding in use, or NULL."""
    cdef void *pinned = load_pointer(&frame.pinned)
    return <Binding *>(load_pointer(&frame.calling) if <size_t>pinned & LIST else pinned)
