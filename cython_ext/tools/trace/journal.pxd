# A process's journal: a file that threads fill through shared mappings, so that whatever they have
# written survives any death of the process, and other processes can read it meanwhile.
from libc.stdint cimport uint16_t, uint32_t, uint64_t

from ...core.lock cimport CACHE_BITS, cache_index
from ...core.structs cimport Layout
from ...platform.clock cimport Clock
from ...platform.frames cimport Seen
from ...platform.machine cimport (
    likely, load64, pthread_getspecific, pthread_key_t, pthread_mutex_t, thread_pointer,
)
from .disk cimport File
from .losses cimport Losses
from .records cimport Chunk, Header


cdef enum:
    READY_CHUNKS = 8
    KNOWN = 2048
    MAX_OPEN = 1 << 14  # calls that a writer keeps track of
    MAX_THREAD_NAME = 256


cdef struct Known:  # a callback, as this writer last defined it
    uint64_t key
    const Layout *layout
    uint64_t epoch  # the writer's, then
    uint32_t size  # of its definition
    uint16_t definition  # that record's offset in the chunk, in words
    uint16_t brief_size  # of its payload, or 0 if a brief cannot have that


cdef struct Writer:  # a thread's place in the journal. A later thread carries on from it.
    char *at
    char *end
    uint64_t checked_until_ns  # after which its chunk needs check_pages before a store
    uint64_t base_ns, base_correlation  # as in its last base; the time is 0 if it needs a new one
    uint32_t base  # that one's offset in the chunk, or 0
    Chunk *chunk  # this and the next change under the journal's mutex
    Chunk *previous  # kept in a ring, so that a busy thread cannot push out a quiet one's events
    uint64_t epoch  # grows when the definitions and the thread's name have to be written again
    uint64_t named_in  # an epoch
    uint64_t events
    uint32_t thread, number
    uint32_t free_call, calls_used  # see `calls`
    Clock clock
    uint32_t frame_count  # of the chunk's last stack
    uint32_t last_stack  # which half of `frames` has it
    uint64_t vacated_ns  # 0 while a thread has it; changes under the mutex
    Writer *next
    Seen *frames
    char name[MAX_THREAD_NAME]
    Known known[KNOWN]
    uint32_t calls[MAX_OPEN]  # open_calls.pxd


cdef struct CachedWriter:
    uint64_t thread  # atomic: a thread pointer, or 0. It changes under the journal's mutex.
    Writer *writer


ctypedef void (*Carry)(void *user, Writer *writer, const Chunk *old) noexcept nogil


cdef struct Journal:
    pthread_key_t key
    size_t chunk_size
    uint32_t forks
    Carry carry  # writes the first records of a writer's new chunk
    void *user
    char *folder
    File file
    Header *header  # atomic: NULL until the file has been made
    Losses losses
    pthread_mutex_t growth  # is held to add a chunk to a journal that is no ring
    uint64_t chunks  # how many have been used
    uint32_t stop_cause  # atomic: why a journal that is no ring has stopped for good, or 0
    int refusal  # why the file could last not be made, or a ring not grow
    uint64_t retry_ns  # when to try that again
    Writer *writers
    uint32_t writer_count
    char *ready[READY_CHUNKS]
    char *spent[READY_CHUNKS]
    int ready_count, spent_count
    size_t ring_chunks, allocated  # how many chunks a ring may have, and how many its file has
    size_t holders  # writers that have one of those
    Chunk **oldest  # a queue of the ring's chunks that no writer keeps
    uint64_t oldest_taken, oldest_given
    Journal *next
    CachedWriter cache[1 << CACHE_BITS]  # as the lock's, to find a writer without a call


cdef Journal *open_journal(const char *folder, size_t ring_size, Carry carry,
                           void *user) noexcept nogil
cdef void close_journal(Journal *journal) noexcept nogil
cdef void lock_journals() noexcept nogil
cdef void unlock_journals() noexcept nogil
cdef Header *own_header(Journal *journal) noexcept nogil
cdef Writer *new_writer(Journal *journal) noexcept nogil
cdef bint next_chunk(Journal *journal, Writer *writer) noexcept nogil
cdef bint check_chunk(Journal *journal, Writer *writer) noexcept nogil
cdef bint can_store(Journal *journal, void *start, size_t size) noexcept nogil
cdef void count_forgotten(Journal *journal, uint64_t count) noexcept nogil


cdef inline Writer *cached_writer(Journal *journal) noexcept nogil:
    cdef uint64_t pointer = thread_pointer()
    cdef CachedWriter *cached = &journal.cache[cache_index(pointer)]
    return cached.writer if likely(load64(&cached.thread) == pointer) else NULL


cdef inline Writer *this_writer(Journal *journal) noexcept nogil:
    cdef Writer *writer = <Writer *>pthread_getspecific(journal.key)
    return writer if likely(writer != NULL) else new_writer(journal)
