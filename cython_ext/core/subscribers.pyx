"""These are a subscriber's operations. Each validates everything before it changes anything."""

from libc.stdlib cimport free
from libc.string cimport strcmp
from switchboard_api cimport SB_CLOSED, SB_CONFLICT, SB_INVALID, SB_OK, SB_ZONES

from ..platform.machine cimport load32, replace32
from ..platform.status cimport fail, out_of_memory
from .lock cimport lock_table, unlock_table
from .reclamation cimport Scope
from .service cimport (
    COLLECT_COMPLETED, FORCE_COMPLETED, NO_LIMIT, RECONCILE, RECONNECT, WIDEN, ask_sources,
    defer_sources, seconds_left, settle_sources, touched_source, wait_for_queues, wait_for_removal,
    worst,
)
from .structs cimport (
    DOMAIN_DECIDES_PENDING, FINALIZED, GROWS, MUTED, PENDING, SOURCED, Cell, Cells, Domain, Member,
    Subscriber, Term,
)
from .subscriptions cimport (
    add_registration, add_subscriber, bind, binding_flags, drop_registration, drop_subscriber,
    is_muted, mark_spent, next_duplicate, publish, registration_numbered, review, same_handler,
    set_finalized, set_muted, subscriber_numbered, unbind,
)
from .table cimport (
    add_rule, cell_named, check_name, check_selector, clear_rules, domain_named, has_rule, is_glob,
    is_open_ended, names_domain, select, signature, unknown_domain,
)


cdef struct Choice:  # what a subscriber and a selector come to
    Board *board
    Domain *domain  # NULL if it is still to come
    Cells cells


cdef int choose(Choice *choice, uint64_t subscriber, const Selector *selector) noexcept nogil:
    """Find the board and the domain, if that exists."""
    cdef Subscriber *owner = subscriber_numbered(subscriber)
    choice.cells.count = 0
    if owner == NULL:
        return fail(SB_CLOSED, "the subscriber is closed")
    cdef int status = check_selector(selector)
    if status == SB_OK:
        choice.board = owner.board
        choice.domain = domain_named(owner.board, selector.domain)
    return status


cdef int choose_cells(Choice *choice, const Selector *selector, bint lenient) noexcept nogil:
    if choice.domain == NULL and not lenient:
        return unknown_domain(selector.domain)
    cdef int status = select(choice.domain, selector, lenient, &choice.cells)
    cdef Domain *domain
    cdef size_t i
    for i in range(choice.board.by_id.size if has_domain_glob(choice, selector) else 0):
        domain = <Domain *>choice.board.by_id.slots[i]
        if status == SB_OK and domain != NULL and names_domain(selector.domain, domain):
            status = select(domain, selector, True, &choice.cells)
    return status


cdef bint has_domain_glob(const Choice *choice, const Selector *selector) noexcept nogil:
    return choice.domain == NULL and (
        is_glob(selector.domain) or strcmp(selector.domain, SB_ZONES) == 0)


cdef int choose_existing(Choice *choice, uint64_t subscriber, const Selector *selector,
                         bint or_growing) noexcept nogil:
    cdef int status = choose(choice, subscriber, selector)
    if status != SB_OK:
        return status
    return choose_cells(
        choice, selector, or_growing and choice.domain != NULL and choice.domain.flags & GROWS
    )


cdef bint is_sourced(const Choice *choice) noexcept nogil:
    return choice.domain != NULL and choice.domain.flags & SOURCED and not choice.board.silent


cdef int ask_first(Choice *choice, uint64_t subscriber, bint unmuting) noexcept nogil:
    """Have the sources deliver the cells that are about to get their first listener.

    Asking before the table changes leaves nothing to undo if one refuses. It drops the mutex,
    so the caller must choose again. A source's cells are never freed.
    """
    cdef size_t i, count = 0
    cdef Cell *cell
    for i in range(choice.cells.count):
        cell = choice.cells.items[i]
        if cell.handlers == NULL and (
            has_member(cell, subscriber) if unmuting else not is_muted(subscriber, cell)
        ):
            choice.cells.items[count] = cell
            count += 1
    choice.cells.count = count
    if count == 0 or subscriber_numbered(subscriber).finalized:
        return SB_OK
    unlock_table()
    cdef int status = ask_sources(choice.board, WIDEN, &choice.cells, NO_LIMIT)
    lock_table()
    return min(status, SB_OK)


cdef bint has_member(const Cell *cell, uint64_t subscriber) noexcept nogil:
    cdef size_t i
    for i in range(cell.member_count):
        if cell.members[i].entry.binding.holder.subscriber == subscriber:
            return True
    return False


cdef int conclude(Choice *choice, int status) noexcept nogil:
    """End an operation that does not wait."""
    status = worst(status, publish())
    unlock_table()
    free(choice.cells.items)
    return worst(status, min(settle_sources(choice.board, NO_LIMIT), SB_OK))


