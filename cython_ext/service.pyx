"""The service thread: it does in Python what a handler or a native thread must not wait for."""

from .interpreter cimport Visit, end_thread_state, enter_python, has_remains, leave_python, sweep
from .lock cimport UNPINNED, Frame, Reader, close_frame, find_frame, lock
from .machine cimport add64, load64, pthread_atfork, store64, store_pointer, thread_id
from .worker cimport Worker, after_users_code, before_users_code, nap, wake


cdef Worker worker
cdef uint64_t requested = 0  # atomic
cdef uint64_t served = 0  # atomic
cdef void (*board_chores)() noexcept


cdef void set_chores(void (*chores)() noexcept) noexcept nogil:
    global board_chores
    board_chores = chores


cdef void request_service() noexcept nogil:
    add64(&requested, 1)
    wake(&worker)


cdef void request_sweep() noexcept nogil:
    if has_remains():
        request_service()


cdef uint64_t service_requests() noexcept nogil:
    return load64(&requested)


cdef bint has_served(uint64_t requests) noexcept nogil:
    if load64(&served) >= requests:
        return True
    wake(&worker)  # a forked child inherits requests but no thread
    return False


cdef void serve() noexcept nogil:
    cdef Visit visit
    cdef Frame *frame
    cdef uint64_t requests
    cdef unsigned int own_id = thread_id()
    while own_id == thread_id():  # a child that was forked from here starts its own
        requests = load64(&requested)
        if requests == served:
            nap(&worker, 0)
            continue
        if not enter_python(&visit):
            return
        # Count as a handler, so that the code run here never waits for this thread.
        frame = find_frame(visit.reader)
        store_pointer(&frame.pinned, <void *>UNPINNED)
        before_users_code()
        with gil:
            sweep()
            board_chores()
        after_users_code()
        close_frame(frame)
        leave_python(&visit)
        store64(&served, requests)


cdef void thread_exits(Reader *reader) noexcept nogil:
    if reader.thread_state != NULL:
        end_thread_state(reader)
        request_sweep()


cdef void after_fork_in_child() noexcept nogil:
    worker.started = 0


worker.name = "sb-service"
worker.run = serve
lock.on_thread_exit = thread_exits
pthread_atfork(NULL, NULL, after_fork_in_child)
