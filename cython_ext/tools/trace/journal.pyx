"""The journal's file, and which of its chunks each thread writes to.

Page faults on a file cost more than the events that fill the pages, so a background thread keeps
a growing journal's next chunks ready. A ring needs none.
"""

from libc cimport errno
from libc.stdio cimport snprintf
from libc.stdlib cimport calloc, free
from libc.string cimport strdup, strerror
from posix.fcntl cimport O_CLOEXEC, O_CREAT, O_RDWR, open as open_file
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE, madvise, mmap, munmap
from posix.unistd cimport close, getpid, unlink

from ...platform.machine cimport (
    add64, fence, load32, load64, now, pthread_atfork, pthread_key_create, pthread_key_delete,
    pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock,
    pthread_setspecific, replace32, store64, thread_id,
)
from ...platform.threads cimport Worker, sleep_for, wake
from .records cimport HEADER_SIZE, MAX_CHUNK, MIN_CHUNK


cdef extern from "<fcntl.h>" nogil:
    int posix_fallocate(int file, long offset, long size)


cdef extern from "<stdio.h>" nogil:
    int dprintf(int file, const char *format, ...)


cdef extern from "<unistd.h>" nogil:
    """
    /* close_range(0, ~0, CLOSE_RANGE_UNSHARE). Kernels before 5.9 refuse, and we go on sharing. */
    #define sb_own_descriptors() syscall(436, 0U, ~0U, 2U)
    """
    # Gives this thread an empty table of its own, so that it never takes one of the program's.
    void own_descriptors "sb_own_descriptors"()


cdef enum:
    POPULATE_WRITE = 23  # for madvise; kernels before 5.14 refuse it, and we fault as we go
    RING_CHUNKS = 512  # about so many, since each thread keeps two
    ENDED_SHARE = 8  # of a ring's chunks, one in so many can stay with a thread that has ended

cdef pthread_mutex_t mutex  # protects a journal's writers, its file's creation, and its chunks
cdef pthread_mutex_t list_mutex  # protects `journals`, and is held by the worker at work; outer
cdef Journal *journals = NULL
cdef Worker worker


cdef void lock_journals() noexcept nogil:
    pthread_mutex_lock(&mutex)


cdef void unlock_journals() noexcept nogil:
    pthread_mutex_unlock(&mutex)


cdef inline size_t first_size(const Journal *journal) noexcept nogil:
    """A ring is mapped in one piece with its header."""
    return HEADER_SIZE + journal.ring_chunks * journal.chunk_size


cdef char *map_part(Journal *journal, bint is_chunk, int *error) noexcept nogil:
    """The blocks are allocated first: a write to a hole on a full disk would be a SIGBUS.

    The file is opened each time, because a program may close descriptors that it does not know.
    """
    cdef void *part = MAP_FAILED
    cdef int file = open_file(journal.path, O_RDWR | O_CREAT | O_CLOEXEC, 0o600)
    if file < 0:
        error[0] = errno.errno
        return NULL
    cdef size_t offset = HEADER_SIZE + add64(&journal.chunks, 1) * MAX_CHUNK if is_chunk else 0
    cdef size_t size = MAX_CHUNK if is_chunk else first_size(journal)
    error[0] = posix_fallocate(file, offset, size)
    if error[0] == 0:
        part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset)
        error[0] = errno.errno
    close(file)
    return <char *>part if part != MAP_FAILED else NULL


cdef void make_file(Journal *journal, int *error) noexcept nogil:
    if journal.has_file:
        return
    snprintf(journal.path, sizeof(journal.path), "%s/%d-%llu.journal", journal.folder, getpid(),
             <unsigned long long>now())
    cdef Header *header = <Header *>map_part(journal, False, error)
    if header != NULL:
        header.ring_chunks = journal.ring_chunks
        store64(&header.chunk_size, journal.chunk_size)
        journal.header = header
        journal.has_file = True
    else:
        unlink(journal.path)


cdef Header *own_header(Journal *journal) noexcept nogil:
    cdef int error
    lock_journals()
    make_file(journal, &error)
    unlock_journals()
    return journal.header if journal.has_file else NULL