cdef int conclude_removal(Board *board, const Scope *scope, Deadline deadline) noexcept nogil:
    publish()  # cannot fail to remove: an old list that stays has only dead entries too many
    unlock_table()
    cdef int status = settle_sources(board, seconds_left(deadline))
    return status if status < 0 else worst(status, wait_for_removal(scope, deadline))


cdef int open_subscriber(Board *board, const char *name, uint64_t *subscriber) noexcept nogil:
    cdef int status = check_name("subscriber", name)
    if status != SB_OK:
        return status
    lock_table()
    cdef Subscriber *added = add_subscriber(board, name)
    if added != NULL:
        subscriber[0] = added.id
    unlock_table()
    return SB_OK if added != NULL else out_of_memory()


cdef int close_subscriber(uint64_t subscriber, Deadline deadline) noexcept nogil:
    cdef Scope scope = Scope(subscriber, 0, NULL, NULL, NULL)
    cdef Board *board = NULL
    lock_table()
    cdef Subscriber *owner = subscriber_numbered(subscriber)
    if owner != NULL:
        board = owner.board
        drop_subscriber(owner)
    return conclude_removal(board, &scope, deadline)


cdef int closed_subscriber() noexcept nogil:
    """End an operation that has not found its subscriber."""
    unlock_table()
    return fail(SB_CLOSED, "the subscriber is closed")


cdef int flush_subscriber(uint64_t subscriber, Deadline deadline) noexcept nogil:
    if subscriber == 0:
        return fail(SB_INVALID, "0 is not a subscriber")
    return wait_for_queues(NULL, subscriber, deadline)


cdef int collect_for(uint64_t subscriber, Deadline deadline) noexcept nogil:
    """Have the sources emit the `completed` events that a subscriber still waits for.

    Forcing out those that are held back can cost other listeners theirs, so only the last does.
    """
    cdef bint listens = False, is_alone = True
    cdef size_t i
    lock_table()
    cdef Subscriber *owner = subscriber_numbered(subscriber)
    cdef Board *board = owner.board if owner != NULL else NULL
    cdef Domain *device = domain_named(board, "device") if board != NULL else NULL
    cdef Cell *cell = cell_named(device, "completed") if device != NULL else NULL
    for i in range(cell.member_count if cell != NULL else 0):
        if not cell.members[i].flags & (MUTED | FINALIZED):
            listens |= cell.members[i].entry.binding.holder.owner == owner
            is_alone &= cell.members[i].entry.binding.holder.owner == owner
    unlock_table()
    if not listens:
        return SB_OK
    return ask_sources(
        board, FORCE_COMPLETED if is_alone else COLLECT_COMPLETED, NULL, seconds_left(deadline))


cdef int finalize_subscriber(uint64_t subscriber, Deadline deadline) noexcept nogil:
    cdef Scope scope = Scope(subscriber, 0, NULL, NULL, NULL)
    cdef int status = collect_for(subscriber, deadline)
    lock_table()
    cdef Subscriber *owner = subscriber_numbered(subscriber)
    if owner == NULL:
        return closed_subscriber()
    cdef Board *board = owner.board
    set_finalized(owner, True)
    publish()
    unlock_table()
    if status >= 0:
        status = worst(status, wait_for_removal(&scope, deadline))
    if status >= 0:  # only now, since the queued handlers may still need the runtime
        return worst(status, ask_sources(board, RECONCILE, NULL, seconds_left(deadline)))
    defer_sources(board)
    return status


cdef int reenable_subscriber(uint64_t subscriber) noexcept nogil:
    lock_table()
    cdef Subscriber *owner = subscriber_numbered(subscriber)
    if owner == NULL:
        return closed_subscriber()
    cdef Board *board = owner.board
    cdef bint was_finalized = owner.finalized
    set_finalized(owner, False)
    cdef int status = publish()
    unlock_table()
    if status == SB_OK:
        status = min(ask_sources(board, RECONNECT, NULL, NO_LIMIT), SB_OK)
    if status != SB_OK and was_finalized:
        lock_table()
        owner = subscriber_numbered(subscriber)
        if owner != NULL:
            set_finalized(owner, True)
        publish()
        unlock_table()
        ask_sources(board, RECONCILE, NULL, NO_LIMIT)
    return status


cdef int remove(uint64_t registration, Deadline deadline) noexcept nogil:
    cdef Scope scope = Scope(0, registration, NULL, NULL, NULL)
    cdef Board *board = NULL
    lock_table()
    cdef Registration *found = registration_numbered(registration)
    if found != NULL:
        board = found.board
        drop_registration(found)
    return conclude_removal(board, &scope, deadline)


