"""The records of subscribers and registrations.

Callers know both by number, never by address, so a stale handle is simply not found.
"""

from libc.stdlib cimport calloc, free, malloc
from libc.string cimport strcmp, strdup

from .bindings cimport bind, unbind
from .keys cimport compare_keys
from .machine cimport add64, load32, tdelete, tree_get, tsearch
from .mutes cimport forget_mutes, mutes_all_later
from .publish cimport touch_future
from .reclaim cimport release_registration
from .selector cimport any_rule_on, clear_rules, rules_say
from .table cimport domain_named


cdef void *subscribers = NULL
cdef void *registrations = NULL
cdef uint64_t numbers = 1  # atomic


cdef uint64_t next_number() noexcept nogil:
    """This alone needs no mutex."""
    return add64(&numbers, 1)


cdef Subscriber *subscriber_numbered(uint64_t id) noexcept nogil:
    return <Subscriber *>tree_get(&id, &subscribers, compare_keys)


cdef Registration *registration_numbered(uint64_t id) noexcept nogil:
    return <Registration *>tree_get(&id, &registrations, compare_keys)


cdef Subscriber *add_subscriber(Board *board, const char *name) noexcept nogil:
    cdef Subscriber *subscriber = <Subscriber *>calloc(1, sizeof(Subscriber))
    if subscriber == NULL:
        return NULL
    subscriber.id = next_number()
    subscriber.name = strdup(name)
    if subscriber.name == NULL or tsearch(subscriber, &subscribers, compare_keys) == NULL:
        free(subscriber.name)
        free(subscriber)
        return NULL
    subscriber.board = board
    subscriber.next = board.subscribers
    if subscriber.next != NULL:
        subscriber.next.previous = subscriber
    board.subscribers = subscriber
    return subscriber


cdef void drop_subscriber(Subscriber *subscriber) noexcept nogil:
    cdef Board *board = subscriber.board
    cdef size_t i
    while subscriber.registrations != NULL:
        drop_registration(subscriber.registrations)
    for i in range(board.by_id.size):
        if board.by_id.slots[i] != NULL:
            forget_mutes(<Domain *>board.by_id.slots[i], subscriber.id)
    if subscriber.next != NULL:
        subscriber.next.previous = subscriber.previous
    if subscriber.previous != NULL:
        subscriber.previous.next = subscriber.next
    else:
        board.subscribers = subscriber.next
    tdelete(subscriber, &subscribers, compare_keys)
    free(subscriber.name)
    free(subscriber)


cdef Registration *add_registration(const Registration *wanted) noexcept nogil:
    """A copy of `wanted`, on no cell yet."""
    cdef Subscriber *subscriber = subscriber_numbered(wanted.subscriber)
    cdef Registration *registration = <Registration *>malloc(sizeof(Registration))
    if registration == NULL:
        return NULL
    registration[0] = wanted[0]
    registration.domain = strdup(wanted.domain)
    if registration.domain == NULL or not tsearch(registration, &registrations, compare_keys):
        free(registration.domain)
        free(registration)
        return NULL
    registration.references = 1
    registration.board = subscriber.board
    registration.board.references += 1
    add64(&registration.board.registrations, 1)
    registration.next = subscriber.registrations
    if registration.next != NULL:
        registration.next.previous = registration
    subscriber.registrations = registration
    return registration


cdef void set_open(Registration *registration, bint is_open) noexcept nogil:
    """The board lists open-ended registrations in order, which is their order on a new cell."""
    cdef Board *board = registration.board
    cdef Registration *before = board.last_open if is_open else registration.previous_open
    cdef Registration *after = NULL if is_open else registration.next_open
    if registration.is_open == is_open:
        return
    touch_future(domain_named(board, registration.domain))
    registration.is_open = is_open
    registration.previous_open = before
    registration.next_open = after
    if before != NULL:
        before.next_open = registration if is_open else after
    else:
        board.first_open = registration if is_open else after
    if after != NULL:
        after.previous_open = before
    else:
        board.last_open = registration if is_open else before


cdef void drop_registration(Registration *registration) noexcept nogil:
    while registration.bindings != NULL:
        unbind(registration.bindings, True)
    set_open(registration, False)
    clear_rules(&registration.future)
    if registration.next != NULL:
        registration.next.previous = registration.previous
    if registration.previous != NULL:
        registration.previous.next = registration.next
    else:
        subscriber_numbered(registration.subscriber).registrations = registration.next
    tdelete(registration, &registrations, compare_keys)
    registration.removed = True
    add64(&registration.board.registrations, -1)
    release_registration(registration)


cdef void review(Registration *registration) noexcept nogil:
    """After a change to its bindings or rules: drop it if it can never be called again."""
    set_open(registration, any_rule_on(&registration.future))
    if registration.bindings == NULL and not registration.is_open:
        drop_registration(registration)


cdef bint is_awaited(const Domain *domain) noexcept nogil:
    """Whether a cell that is added later could get an unmuted handler."""
    cdef Registration *registration = domain.board.first_open
    while registration != NULL:
        if (strcmp(registration.domain, domain.name) == 0
                and not mutes_all_later(registration.subscriber, domain)):
            return True
        registration = registration.next_open
    return False


cdef bint bind_newcomers(Cell **cells, size_t count) noexcept nogil:
    """Give one domain's new cells the handlers that wait for them. False if memory ran out."""
    cdef Registration *registration = cells[0].domain.board.first_open if count else NULL
    cdef bint bound = True
    cdef size_t i
    while registration != NULL:
        if (strcmp(registration.domain, cells[0].domain.name) == 0
                and not load32(&registration.claimed)):
            for i in range(count):
                if rules_say(&registration.future, cells[i], False):
                    bound &= bind(registration, cells[i])
        registration = registration.next_open
    return bound
