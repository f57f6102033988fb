"""This module keeps subscribers, their registrations and mutes, and the lists that follow.

Callers know subscribers and registrations by number, never by address, so a stale handle is simply
not found.
"""

from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memmove, memset, strdup
from switchboard_api cimport SB_ENTER, SB_EXIT, SB_INSTANT, SB_OK

from ..platform.machine cimport (
    add64, load32, load64, store32, store64, store_pointer, thread_pointer,
)
from ..platform.memory cimport compare_keys, make_room, tdelete, tree_get, tsearch
from ..platform.status cimport out_of_memory
from .lock cimport Reader, this_reader, write_lock, write_unlock
from .queues cimport open_queue
from .reclamation cimport (
    allocate_binding, awaits_barrier, passed_barrier, reclaim, release_registration,
    release_subscriber, retire_binding, retire_list,
)
from .structs cimport (
    ALL_SITES, BATCH, DOMAIN_DECIDES_QUEUED, FINALIZED, FROM_SOURCE, GROWS, LOCAL_RECIPIENTS, MUTED,
    NOT_PLAIN, ONCE, PYTHON, QUEUED, QUEUES, SHADOWED, SOURCED, SPENT, TASK, UNSILENCED,
    WEAK, EnterCall, Entry, HandlerList, Lane, Mutes, OpenSpan, Queue, SpanPlan,
)
from .table cimport (
    add_rule, all_rules_on, any_rule_on, clear_rules, domain_named, is_glob, is_open_ended, mix,
    names_domain, rules_say,
)

cdef void *subscribers = NULL
cdef void *registrations = NULL
cdef uint64_t numbers = 1  # atomic


cdef uint64_t next_number() noexcept nogil:
    """This function alone needs no mutex."""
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
    subscriber.references = 1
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
    board.finalized_subscribers -= subscriber.finalized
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
    release_subscriber(subscriber)


cdef Registration *add_registration(const Registration *wanted) noexcept nogil:
    """Add a copy of `wanted`, on no cell yet."""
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
    registration.owner = subscriber
    subscriber.references += 1
    subscriber.was_silenced |= subscriber.board.silent != 0 and not subscriber.finalized
    add64(&registration.board.counts.registrations, 1)
    add64(&subscriber.counts.registrations, 1)
    registration.next = subscriber.registrations
    if registration.next != NULL:
        registration.next.previous = registration
    subscriber.registrations = registration
    return registration


cdef void set_open(Registration *registration, bint is_open) noexcept nogil:
    """Say whether the registration is open-ended.

    The board lists open-ended registrations in order, which is their order on a new cell.
    """
    cdef Board *board = registration.board
    cdef Registration *before = board.last_open if is_open else registration.previous_open
    cdef Registration *after = NULL if is_open else registration.next_open
    if registration.is_open == is_open:
        return
    touch_future(domain_named(board, registration.domain))
    if is_glob(registration.domain):
        note_source_change()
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
    if registration.board.finalized_subscribers:
        note_source_change()  # all of a source's other listeners may be finalized
    set_open(registration, False)
    clear_rules(&registration.future)
    if registration.next != NULL:
        registration.next.previous = registration.previous
    if registration.previous != NULL:
        registration.previous.next = registration.next
    else:
        registration.owner.registrations = registration.next
    tdelete(registration, &registrations, compare_keys)
    registration.removed = True
    add64(&registration.board.counts.registrations, -1)
    add64(&registration.owner.counts.registrations, -1)
    release_registration(registration)


cdef void review(Registration *registration) noexcept nogil:
    """After a change to its bindings or rules, drop it if it can never be called again."""
    set_open(registration, any_rule_on(&registration.future))
    if registration.bindings == NULL and not registration.is_open:
        drop_registration(registration)


cdef bint is_awaited(const Domain *domain) noexcept nogil:
    """Return whether a cell that is added later could get an unmuted handler."""
    cdef Registration *registration = domain.board.first_open
    while registration != NULL:
        if (names_domain(registration.domain, domain) and not registration.owner.finalized
                and not mutes_all_later(registration.subscriber, domain)):
            return True
        registration = registration.next_open
    return False


