"""Each subscriber has a queue, and threads are lent to the queues that have events.

A queue has one thread at most, so its events stay in order, and a handler that does not return
holds up no other queue.
"""

from libc.stdlib cimport calloc

from ..platform.machine cimport (
    fence, load32, load_pointer, now, pthread_atfork, pthread_mutex_init, pthread_mutex_lock,
    pthread_mutex_t, pthread_mutex_unlock, store64, store_pointer, thread_pointer,
)
from ..platform.ring cimport CAPACITY, forget_ring, is_empty, map_ring
from ..platform.threads cimport Worker, init_thread, sleep_for, spawn, wake


cdef enum:
    MAX_THREADS = 64  # past that, queues take turns
    # Waiting lets events gather, so that the GIL is taken once for many of them.
    POLL_NS = 4_000_000
    # An emitter at full speed fills a ring in some 15 ms, so a longer wait leaves no slack.
    BUSY_POLL_NS = 500_000
    BUSY_TURN = 8192  # records
    IDLE_POLLS = 25  # after these, the thread lets go of its queue
    LINGER_NS = 500_000_000  # and after this it ends, unless it is the first


cdef struct Thread:
    Worker worker
    Queue *queue  # NULL while it is free


# It guards the threads, the line, and Queue.thread. No other lock of ours is taken inside it.
cdef pthread_mutex_t mutex
cdef Thread threads[MAX_THREADS]
cdef Queue *first_in_line = NULL  # atomic: of the queues that have events, and wait for a thread
cdef Queue *last_in_line = NULL
cdef Queue *spare = NULL  # those without an owner, under the table mutex


cdef Queue *take_spare() noexcept nogil:
    """Return an empty spare queue, or a new one.

    One that is not empty still has objects to release, which could hold up its next owner.
    """
    global spare
    cdef Queue **link = &spare
    cdef Queue *queue
    while link[0] != NULL:
        queue = link[0]
        if is_empty(&queue.ring):
            link[0] = queue.next_spare
            return queue
        link = &queue.next_spare
    queue = <Queue *>calloc(1, sizeof(Queue))
    if queue != NULL:
        queue.asleep = 1
        queue.next = queues.first
        store_pointer(<void **>&queues.first, queue)
    return queue


cdef bint open_queue(Subscriber *subscriber) noexcept nogil:
    """Give it a queue unless it has one. Return False if memory ran out."""
    if subscriber.queue != NULL:
        return True
    cdef Queue *queue = take_spare()
    if queue == NULL:
        return False
    if not map_ring(&queue.ring):
        release_queue(queue)
        return False
    store64(&queue.ring.limit, 0 if queues.is_closed else CAPACITY)
    queue.owner, queue.board, queue.has_warned = subscriber, subscriber.board, False
    subscriber.queue = queue
    return True


cdef void release_queue(Queue *queue) noexcept nogil:
    global spare
    queue.owner = NULL
    queue.next_spare = spare
    spare = queue


cdef void close_queues() noexcept nogil:
    cdef Queue *queue = queues.first
    store32(&queues.is_closed, 1)
    while queue != NULL:
        store64(&queue.ring.limit, 0)
        queue = queue.next


# ---- Lending threads. Down to `wake_queue`, the functions need the mutex.

cdef void join_line(Queue *queue) noexcept nogil:
    global last_in_line
    if queue.is_in_line:
        return
    queue.is_in_line, queue.next_in_line = True, NULL
    if first_in_line == NULL:
        store_pointer(<void **>&first_in_line, queue)
    else:
        last_in_line.next_in_line = queue
    last_in_line = queue


cdef void lend_to_first(Thread *thread) noexcept nogil:
    cdef Queue *queue = first_in_line
    thread.queue = queue
    if queue != NULL:
        store_pointer(<void **>&first_in_line, queue.next_in_line)
        queue.is_in_line, queue.thread = False, thread
        store32(&queue.asleep, 0)


cdef bint serve_line() noexcept nogil:
    """Lend a thread to each queue in line, while there are any.

    Return False if one would not start.
    """
    cdef bint started
    cdef size_t i
    for started in reversed(range(2)):
        for i in range(MAX_THREADS):
            if first_in_line == NULL:
                return True
            if threads[i].queue == NULL and threads[i].worker.started == started:
                if not started and not spawn(run, &threads[i]):
                    return False
                store32(&threads[i].worker.started, 1)
                lend_to_first(&threads[i])
                wake(&threads[i].worker)
    return True


