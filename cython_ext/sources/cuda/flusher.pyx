"""The thread `sb-flush` fetches the device's finished work, and notices when the device stalls.

By itself CUPTI returns only buffers that are full, so a hang or a kill would cost the newest work.
Even a flush leaves out each buffer that has an unfinished record. Only a forced flush shows those
records, and their times are then lost for good. A long kernel looks just like a stuck one. So the
thread forces a flush only if a listener of `device.stall.question` asks for one.
"""

from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.stdlib cimport atexit
from posix.unistd cimport usleep
from switchboard_api cimport sb_callback, sb_span, sb_span_clear

from ...platform.machine cimport (
    fence, load32, now, pthread_atfork, replace32, store32, swap32, unlikely,
)
from ...platform.threads cimport after_seconds, init_thread, poll, spawn
from ..shared.calls cimport address_of, import_table, sb
from . cimport activities, stream_heads
from .maps cimport may_be_capturing


cdef enum:
    PERIOD_US = 100_000
    STALL_NS = 1_000_000_000


cdef struct Question:  # as in sources/cuda/_work_domains.py
    uint64_t stalled_ns
    uint8_t reveal


cdef sb_callback *questions = NULL
cdef uint32_t is_running = False, is_busy = False, is_exiting = False  # atomic
cdef bint is_registered = False


def install(callback):
    global questions
    import_table()
    questions = address_of(callback)


cdef void ask(uint64_t stalled_ns) noexcept nogil:
    """Ask the listeners whether to force a flush.

    The span ends after the flush, so that a listener knows when it has its answer.
    """
    cdef Question question = Question(stalled_ns, False)
    cdef sb_span span
    sb_span_clear(&span)
    sb.enter(questions, &question, &span)
    if question.reveal:
        stream_heads.begin_noting()
        activities.flush_if_enabled(True)
        stream_heads.show_noted()
    sb.exit(&span, NULL)


cdef bint must_stay() noexcept nogil:
    """Return whether the thread has to stay.

    Work that is submitted just as the thread ends finds it running, and so does not start it.
    """
    if load32(&activities.enabled):
        return True
    stream_heads.end_spans()
    store32(&is_running, False)
    fence()
    return load32(&activities.enabled) and replace32(&is_running, False, True)


cdef void *run(void *_) noexcept nogil:
    cdef uint64_t moved_ns = now()
    init_thread("sb-flush")
    while True:
        usleep(PERIOD_US)
        store32(&is_busy, True)
        fence()  # pairs with that in `before_exit`: one side sees what the other has stored
        if load32(&is_exiting):
            store32(&is_busy, False)
            return NULL
        if not may_be_capturing():
            activities.flush_if_enabled(False)
        stream_heads.end_spans()
        if swap32(&activities.has_moved, False) or may_be_capturing() or not activities.has_lent():
            moved_ns = now()
        elif now() - moved_ns >= STALL_NS:
            ask(now() - moved_ns)
        store32(&is_busy, False)
        if not must_stay():
            return NULL


cdef bint is_idle(const void *_) noexcept nogil:
    return not load32(&is_busy)


cdef void before_exit() noexcept nogil:
    """Keep the thread out of CUPTI. This runs before CUPTI's destructors, as it came after them."""
    store32(&is_exiting, True)
    fence()  # pairs with that in `run`
    poll(is_idle, NULL, after_seconds(2))


cdef void note_work() noexcept nogil:
    """Note that work was submitted, and start the thread if it is not running."""
    global is_registered
    if not load32(&activities.has_moved):  # Reading first keeps the cache line shared.
        store32(&activities.has_moved, True)
    if unlikely(not load32(&is_running)) and replace32(&is_running, False, True):
        is_registered = is_registered or atexit(before_exit) == 0
        if not spawn(run, NULL):
            store32(&is_running, False)


cdef void after_fork_in_child() noexcept nogil:
    store32(&is_running, False)
    store32(&is_busy, False)


pthread_atfork(NULL, NULL, after_fork_in_child)
