"""The journal's file. A background thread keeps chunks ready, since page faults on a file cost
more than the events that fill the pages.
"""

from libc cimport errno
from libc.stdio cimport snprintf
from libc.stdlib cimport calloc, free
from libc.string cimport strdup, strerror
from posix.fcntl cimport O_CLOEXEC, O_CREAT, O_RDWR, open as open_file
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE, madvise, mmap, munmap
from posix.unistd cimport close, getpid

from ...platform.machine cimport (
    add64, load32, now, pthread_atfork, pthread_key_create, pthread_key_delete, pthread_mutex_init,
    pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock, pthread_setspecific, replace32,
    store32, thread_id,
)
from ...platform.threads cimport Worker, sleep_for, wake
from .records cimport CHUNK_SIZE, HEADER_SIZE, Chunk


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

cdef pthread_mutex_t mutex  # protects a journal's writers, its file's creation, and its two pools
cdef pthread_mutex_t list_mutex  # protects `journals`, and is held by the worker at work; outer
cdef Journal *journals = NULL
cdef Worker worker


cdef char *map_part(Journal *journal, bint is_chunk, int *error) noexcept nogil:
    """The blocks are allocated first: a write to a hole on a full disk would be a SIGBUS.

    The file is opened each time, because a program may close descriptors that it does not know.
    """
    cdef void *part = MAP_FAILED
    cdef int file = open_file(journal.path, O_RDWR | O_CREAT | O_CLOEXEC, 0o600)
    if file < 0:
        error[0] = errno.errno
        return NULL
    cdef size_t offset = HEADER_SIZE + add64(&journal.chunks, 1) * CHUNK_SIZE if is_chunk else 0
    cdef size_t size = CHUNK_SIZE if is_chunk else HEADER_SIZE
    error[0] = posix_fallocate(file, offset, size)
    if error[0] == 0:
        part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset)
        error[0] = errno.errno
    close(file)
    return <char *>part if part != MAP_FAILED else NULL


cdef void make_file(Journal *journal, int *error) noexcept nogil:
    snprintf(journal.path, sizeof(journal.path), "%s/%d-%llu.journal", journal.folder, getpid(),
             <unsigned long long>now())
    cdef char *header = map_part(journal, False, error)
    if header != NULL:
        journal.header = <Header *>header
        journal.has_file = True


cdef bint give_up(Journal *journal, int error) noexcept nogil:
    """On this event; and on all later ones, unless the program is only short of descriptors."""
    if error not in (errno.EMFILE, errno.ENFILE) and replace32(&journal.failed, 0, 1):
        dprintf(2, "switchboard: cannot write the trace in %s: %s. The program goes on, but "
                "recording has stopped.\n", journal.folder, strerror(error))
    if journal.header != NULL:
        add64(&journal.header.lost, 1)
    return False


cdef bint next_chunk(Journal *journal, Writer *writer) noexcept nogil:
    cdef char *chunk = NULL
    cdef char *spent = writer.end - CHUNK_SIZE if writer.end != NULL else NULL
    cdef int error = 0, saved_errno = errno.errno
    if load32(&journal.failed):
        return give_up(journal, 0)
    pthread_mutex_lock(&mutex)
    if not journal.has_file:
        make_file(journal, &error)
    if journal.ready_count:
        journal.ready_count -= 1
        chunk = journal.ready[journal.ready_count]
    if spent != NULL and journal.spent_count < READY_CHUNKS:
        journal.spent[journal.spent_count] = spent
        journal.spent_count += 1
        spent = NULL
    pthread_mutex_unlock(&mutex)
    if spent != NULL:
        munmap(spent, CHUNK_SIZE)
    if writer.end != NULL:  # a program that records little needs no thread
        wake(&worker)
    if chunk == NULL and journal.has_file:
        chunk = map_part(journal, True, &error)
    errno.errno = saved_errno
    writer.at = writer.end = NULL
    if chunk == NULL:
        return give_up(journal, error)
    writer.chunks += 1
    (<Chunk *>chunk)[0] = Chunk(writer.number, writer.chunks)
    writer.at = chunk + sizeof(Chunk)
    writer.end = chunk + CHUNK_SIZE
    return True


cdef bint prepare_chunks(Journal *journal) noexcept nogil:
    """Do one piece of work for it. False if there is none."""
    cdef char *spent = NULL
    cdef char *chunk = NULL
    cdef int error
    pthread_mutex_lock(&mutex)
    cdef bint is_short = journal.has_file and journal.ready_count < READY_CHUNKS
    if journal.spent_count:
        journal.spent_count -= 1
        spent = journal.spent[journal.spent_count]
    pthread_mutex_unlock(&mutex)
    if is_short and not load32(&journal.failed):
        chunk = map_part(journal, True, &error)
    if chunk != NULL:
        madvise(chunk, CHUNK_SIZE, POPULATE_WRITE)
        pthread_mutex_lock(&mutex)
        journal.ready[journal.ready_count] = chunk
        journal.ready_count += 1
        pthread_mutex_unlock(&mutex)
    if spent != NULL:
        munmap(spent, CHUNK_SIZE)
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
    store32(&(<Writer *>writer).in_use, 0)


cdef Writer *new_writer(Journal *journal) noexcept nogil:
    pthread_mutex_lock(&mutex)
    cdef Writer *writer = journal.writers
    while writer != NULL and not replace32(&writer.in_use, 0, 1):
        writer = writer.next
    if writer == NULL:
        writer = <Writer *>calloc(1, sizeof(Writer))
        if writer != NULL:
            writer.known = <Known *>calloc(KNOWN, sizeof(Known))
            writer.in_use = 1
            writer.next = journal.writers
            writer.number = writer.next.number + 1 if writer.next != NULL else 1
            journal.writers = writer
    pthread_mutex_unlock(&mutex)
    if writer == NULL or writer.known == NULL:
        give_up(journal, errno.ENOMEM)
        return NULL
    writer.thread = thread_id()
    pthread_setspecific(journal.key, writer)
    return writer


cdef Journal *open_journal(const char *folder) noexcept nogil:
    global journals
    cdef int error
    cdef Journal *journal = <Journal *>calloc(1, sizeof(Journal))
    if journal == NULL or pthread_key_create(&journal.key, thread_exits) != 0:
        free(journal)
        return NULL
    journal.folder = strdup(folder)
    make_file(journal, &error)  # now, while there is a descriptor to be had
    pthread_mutex_lock(&list_mutex)
    journal.next = journals
    journals = journal
    pthread_mutex_unlock(&list_mutex)
    return journal


cdef void unmap_all(Journal *journal) noexcept nogil:
    """A Writer itself is kept, because its thread may be exiting right now."""
    cdef Writer *writer = journal.writers
    cdef int i
    while writer != NULL:
        if writer.end != NULL:
            munmap(writer.end - CHUNK_SIZE, CHUNK_SIZE)
        free(writer.known)
        writer = writer.next
    for i in range(journal.ready_count):
        munmap(journal.ready[i], CHUNK_SIZE)
    for i in range(journal.spent_count):
        munmap(journal.spent[i], CHUNK_SIZE)
    if journal.header != NULL:
        munmap(journal.header, HEADER_SIZE)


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
        journal.chunks = journal.ready_count = journal.spent_count = 0
        journal = journal.next


worker.name = "sb-journal"
worker.run = run
pthread_mutex_init(&mutex, NULL)
pthread_mutex_init(&list_mutex, NULL)
pthread_atfork(NULL, NULL, after_fork_in_child)
