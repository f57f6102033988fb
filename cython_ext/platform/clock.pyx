"""This module ties a thread's cycle counter to the kernel's clock."""

from libc cimport errno
from libc.string cimport memcmp
from posix.fcntl cimport O_CLOEXEC, O_RDONLY, open as open_file
from posix.unistd cimport close, read

from .machine cimport load64, now, store64


cdef enum:
    VALID_NS = 100_000
    MEASURED_NS = 2_000_000  # for a rate, at least
    MAX_MEASURED_NS = 2_000_000_000
    SLOW_READ = 250  # cycles. Past that it is unknown when the kernel's clock was read.


cdef bint kernel_trusts_counter() noexcept nogil:
    """Return whether the kernel uses the counter, which is then steady and the same everywhere."""
    cdef char name[4]
    cdef int saved_errno = errno.errno
    cdef int file = open_file("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                              O_RDONLY | O_CLOEXEC)
    cdef bint trusts = file >= 0 and read(file, name, 4) == 4 and memcmp(name, b"tsc\n", 4) == 0
    if file >= 0:
        close(file)
    errno.errno = saved_errno
    return trusts and cycles() != 0


cdef bint is_trusted = kernel_trusts_counter()
cdef uint64_t first_rate = 0  # atomic: the first that was steady, which a new thread begins with


cdef void measure_rate(Clock *clock) noexcept nogil:
    """Measure the counter's rate.

    One that differs from the last spans a suspend, a migration or a change of the clock.
    """
    cdef uint64_t ns = clock.anchor_ns - clock.base_ns
    cdef uint64_t counted = clock.anchor_cycles - clock.base_cycles, rate
    if ns <= MAX_MEASURED_NS and clock.base_ns and counted:
        rate = (ns << 32) // counted
        clock.is_steady = max(rate, clock.rate) - min(rate, clock.rate) < rate >> 12
        clock.rate = rate
        if clock.is_steady and not load64(&first_rate):
            store64(&first_rate, rate)
    if not clock.rate:
        clock.rate = load64(&first_rate)
        clock.is_steady = clock.rate != 0
    clock.base_cycles, clock.base_ns = clock.anchor_cycles, clock.anchor_ns


cdef uint64_t set_clock(Clock *clock) noexcept nogil:
    if not is_trusted:
        return now()
    cdef uint64_t before = cycles(), ns = now(), spent = cycles() - before
    clock.valid_for = 0
    if spent < SLOW_READ:
        clock.anchor_cycles, clock.anchor_ns = before + spent // 2, ns
        if ns - clock.base_ns >= MEASURED_NS:
            measure_rate(clock)
        if clock.is_steady:
            clock.valid_for = (<uint64_t>VALID_NS << 32) // clock.rate
    clock.latest_ns = max(clock.latest_ns, ns)
    return clock.latest_ns
