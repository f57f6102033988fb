"""This module runs the service thread, bounds the waits, and tells the sources of a change.

The service thread does in Python what a handler or a native thread must not wait for.
"""

from cpython.pystate cimport PyThreadState
from libc.stdlib cimport free
from switchboard_api cimport SB_INVALID, SB_OK, SB_UNFINISHED

from ..platform.machine cimport (
    add64, load32, load64, now, pthread_atfork, store32, store64, store_pointer, thread_id,
)
from ..platform.memory cimport make_room
from ..platform.ring cimport is_before, is_empty
from ..platform.status cimport fail, out_of_memory
from ..platform.threads cimport (
    Condition, Worker, after_users_code, before_users_code, holds_gil, poll, sleep_for, wake,
)
from .interpreter cimport (
    PythonEntry, end_thread_state, enter_python, has_deferred, leave_python, python_is_closed,
    release_deferred,
)
from .lock cimport (
    UNPINNED, Frame, Reader, close_frame, find_frame, inside_handler, lock, lock_table, this_reader,
    unlock_table,
)
from .queues cimport queues, wake_queue
from .reclamation cimport is_dispatching, is_quiet, latest_write
from .structs cimport Queue

cdef Worker worker
cdef uint64_t requested = 0  # atomic
cdef uint64_t served = 0  # atomic
cdef void (*board_work)() noexcept


cdef void set_board_work(void (*work)() noexcept) noexcept nogil:
    global board_work
    board_work = work


cdef void request_service() noexcept nogil:
    add64(&requested, 1)
    wake(&worker)


cdef void request_release() noexcept nogil:
    if has_deferred():
        request_service()


cdef bint has_served(uint64_t requests) noexcept nogil:
    if load64(&served) >= requests:
        return True
    wake(&worker)  # a forked child inherits requests but no thread
    return False


cdef void serve() noexcept nogil:
    cdef PythonEntry entry
    cdef Frame *frame
    cdef uint64_t requests
    cdef unsigned int own_id = thread_id()
    while own_id == thread_id():  # a child that was forked from here starts its own
        requests = load64(&requested)
        if requests == served:
            sleep_for(&worker, 0)
            continue
        if not enter_python(&entry):
            return
        # Count as a handler, so that the code run here never waits for this thread.
        frame = find_frame(entry.reader)
        store_pointer(&frame.pinned, <void *>UNPINNED)
        before_users_code()
        with gil:
            release_deferred()
            board_work()
        after_users_code()
        close_frame(frame)
        leave_python(&entry)
        store64(&served, requests)


cdef void thread_exits(Reader *reader) noexcept nogil:
    if reader.thread_state != NULL:
        end_thread_state(reader)
        request_release()


cdef void after_fork_in_child() noexcept nogil:
    worker.started = 0


worker.name = "sb-service"
worker.run = serve
lock.on_thread_exit = thread_exits
pthread_atfork(NULL, NULL, after_fork_in_child)


# ---- Bounded waits

cdef extern from "Python.h" nogil:
    PyThreadState *PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState *)
    int PyErr_CheckSignals()


cdef enum:
    SIGNAL_CHECK_NS = 50_000_000


cdef int check_timeout(double timeout) noexcept nogil:
    if not timeout >= 0:
        return fail(SB_INVALID, "a timeout must be 0 or more seconds, not %g", timeout)
    return SB_OK


cdef Deadline deadline_in(double timeout, bint interruptible) noexcept nogil:
    return Deadline(now() + <uint64_t>(min(timeout, <double>NO_LIMIT) * 1e9), interruptible)


cdef double seconds_left(Deadline deadline) noexcept nogil:
    cdef uint64_t time = now()
    return (deadline.at - time) / 1e9 if time < deadline.at else 0.0


cdef int wait_until(Condition holds, const void *subject, Deadline deadline) noexcept nogil:
    cdef PyThreadState *state
    cdef bint done = holds(subject)
    while not done and now() < deadline.at and not inside_handler():
        state = PyEval_SaveThread() if holds_gil() else NULL
        done = poll(holds, subject, min(deadline.at, now() + SIGNAL_CHECK_NS))
        if state != NULL:
            PyEval_RestoreThread(state)
        if not done and deadline.interruptible and PyErr_CheckSignals() < 0:
            return INTERRUPTED
    return SB_OK if done else SB_UNFINISHED


cdef struct Removal:
    const Scope *scope
    uint64_t write


cdef bint removal_finished(const void *removal) noexcept nogil:
    return is_quiet((<const Removal *>removal).scope, (<const Removal *>removal).write)