cdef bint listens_to(const Subscriber *subscriber, const Domain *domain) noexcept nogil:
    cdef const Registration *registration = subscriber.registrations
    while registration != NULL and not names_domain(registration.domain, domain):
        registration = registration.next
    return registration != NULL


cdef bint bind_newcomers(Cell **cells, size_t count) noexcept nogil:
    """Give one domain's new cells the handlers that wait for them.

    Return False if memory ran out.
    """
    cdef Registration *registration = cells[0].domain.board.first_open if count else NULL
    cdef bint bound = True
    cdef size_t i
    while registration != NULL:
        if names_domain(registration.domain, cells[0].domain) and not load32(&registration.claimed):
            for i in range(count):
                if rules_say(&registration.future, cells[i], False):
                    bound &= bind(registration, cells[i])
        registration = registration.next_open
    return bound


# ---- Putting one registration's handler on one cell, and taking it off.
#
# Registrations of one handler by one subscriber may overlap on a cell. Their bindings there are
# duplicates: the first is listed and the others are shadowed, so the handler is called once.

cdef uint64_t serials = 0


cdef uint64_t key_of(uint64_t subscriber, Identity identity) noexcept nogil:
    return mix(mix(mix(0, subscriber), <uint64_t>identity.code), <uint64_t>identity.context)


cdef bint same_handler(const Registration *registration, uint64_t subscriber,
                       Identity identity) noexcept nogil:
    return (registration.subscriber == subscriber and registration.identity.code == identity.code
            and registration.identity.context == identity.context)


cdef Member *next_duplicate(Cell *cell, Member *after, uint64_t subscriber,
                            Identity identity) noexcept nogil:
    """Return the next member for this subscriber and handler, or the first if `after` is NULL."""
    cdef uint64_t key = key_of(subscriber, identity)
    cdef Member *member = cell.members if after == NULL else after + 1
    cdef Member *end = cell.members + cell.member_count
    while member != end:
        if member.key == key and same_handler(member.entry.binding.holder, subscriber, identity):
            return member
        member += 1
    return NULL


cdef Member *twin_with(Cell *cell, const Registration *registration, uint32_t state) noexcept nogil:
    """Return the first duplicate whose state is 0 (it stands for the others) or SHADOWED."""
    cdef Member *duplicate = NULL
    if state == SHADOWED and cell.shadowed_count == 0:
        return NULL
    while True:
        duplicate = next_duplicate(cell, duplicate, registration.subscriber, registration.identity)
        if duplicate == NULL or duplicate.flags & (SHADOWED | SPENT) == state:
            return duplicate


cdef void unshadow(Cell *cell, Member *member) noexcept nogil:
    if member.flags & SHADOWED:
        member.flags &= ~SHADOWED
        cell.shadowed_count -= 1


cdef Member *member_of(Binding *binding) noexcept nogil:
    cdef Member *member = binding.cell.members + binding.cell.member_count - 1
    while member.entry.binding != binding:
        member -= 1
    return member


cdef uint32_t binding_flags(const Registration *registration, const Domain *domain) noexcept nogil:
    cdef uint32_t options = registration.options.flags
    cdef uint32_t flags = options & (NOT_PLAIN | BATCH | TASK)
    if domain != NULL and options & DOMAIN_DECIDES_QUEUED and domain.flags & QUEUES:
        flags |= QUEUED
    if domain != NULL and domain.flags & SOURCED:
        flags |= FROM_SOURCE
    return flags


cdef void hold(Registration *holder, Binding *binding) noexcept nogil:
    binding.holder = holder
    binding.previous = NULL
    binding.next = holder.bindings
    if binding.next != NULL:
        binding.next.previous = binding
    holder.bindings = binding


cdef void leave_holder(Binding *binding) noexcept nogil:
    if binding.next != NULL:
        binding.next.previous = binding.previous
    if binding.previous != NULL:
        binding.previous.next = binding.next
    else:
        binding.holder.bindings = binding.next


