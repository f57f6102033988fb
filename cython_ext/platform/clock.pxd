# CLOCK_MONOTONIC for events, at the cost of reading the cycle counter.
#
# A thread reads the real clock at least every 100 us, and counts cycles from there. So its times
# follow whatever the kernel does to that clock, and threads share nothing.
from libc.stdint cimport uint64_t

from .machine cimport cycles, likely


cdef struct Clock:  # one thread's. All zeros is a valid one.
    uint64_t valid_for  # cycles after the anchor; 0 while the counter is not relied on
    uint64_t anchor_cycles, anchor_ns
    uint64_t rate  # nanoseconds for 2^32 cycles
    uint64_t latest_ns
    uint64_t base_cycles, base_ns  # from which the next rate is measured
    bint is_steady  # the last two rates agreed


cdef uint64_t set_clock(Clock *clock) noexcept nogil


cdef inline uint64_t read_clock(Clock *clock) noexcept nogil:
    """It never goes back."""
    cdef uint64_t passed
    if likely(clock.valid_for):
        passed = cycles() - clock.anchor_cycles
        if likely(passed < clock.valid_for):
            clock.latest_ns = max(clock.latest_ns, clock.anchor_ns + (passed * clock.rate >> 32))
            return clock.latest_ns
    return set_clock(clock)
