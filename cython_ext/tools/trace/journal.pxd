# A process's journal: a file that threads fill through shared mappings, so that whatever they have
# written survives any death of the process.
from libc.stdint cimport uint32_t, uint64_t

from ...core.structs cimport Layout
from ...platform.machine cimport likely, pthread_getspecific, pthread_key_t
from .records cimport Header


cdef enum:
    READY_CHUNKS = 8
    KNOWN = 2048


cdef struct Known:  # a callback whose definition this writer has written
    uint64_t key
    const Layout *layout


cdef struct Writer:  # a thread's place in the journal. A later thread carries on from it.
    char *at
    char *end
    Known *known
    uint32_t thread, number, chunks
    uint32_t in_use  # atomic
    Writer *next


cdef struct Journal:
    pthread_key_t key
    char *folder
    char path[4096]
    # Where losses are counted. A forked child uses its parent's until it has made its own file.
    Header *header
    bint has_file
    uint64_t chunks  # atomic
    uint32_t failed  # atomic
    Writer *writers
    char *ready[READY_CHUNKS]
    char *spent[READY_CHUNKS]
    int ready_count, spent_count
    Journal *next


cdef Journal *open_journal(const char *folder) noexcept nogil
cdef void close_journal(Journal *journal) noexcept nogil
cdef Writer *new_writer(Journal *journal) noexcept nogil
cdef bint next_chunk(Journal *journal, Writer *writer) noexcept nogil


cdef inline Writer *this_writer(Journal *journal) noexcept nogil:
    cdef Writer *writer = <Writer *>pthread_getspecific(journal.key)
    return writer if likely(writer != NULL) else new_writer(journal)


cdef inline bint make_way(Journal *journal, Writer *writer, size_t size) noexcept nogil:
    """False if the disk is full. The event has then been counted as lost."""
    return likely(size <= <size_t>(writer.end - writer.at)) or next_chunk(journal, writer)