cdef bint give_up(Journal *journal, int error) noexcept nogil:
    """On this event; and on all later ones, unless it lacks only descriptors or a ring's chunks."""
    if error not in (0, errno.EMFILE, errno.ENFILE) and replace32(&journal.failed, 0, 1):
        dprintf(2, "switchboard: cannot write the trace in %s: %s. The program goes on, but "
                "recording has stopped.\n", journal.folder, strerror(error))
    if journal.header != NULL:
        add64(&journal.header.lost, 1)
    return False


cdef void move_to(Journal *journal, Writer *writer, Chunk *chunk) noexcept nogil:
    """Needs the mutex. A reader that finds a chunk's sequence unchanged has read nothing torn."""
    cdef Chunk *old = writer.chunk
    store64(&chunk.sequence, 0)
    fence()
    chunk.writer, chunk.events_before, chunk.used = writer.number, writer.events, sizeof(Chunk)
    writer.chunk = chunk
    writer.at = <char *>(chunk + 1)
    writer.end = <char *>chunk + journal.chunk_size
    writer.epoch += 1
    writer.frame_count = 0
    if old != NULL:
        journal.carry(journal.user, writer, old)
    store64(&chunk.sequence, old.sequence + 1 if old != NULL else 1)


cdef void give_back_previous(Journal *journal, Writer *writer) noexcept nogil:
    if writer.previous != NULL:
        journal.oldest[journal.oldest_given % journal.ring_chunks] = writer.previous
        journal.oldest_given += 1
        writer.previous = NULL


cdef bint go_round(Journal *journal, Writer *writer) noexcept nogil:
    """Needs the mutex. One chunk is no writer's own, so that there is always one to move to."""
    cdef Chunk *old = writer.chunk
    cdef Writer *other = journal.writers
    cdef char *chunk
    if old == NULL and journal.holders + 2 > journal.ring_chunks:
        return False
    journal.holders += old == NULL
    give_back_previous(journal, writer)
    if journal.chunks < journal.ring_chunks:
        chunk = <char *>journal.header + HEADER_SIZE + journal.chunks * journal.chunk_size
        journal.chunks += 1
        madvise(chunk, journal.chunk_size, POPULATE_WRITE)
    else:
        while journal.oldest_taken == journal.oldest_given:
            give_back_previous(journal, other)
            other = other.next
        chunk = <char *>journal.oldest[journal.oldest_taken % journal.ring_chunks]
        journal.oldest_taken += 1
    move_to(journal, writer, <Chunk *>chunk)
    writer.previous = old
    return True


cdef bint go_on(Journal *journal, Writer *writer, int *error) noexcept nogil:
    """Needs the mutex, and lets go of it for the system's calls."""
    cdef char *spent = <char *>writer.chunk
    cdef char *chunk
    if journal.ready_count:
        journal.ready_count -= 1
        chunk = journal.ready[journal.ready_count]
    else:
        unlock_journals()
        chunk = map_part(journal, True, error)
        lock_journals()
    if chunk == NULL:
        return False
    move_to(journal, writer, <Chunk *>chunk)
    if spent != NULL and journal.spent_count < READY_CHUNKS:
        journal.spent[journal.spent_count] = spent
        journal.spent_count += 1
    elif spent != NULL:
        unlock_journals()
        munmap(spent, MAX_CHUNK)
        lock_journals()
    return True


cdef bint next_chunk(Journal *journal, Writer *writer) noexcept nogil:
    """False if there is none. The event has then been counted as lost."""
    cdef int error = 0, saved_errno = errno.errno
    cdef bint is_first = writer.chunk == NULL
    if load32(&journal.failed):
        return give_up(journal, 0)
    lock_journals()
    make_file(journal, &error)
    cdef bint has_moved = journal.has_file and (
        go_round(journal, writer) if journal.ring_chunks else go_on(journal, writer, &error))
    unlock_journals()
    if not (is_first or journal.ring_chunks):  # a program that records little needs no thread
        wake(&worker)
    if not has_moved:
        give_up(journal, error)
    errno.errno = saved_errno
    return has_moved


