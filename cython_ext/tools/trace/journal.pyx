"""This module decides which of a journal's chunks each thread writes to.

Page faults on a file cost more than the events that fill the pages, so a background thread keeps
a growing journal's next chunks ready. A ring needs none.
"""

from libc cimport errno
from libc.stdlib cimport atexit, calloc, free
from libc.string cimport memcpy, memset, strdup
from posix.mman cimport munmap

from ...platform.machine cimport (
    add64, fence, load32, load_pointer, now, pthread_atfork, pthread_key_create, pthread_key_delete,
    pthread_mutex_init, pthread_mutex_lock, pthread_mutex_unlock, pthread_setspecific, replace32,
    store64, store_pointer, thread_id, thread_pointer,
)
from ...platform.threads cimport Worker, sleep_for, wake
from .disk cimport (
    FOR_EVENTS, FOR_LATER, FOR_RING, Purpose, check_pages, create_file, grow_file, name_file,
    prefault,
)
from .losses cimport announce_stop, count_loss, flush_tally, lock_soon
from .records cimport HEADER_PAGE, HEADER_SIZE, MAX_CHUNK, MIN_CHUNK, TOO_MANY_THREADS


cdef extern from "<pthread.h>" nogil:
    int PTHREAD_CANCEL_DISABLE  # opening a file is a point of cancellation, and we hold a mutex
    int pthread_setcancelstate(int state, int *old)


cdef extern from "<unistd.h>" nogil:
    """
    /* close_range(0, ~0, CLOSE_RANGE_UNSHARE). Kernels before 5.9 refuse, and we go on sharing. */
    #define sb_own_descriptors() syscall(436, 0U, ~0U, 2U)
    """
    # Gives this thread an empty table of its own, so that it never takes one of the program's.
    void own_descriptors "sb_own_descriptors"()


cdef enum:
    RING_CHUNKS = 512  # about so many, since each thread keeps two
    ENDED_SHARE = 8  # of a ring's chunks, one in so many can stay with a thread that has ended
    MAX_STEP = 16 << 20  # bytes by which a ring grows
    RETRY_NS = 100_000_000

cdef pthread_mutex_t mutex  # protects a journal's writers, its file's creation, and its chunks
cdef pthread_mutex_t list_mutex  # is held by the worker at work; outer
cdef Journal *journals = NULL  # changes under both
cdef Worker worker


cdef void lock_journals() noexcept nogil:
    pthread_mutex_lock(&mutex)


cdef void unlock_journals() noexcept nogil:
    pthread_mutex_unlock(&mutex)


cdef inline size_t first_size(const Journal *journal) noexcept nogil:
    """Return the size of the first mapping, which has the header and the whole of a ring."""
    return HEADER_SIZE + journal.ring_chunks * journal.chunk_size


cdef bint can_store(Journal *journal, void *start, size_t size) noexcept nogil:
    """Return whether a store to those pages of the file is safe just now."""
    cdef uint64_t until_ns
    cdef int saved_errno = errno.errno
    cdef int error = check_pages(&journal.file, start, size, &until_ns)
    errno.errno = saved_errno
    return error == 0


cdef inline bint lacks_descriptor(int error) noexcept nogil:
    return error in (errno.EMFILE, errno.ENFILE)


cdef int refuse_for_now(Journal *journal, int error) noexcept nogil:
    """Spare the next events the same failure. A descriptor may be free at any moment, though."""
    journal.refusal = error
    journal.retry_ns = 0 if lacks_descriptor(error) else now() + RETRY_NS
    return error


cdef int make_file(Journal *journal) noexcept nogil:
    """Make the file unless it is there, and return the error. The caller holds the mutex."""
    cdef Header *header = NULL
    if journal.header != NULL:
        return 0
    if now() < journal.retry_ns:
        return journal.refusal
    cdef int error = create_file(&journal.file, first_size(journal), <char **>&header)
    if error:
        return refuse_for_now(journal, error)
    if not can_store(journal, header, HEADER_PAGE):
        munmap(header, first_size(journal))
        return refuse_for_now(journal, errno.ENOSPC)
    header.ring_chunks = journal.ring_chunks
    store64(&header.chunk_size, journal.chunk_size)
    store_pointer(<void **>&journal.header, header)
    return 0


