"""This module tells which collective has failed, when the span of its work ends.

A *ticket* joins a call to that span. If the backend begins the span inside the call, the thread
says which it is. Gloo begins most on a thread of its own, and then the call is known only if no
other is waiting for a span. A span may end under a lock of PyTorch's, so nothing here takes the
GIL.
"""

from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport strstr
from switchboard_api cimport SB_NOT_KNOWN, sb_callback

from ...platform.machine cimport (
    add64, load_pointer, pthread_atfork, pthread_getspecific, pthread_key_create, pthread_key_t,
    pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock,
    pthread_setspecific, store_pointer,
)
from ..shared.calls cimport address_of, import_table, sb


cdef extern from * nogil:
    """
    #include <pthread.h>

    typedef struct { /* the beginning of a c10d::Work */
        uintptr_t methods;
        uint64_t counts;
        pthread_mutex_t mutex;
        pthread_cond_t condition;
        uint8_t is_completed;
        void *exception;
    } sb_torch_work;
    """
    ctypedef struct sb_torch_work:
        uintptr_t methods
        unsigned char is_completed
        void *exception


cdef struct Ticket:
    uint64_t owners  # atomic: the call, its thread until a span takes over, and that span
    void *work  # atomic; only that of a send or a receive of gloo's
    Failure call


cdef pthread_key_t key_of_ticket  # the ticket of the call that this thread is in
cdef sb_callback *failed = NULL
cdef uintptr_t send_methods = 0, receive_methods = 0
cdef pthread_mutex_t mutex  # protects the next two; nothing nests inside it
cdef uint64_t waiting = 0  # collectives whose spans have not begun
cdef Failure only_one  # that collective, if it has been alone


cdef inline Failure unknown() noexcept nogil:
    return Failure(NULL, SB_NOT_KNOWN, NULL, SB_NOT_KNOWN)


cdef bint is_pair(const char *name) noexcept nogil:
    return strstr(name, "send") != NULL or strstr(name, "recv") != NULL


cdef Failure stop_waiting() noexcept nogil:
    global waiting
    pthread_mutex_lock(&mutex)
    cdef Failure call = only_one if waiting else unknown()
    waiting -= waiting > 0
    pthread_mutex_unlock(&mutex)
    return call


cdef Ticket *new_ticket(Failure call, uint64_t owners) noexcept nogil:
    cdef Ticket *ticket = <Ticket *>calloc(1, sizeof(Ticket))
    if ticket != NULL:
        ticket.owners, ticket.call = owners, call
    return ticket


cdef void release_ticket(Ticket *ticket) noexcept nogil:
    if ticket != NULL and add64(&ticket.owners, -1) == 1:
        free(ticket)


cdef Ticket *take_from_thread() noexcept nogil:
    cdef Ticket *ticket = <Ticket *>pthread_getspecific(key_of_ticket)
    if ticket != NULL:
        pthread_setspecific(key_of_ticket, NULL)
    return ticket


cdef Ticket *take_ticket(const char *name) noexcept nogil:
    """Return the ticket for a span of that name, which begins now."""
    cdef Ticket *ticket = take_from_thread()
    if ticket == NULL:
        return new_ticket(unknown() if is_pair(name) else stop_waiting(), 1)
    if not is_pair(ticket.call.operation):
        stop_waiting()
    return ticket


cdef Ticket *begin_ticket(const Failure *call) noexcept nogil:
    global only_one, waiting
    if pthread_getspecific(key_of_ticket) != NULL:  # A call that raised has left it behind.
        release_ticket(take_ticket(""))
    if not is_pair(call.operation):
        pthread_mutex_lock(&mutex)
        only_one = unknown() if waiting else call[0]
        waiting += 1
        pthread_mutex_unlock(&mutex)
    cdef Ticket *ticket = new_ticket(call[0], 2)
    pthread_setspecific(key_of_ticket, ticket)
    return ticket


cdef void end_enqueue(Ticket *ticket, const char *work) noexcept nogil:
    """Note the work that the call has returned. Gloo's owns the span, and so outlives it."""
    cdef const sb_torch_work *known = <const sb_torch_work *>work
    if ticket != NULL and work != NULL and known.methods in (send_methods, receive_methods):
        store_pointer(&ticket.work, <void *>work)
    release_ticket(take_from_thread())
    release_ticket(ticket)


cdef bint report_if_failed(Ticket *ticket, bint is_in_catch) noexcept nogil:
    """Return whether the call whose span is ending has failed.

    Gloo ends a collective's span inside the block that caught its error. It ends that of a send or
    a receive after storing the error in the work, and with the work's lock held.
    """
    if ticket == NULL:
        return is_in_catch
    cdef const sb_torch_work *work = <const sb_torch_work *>load_pointer(&ticket.work)
    cdef bint has_failed = is_in_catch
    if work != NULL:
        has_failed = work.is_completed == 1 and work.exception != NULL
    if has_failed:
        sb.emit(failed, &ticket.call)
    return has_failed


def install(callback, uintptr_t send_table, uintptr_t receive_table):
    """Take the virtual tables of gloo's two kinds of work. An object points two words into one."""
    global failed, send_methods, receive_methods
    import_table()
    failed = address_of(callback)
    send_methods = send_table + 2 * sizeof(void *)
    receive_methods = receive_table + 2 * sizeof(void *)


cdef void reset() noexcept nogil:
    global waiting
    pthread_mutex_init(&mutex, NULL)
    waiting = 0


reset()
pthread_atfork(NULL, NULL, reset)
if pthread_key_create(&key_of_ticket, NULL) != 0:
    raise ImportError("the libtorch source needs a pthread key, and this process has none left")
