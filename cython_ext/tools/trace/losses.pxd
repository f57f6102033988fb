from libc.stdint cimport uint64_t

from ...platform.machine cimport pthread_mutex_t
from .disk cimport File
from .records cimport Header


cdef struct Losses:
    pthread_mutex_t mutex  # protects the rest
    uint64_t header_checked_until_ns
    uint64_t tallied, shown  # how many the header could not count, and how many the tally shows
    int cause, shown_cause
    uint64_t next_check_ns


cdef void count_loss(Losses *losses, File *file, Header *header, int cause) noexcept nogil
cdef bint lock_soon(pthread_mutex_t *mutex) noexcept nogil
cdef void flush_tally(Losses *losses, const File *file) noexcept nogil
cdef void announce_stop(const File *file, int cause) noexcept nogil