cdef void wake_queue(Queue *queue) noexcept nogil:
    """Have it delivered now."""
    pthread_mutex_lock(&mutex)
    store32(&queue.asleep, 0)
    if queue.thread != NULL:
        wake(&(<Thread *>queue.thread).worker)
    else:
        join_line(queue)
        if not serve_line() and queue.thread == NULL:
            store32(&queue.asleep, 1)  # so that its next event tries again
    pthread_mutex_unlock(&mutex)


cdef void leave_queue(Thread *thread, Queue *queue) noexcept nogil:
    """Go on to the first in line, which this queue joins if it has events."""
    store64(&queue.reader_thread, 0)
    pthread_mutex_lock(&mutex)
    queue.thread = NULL
    store32(&queue.asleep, 1)
    # Pairs with the reservation before `commit_record`. Without it an emitter could see the queue
    # awake while we see it empty, and its event would wait for the next one.
    fence()
    if not is_empty(&queue.ring):
        store32(&queue.asleep, 0)
        join_line(queue)
    lend_to_first(thread)
    pthread_mutex_unlock(&mutex)


cdef bint serve(Thread *thread, Queue *queue) noexcept nogil:
    """Deliver until the queue falls idle or another needs the thread.

    Return False if it must end.
    """
    cdef uint32_t forks = queues.forks, idle = 0
    cdef int count
    store64(&queue.reader_thread, thread_pointer())
    while True:
        count = 0
        idle += 1
        if not is_empty(&queue.ring):
            count = queues.take_turn(queue)
            idle = 0
        # A child that was forked from a handler starts its own threads.
        if count < 0 or forks != queues.forks or load32(&queues.is_stopped):
            return False
        if idle >= IDLE_POLLS or load_pointer(<void **>&first_in_line) != NULL:
            leave_queue(thread, queue)
            return True
        if count < TURN:
            sleep_for(&thread.worker, POLL_NS if count < BUSY_TURN else BUSY_POLL_NS)


cdef Queue *wait_for_work(Thread *thread) noexcept nogil:
    """Return the thread's next queue, or NULL if the thread is to end.

    The first stays, so that a lone tool keeps its thread.
    """
    cdef uint64_t end = now() + LINGER_NS
    cdef bint stays = thread == &threads[0]
    pthread_mutex_lock(&mutex)
    while thread.queue == NULL and (stays or now() < end):
        pthread_mutex_unlock(&mutex)
        sleep_for(&thread.worker, 0 if stays else LINGER_NS)
        pthread_mutex_lock(&mutex)
    cdef Queue *queue = thread.queue
    if queue == NULL:
        store32(&thread.worker.started, 0)
    pthread_mutex_unlock(&mutex)
    return queue


cdef void *run(void *thread) noexcept nogil:
    init_thread("sb-delivery")
    cdef Queue *queue = wait_for_work(<Thread *>thread)
    while queue != NULL and serve(<Thread *>thread, queue):
        queue = wait_for_work(<Thread *>thread)
    return NULL


cdef void after_fork_in_child() noexcept nogil:
    """Empty the queues, since the parent delivers what was in them."""
    global first_in_line
    cdef Queue *queue = queues.first
    cdef size_t i
    queues.forks += 1
    pthread_mutex_init(&mutex, NULL)
    first_in_line = NULL
    for i in range(MAX_THREADS):
        threads[i].worker.started, threads[i].queue = 0, NULL
    while queue != NULL:
        # If its handler has forked, that is still reading the memory.
        forget_ring(&queue.ring, queue.reader_thread != thread_pointer())
        if queue.owner != NULL and map_ring(&queue.ring) and not queues.is_closed:
            queue.ring.limit = CAPACITY
        queue.asleep, queue.is_in_line, queue.thread, queue.reader_thread = 1, False, NULL, 0
        queue.begun = queue.ring.head
        queue = queue.next


pthread_mutex_init(&mutex, NULL)
pthread_atfork(NULL, NULL, after_fork_in_child)
