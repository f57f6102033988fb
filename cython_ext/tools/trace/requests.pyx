"""`snapshot --next` reaches a program on standby through a small file that both have mapped.

Waiting on it needs no descriptor, no signal and no polling.
"""

cimport cython
from libc cimport errno
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport strncpy
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE, mmap, munmap

from ...platform.machine cimport load32, load64, store32, store64


cdef extern from * nogil:
    """
    #include <limits.h>
    #define sb_wait_shared(at, seen) syscall(SYS_futex, at, FUTEX_WAIT, seen, NULL, NULL, 0)
    #define sb_wake_shared(at) syscall(SYS_futex, at, FUTEX_WAKE, INT_MAX, NULL, NULL, 0)
    """
    void wait_shared "sb_wait_shared"(uint32_t *at, uint32_t seen)
    void wake_shared "sb_wake_shared"(uint32_t *at)


cdef struct Shared:
    uint32_t number  # atomic; a futex
    uint64_t ranges  # atomic: how many to record, or 0 for all
    char name[1024]  # of those; it may be empty
    uint64_t until_ns  # atomic: when to stop at the latest, so that an asker may die


SIZE = sizeof(Shared)


@cython.final
cdef class Requests:
    """This maps the open file of the requests, which must have SIZE bytes."""

    cdef Shared *shared

    def __cinit__(self, int file):
        cdef void *mapped = mmap(NULL, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
        if mapped == MAP_FAILED:
            raise OSError(errno.errno, "it cannot be mapped")
        self.shared = <Shared *>mapped

    def __dealloc__(self):
        if self.shared != NULL:
            munmap(self.shared, sizeof(Shared))

    def make(self, bytes name not None, uint64_t ranges, uint64_t until_ns):
        """Make a request, and return its number. One process may ask at a time."""
        strncpy(self.shared.name, name, sizeof(self.shared.name) - 1)
        store64(&self.shared.ranges, ranges)
        self.extend(until_ns)
        store32(&self.shared.number, self.shared.number + 1)
        wake_shared(&self.shared.number)
        return self.shared.number

    def extend(self, uint64_t until_ns):
        store64(&self.shared.until_ns, until_ns)

    def latest(self):
        """Return the latest request's number, name, count of ranges and end."""
        cdef uint32_t number = load32(&self.shared.number)
        name = <bytes>self.shared.name
        return number, name, load64(&self.shared.ranges), load64(&self.shared.until_ns)

    def wait(self, uint32_t seen):
        with nogil:
            while load32(&self.shared.number) == seen:
                wait_shared(&self.shared.number, seen)