cdef Header *own_header(Journal *journal) noexcept nogil:
    """Return the header if it can be stored to just now, or else NULL."""
    lock_journals()
    cdef int error = make_file(journal)
    unlock_journals()
    return NULL if error or not can_store(journal, journal.header, HEADER_PAGE) else journal.header


cdef void count_lost_event(Journal *journal, int cause) noexcept nogil:
    cdef Header *header = <Header *>load_pointer(<void **>&journal.header)
    count_loss(&journal.losses, &journal.file, header, cause)


cdef void count_forgotten(Journal *journal, uint64_t count) noexcept nogil:
    if can_store(journal, journal.header, HEADER_PAGE):
        add64(&journal.header.forgotten, count)


cdef bint check_chunk(Journal *journal, Writer *writer) noexcept nogil:
    """Return whether the writer may store to its chunk. If not, the event is counted as lost."""
    cdef int saved_errno = errno.errno
    cdef int error = check_pages(
        &journal.file, writer.chunk, journal.chunk_size, &writer.checked_until_ns)
    if error:
        count_lost_event(journal, error)
    errno.errno = saved_errno
    return error == 0


cdef void move_to(Journal *journal, Writer *writer, Chunk *chunk, uint64_t until_ns) noexcept nogil:
    """Move the writer to that chunk. The caller holds the mutex.

    A reader that finds a chunk's sequence unchanged has read nothing torn.
    """
    cdef Chunk *old = writer.chunk
    store64(&chunk.sequence, 0)
    fence()
    chunk.writer, chunk.events_before, chunk.used = writer.number, writer.events, sizeof(Chunk)
    writer.chunk = chunk
    writer.at = <char *>(chunk + 1)
    writer.end = <char *>chunk + journal.chunk_size
    writer.checked_until_ns = until_ns
    writer.epoch += 1
    writer.frame_count = 0
    if old != NULL:
        journal.carry(journal.user, writer, old)
    writer.base = writer.base_ns = 0
    store64(&chunk.sequence, old.sequence + 1 if old != NULL else 1)


cdef void give_back_previous(Journal *journal, Writer *writer) noexcept nogil:
    if writer.previous != NULL:
        journal.oldest[journal.oldest_given % journal.ring_chunks] = writer.previous
        journal.oldest_given += 1
        writer.previous = NULL


cdef int allocate_ring(Journal *journal, size_t chunks) noexcept nogil:
    chunks = min(chunks, journal.ring_chunks)
    cdef size_t size = chunks * journal.chunk_size
    cdef int error = grow_file(&journal.file, HEADER_SIZE, size, FOR_RING, NULL)
    if not error:
        journal.allocated = chunks
    return error


