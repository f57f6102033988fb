"""A process's ledger has its newest collectives, and the newest of each series of them.

A series is a group's collectives, or its sends to one peer, or its receives from one. A journal
cannot serve: a ring forgets how far a rank has come in a group that it seldom uses.

`PID.groups` gains a record for each group. `PID.ledger` has slots: some that are used in turn, and
then one for each series. A slot has a checksum, a size and a marshalled tuple.
"""

cimport cython
from libc.errno cimport errno
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy
from posix.fcntl cimport O_CLOEXEC, O_CREAT, O_RDWR, O_TRUNC, open as open_file
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE, mmap, munmap
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec
from posix.unistd cimport close, getpid

import marshal


cdef extern from "<fcntl.h>" nogil:
    int posix_fallocate(int file, long offset, long size)


cdef enum:
    SLOT_SIZE = 256
    HEAD = 8
    RECENT_SLOTS = 512
    SERIES_SLOTS = 2048
    FILE_SIZE = SLOT_SIZE * (RECENT_SLOTS + SERIES_SLOTS)
    MAX_TEXT = 72  # characters, of the tensors and of the line

SERIES = SERIES_SLOTS


cdef extern from "marshal.h":
    bytes PyMarshal_WriteObjectToString(object value, int version)


cdef inline bytes dumps(tuple value):
    """Marshal in version 2, since looking for repeated objects would take most of the time."""
    return PyMarshal_WriteObjectToString(value, 2)


cdef uint32_t checksum(bytes data) noexcept:
    cdef uint32_t total = 0
    cdef unsigned char byte
    for byte in data:
        total = total * 16777619U + byte
    return total


def read_slots(bytes content):
    """Return the tuples of the recent slots and of the series, but for those being written."""
    cdef uint32_t head[2]
    cdef Py_ssize_t slot, start
    recent, series = [], []
    for slot in range(len(content) // SLOT_SIZE):
        start = slot * SLOT_SIZE
        memcpy(head, <char *>content + start, HEAD)
        if 0 < head[1] <= SLOT_SIZE - HEAD:
            data = content[start + HEAD:start + HEAD + head[1]]
            if checksum(data) == head[0]:
                (recent if slot < RECENT_SLOTS else series).append(marshal.loads(data))
    return recent, series


cdef class Ledger:
    """A ledger handles `collective.call`. It runs no Python code, since its source may not."""

    cdef bytes folder
    cdef char *slots
    cdef int pid
    cdef uint64_t count
    cdef dict groups, series  # the number of each

    def __init__(self, bytes folder):
        self.folder = folder

    def __dealloc__(self):
        if self.slots != NULL:
            munmap(self.slots, FILE_SIZE)

    cdef void begin(self) except *:
        """Make this process's file, with all its space: a write to a hole on a full disk kills."""
        if self.slots != NULL:
            munmap(self.slots, FILE_SIZE)
        self.slots, self.pid, self.count, self.groups, self.series = NULL, getpid(), 0, {}, {}
        path = b"%s/%d.ledger" % (self.folder, self.pid)
        cdef int file = open_file(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0o600)
        cdef int error = errno if file < 0 else posix_fallocate(file, 0, FILE_SIZE)
        cdef void *slots = MAP_FAILED
        if not error:
            slots = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
        if file >= 0:
            close(file)
        self.slots = <char *>slots if slots != MAP_FAILED else NULL

    cdef void add_group(self, call) except *:
        number = self.groups[call.group] = len(self.groups)
        path = b"%s/%d.groups" % (self.folder, self.pid)
        try:
            with open(path, "ab" if number else "wb", 0) as file:
                file.write(marshal.dumps((number, call.group, call.rank, tuple(call.members))))
        except OSError:  # The reader finds calls of no known group, and says so.
            pass

    cdef void write(self, uint64_t slot, bytes data, uint32_t total) except *:
        cdef uint32_t head[2]
        head[0], head[1] = total, len(data)
        memcpy(self.slots + slot * SLOT_SIZE + HEAD, <char *>data, len(data))
        memcpy(self.slots + slot * SLOT_SIZE, head, HEAD)

    def __call__(self, event):
        cdef timespec now
        clock_gettime(CLOCK_MONOTONIC, &now)
        with cython.critical_section(self):
            self.add(event.data, now.tv_sec * 1000000000 + now.tv_nsec)

    cdef void add(self, call, time_ns) except *:
        if self.pid != getpid():
            self.begin()
        if call.group not in self.groups:
            self.add_group(call)
        if self.slots == NULL:  # The reader finds groups without calls, and says so.
            return
        cdef str tensors = call.tensors, line = call.line or "", operation = call.operation
        group, peer = self.groups[call.group], call.peer
        if len(tensors) > MAX_TEXT:
            tensors = tensors[:MAX_TEXT - 4] + " ..."
        cdef uint64_t number = self.count
        self.count += 1
        known = number, time_ns, group, call.sequence, operation[:32], peer, call.blocking
        cdef bytes data = dumps(known + (tensors, line[-MAX_TEXT:]))
        if len(data) > SLOT_SIZE - HEAD:
            data = dumps(known + ("", ""))
        key = (group, operation, peer) if operation in ("send", "recv") else group
        series = self.series.setdefault(key, len(self.series))
        cdef uint32_t total = checksum(data)
        self.write(number % RECENT_SLOTS, data, total)
        if series < SERIES_SLOTS:
            self.write(RECENT_SLOTS + series, data, total)