cdef Binding *new_binding(Registration *registration, Cell *cell, uint32_t flags) noexcept nogil:
    global serials
    cdef Binding *binding = allocate_binding()
    if binding == NULL:
        return NULL
    binding.function = registration.function
    binding.user = registration.user
    binding.flags = flags
    binding.was_queued = binding.discarded = 0
    binding.cell = cell
    binding.queue = registration.owner.queue if flags & QUEUED else NULL
    binding.origin = registration
    registration.references += 1
    cell.domain.references += 1
    serials += 1
    binding.given_serial = serials
    store64(&binding.serial, serials)
    return binding


cdef bint bind(Registration *registration, Cell *cell) noexcept nogil:
    """Put the registration's handler on the cell. Return False if memory ran out."""
    cdef uint32_t flags = binding_flags(registration, cell.domain)
    if flags & QUEUED and not open_queue(registration.owner):
        return False
    if not make_room(&cell.members, &cell.member_capacity, cell.member_count + 1, sizeof(Member)):
        return False
    cdef Binding *binding = new_binding(registration, cell, flags)
    if binding == NULL:
        return False
    cdef Member member = Member(
        Entry(binding, serials), key_of(registration.subscriber, registration.identity),
        registration.options.priority, flags & QUEUED, flags,
    )
    if is_muted(registration.subscriber, cell):
        member.flags |= MUTED
    if registration.owner.finalized and not cell.flags & UNSILENCED:
        member.flags |= FINALIZED
    if twin_with(cell, registration, 0) != NULL:
        member.flags |= SHADOWED
        cell.shadowed_count += 1
    cdef size_t at = cell.member_count
    while at and cell.members[at - 1].priority < member.priority:
        at -= 1
    memmove(&cell.members[at + 1], &cell.members[at], (cell.member_count - at) * sizeof(Member))
    cell.members[at] = member
    cell.member_count += 1
    hold(registration, binding)
    touch(cell)
    return True


cdef bint is_being_delivered(const Registration *registration) noexcept nogil:
    """Return whether this thread is inside a queued call of that registration."""
    if load64(&registration.owner.queue.reader_thread) != thread_pointer():
        return False
    cdef Reader *reader = this_reader()
    cdef Binding *binding = <Binding *>reader.frames[0].calling
    return binding != NULL and binding.origin == registration


cdef void unbind(Binding *binding, bint hand_over) noexcept nogil:
    """Take the binding off its cell.

    With `hand_over`, a duplicate's registration keeps this binding, and gives up its own.

    The handler is still registered then, so it keeps its place and its open spans.
    """
    cdef Cell *cell = binding.cell
    cdef Registration *holder = binding.holder
    cdef Member *member = member_of(binding)
    cdef Member *duplicate = NULL
    cdef Binding *other
    if not member.flags & (SHADOWED | SPENT):
        duplicate = twin_with(cell, holder, SHADOWED)
    leave_holder(binding)
    if duplicate != NULL:
        other = duplicate.entry.binding
        if (hand_over and not binding.flags & ONCE and other.flags == binding.flags
                and duplicate.priority == member.priority
                and other.origin.options.stack == binding.origin.options.stack):
            leave_holder(other)
            hold(other.holder, binding)
            other.holder = holder
            binding, member = other, duplicate
        else:
            unshadow(cell, duplicate)
    unshadow(cell, member)
    cell.member_count -= 1
    memmove(member, member + 1, (cell.members + cell.member_count - member) * sizeof(Member))
    if load32(&binding.was_queued) and is_being_delivered(binding.origin):
        store32(&binding.discarded, 1)  # a handler that removes itself wants no more
    retire_binding(binding)
    touch(cell)


cdef void mark_spent(Binding *binding) noexcept nogil:
    cdef Member *duplicate = twin_with(binding.cell, binding.holder, SHADOWED)
    member_of(binding).flags |= SPENT
    if duplicate != NULL:
        unshadow(binding.cell, duplicate)
    touch(binding.cell)