cdef bint prepare_chunks(Journal *journal) noexcept nogil:
    """Do one piece of work for it. False if there is none."""
    cdef char *spent = NULL
    cdef char *chunk = NULL
    cdef int error
    if journal.ring_chunks:
        return False
    pthread_mutex_lock(&mutex)
    cdef bint is_short = journal.has_file and journal.ready_count < READY_CHUNKS
    if journal.spent_count:
        journal.spent_count -= 1
        spent = journal.spent[journal.spent_count]
    pthread_mutex_unlock(&mutex)
    if is_short and not load32(&journal.failed):
        chunk = map_part(journal, True, &error)
    if chunk != NULL:
        madvise(chunk, MAX_CHUNK, POPULATE_WRITE)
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


cdef void thread_exits(void *writer) noexcept nogil:
    store64(&(<Writer *>writer).vacated_ns, now())


cdef Writer *vacant_writer(const Journal *journal) noexcept nogil:
    """The one that has been so for longest. A ring first keeps the last events of some."""
    cdef Writer *writer = journal.writers
    cdef Writer *found = NULL
    cdef size_t count = 0
    while writer != NULL:
        if load64(&writer.vacated_ns):
            if writer.chunk == NULL:
                return writer
            count += 1
            found = writer if found == NULL or writer.vacated_ns < found.vacated_ns else found
        writer = writer.next
    cdef bint has_room = journal.holders + 2 <= journal.ring_chunks
    return NULL if has_room and count < journal.ring_chunks // ENDED_SHARE else found


cdef Writer *new_writer(Journal *journal) noexcept nogil:
    lock_journals()
    cdef Writer *writer = vacant_writer(journal)
    if writer == NULL:
        writer = <Writer *>calloc(1, sizeof(Writer))
        if writer != NULL:
            writer.next = journal.writers
            writer.number = writer.next.number + 1 if writer.next != NULL else 1
            journal.writers = writer
    if writer != NULL:
        store64(&writer.vacated_ns, 0)
    unlock_journals()
    if writer == NULL:
        give_up(journal, errno.ENOMEM)
        return NULL
    writer.thread = thread_id()
    writer.name[0] = 0
    pthread_setspecific(journal.key, writer)
    return writer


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
    own_header(journal)  # now, while there is a descriptor to be had
    pthread_mutex_lock(&list_mutex)
    journal.next = journals
    journals = journal
    pthread_mutex_unlock(&list_mutex)
    return journal


cdef void unmap_all(Journal *journal) noexcept nogil:
    """A Writer is freed only if its thread has ended, since that may be ending right now."""
    cdef Writer *writer
    cdef int i
    while journal.writers != NULL:
        writer, journal.writers = journal.writers, journal.writers.next
        if writer.chunk != NULL and not journal.ring_chunks:
            munmap(writer.chunk, MAX_CHUNK)
        free(writer.frames)
        if load64(&writer.vacated_ns) or writer.thread == thread_id():
            free(writer)
    for i in range(journal.ready_count):
        munmap(journal.ready[i], MAX_CHUNK)
    for i in range(journal.spent_count):
        munmap(journal.spent[i], MAX_CHUNK)
    if journal.header != NULL:
        munmap(journal.header, first_size(journal))


cdef void close_journal(Journal *journal) noexcept nogil:
    """No thread may be writing to it."""
    cdef Journal **link = &journals
    pthread_mutex_lock(&list_mutex)
    while link[0] != journal:
        link = &link[0].next
    link[0] = journal.next
    pthread_mutex_unlock(&list_mutex)
    pthread_key_delete(journal.key)
    unmap_all(journal)
    free(journal.folder)
    free(journal)


cdef void after_fork_in_child() noexcept nogil:
    """The child gets a file of its own. Other threads may have been changing the old state."""
    cdef Journal *journal = journals
    pthread_mutex_init(&mutex, NULL)
    pthread_mutex_init(&list_mutex, NULL)
    worker.started = 0
    while journal != NULL:
        pthread_setspecific(journal.key, NULL)
        journal.has_file = False
        journal.writers = NULL
        journal.forks += 1
        journal.chunks = journal.ready_count = journal.spent_count = 0
        journal.holders = journal.oldest_taken = journal.oldest_given = 0
        journal = journal.next


worker.name = "sb-journal"
worker.run = run
pthread_mutex_init(&mutex, NULL)
pthread_mutex_init(&list_mutex, NULL)
pthread_atfork(NULL, NULL, after_fork_in_child)
