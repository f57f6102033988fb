"""This module says who may read this process's memory, on a kernel that has Yama."""


cdef extern from "<sys/prctl.h>" nogil:
    int PR_SET_PTRACER
    int prctl(int option, ...)


def allow_reading(unsigned long pid):
    """Allow that process and its descendants. Yama's usual setting allows only ancestors.

    This replaces any earlier choice. Without Yama the call fails, and is not needed.
    """
    prctl(PR_SET_PTRACER, pid, 0UL, 0UL, 0UL)