# ---- Finalizing one subscriber.

cdef void renew(Binding *binding) noexcept nogil:
    """Put a new binding in its place. To open spans and to waits, the old one has been removed."""
    cdef Binding *successor = new_binding(binding.origin, binding.cell, binding.flags)
    if successor != NULL:
        member_of(binding).entry = Entry(successor, successor.given_serial)
        leave_holder(binding)
        hold(binding.holder, successor)
        retire_binding(binding)


cdef void set_bindings_finalized(Registration *registration, bint finalized) noexcept nogil:
    cdef Binding *binding = registration.bindings
    cdef Binding *following
    while binding != NULL:
        following = binding.next
        if not binding.cell.flags & UNSILENCED:
            member_of(binding).flags ^= FINALIZED
            touch(binding.cell)
            if finalized:
                renew(binding)
        binding = following


cdef void set_finalized(Subscriber *subscriber, bint finalized) noexcept nogil:
    cdef Registration *registration = subscriber.registrations
    cdef Registration *following
    if subscriber.finalized == finalized:
        return
    subscriber.finalized = finalized
    subscriber.board.finalized_subscribers += 1 if finalized else -1
    subscriber.was_silenced |= subscriber.board.silent != 0 and registration != NULL
    note_source_change()
    while registration != NULL:
        following = registration.next
        if load32(&registration.claimed):
            drop_registration(registration)  # it has had its one event, and gets no exit
        else:
            set_bindings_finalized(registration, finalized)
        registration = following


# ---- What each subscriber has disabled: a flag for each cell, and rules for cells added later.

cdef Mutes *find_mutes(const Domain *domain, uint64_t subscriber) noexcept nogil:
    cdef Mutes *mutes = domain.mutes
    while mutes != NULL and mutes.subscriber != subscriber:
        mutes = mutes.next
    return mutes


cdef bint is_muted(uint64_t subscriber, const Cell *cell) noexcept nogil:
    cdef Mutes *mutes = find_mutes(cell.domain, subscriber)
    if mutes == NULL:
        return False
    if cell.index < mutes.count:
        return mutes.muted[cell.index]
    return rules_say(&mutes.future, cell, False)


cdef bint mutes_all_later(uint64_t subscriber, const Domain *domain) noexcept nogil:
    cdef Mutes *mutes = find_mutes(domain, subscriber)
    return mutes != NULL and all_rules_on(&mutes.future)


cdef Mutes *current_mutes(Domain *domain, uint64_t subscriber) noexcept nogil:
    """Return the subscriber's record, with a flag for every cell that there is now."""
    cdef Mutes *mutes = find_mutes(domain, subscriber)
    if mutes == NULL:
        mutes = <Mutes *>calloc(1, sizeof(Mutes))
        if mutes == NULL:
            return NULL
        mutes.subscriber = subscriber
        mutes.next = domain.mutes
        domain.mutes = mutes
    if not make_room(&mutes.muted, &mutes.capacity, domain.cells.count, 1):
        return NULL
    while mutes.count < domain.cells.count:
        mutes.muted[mutes.count] = rules_say(&mutes.future, domain.cells.items[mutes.count], False)
        mutes.count += 1
    return mutes


cdef int set_muted(uint64_t subscriber, Domain *domain, const Selector *selector,
                   const Cells *cells, bint muted) noexcept nogil:
    cdef Mutes *mutes = current_mutes(domain, subscriber)
    cdef Member *member
    cdef Cell *cell
    cdef size_t i, j
    if mutes == NULL:
        return out_of_memory()
    for i in range(selector.count):
        if is_open_ended(domain, &selector.terms[i]):
            if not add_rule(&mutes.future, &selector.terms[i], muted):
                return out_of_memory()
    touch_future(domain)
    for i in range(cells.count):
        cell = cells.items[i]
        if mutes.muted[cell.index] == muted:
            continue
        mutes.muted[cell.index] = muted
        for j in range(cell.member_count):
            member = &cell.members[j]
            if member.entry.binding.holder.subscriber == subscriber:
                member.flags ^= MUTED
                touch(cell)
    return SB_OK