cdef bint dispatches_finished(const void *board) noexcept nogil:
    return not is_dispatching(<Board *>board)


cdef struct Mark:  # how far a queue has to be delivered
    Queue *queue
    uint64_t position


cdef struct Marks:
    Mark *items
    size_t count, capacity


cdef bint queues_reached(const void *subject) noexcept nogil:
    cdef const Marks *marks = <const Marks *>subject
    cdef bint reached = True
    cdef size_t i
    for i in range(marks.count):
        if is_before(load64(&marks.items[i].queue.ring.delivered), marks.items[i].position):
            wake_queue(marks.items[i].queue)
            reached = False
    return reached


cdef bint mark_queues(const Board *board, uint64_t subscriber, Marks *marks) noexcept nogil:
    """Note how far each queue has to be delivered. Return False if memory ran out."""
    cdef bint has_room = True
    lock_table()
    cdef Queue *queue = queues.first
    while queue != NULL and has_room:
        if ((board == NULL or queue.board == board) and not is_empty(&queue.ring)
                and (subscriber == 0 or queue.owner != NULL and queue.owner.id == subscriber)):
            has_room = make_room(&marks.items, &marks.capacity, marks.count + 1, sizeof(Mark))
            if has_room:
                marks.items[marks.count] = Mark(queue, load64(&queue.ring.head))
                marks.count += 1
        queue = queue.next
    unlock_table()
    return has_room


cdef bint service_reached(const void *requests) noexcept nogil:
    return python_is_closed() or has_served(<uint64_t>requests)


cdef int wait_for_removal(const Scope *scope, Deadline deadline) noexcept nogil:
    cdef Removal removal = Removal(scope, latest_write())
    return wait_until(removal_finished, &removal, deadline)


cdef int wait_for_dispatches(Board *board, Deadline deadline) noexcept nogil:
    return wait_until(dispatches_finished, board, deadline)


cdef int wait_for_service(Deadline deadline) noexcept nogil:
    return wait_until(service_reached, <void *>load64(&requested), deadline)


cdef int wait_for_queues(const Board *board, uint64_t subscriber, Deadline deadline) noexcept nogil:
    """Wait for the events queued so far, then for the work that handlers have put off.

    A NULL board stands for all of them, as does the subscriber 0.
    """
    cdef Marks marks = Marks(NULL, 0, 0)
    if python_is_closed() or load32(&queues.is_stopped):
        deadline.at = 0
    cdef int status = (
        wait_until(queues_reached, &marks, deadline) if mark_queues(board, subscriber, &marks)
        else out_of_memory())
    free(marks.items)
    return wait_for_service(deadline) if status == SB_OK else status


# ---- The core's line to a board's sources, which are Python objects.

cdef SourcesCall sources_call


cdef void set_sources_call(SourcesCall call_sources) noexcept nogil:
    global sources_call
    sources_call = call_sources


cdef void defer_sources(Board *board) noexcept nogil:
    store32(&board.sources_stale, 1)
    request_service()


cdef int ask_sources(Board *board, Request request, const Cells *cells,
                     double timeout) noexcept nogil:
    """Pass a request on to the board's sources.

    Inside a handler the runtime may hold its own locks, so the service thread asks later.
    """
    cdef PythonEntry entry
    cdef int status
    if request != WIDEN:
        touched_source()  # this covers it
    if not load32(&board.has_sources):
        return SB_OK
    if inside_handler():
        if request == WIDEN or request == ANNOUNCE:
            return SB_OK
        if request == COLLECT_COMPLETED or request == FORCE_COMPLETED:
            return SB_UNFINISHED
        defer_sources(board)
        return SB_UNFINISHED
    cdef bint entered = enter_python(&entry)
    if not entered and not holds_gil():
        return SB_OK
    with gil:
        # Once the interpreter is exiting, there is no service thread to bound a step with.
        status = sources_call(board, request, cells, timeout if entered else <double>NO_LIMIT)
    if entered:
        leave_python(&entry)
    return status


cdef bint touched_source() noexcept nogil:
    """Return whether this thread's latest write concerns a source. It says so once."""
    cdef Reader *reader = this_reader()
    if reader == NULL or not reader.touched_source:
        return False
    reader.touched_source = False
    return True


cdef int settle_sources(Board *board, double timeout) noexcept nogil:
    """Tell the sources of this thread's latest write, if it concerns them.

    `board` may be NULL if nothing was written.
    """
    if not touched_source() or board == NULL:
        return SB_OK
    return ask_sources(board, RECONCILE, NULL, timeout)
