# CLOCK_MONOTONIC for events, at the cost of reading the cycle counter.
#
# A thread reads the real clock at least every 100 us, and counts cycles from there. So its times
# follow whatever the kernel does to that clock, and threads share nothing.
from libc.stdint cimport uint64_t

from .machine cimport cycles, likely, unlikely


cdef struct Clock:  # one thread's. All zeros is a valid one.
    uint64_t valid_for  # cycles after the anchor; 0 while the counter is not relied on
    uint64_t anchor_cycles, anchor_ns
    uint64_t rate  # nanoseconds for 2^32 cycles
    uint64_t latest_ns
    uint64_t base_cycles, base_ns  # from which the next rate is measured
    bint is_steady  # the last two rates agreed


cdef uint64_t set_clock(Clock *clock) noexcept nogil


cdef inline bint count_cycles(Clock *clock, uint64_t *time_ns) noexcept nogil:
    """Tell the time from the cycle counter, and return whether that could be done."""
    if unlikely(not clock.valid_for):
        return False
    cdef uint64_t passed = cycles() - clock.anchor_cycles
    if unlikely(passed >= clock.valid_for):
        return False
    clock.latest_ns = max(clock.latest_ns, clock.anchor_ns + (passed * clock.rate >> 32))
    time_ns[0] = clock.latest_ns
    return True


cdef inline uint64_t read_clock(Clock *clock) noexcept nogil:
    """Return the time, which never goes back."""
    cdef uint64_t time_ns
    return time_ns if likely(count_cycles(clock, &time_ns)) else set_clock(clock)