cdef int grow_ring(Journal *journal, size_t needed) noexcept nogil:
    """Allocate so many chunks. Where there is room it doubles, so that it needs few steps."""
    cdef size_t ample = journal.allocated + min(journal.allocated, MAX_STEP // journal.chunk_size)
    if now() < journal.retry_ns:
        return journal.refusal
    cdef int error = allocate_ring(journal, max(ample, needed))
    if error and ample > needed:
        error = allocate_ring(journal, needed)
    if error:
        refuse_for_now(journal, error)
    if can_store(journal, journal.header, HEADER_PAGE):
        journal.header.ring_size, journal.header.ring_cause = journal.file.size, error
    return error


cdef Writer *longest_vacant(const Journal *journal, size_t *count) noexcept nogil:
    """Count the writers that have a chunk and no thread, and return the one vacated first."""
    cdef Writer *writer = journal.writers
    cdef Writer *found = NULL
    count[0] = 0
    while writer != NULL:
        if writer.vacated_ns and writer.chunk != NULL:
            count[0] += 1
            found = writer if found == NULL or writer.vacated_ns < found.vacated_ns else found
        writer = writer.next
    return found


cdef bint take_over_vacant(Journal *journal, Writer *writer) noexcept nogil:
    """Let a writer that has no chunk carry on from one whose thread has ended, if there is one."""
    cdef size_t count
    cdef Writer *vacant = longest_vacant(journal, &count)
    if vacant == NULL:
        return False
    writer.number, vacant.number = vacant.number, writer.number
    writer.chunk, writer.previous, writer.events = vacant.chunk, vacant.previous, vacant.events
    writer.free_call, writer.calls_used = vacant.free_call, vacant.calls_used
    writer.base = vacant.base
    memcpy(writer.calls, vacant.calls, vacant.calls_used * sizeof(uint32_t))
    vacant.chunk = vacant.previous = NULL
    vacant.at = vacant.end = NULL
    vacant.events = vacant.free_call = vacant.calls_used = 0
    return True


cdef int next_ring_chunk(Journal *journal, Writer *writer) noexcept nogil:
    """Move to a new chunk, or else the oldest, and return the error. The caller holds the mutex.

    One chunk is no writer's own, so that there is one to move to even if the ring cannot grow.
    """
    cdef Writer *other = journal.writers
    cdef uint64_t until_ns
    cdef int error = 0
    cdef size_t holders = journal.holders + (writer.chunk == NULL)
    cdef size_t needed = max(<size_t>journal.chunks, holders) + 1
    if journal.allocated < min(needed, journal.ring_chunks):
        error = grow_ring(journal, needed)
    if holders >= journal.allocated and not take_over_vacant(journal, writer):
        return error or TOO_MANY_THREADS
    cdef bint is_new = journal.chunks < journal.allocated
    cdef char *chunk = <char *>journal.header + HEADER_SIZE + journal.chunks * journal.chunk_size
    give_back_previous(journal, writer)
    if is_new:
        prefault(chunk, journal.chunk_size)
    else:
        while journal.oldest_taken == journal.oldest_given:
            give_back_previous(journal, other)
            other = other.next
        chunk = <char *>journal.oldest[journal.oldest_taken % journal.ring_chunks]
    error = check_pages(&journal.file, chunk, journal.chunk_size, &until_ns)
    if error:
        return error
    journal.chunks += is_new
    journal.oldest_taken += not is_new
    journal.holders += writer.chunk == NULL
    writer.previous = writer.chunk
    move_to(journal, writer, <Chunk *>chunk, until_ns)
    return 0


cdef int map_chunk(Journal *journal, Purpose purpose, char **chunk) noexcept nogil:
    pthread_mutex_lock(&journal.growth)
    cdef uint64_t start = HEADER_SIZE + journal.chunks * MAX_CHUNK
    cdef int error = grow_file(&journal.file, start, MAX_CHUNK, purpose, chunk)
    journal.chunks += error == 0
    pthread_mutex_unlock(&journal.growth)
    return error


cdef int append_chunk(Journal *journal, Writer *writer) noexcept nogil:
    """Move to a new chunk, and return the error. It lets go of the mutex for the system's calls."""
    cdef char *spent = <char *>writer.chunk
    cdef char *chunk = NULL
    cdef uint64_t until_ns
    cdef int error = 0
    if journal.ready_count:
        journal.ready_count -= 1
        chunk = journal.ready[journal.ready_count]
    unlock_journals()
    if chunk == NULL:
        error = map_chunk(journal, FOR_EVENTS, &chunk)
        if not error and spent != NULL:  # A thread that has filled one chunk will fill this too.
            prefault(chunk, MAX_CHUNK)
    error = error or check_pages(&journal.file, chunk, MAX_CHUNK, &until_ns)
    lock_journals()
    if error:
        spent = chunk
    else:
        move_to(journal, writer, <Chunk *>chunk, until_ns)
    if spent != NULL and not error and journal.spent_count < READY_CHUNKS:
        journal.spent[journal.spent_count] = spent
        journal.spent_count += 1
    elif spent != NULL:
        unlock_journals()
        munmap(spent, MAX_CHUNK)
        lock_journals()
    return error


cdef bint next_chunk(Journal *journal, Writer *writer) noexcept nogil:
    """Return whether the writer has moved on. If not, the event has been counted as lost.

    A ring tries again later. Any other journal stops for good, unless it only lacks a descriptor.
    """
    cdef int error = load32(&journal.stop_cause), saved_errno = errno.errno, cancel_state
    cdef bint is_first = writer.chunk == NULL
    if not error:
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state)
        lock_journals()
        error = make_file(journal) or (next_ring_chunk(journal, writer) if journal.ring_chunks
                                       else append_chunk(journal, writer))
        unlock_journals()
        if error and not (journal.ring_chunks or lacks_descriptor(error)):
            if replace32(&journal.stop_cause, 0, error):
                announce_stop(&journal.file, error)
        pthread_setcancelstate(cancel_state, NULL)
    if error:
        count_lost_event(journal, error)
    elif not (is_first or journal.ring_chunks):  # a program that records little needs no thread
        wake(&worker)
    errno.errno = saved_errno
    return error == 0