cdef void forget_mutes(Domain *domain, uint64_t subscriber) noexcept nogil:
    """Forget a subscriber's mutes in the domain. Subscriber 0 stands for all of them."""
    cdef Mutes **link = &domain.mutes
    cdef Mutes *mutes
    while link[0] != NULL:
        mutes = link[0]
        if subscriber in (0, mutes.subscriber):
            link[0] = mutes.next
            clear_rules(&mutes.future)
            free(mutes.muted)
            free(mutes)
        else:
            link = &mutes.next


# ---- One write: new immutable handler lists for every cell that an operation has touched.

cdef Cell *touched = NULL
cdef uint64_t lists = 0  # how many have had lanes


cdef void touch(Cell *cell) noexcept nogil:
    global touched
    if not cell.touched:
        store_pointer(<void **>&cell.solo, NULL)
        store_pointer(<void **>&cell.solo_queued, NULL)
        cell.touched = True
        cell.next_touched = touched
        touched = cell


cdef void touch_board(Board *board) noexcept nogil:
    cdef Domain *domain
    cdef size_t i, j
    for i in range(board.by_id.size):
        domain = <Domain *>board.by_id.slots[i]
        if domain != NULL and not domain.flags & UNSILENCED:
            for j in range(domain.cells.count):
                if domain.cells.items[j].member_count:
                    touch(domain.cells.items[j])


cdef uint32_t gather_inline(const Cell *cell, Entry *entries, uint32_t *options) noexcept nogil:
    cdef const Member *member = cell.members
    cdef const Member *end = member + cell.member_count
    cdef uint32_t count = 0
    while member != end:
        if member.flags == 0:
            entries[count] = member.entry
            options[0] |= member.binding_flags
            count += 1
        member += 1
    return count


cdef uint32_t count_queued(const Cell *cell) noexcept nogil:
    cdef uint32_t count = 0
    cdef size_t i
    for i in range(cell.member_count):
        count += cell.members[i].flags == QUEUED
    return count


cdef void gather_lanes(const Cell *cell, HandlerList *handlers) noexcept nogil:
    """List the queued handlers, with those of each subscriber together and in their order."""
    global lists
    cdef const Binding *binding
    cdef Queue *queue
    cdef uint32_t end = handlers.inline_count
    cdef size_t i
    lists += 1
    for i in range(cell.member_count):
        if cell.members[i].flags == QUEUED:
            binding = cell.members[i].entry.binding
            queue = binding.queue
            if queue.staged_in != lists:
                queue.staged_in, queue.lane = lists, &handlers.lanes[handlers.lane_count]
                queue.lane[0] = Lane(queue, 0, 0, 0)
                handlers.lane_count += 1
            queue.lane.count += 1
            queue.lane.stack = max(<uint32_t>queue.lane.stack, binding.origin.options.stack)
            queue.lane.flags |= binding.flags & TASK
    for i in range(handlers.lane_count):
        handlers.lanes[i].queue.next_entry = &handlers.entries[end]
        end += handlers.lanes[i].count
    for i in range(cell.member_count):
        if cell.members[i].flags == QUEUED:
            queue = cell.members[i].entry.binding.queue
            queue.next_entry[0] = cell.members[i].entry
            queue.next_entry += 1


cdef void plan_spans(const HandlerList *handlers, SpanPlan *plan) noexcept nogil:
    cdef uint32_t i, slot
    cdef Entry entry
    cdef OpenSpan span
    memset(plan, 0, sizeof(SpanPlan))
    plan.slot_count = handlers.inline_count
    for i in range(handlers.inline_count):
        entry = handlers.entries[i]
        if entry.binding.flags & SB_EXIT:
            slot = plan.slot_count - 1 - (i - plan.recipient_count)
        else:
            slot = plan.recipient_count
            plan.recipients[slot].entry = entry
            plan.recipient_count += 1
        if not entry.binding.flags & SB_ENTER:
            plan.calls[plan.call_count] = EnterCall(
                entry, <char *>&span.local[slot].slot - <char *>&span)
            plan.call_count += 1


