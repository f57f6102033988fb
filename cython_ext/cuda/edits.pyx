"""Finding out whether the driver obeys a callback that changes a call's arguments.

NVIDIA does not promise it, and where it did not, a replaced kernel would run as the original.
"""

from libc.stdint cimport uintptr_t
from switchboard_api cimport SB_ENTER, sb_event


ctypedef int (*GetVersion)(int *) noexcept nogil

cdef int asked, redirected


cdef void on_get_version(const sb_event *event, void *_) noexcept nogil:
    cdef int **answer = <int **>event.data
    if event.site == SB_ENTER and answer[0] == &asked:
        answer[0] = &redirected


ON_GET_VERSION = <uintptr_t>on_get_version


def are_obeyed(uintptr_t get_version):
    """Of cuDriverGetVersion, to which the handler listens. Not for a thread inside a callback."""
    global redirected
    redirected = 0
    with nogil:
        (<GetVersion>get_version)(&asked)
    return redirected != 0
