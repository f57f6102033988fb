"""These operations change a whole board: its domains come and go, and it falls silent and back."""

from libc.stdlib cimport calloc
from libc.string cimport strcmp
from switchboard_api cimport (
    SB_CLOSED, SB_CONFLICT, SB_INVALID, SB_LIMIT, SB_MAX_ID, SB_NEXT_ID, SB_OK,
)

from ..platform.machine cimport add64, load32, store32
from ..platform.status cimport fail, out_of_memory
from .layout cimport compile_layout, free_layout, same_layout
from .lock cimport choose_barrier, lock_table, unlock_table
from .reclamation cimport Scope
from .service cimport (
    ANNOUNCE, NO_LIMIT, RECONCILE, RECONNECT, ask_sources, defer_sources, seconds_left,
    settle_sources, touched_source, wait_for_dispatches, wait_for_queues, wait_for_removal, worst,
)
from .structs cimport (
    ALWAYS, PENDING, QUEUES, SOURCED, UNSILENCED, ZONE, Cell, Layout, Registration, Subscriber,
)
from .subscriptions cimport (
    bind_newcomers, drop_registration, drop_subscriber, forget_mutes, publish, review, touch_board,
    unbind,
)
from .table cimport (
    add_cell, at_index, cell_named, check_name, domain_named, link_domain, new_domain,
    release_domain, unknown_domain, unlink_domain,
)


cdef Board *new_board(bint raises) noexcept nogil:
    choose_barrier()
    cdef Board *board = <Board *>calloc(1, sizeof(Board))
    if board != NULL:
        board.raises = raises
        board.references = 1
    return board


cdef void clear_board(Board *board) noexcept nogil:
    """Remove every subscriber and domain, without waiting."""
    cdef size_t i
    cdef Domain *domain
    lock_table()
    while board.subscribers != NULL:
        drop_subscriber(board.subscribers)
    publish()
    touched_source()  # they go with the board
    for i in range(board.by_id.size):
        domain = <Domain *>board.by_id.slots[i]
        if domain != NULL:
            unlink_domain(domain)
            release_domain(domain)
    unlock_table()


cdef int check_repeat(Domain *earlier, Domain *domain) noexcept nogil:
    """Check a repeated declaration against the earlier one.

    A repeat may leave out all the callbacks that were added after the first declaration.
    """
    cdef Cell *cell
    cdef Cell *old
    cdef size_t i, count = domain.cells.count
    if (earlier.flags ^ domain.flags) & (SOURCED | UNSILENCED):
        return fail(SB_CONFLICT, "domain '%s' already exists, and only one of the two is a "
                    "source's", domain.name)
    if earlier.flags & ZONE and earlier.declared == count == 0:
        return SB_OK  # A zone was the first to use this domain, as may happen to `counters`.
    if (earlier.flags ^ domain.flags) & QUEUES:
        return fail(SB_CONFLICT, "domain '%s' already exists with the opposite `queued` (domains "
                    "made from C have True)", domain.name)
    for i in range(count):
        cell = domain.cells.items[i]
        old = cell_named(earlier, cell.name)
        if old == NULL:
            return fail(SB_CONFLICT, "domain '%s' already exists without the callback '%s'",
                        domain.name, cell.name)
        if old.id != cell.id:
            return fail(SB_CONFLICT, "domain '%s' already exists, and its '%s' has the id %u, "
                        "not %u", domain.name, cell.name, old.id, cell.id)
        if not same_layout(old.layout, cell.layout):
            return fail(SB_CONFLICT, "domain '%s' already exists, and its '%s' has another layout",
                        domain.name, cell.name)
    for i in range(max(count, earlier.declared)):
        if cell_named(domain, earlier.cells.items[i].name) == NULL:
            return fail(SB_CONFLICT, "domain '%s' already exists, and also has the callback '%s'",
                        domain.name, earlier.cells.items[i].name)
    return SB_OK


cdef int admit_domain(Domain *domain) noexcept nogil:
    """Put the domain on its board, unless it is a repeat.

    This takes over the caller's reference.
    """
    cdef Domain *earlier = domain_named(domain.board, domain.name)
    cdef int status = link_domain(domain) if earlier == NULL else check_repeat(earlier, domain)
    if earlier != NULL or status != SB_OK:
        release_domain(domain)
        return status
    domain.declared = domain.cells.count
    if not bind_newcomers(domain.cells.items, domain.cells.count):
        status = out_of_memory()
    return worst(status, publish())


cdef int add_domain(Board *board, const char *name, const sb_declaration *callbacks, size_t count,
                    uint32_t flags, const char *always) noexcept nogil:
    """Add a domain with its callbacks.

    `always`, unless NULL, says of each callback whether it fires inside a source's handlers.
    """
    cdef size_t i
    cdef int status = check_name("domain", name)
    if status != SB_OK:
        return status
    if callbacks == NULL and count:
        return fail(SB_INVALID, "the callbacks of domain '%s' are NULL", name)
    if count > SB_MAX_ID + 1:
        return fail(SB_LIMIT, "a domain holds %u callbacks at most", SB_MAX_ID + 1)
    lock_table()
    cdef Domain *domain = new_domain(board, name, flags)
    if domain == NULL:
        unlock_table()
        return out_of_memory()
    if board.subscribers == NULL:
        status = fail(SB_CLOSED, "the board has been garbage collected")
    for i in range(count):
        if status == SB_OK:
            status = add_cell(domain, &callbacks[i])
        if status == SB_OK and always != NULL and always[i]:
            domain.cells.items[i].flags |= ALWAYS
    if status == SB_OK:
        status = admit_domain(domain)
    else:
        release_domain(domain)
    unlock_table()
    return worst(status, min(settle_sources(board, NO_LIMIT), SB_OK))