cdef void forget(uint64_t registration) noexcept nogil:
    """Remove without waiting for anything, a source included."""
    cdef Board *board = NULL
    lock_table()
    cdef Registration *found = registration_numbered(registration)
    if found != NULL:
        board = found.board
        drop_registration(found)
        publish()
        if touched_source():
            defer_sources(board)
    unlock_table()


cdef bint concerns(const Registration *registration, uint64_t subscriber, Identity identity,
                   const char *domain) noexcept nogil:
    return (same_handler(registration, subscriber, identity)
            and strcmp(registration.domain, domain) == 0)


cdef int compare(Registration *earlier, const Registration *wanted, const Domain *domain,
                 const Cell *shared, Registration **identical) noexcept nogil:
    """Judge an earlier registration of the same handler, which may share a cell with this one."""
    cdef bint repeated = (
        earlier.signature == wanted.signature and strcmp(earlier.domain, wanted.domain) == 0)
    cdef const char *callback = "*"
    if load32(&earlier.claimed) or not repeated and shared == NULL:
        return SB_OK
    if (binding_flags(earlier, domain) != binding_flags(wanted, domain)
            or earlier.options.priority != wanted.options.priority
            or earlier.options.stack != wanted.options.stack):
        if shared != NULL:
            callback = shared.name
        return fail(
            SB_CONFLICT, "subscriber '%s' already has this handler on %s.%s with other options: "
            "remove it first", subscriber_numbered(wanted.subscriber).name, wanted.domain, callback,
        )
    if repeated and not (earlier.options.flags ^ wanted.options.flags) & PENDING:
        identical[0] = earlier
    return SB_OK


cdef int plan(Choice *choice, Registration *wanted, const Selector *selector,
              Registration **identical) noexcept nogil:
    cdef int status = choose(choice, wanted.subscriber, selector)
    if status != SB_OK:
        return status
    if wanted.options.flags & DOMAIN_DECIDES_PENDING and (
        choice.domain != NULL and choice.domain.flags & GROWS or has_domain_glob(choice, selector)
    ):
        wanted.options.flags |= PENDING
    cdef bint pending = wanted.options.flags & PENDING
    wanted.domain = <char *>selector.domain
    wanted.signature = signature(NULL if pending else choice.domain, selector)
    identical[0] = NULL
    status = choose_cells(choice, selector, pending)

    cdef Member *duplicate
    cdef Cell *cell
    cdef size_t i
    for i in range(choice.cells.count):
        cell = choice.cells.items[i]
        duplicate = next_duplicate(cell, NULL, wanted.subscriber, wanted.identity)
        while duplicate != NULL and status == SB_OK:
            status = compare(duplicate.entry.binding.holder, wanted, cell.domain, cell, identical)
            duplicate = next_duplicate(cell, duplicate, wanted.subscriber, wanted.identity)
    cdef Registration *earlier = choice.board.first_open
    while earlier != NULL and status == SB_OK:
        if concerns(earlier, wanted.subscriber, wanted.identity, wanted.domain):
            status = compare(earlier, wanted, choice.domain, NULL, identical)
        earlier = earlier.next_open
    return status


cdef bint is_bound(const Registration *registration, Cell *cell) noexcept nogil:
    cdef Member *duplicate = NULL
    while True:
        duplicate = next_duplicate(cell, duplicate, registration.subscriber, registration.identity)
        if duplicate == NULL or duplicate.entry.binding.holder == registration:
            return duplicate != NULL


cdef bint cover(Registration *registration, const Choice *choice, const Selector *selector,
                bint is_new) noexcept nogil:
    """Bind the chosen cells. A repeated call gets back those that `unregister` took away."""
    cdef size_t i
    for i in range(selector.count):
        if registration.options.flags & PENDING or is_open_ended(choice.domain, &selector.terms[i]):
            if not add_rule(&registration.future, &selector.terms[i], True):
                return False
    for i in range(choice.cells.count):
        if is_new or not is_bound(registration, choice.cells.items[i]):
            if not bind(registration, choice.cells.items[i]):
                return False
    review(registration)
    return True


cdef int register(Registration *wanted, const Selector *selector,
                  Registration **outcome) noexcept nogil:
    """Register a handler.

    `wanted` has a number, a subscriber, a handler and options, and is otherwise zero.

    `outcome`, unless NULL, gets a reference to the new registration or to the identical one.
    """
    cdef Choice choice = Choice(NULL, NULL, Cells(NULL, 0, 0))
    cdef Registration *registration = NULL
    lock_table()
    cdef int status = plan(&choice, wanted, selector, &registration)
    if status == SB_OK and is_sourced(&choice):
        status = ask_first(&choice, wanted.subscriber, False)
        if status == SB_OK:
            status = plan(&choice, wanted, selector, &registration)
    if status != SB_OK:
        return conclude(&choice, status)

    cdef bint is_new = registration == NULL
    if is_new:
        registration = add_registration(wanted)
    if registration == NULL:
        return conclude(&choice, out_of_memory())
    if outcome != NULL:
        registration.references += 1
        outcome[0] = registration
    if not cover(registration, &choice, selector, is_new) or publish() != SB_OK:
        if is_new:
            drop_registration(registration)
        status = out_of_memory()
    return conclude(&choice, status)


