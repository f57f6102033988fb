"""This module keeps `os.fork` apart from native threads that make or delete their Python state.

They hold locks of CPython's then, but not the GIL, and a child that inherits one of those hangs.
Each side waits for a second at most, since other fork hooks may wait for anything.
"""

from libc.stdint cimport uint64_t

from .machine cimport add64, load64, load_seq_cst64, now, pthread_atfork, store64
from .threads cimport is_zero, poll

from os import register_at_fork


cdef enum:
    TIMEOUT_NS = 1_000_000_000

# Atomic. Each side adds to its own and then reads the other's, so one of the two gives way.
cdef uint64_t holders = 0, forkers = 0


cdef void hold_forks() noexcept nogil:
    cdef uint64_t deadline = now() + TIMEOUT_NS
    add64(&holders, 1)
    while load_seq_cst64(&forkers) and now() < deadline:
        release_forks()
        poll(is_zero, &forkers, deadline)
        add64(&holders, 1)


cdef void release_forks() noexcept nogil:
    add64(&holders, -1)


def before_fork():
    add64(&forkers, 1)
    if load_seq_cst64(&holders):
        with nogil:
            poll(is_zero, &holders, now() + TIMEOUT_NS)


def after_fork_in_parent():
    if load64(&forkers):  # not if an earlier hook of this fork has imported us
        add64(&forkers, -1)


cdef void after_fork_in_child() noexcept nogil:
    store64(&holders, 0)
    store64(&forkers, 0)


register_at_fork(before=before_fork, after_in_parent=after_fork_in_parent)
pthread_atfork(NULL, NULL, after_fork_in_child)