cdef int check_repeated_cell(const Cell *cell, const sb_declaration *callback) noexcept nogil:
    cdef Layout *layout
    cdef int status = compile_layout(callback.layout, &layout)
    if status == SB_OK and (callback.id not in (SB_NEXT_ID, cell.id)
                            or layout != NULL and not same_layout(layout, cell.layout)):
        status = fail(SB_CONFLICT, "domain '%s' already has '%s', with another id or layout",
                      cell.domain.name, cell.name)
    free_layout(layout)
    return status


cdef int add_callback(Board *board, const char *domain,
                      const sb_declaration *callback) noexcept nogil:
    cdef int status = worst(check_name("callback", callback.name), check_name("domain", domain))
    if status != SB_OK:
        return status
    lock_table()
    cdef Domain *found = domain_named(board, domain)
    cdef Cell *earlier = cell_named(found, callback.name) if found != NULL else NULL
    if found == NULL:
        status = unknown_domain(domain)
    elif earlier != NULL:
        status = check_repeated_cell(earlier, callback)
    else:
        status = add_cell(found, callback)
        if status == SB_OK and not bind_newcomers(&found.cells.items[found.cells.count - 1], 1):
            status = out_of_memory()
        status = worst(status, publish())
    unlock_table()
    return worst(status, min(settle_sources(board, NO_LIMIT), SB_OK))


cdef void strip_domain(Domain *domain) noexcept nogil:
    """Remove its registrations. Pending ones wait for the next domain of that name."""
    cdef Registration *registration
    cdef Registration *following
    cdef Cell *cell
    cdef size_t i
    for i in range(domain.cells.count):
        cell = domain.cells.items[i]
        while cell.member_count:
            registration = cell.members[cell.member_count - 1].entry.binding.holder
            unbind(cell.members[cell.member_count - 1].entry.binding, False)
            review(registration)
    registration = domain.board.first_open
    while registration != NULL:
        following = registration.next_open
        if (not registration.options.flags & PENDING
                and strcmp(registration.domain, domain.name) == 0):
            drop_registration(registration)
        registration = following
    forget_mutes(domain, 0)


cdef int remove_domain(Board *board, const char *name, bint even_sourced,
                       Deadline deadline) noexcept nogil:
    cdef int status = check_name("domain", name)
    if status != SB_OK:
        return status
    lock_table()
    cdef Domain *domain = domain_named(board, name)
    if domain == NULL:
        status = unknown_domain(name)
    elif domain.flags & (SOURCED | UNSILENCED) and not even_sourced:
        status = fail(SB_CONFLICT, "domain '%s' belongs to a source, and cannot be removed", name)
    elif domain.flags & ZONE:
        status = fail(SB_CONFLICT, "domain '%s' has zones, and cannot be removed", name)
    else:
        unlink_domain(domain)
        strip_domain(domain)
        publish()
    unlock_table()
    if status != SB_OK:
        return status
    cdef Scope scope = Scope(0, 0, NULL, NULL, domain)
    status = wait_for_removal(&scope, deadline)
    let_go_of_domain(domain)
    return status


cdef Domain *hold_domain(Board *board, const char *name, uint32_t id) noexcept nogil:
    """Return a reference to the domain of that name, or of that id if the name is NULL; or NULL."""
    lock_table()
    cdef Domain *domain = (
        domain_named(board, name) if name != NULL else <Domain *>at_index(&board.by_id, id)
    )
    if domain != NULL:
        domain.references += 1
    unlock_table()
    return domain


cdef void let_go_of_domain(Domain *domain) noexcept nogil:
    lock_table()
    release_domain(domain)
    unlock_table()


cdef int change_state(Board *board, int finalized, int suspensions) noexcept nogil:
    """Set `finalized`, unless it is negative, and add to the suspensions."""
    cdef int status = SB_OK
    cdef Subscriber *subscriber
    lock_table()
    if finalized >= 0:
        board.finalized = finalized
    board.suspensions += suspensions
    cdef uint32_t silent = board.finalized or board.suspensions != 0
    if silent != board.silent:
        store32(&board.silent, silent)
        subscriber = board.subscribers
        while subscriber != NULL:
            subscriber.was_silenced |= subscriber.registrations != NULL and not subscriber.finalized
            subscriber = subscriber.next
        touch_board(board)
        # Before the write, whose barrier pairs with `admit`: an exit that misses the new epoch
        # shows in a frame, and finalize waits for it.
        add64(&board.epoch, silent)
        status = publish()
    unlock_table()
    return status


cdef int finalize(Board *board, bint suspend, Deadline deadline) noexcept nogil:
    cdef int status = SB_OK
    if not load32(&board.silent):
        status = ask_sources(board, ANNOUNCE, NULL, seconds_left(deadline))
    change_state(board, -1 if suspend else 1, 1 if suspend else 0)
    if status >= 0:
        status = worst(status, wait_for_dispatches(board, deadline))
    if status >= 0:
        status = worst(status, wait_for_queues(board, 0, deadline))
    if status >= 0:
        return worst(status, ask_sources(board, RECONCILE, NULL, seconds_left(deadline)))
    defer_sources(board)
    return status


cdef int reenable(Board *board, bint resume) noexcept nogil:
    lock_table()
    cdef bint was_finalized = board.finalized
    unlock_table()
    cdef int status = change_state(board, -1 if resume else 0, -1 if resume else 0)
    if status == SB_OK:
        status = min(ask_sources(board, RECONNECT, NULL, NO_LIMIT), SB_OK)
    if status != SB_OK and was_finalized and not resume:
        change_state(board, 1, 0)
        ask_sources(board, RECONCILE, NULL, NO_LIMIT)
    return status