cdef bint withdraw_rules(Registration *registration, Domain *domain,
                         const Selector *selector) noexcept nogil:
    """Stop an open-ended registration from covering later cells.

    Return True if it had such a rule.
    """
    cdef const Term *term
    cdef bint found = False
    cdef size_t i
    for i in range(selector.count):
        term = &selector.terms[i]
        if has_rule(&registration.future, term):
            found |= registration.bindings == NULL
        elif not is_open_ended(domain, term):
            continue
        add_rule(&registration.future, term, False)
    cdef uint64_t number = registration.id
    review(registration)
    return found or registration_numbered(number) == NULL


cdef int unregister(uint64_t subscriber, const Selector *selector, Identity identity,
                    Deadline deadline, bint *was_registered) noexcept nogil:
    """Take the handler off the chosen cells, whichever registrations put it there."""
    cdef Choice choice = Choice(NULL, NULL, Cells(NULL, 0, 0))
    cdef Scope scope = Scope(subscriber, 0, identity.code, identity.context, NULL)
    cdef bint found = False, pending = False
    cdef Registration *registration
    cdef Registration *following
    cdef Member *duplicate
    cdef size_t i
    lock_table()
    cdef int status = choose(&choice, subscriber, selector)
    if status != SB_OK:
        return conclude(&choice, status)
    registration = choice.board.first_open
    while registration != NULL:
        if concerns(registration, subscriber, identity, selector.domain):
            pending |= registration.options.flags & PENDING != 0
        registration = registration.next_open
    pending |= choice.domain != NULL and choice.domain.flags & GROWS != 0
    status = choose_cells(&choice, selector, pending)
    if status != SB_OK:
        return conclude(&choice, status)

    for i in range(choice.cells.count):
        while True:
            duplicate = next_duplicate(choice.cells.items[i], NULL, subscriber, identity)
            if duplicate == NULL:
                break
            found = True
            registration = duplicate.entry.binding.holder
            unbind(duplicate.entry.binding, False)
            review(registration)
    registration = choice.board.first_open
    while registration != NULL:
        following = registration.next_open
        if concerns(registration, subscriber, identity, selector.domain):
            found |= withdraw_rules(registration, choice.domain, selector)
        registration = following
    free(choice.cells.items)
    was_registered[0] = found
    return conclude_removal(choice.board, &scope, deadline)


cdef int set_enabled(uint64_t subscriber, const Selector *selector, bint enabled) noexcept nogil:
    cdef Choice choice = Choice(NULL, NULL, Cells(NULL, 0, 0))
    lock_table()
    cdef int status = choose_existing(&choice, subscriber, selector, True)
    if status == SB_OK and enabled and is_sourced(&choice):
        status = ask_first(&choice, subscriber, True)
        if status == SB_OK:
            status = choose_existing(&choice, subscriber, selector, True)
    if status == SB_OK:
        status = set_muted(subscriber, choice.domain, selector, &choice.cells, not enabled)
    return conclude(&choice, status)


cdef int is_enabled(uint64_t subscriber, const Selector *selector) noexcept nogil:
    """Return 1 if every chosen cell is unmuted, 0 if not, or an error."""
    cdef Choice choice = Choice(NULL, NULL, Cells(NULL, 0, 0))
    cdef bint enabled = True
    cdef size_t i
    lock_table()
    cdef int status = choose_existing(&choice, subscriber, selector, False)
    for i in range(choice.cells.count):
        enabled &= not is_muted(subscriber, choice.cells.items[i])
    unlock_table()
    free(choice.cells.items)
    return status if status != SB_OK else enabled


cdef bint claim_once(Binding *binding) noexcept nogil:
    """Return whether this thread gets the one call of an admitted binding's registration."""
    cdef Registration *registration = binding.origin
    cdef Binding *other
    cdef Binding *following
    if load32(&registration.claimed) or not replace32(&registration.claimed, 0, 1):
        return False
    lock_table()
    if not registration.removed:
        other = registration.bindings
        while other != NULL:
            following = other.next
            if other == binding:
                mark_spent(binding)
            else:
                unbind(other, False)
            other = following
        clear_rules(&registration.future)
        review(registration)
        publish()
    unlock_table()
    settle_sources(registration.board, 0)
    return True


cdef void finish_once(Binding *binding) noexcept nogil:
    """Drop the registration, since its claimed call or span is over."""
    lock_table()
    if not binding.origin.removed:
        drop_registration(binding.origin)
        publish()
    unlock_table()