cdef bint prepare_chunks(Journal *journal) noexcept nogil:
    """Map one chunk ahead and unmap a spent one, and return whether there was either to do."""
    cdef char *spent = NULL
    cdef char *chunk = NULL
    if journal.ring_chunks:
        return False
    pthread_mutex_lock(&mutex)
    cdef bint is_short = journal.header != NULL and journal.ready_count < READY_CHUNKS
    if journal.spent_count:
        journal.spent_count -= 1
        spent = journal.spent[journal.spent_count]
    pthread_mutex_unlock(&mutex)
    if is_short and not load32(&journal.stop_cause):
        map_chunk(journal, FOR_LATER, &chunk)
    if chunk != NULL:
        prefault(chunk, MAX_CHUNK)
        pthread_mutex_lock(&mutex)
        journal.ready[journal.ready_count] = chunk
        journal.ready_count += 1
        pthread_mutex_unlock(&mutex)
    if spent != NULL:
        munmap(spent, MAX_CHUNK)
    return chunk != NULL or spent != NULL


cdef void run() noexcept nogil:
    cdef Journal *journal
    cdef bint busy
    own_descriptors()
    while True:
        busy = False
        pthread_mutex_lock(&list_mutex)
        journal = journals
        while journal != NULL:
            busy |= prepare_chunks(journal)
            journal = journal.next
        pthread_mutex_unlock(&list_mutex)
        if not busy:
            sleep_for(&worker, 0)


cdef void thread_exits(void *own) noexcept nogil:
    """Mark the thread's writer as vacant. It is looked up, as its journal may just have closed."""
    cdef Writer *writer
    lock_journals()
    cdef Journal *journal = journals
    while journal != NULL:
        writer = journal.writers
        while writer != NULL and writer != own:
            writer = writer.next
        if writer != NULL and writer.thread == thread_id():
            writer.vacated_ns = now()
            if cached_writer(journal) != NULL:
                store64(&journal.cache[cache_index(thread_pointer())].thread, 0)
        journal = journal.next
    unlock_journals()


cdef Writer *vacant_writer(const Journal *journal) noexcept nogil:
    """Return a writer for a new thread, or NULL. A ring first keeps the last events of some."""
    cdef Writer *writer = journal.writers
    cdef size_t count
    while writer != NULL:
        if writer.vacated_ns and writer.chunk == NULL:
            return writer
        writer = writer.next
    writer = longest_vacant(journal, &count)
    cdef bint has_room = journal.holders + 2 <= journal.ring_chunks
    return NULL if has_room and count < journal.ring_chunks // ENDED_SHARE else writer


cdef Writer *new_writer(Journal *journal) noexcept nogil:
    cdef CachedWriter *cached = &journal.cache[cache_index(thread_pointer())]
    lock_journals()
    cdef Writer *writer = vacant_writer(journal)
    if writer == NULL:
        writer = <Writer *>calloc(1, sizeof(Writer))
        if writer != NULL:
            writer.next = journal.writers
            writer.number = journal.writer_count = journal.writer_count + 1
            journal.writers = writer
    if writer != NULL:
        writer.vacated_ns, writer.thread = 0, thread_id()
        if cached.thread == 0:
            cached.writer = writer
            store64(&cached.thread, thread_pointer())
    unlock_journals()
    if writer == NULL:
        count_lost_event(journal, errno.ENOMEM)
        return NULL
    writer.name[0] = writer.base_ns = 0
    pthread_setspecific(journal.key, writer)
    return writer


