"""The spans of `device.stall.unfinished` show the work at the head of each stalled stream.

A forced flush shows that work once, and CUPTI never mentions it again. So its span ends as soon as
it may have finished: when later work of its stream has, or when any wait of the program's returns.
In the second case its stream stays on the list, since a later record need not be that of its head.

Any thread may take notes. Only the flusher calls `show_noted` and `end_spans`.
"""

from switchboard_api cimport sb_callback, sb_origin, sb_span, sb_span_clear, sb_span_is_open

from ...platform.machine cimport (
    load32, pthread_atfork, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t,
    pthread_mutex_unlock, store32,
)
from ..shared.calls cimport address_of, import_table, sb


cdef enum:
    MAX_STREAMS = 64

cdef enum:
    FREE, NOTED, SHOWN, IN_DOUBT


cdef struct Unfinished:  # as in sources/cuda/_work_domains.py
    const char *runtime
    const char *kernel
    uint64_t stream


cdef struct Head:
    int state
    uint32_t correlation
    Unfinished payload


cdef sb_callback *cell = NULL
cdef pthread_mutex_t mutex  # protects the next two; no handler is called inside it
cdef Head heads[MAX_STREAMS]
cdef bint is_noting = False
cdef uint32_t is_in_use = False  # atomic: some head may not be free
cdef sb_span spans[MAX_STREAMS]  # the flusher's, as are the next
cdef Unfinished shown[MAX_STREAMS]


def install(callback):
    global cell
    import_table()
    cell = address_of(callback)


cdef void begin_noting() noexcept nogil:
    global is_noting
    pthread_mutex_lock(&mutex)
    is_noting = True
    pthread_mutex_unlock(&mutex)


cdef void note_unfinished(const char *name, uint64_t stream, uint32_t correlation) noexcept nogil:
    """Keep the oldest of each stream. The records of different threads come in any order."""
    cdef Head *head = NULL
    cdef int at
    pthread_mutex_lock(&mutex)
    for at in range(MAX_STREAMS if is_noting else 0):
        if heads[at].state != FREE and heads[at].payload.stream == stream:
            head = &heads[at]
            break
        if heads[at].state == FREE and head == NULL:
            head = &heads[at]
    if head != NULL and (head.state == FREE or (
        head.state == NOTED and correlation < head.correlation
    )):
        head[0] = Head(NOTED, correlation, Unfinished("cuda", name, stream))
        store32(&is_in_use, True)
    pthread_mutex_unlock(&mutex)


cdef int take_oldest_noted(sb_origin *origin) noexcept nogil:
    global is_noting
    cdef int at, oldest = -1
    pthread_mutex_lock(&mutex)
    is_noting = False
    for at in range(MAX_STREAMS):
        if heads[at].state == NOTED:
            if oldest < 0 or heads[at].correlation < heads[oldest].correlation:
                oldest = at
    if oldest >= 0:
        heads[oldest].state = SHOWN
        shown[oldest], origin.correlation = heads[oldest].payload, heads[oldest].correlation
    pthread_mutex_unlock(&mutex)
    return oldest


cdef void show_noted() noexcept nogil:
    """Begin the spans, the oldest work's first, since the rest may only be waiting for it."""
    cdef sb_origin origin = sb_origin(0, NULL, 0)
    cdef int at = take_oldest_noted(&origin)
    while at >= 0:
        if sb_span_is_open(&spans[at]):
            sb.exit(&spans[at], NULL)
        sb.enter_from(cell, &shown[at], &spans[at], &origin)
        at = take_oldest_noted(&origin)


cdef void note_finished(uint64_t stream) noexcept nogil:
    """Free the head of a stream whose work has finished, unless it has only just been noted.

    During the forced flush itself, finished records may come after their successors.
    """
    cdef int at
    if load32(&is_in_use):
        pthread_mutex_lock(&mutex)
        for at in range(MAX_STREAMS):
            if heads[at].state != NOTED and heads[at].payload.stream == stream:
                heads[at].state = FREE
        pthread_mutex_unlock(&mutex)


cdef void note_wait_ended() noexcept nogil:
    cdef int at
    if load32(&is_in_use):
        pthread_mutex_lock(&mutex)
        for at in range(MAX_STREAMS):
            if heads[at].state != FREE:
                heads[at].state = IN_DOUBT
        pthread_mutex_unlock(&mutex)


cdef void forget_unfinished() noexcept nogil:
    cdef int at
    pthread_mutex_lock(&mutex)
    for at in range(MAX_STREAMS):
        heads[at].state = FREE
    pthread_mutex_unlock(&mutex)


cdef void end_spans() noexcept nogil:
    """End the spans of the work that may have finished."""
    cdef bint is_over[MAX_STREAMS]
    cdef bint is_any_left = False
    cdef int at
    pthread_mutex_lock(&mutex)
    for at in range(MAX_STREAMS):
        is_over[at] = heads[at].state != SHOWN
        is_any_left |= heads[at].state != FREE
    store32(&is_in_use, is_any_left)
    pthread_mutex_unlock(&mutex)
    for at in range(MAX_STREAMS):
        if is_over[at] and sb_span_is_open(&spans[at]):
            sb.exit(&spans[at], NULL)


cdef void reset() noexcept nogil:
    cdef int at
    pthread_mutex_init(&mutex, NULL)
    for at in range(MAX_STREAMS):
        heads[at].state = FREE
        sb_span_clear(&spans[at])


reset()
pthread_atfork(NULL, NULL, reset)
