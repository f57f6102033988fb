"""These handlers of `device.stall.question` let a snapshot ask what a stalled device is doing.

While the device stalls, they keep the file `PID.stall` fresh. A snapshot asks by writing to it, and
they remove it once the source has answered. None of that needs the GIL.
"""

from libc.stdint cimport uint64_t, uint8_t, uintptr_t
from libc.stdio cimport SEEK_END, snprintf
from posix.fcntl cimport O_CLOEXEC, O_CREAT, O_WRONLY, open as open_file
from posix.stat cimport futimens
from posix.unistd cimport close, getpid, lseek, unlink
from switchboard_api cimport SB_ENTER, sb_event


cdef extern from "<limits.h>":
    enum:
        PATH_MAX


cdef struct Question:
    uint64_t stalled_ns
    uint8_t reveal


cdef uint64_t HUNG_NS = 30 * 1_000_000_000ULL


cdef void answer(const sb_event *event, const char *folder, bint is_wanted) noexcept nogil:
    cdef char path[PATH_MAX]
    cdef int file
    snprintf(path, sizeof(path), "%s/%d.stall", folder, getpid())
    if event.site != SB_ENTER:
        if event.slot[0]:
            unlink(path)
        return
    file = open_file(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0o600)
    if file >= 0:
        futimens(file, NULL)
        is_wanted |= lseek(file, 0, SEEK_END) > 0
        close(file)
    event.slot[0] = is_wanted
    (<Question *>event.data).reveal |= is_wanted


cdef void on_request(const sb_event *event, void *folder) noexcept nogil:
    answer(event, <const char *>folder, False)


cdef void on_request_or_hang(const sb_event *event, void *folder) noexcept nogil:
    """Ask during a long stall too, since a watchdog may kill a hung job before anyone asks."""
    cdef bint has_hung = event.site == SB_ENTER and (<Question *>event.data).stalled_ns >= HUNG_NS
    answer(event, <const char *>folder, has_hung)


cdef dict folders = {}  # kept for good, since a handler has only the address


def handler_for(bytes folder, bint is_flight_recording):
    """Return the function and the user data of a `CHandler`."""
    cdef bytes kept = folders.setdefault(folder, folder)
    cdef void *function = <void *>on_request_or_hang if is_flight_recording else <void *>on_request
    return <uintptr_t>function, <uintptr_t><const char *>kept
