# A process's journal: a file that threads fill through shared mappings, so that whatever they have
# written survives any death of the process, and other processes can read it meanwhile.
from libc.stdint cimport uint32_t, uint64_t

from ...core.structs cimport Layout
from ...platform.clock cimport Clock
from ...platform.frames cimport Seen
from ...platform.machine cimport likely, pthread_getspecific, pthread_key_t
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
    size_t size  # of its definition


cdef struct Writer:  # a thread's place in the journal. A later thread carries on from it.
    char *at
    char *end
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
    uint64_t vacated_ns  # atomic: 0 while a thread has it
    Writer *next
    Seen *frames
    char name[MAX_THREAD_NAME]
    Known known[KNOWN]
    uint32_t calls[MAX_OPEN]  # open_calls.pxd


ctypedef void (*Carry)(void *user, Writer *writer, const Chunk *old) noexcept nogil


cdef struct Journal:
    pthread_key_t key
    size_t chunk_size
    uint32_t forks
    Carry carry  # writes the first records of a writer's new chunk
    void *user
    char *folder
    char path[4096]
    # Where losses are counted. A forked child uses its parent's until it has made its own file.
    Header *header
    bint has_file
    uint64_t chunks  # atomic: how many have been used
    uint32_t failed  # atomic
    Writer *writers
    char *ready[READY_CHUNKS]
    char *spent[READY_CHUNKS]
    int ready_count, spent_count
    size_t ring_chunks, holders  # how many a ring has, and how many writers have one
    Chunk **oldest  # a queue of the ring's chunks that no writer keeps
    uint64_t oldest_taken, oldest_given
    Journal *next


cdef Journal *open_journal(const char *folder, size_t ring_size, Carry carry,
                           void *user) noexcept nogil
cdef void close_journal(Journal *journal) noexcept nogil
cdef void lock_journals() noexcept nogil
cdef void unlock_journals() noexcept nogil
cdef Header *own_header(Journal *journal) noexcept nogil
cdef Writer *new_writer(Journal *journal) noexcept nogil
cdef bint next_chunk(Journal *journal, Writer *writer) noexcept nogil


cdef inline Writer *this_writer(Journal *journal) noexcept nogil:
    cdef Writer *writer = <Writer *>pthread_getspecific(journal.key)
    return writer if likely(writer != NULL) else new_writer(journal)