cdef void begin_file(Journal *journal) noexcept nogil:
    """Set all that belongs to this process's file, which is made later."""
    name_file(&journal.file, journal.folder)
    memset(&journal.losses, 0, sizeof(Losses))
    pthread_mutex_init(&journal.losses.mutex, NULL)
    pthread_mutex_init(&journal.growth, NULL)
    journal.header = NULL
    journal.writers = NULL
    memset(journal.cache, 0, sizeof(journal.cache))
    journal.chunks = journal.allocated = journal.ready_count = journal.spent_count = 0
    journal.holders = journal.oldest_taken = journal.oldest_given = 0
    journal.stop_cause = journal.retry_ns = 0


cdef Journal *open_journal(const char *folder, size_t ring_size, Carry carry,
                           void *user) noexcept nogil:
    global journals
    cdef size_t chunk_size = MAX_CHUNK
    while ring_size and chunk_size > MIN_CHUNK and chunk_size * RING_CHUNKS > ring_size:
        chunk_size //= 2
    cdef size_t chunks = (ring_size - HEADER_SIZE) // chunk_size if ring_size else 0
    cdef Journal *journal = <Journal *>calloc(1, sizeof(Journal) + chunks * sizeof(Chunk *))
    if journal == NULL or pthread_key_create(&journal.key, thread_exits) != 0:
        free(journal)
        return NULL
    journal.chunk_size, journal.ring_chunks = chunk_size, chunks
    journal.oldest = <Chunk **>(journal + 1)
    journal.carry, journal.user = carry, user
    journal.folder = strdup(folder)
    begin_file(journal)
    own_header(journal)  # now, while there is a descriptor to be had
    pthread_mutex_lock(&list_mutex)
    lock_journals()
    journal.next = journals
    journals = journal
    unlock_journals()
    pthread_mutex_unlock(&list_mutex)
    return journal


cdef void unmap_all(Journal *journal) noexcept nogil:
    cdef Writer *writer
    cdef int i
    while journal.writers != NULL:
        writer, journal.writers = journal.writers, journal.writers.next
        if writer.chunk != NULL and not journal.ring_chunks:
            munmap(writer.chunk, MAX_CHUNK)
        free(writer.frames)
        free(writer)
    for i in range(journal.ready_count):
        munmap(journal.ready[i], MAX_CHUNK)
    for i in range(journal.spent_count):
        munmap(journal.spent[i], MAX_CHUNK)
    if journal.header != NULL:
        munmap(journal.header, first_size(journal))


cdef void close_journal(Journal *journal) noexcept nogil:
    """Unmap and free the journal. No thread may be writing to it."""
    cdef Journal **link = &journals
    pthread_mutex_lock(&list_mutex)
    lock_journals()
    while link[0] != journal:
        link = &link[0].next
    link[0] = journal.next
    unlock_journals()
    pthread_mutex_unlock(&list_mutex)
    pthread_key_delete(journal.key)
    flush_tally(&journal.losses, &journal.file)
    unmap_all(journal)
    free(journal.folder)
    free(journal)


cdef void at_exit() noexcept nogil:
    if not lock_soon(&mutex):
        return
    cdef Journal *journal = journals
    while journal != NULL:
        flush_tally(&journal.losses, &journal.file)
        journal = journal.next
    unlock_journals()


cdef void after_fork_in_child() noexcept nogil:
    """The child gets a file of its own. Other threads may have been changing the old state."""
    cdef Journal *journal = journals
    pthread_mutex_init(&mutex, NULL)
    pthread_mutex_init(&list_mutex, NULL)
    worker.started = 0
    while journal != NULL:
        pthread_setspecific(journal.key, NULL)
        journal.forks += 1
        begin_file(journal)
        journal = journal.next


worker.name = "sb-journal"
worker.run = run
pthread_mutex_init(&mutex, NULL)
pthread_mutex_init(&list_mutex, NULL)
pthread_atfork(NULL, NULL, after_fork_in_child)
atexit(at_exit)