cdef bint stage(Cell *cell) noexcept nogil:
    """Build the cell's next list. Return False if memory ran out."""
    cdef Board *board = cell.domain.board
    cell.staged = NULL
    if cell.member_count == 0 or board.silent and not cell.flags & UNSILENCED:
        return True
    cdef bint needs_plan = cell.member_count > 1 or cell.members[0].binding_flags & ALL_SITES
    cdef size_t size = sizeof(HandlerList) + (cell.member_count - 1) * sizeof(Entry)
    cdef uint32_t queued = count_queued(cell)
    cdef HandlerList *handlers = <HandlerList *>malloc(
        size + (queued * sizeof(Lane) if queued else needs_plan * sizeof(SpanPlan)))
    if handlers == NULL:
        cell.staged = cell.handlers  # safe: `dispatch` skips the entries of removed handlers
        if cell.staged != NULL:
            store32(&cell.staged.takes_instants, False)
            store_pointer(<void **>&cell.staged.span_plan, NULL)
        return False
    cdef uint32_t options = 0, count = gather_inline(cell, handlers.entries, &options)
    if count + queued == 0:
        free(handlers)
        return True
    handlers.inline_count, handlers.queued_count, handlers.lane_count = count, queued, 0
    handlers.lanes = <Lane *>(<char *>handlers + size)
    if queued:
        gather_lanes(cell, handlers)
    cdef bint is_plain = not queued and not options & NOT_PLAIN & ~ALL_SITES
    handlers.takes_instants = is_plain and not options & SB_INSTANT
    handlers.span_plan = NULL
    if is_plain and needs_plan and count <= LOCAL_RECIPIENTS:
        handlers.span_plan = <SpanPlan *>(<char *>handlers + size)
        plan_spans(handlers, handlers.span_plan)
    handlers.epoch = board.epoch
    handlers.board = board
    cell.staged = handlers
    return True


cdef void swap_in(Cell *cell, HandlerList *handlers) noexcept nogil:
    retire_list(cell.handlers)
    cell.was_heard = True
    store_pointer(<void **>&cell.handlers, handlers)
    if handlers == NULL or handlers.inline_count + handlers.queued_count != 1:
        return
    cdef Binding *binding = handlers.entries[0].binding
    if not binding.flags & NOT_PLAIN:
        store64(&cell.epoch, handlers.epoch)
        store_pointer(<void **>&cell.solo, binding)
    elif binding.flags & (NOT_PLAIN | TASK) & ~WEAK == PYTHON | QUEUED:
        store_pointer(<void **>&cell.solo_queued, binding)


cdef void note_source_change() noexcept nogil:
    cdef Reader *reader = this_reader()
    if reader != NULL:
        reader.touched_source = True


cdef void touch_future(const Domain *domain) noexcept nogil:
    """Note a change in what the domain's later cells would get. The domain may be NULL."""
    if domain != NULL and domain.flags & (SOURCED | GROWS) == SOURCED | GROWS:
        note_source_change()


cdef int publish() noexcept nogil:
    global touched
    cdef int status = SB_OK
    cdef Cell *cell = touched
    cdef Cell *changed = touched
    if touched == NULL and not awaits_barrier():
        return SB_OK
    touched = NULL
    while cell != NULL:
        if not stage(cell):
            status = out_of_memory()
        if cell.flags & SOURCED and (cell.staged == NULL) != (cell.handlers == NULL):
            note_source_change()
        cell = cell.next_touched

    write_lock()
    while changed != NULL:
        changed.touched = False
        if changed.staged != changed.handlers:
            swap_in(changed, changed.staged)
        changed = changed.next_touched
    write_unlock()

    passed_barrier()
    reclaim()
    return status
