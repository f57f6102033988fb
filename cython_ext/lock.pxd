# The reader-writer lock, and the per-thread slots that make its read side plain loads and stores.
#
# The table mutex serializes writers and protects everything in structs.pxd. Inside it, the write
# lock excludes readers for as long as it takes to swap pointers. Neither is held while a handler
# runs, while Python code runs, or while waiting for the GIL, so both may be taken with the GIL.
from cpython.ref cimport PyObject
from libc.stdint cimport uint32_t, uint64_t

from .machine cimport (
    compiler_barrier, fence, likely, load32, load64, load_pointer, store_pointer, thread_pointer,
    unlikely,
)
from .structs cimport Binding, Cell, Entry, HandlerList


cdef enum:
    MAX_NESTING = 256
    CACHE_BITS = 10
    CORRELATION_BLOCK = 65536

    # Frame.pinned, when it is neither NULL (the frame is free) nor a handler list.
    READING = 1
    UNPINNED = 2

    # Lock.gate
    WRITING = 1
    FENCED = 2


cdef struct Frame:  # one dispatch in progress. Its thread stores, writers load.
    void *pinned
    void *calling  # the Binding in use


cdef struct Reader:  # a thread's slot. Never freed: a later thread takes it over.
    uint64_t correlation  # the latest one handed out
    PyObject *spare_event
    uint32_t thread
    uint32_t holds_garbage  # atomic: a writer found something retired in one of its frames
    uint32_t frames_used  # atomic: a high-water mark
    uint32_t in_python  # atomic: how many times it has entered Python from native code
    Frame frames[MAX_NESTING]
    bint touched_source  # its latest write changed what a source should deliver
    bint in_use
    void *thread_state  # the PyThreadState that we keep for a native thread
    Reader *next


cdef struct CacheLine:
    uint64_t owner  # a thread pointer
    Reader *reader


cdef struct Lock:
    uint32_t gate  # atomic
    Reader *readers  # atomic; grows at the front
    void (*on_thread_exit)(Reader *) noexcept nogil
    # Finds a thread's slot with neither a call nor static TLS, of which dlopen can run out.
    CacheLine cache[1 << CACHE_BITS]


cdef Lock lock

cdef void choose_barrier() noexcept nogil
cdef Reader *find_reader() noexcept nogil
cdef Frame *find_frame(Reader *reader) noexcept nogil
cdef bint inside_handler() noexcept nogil
cdef void refill_correlations(Reader *reader) noexcept nogil
cdef void pass_gate(Frame *frame) noexcept nogil
cdef void lock_table() noexcept nogil
cdef void unlock_table() noexcept nogil
cdef void write_lock() noexcept nogil
cdef void write_unlock() noexcept nogil


cdef inline CacheLine *cache_line(uint64_t pointer) noexcept nogil:
    return &lock.cache[(pointer * 0x9E3779B97F4A7C15ULL) >> (64 - <int>CACHE_BITS)]


cdef inline Reader *cached_reader() noexcept nogil:
    cdef uint64_t pointer = thread_pointer()
    cdef CacheLine *line = cache_line(pointer)
    return line.reader if likely(load64(&line.owner) == pointer) else NULL


cdef inline Reader *this_reader() noexcept nogil:
    """This thread's slot, or NULL if memory ran out."""
    cdef Reader *reader = cached_reader()
    return reader if likely(reader != NULL) else find_reader()


cdef inline uint64_t next_correlation(Reader *reader) noexcept nogil:
    # Threads draw from blocks of their own: one shared counter would cost more than the emit.
    reader.correlation += 1
    if unlikely(reader.correlation % CORRELATION_BLOCK == 0):
        refill_correlations(reader)
    return reader.correlation


cdef inline void read_lock(Frame *frame) noexcept nogil:
    """Take the read lock. The next store to `frame.pinned` releases it."""
    store_pointer(&frame.pinned, <void *>READING)
    # Pairs with the barrier in write_lock. Without it this thread could see an open gate while
    # the writer sees an idle frame, and pin a list that is being freed.
    compiler_barrier()
    if unlikely(load32(&lock.gate) != 0):
        pass_gate(frame)


cdef inline HandlerList *pin(Frame *frame, Cell *cell) noexcept nogil:
    """The cell's handlers, safe until `close_frame`. If NULL, the frame is free again."""
    read_lock(frame)
    cdef void *handlers = load_pointer(<void **>&cell.handlers)
    store_pointer(&frame.pinned, handlers)
    return <HandlerList *>handlers


cdef inline Binding *admit(Frame *frame, const Entry *entry) noexcept nogil:
    """The entry's binding, safe until the next `admit` or `close_frame`; NULL if removed."""
    cdef Binding *binding = entry.binding
    store_pointer(&frame.calling, binding)
    # Pairs with the barrier in write_lock, which follows the clearing of the serial. Without it
    # a removal could miss this call, and its library could be unloaded under it.
    compiler_barrier()
    if unlikely(load32(&lock.gate) & FENCED):
        fence()
    return binding if likely(load64(&binding.serial) == entry.serial) else NULL


cdef inline void close_frame(Frame *frame) noexcept nogil:
    store_pointer(&frame.calling, NULL)
    store_pointer(&frame.pinned, NULL)
