"""This module counts the events that a journal has no room for.

The count is in the journal's header. Where there is none, or it cannot be stored to, the count is
in the name of an empty file, the tally, which needs neither a descriptor nor a block.
"""

from libc cimport errno
from libc.stdio cimport rename, snprintf
from libc.string cimport strerror
from posix.stat cimport S_IFREG, mknod

from ...platform.machine cimport (
    add64, load32, now, pthread_mutex_lock, pthread_mutex_unlock, store64,
)
from ...platform.threads cimport after_seconds, poll
from .disk cimport MAX_PATH, check_pages, say
from .records cimport AT_BOUND, AT_RESERVE, HEADER_PAGE


cdef extern from "<pthread.h>" nogil:
    int pthread_mutex_trylock(pthread_mutex_t *mutex)


cdef enum:
    SHOWN_AT_ONCE = 100  # after so many, the tally takes at most a tenth of the time
    MAX_NAME = MAX_PATH + 64


cdef void name_tally(char *path, const File *file, int cause, uint64_t count) noexcept nogil:
    snprintf(path, MAX_NAME, "%s.%d.%llu.lost", file.stem, cause, <unsigned long long>count)


cdef void show_tally(Losses *losses, const File *file) noexcept nogil:
    cdef char old[MAX_NAME]
    cdef char new[MAX_NAME]
    if losses.shown == losses.tallied:
        return
    name_tally(old, file, losses.shown_cause, losses.shown)
    name_tally(new, file, losses.cause, losses.tallied)
    if (rename(old, new) if losses.shown else mknod(new, S_IFREG | 0o600, 0)) == 0:
        losses.shown, losses.shown_cause = losses.tallied, losses.cause


cdef bint try_lock(const void *mutex) noexcept nogil:
    return pthread_mutex_trylock(<pthread_mutex_t *>mutex) == 0


cdef bint lock_soon(pthread_mutex_t *mutex) noexcept nogil:
    """Lock it or return False. A signal handler may call `exit` while its thread holds it."""
    return poll(try_lock, mutex, after_seconds(0.1))


cdef void flush_tally(Losses *losses, const File *file) noexcept nogil:
    if lock_soon(&losses.mutex):
        show_tally(losses, file)
        pthread_mutex_unlock(&losses.mutex)


cdef void count_in_header(Header *header, int cause) noexcept nogil:
    store64(&header.loss_cause, cause)
    add64(&header.lost, 1)


cdef void count_loss(Losses *losses, File *file, Header *header, int cause) noexcept nogil:
    if header != NULL and load32(&file.is_reserved):
        count_in_header(header, cause)
        return
    pthread_mutex_lock(&losses.mutex)
    cdef uint64_t began = now()
    cdef bint is_due = began >= losses.next_check_ns or losses.tallied < SHOWN_AT_ONCE
    if header != NULL and is_due and began >= losses.header_checked_until_ns:
        check_pages(file, header, HEADER_PAGE, &losses.header_checked_until_ns)
    if began < losses.header_checked_until_ns:
        count_in_header(header, cause)
    else:
        losses.tallied += 1
        losses.cause = cause
    if is_due and losses.shown != losses.tallied:
        show_tally(losses, file)
        losses.next_check_ns = began + 10 * (now() - began)
    pthread_mutex_unlock(&losses.mutex)


cdef void announce_stop(const File *file, int cause) noexcept nogil:
    """Tell the user now, since the table may be days away. Only a run's first process does."""
    cdef char text[MAX_PATH + 256]
    cdef const char *reason
    snprintf(text, sizeof(text), "%s/warned", file.folder)
    if mknod(text, S_IFREG | 0o600, 0) != 0 and errno.errno == errno.EEXIST:
        return
    if cause == AT_BOUND:
        reason = "it has reached its bound of 16 GiB"
    elif cause == AT_RESERVE:
        reason = "the rest of the disk is left to the program"
    else:
        reason = strerror(cause)
    snprintf(text, sizeof(text), "switchboard: the recording in %s cannot grow: %s. The program "
             "goes on, but recording has stopped.\n", file.folder, reason)
    say(text)
