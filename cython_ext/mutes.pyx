"""What each subscriber has disabled: a flag for each cell, and rules for cells added later."""

from libc.stdlib cimport calloc, free

from switchboard_api cimport SB_OK
from .publish cimport touch, touch_future
from .selector cimport add_rule, all_rules_on, clear_rules, is_open_ended, rules_say
from .status cimport out_of_memory
from .structs cimport MUTED, Member, Mutes, make_room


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
    """The subscriber's record, with a flag for every cell that there is now."""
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
    """Subscriber 0 stands for all of them."""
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
