"""This module frees retired lists and bindings once no frame and no queued event can reach them."""

from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free

from ..platform.machine cimport load32, load64, load_pointer, store32, store64, store_pointer
from ..platform.ring cimport is_before
from .interpreter cimport defer_release
from .lock cimport LIST, Reader, lock, lock_table, running_in, unlock_table
from .queues cimport release_queue, wake_queue
from .structs cimport PYTHON, QUEUED, UNSILENCED, Queue
from .table cimport clear_rules, release_board, release_domain

cdef Binding *pool = NULL
cdef Binding *dying = NULL  # removed by the write in progress; readers may not know yet
cdef Binding *retired_bindings = NULL  # atomic, for `collect` to peek at
cdef HandlerList *retired_lists = NULL  # the same
cdef uint64_t writes = 0  # atomic


cdef Binding *allocate_binding() noexcept nogil:
    global pool
    cdef Binding *binding = pool
    if binding == NULL:
        return <Binding *>calloc(1, sizeof(Binding))
    pool = binding.next
    return binding


cdef void retire_binding(Binding *binding) noexcept nogil:
    global dying
    store64(&binding.serial, 0)
    binding.retired_by = binding.holder.id
    binding.holder = NULL
    binding.next = dying
    dying = binding


cdef void retire_list(HandlerList *handlers) noexcept nogil:
    if handlers != NULL:
        handlers.next_retired = retired_lists
        store_pointer(<void **>&retired_lists, handlers)


cdef bint awaits_barrier() noexcept nogil:
    return dying != NULL


cdef void passed_barrier() noexcept nogil:
    """Note that a write has passed its barrier.

    From here on, a reader that is using a dying binding shows in a frame or in the ring.
    """
    global dying
    cdef Binding *binding
    store64(&writes, writes + 1)
    while dying != NULL:
        binding = dying
        dying = binding.next
        binding.retired_in = writes
        binding.queue_mark = 0
        binding.next = retired_bindings
        store_pointer(<void **>&retired_bindings, binding)


cdef bint in_a_frame(const void *item) noexcept nogil:
    cdef Reader *reader = <Reader *>load_pointer(<void **>&lock.readers)
    cdef uint32_t i
    while reader != NULL:
        for i in range(load32(&reader.frames_used)):
            if (<size_t>load_pointer(&reader.frames[i].pinned) | LIST == <size_t>item | LIST
                    or load_pointer(&reader.frames[i].calling) == item):
                store32(&reader.owner.holds_garbage, 1)
                return True
        reader = reader.next
    return False


cdef bint in_the_queue(Binding *binding) noexcept nogil:
    """Return whether a queued record may still name the binding.

    Ask after `in_a_frame`, since an emitter has reserved its record before its frame lets go.
    """
    if not load32(&binding.was_queued):
        return False
    if binding.queue_mark == 0:
        binding.queue_mark = load64(&binding.queue.ring.head)
    return is_before(load64(&binding.queue.ring.delivered), binding.queue_mark)


cdef void release_subscriber(Subscriber *subscriber) noexcept nogil:
    subscriber.references -= 1
    if subscriber.references == 0:
        if subscriber.queue != NULL:
            release_queue(subscriber.queue)
        free(subscriber.name)
        free(subscriber)


cdef void release_registration(Registration *registration) noexcept nogil:
    registration.references -= 1
    if registration.references:
        return
    if registration.target != NULL:
        defer_release(registration.dispose, registration.target)
    release_subscriber(registration.owner)
    release_board(registration.board)
    clear_rules(&registration.future)
    free(registration.domain)
    free(registration)


cdef void reclaim() noexcept nogil:
    global pool
    cdef HandlerList **list_link = &retired_lists
    cdef HandlerList *handlers
    while list_link[0] != NULL:
        handlers = list_link[0]
        if in_a_frame(handlers):
            list_link = &handlers.next_retired
        else:
            store_pointer(<void **>list_link, handlers.next_retired)
            free(handlers)

    cdef Binding **link = &retired_bindings
    cdef Binding *binding
    while link[0] != NULL:
        binding = link[0]
        if in_a_frame(binding) or in_the_queue(binding):
            link = &binding.next
        else:
            store_pointer(<void **>link, binding.next)
            release_domain(binding.cell.domain)
            release_registration(binding.origin)
            binding.origin = NULL
            binding.next = pool
            pool = binding


cdef void collect() noexcept nogil:
    if (load_pointer(<void **>&retired_bindings) != NULL
            or load_pointer(<void **>&retired_lists) != NULL):
        lock_table()
        reclaim()
        unlock_table()


cdef uint64_t latest_write() noexcept nogil:
    return load64(&writes)


cdef bint in_scope(const Binding *binding, const Scope *scope) noexcept nogil:
    cdef const Registration *origin = binding.origin
    return (
        scope.subscriber in (0, origin.subscriber)
        and scope.registration in (0, binding.retired_by)
        and (scope.domain == NULL or scope.domain == binding.cell.domain)
        and (scope.code == NULL
             or scope.code == origin.identity.code and scope.context == origin.identity.context)
    )


cdef bint is_quiet(const Scope *scope, uint64_t write) noexcept nogil:
    """Return whether handlers removed up to `write` have no C call in flight and nothing queued.

    An inline Python call is not waited for: it may be blocked on a lock that the remover holds,
    and it has no library to lose.
    """
    cdef Queue *woken = NULL
    cdef bint quiet = True
    lock_table()
    reclaim()
    cdef Binding *binding = retired_bindings
    while binding != NULL:
        if (binding.retired_in <= write and binding.flags & (PYTHON | QUEUED) != PYTHON
                and in_scope(binding, scope)):
            quiet = False
            if binding.queue != NULL and binding.queue != woken:
                woken = binding.queue
                wake_queue(woken)
        binding = binding.next
    unlock_table()
    return quiet


cdef bint is_dispatching(Board *board) noexcept nogil:
    """Return whether a thread is inside a dispatch on this board, which has fallen silent."""
    cdef Reader *reader = <Reader *>load_pointer(<void **>&lock.readers)
    cdef HandlerList *handlers
    cdef Binding *binding
    cdef bint found = False
    cdef uint32_t i
    lock_table()
    reclaim()
    handlers = retired_lists
    while handlers != NULL:
        found |= handlers.board == board
        handlers = handlers.next_retired
    while reader != NULL:  # exits and fast-path emits pin no list
        for i in range(load32(&reader.frames_used)):
            binding = running_in(&reader.frames[i])
            if binding != NULL and binding.origin != NULL and not binding.cell.flags & UNSILENCED:
                found |= binding.origin.board == board
        reader = reader.next
    unlock_table()
    return found
