"""Putting one registration's handler on one cell, and taking it off.

Registrations of one handler by one subscriber may overlap on a cell. Their bindings there are
twins, of which the first is listed and the others are shadowed, so the handler is called once.
"""

from libc.string cimport memmove

from .lock cimport Reader, this_reader
from .machine cimport load32, load64, store32, store64, thread_pointer
from .mutes cimport is_muted
from .publish cimport touch
from .reclaim cimport allocate_binding, retire_binding
from .ring cimport map_ring, ring
from .selector cimport mix
from .structs cimport (
    ALL_SITES, DOMAIN_DECIDES_QUEUED, FROM_SOURCE, MUTED, NOT_PLAIN, ONCE, PYTHON, QUEUED, QUEUES,
    SHADOWED, SOURCED, SPENT, STACK, WEAK, Entry, make_room,
)


cdef uint64_t serials = 0


cdef uint64_t key_of(uint64_t subscriber, Identity identity) noexcept nogil:
    return mix(mix(mix(0, subscriber), <uint64_t>identity.code), <uint64_t>identity.context)


cdef bint same_handler(const Registration *registration, uint64_t subscriber,
                       Identity identity) noexcept nogil:
    return (registration.subscriber == subscriber and registration.identity.code == identity.code
            and registration.identity.context == identity.context)


cdef Member *next_twin(Cell *cell, Member *after, uint64_t subscriber,
                       Identity identity) noexcept nogil:
    """The next member for this subscriber and handler; the first one if `after` is NULL."""
    cdef uint64_t key = key_of(subscriber, identity)
    cdef Member *member = cell.members if after == NULL else after + 1
    cdef Member *end = cell.members + cell.member_count
    while member != end:
        if member.key == key and same_handler(member.entry.binding.holder, subscriber, identity):
            return member
        member += 1
    return NULL


cdef Member *twin_with(Cell *cell, const Registration *registration, uint32_t state) noexcept nogil:
    """The first twin whose state is 0 (it stands for the others) or SHADOWED."""
    cdef Member *twin = NULL
    if state == SHADOWED and cell.shadowed_count == 0:
        return NULL
    while True:
        twin = next_twin(cell, twin, registration.subscriber, registration.identity)
        if twin == NULL or twin.flags & (SHADOWED | SPENT) == state:
            return twin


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
    cdef uint32_t flags = options & (ALL_SITES | ONCE | PYTHON | QUEUED | WEAK | STACK)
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


cdef void let_go(Binding *binding) noexcept nogil:
    if binding.next != NULL:
        binding.next.previous = binding.previous
    if binding.previous != NULL:
        binding.previous.next = binding.next
    else:
        binding.holder.bindings = binding.next


cdef bint bind(Registration *registration, Cell *cell) noexcept nogil:
    """False if memory ran out."""
    global serials
    cdef uint32_t flags = binding_flags(registration, cell.domain)
    if flags & QUEUED and not map_ring():
        return False
    if not make_room(&cell.members, &cell.member_capacity, cell.member_count + 1, sizeof(Member)):
        return False
    cdef Binding *binding = allocate_binding()
    if binding == NULL:
        return False
    binding.function = registration.function
    binding.user = registration.user
    binding.flags = flags
    binding.was_queued = binding.discarded = 0
    binding.cell = cell
    binding.origin = registration
    registration.references += 1
    cell.domain.references += 1
    serials += 1
    binding.given_serial = serials
    store64(&binding.serial, serials)

    cdef Member member = Member(
        Entry(binding, serials), key_of(registration.subscriber, registration.identity),
        registration.options.priority, flags & QUEUED,
    )
    if is_muted(registration.subscriber, cell):
        member.flags |= MUTED
    if twin_with(cell, registration, 0) != NULL:
        member.flags |= SHADOWED
        cell.shadowed_count += 1
    cdef size_t at = cell.member_count
    while at and cell.members[at - 1].priority < member.priority:
        at -= 1
    memmove(&cell.members[at + 1], &cell.members[at], (cell.member_count - at) * sizeof(Member))
    cell.members[at] = member
    cell.member_count += 1
    cell.not_plain_count += flags & NOT_PLAIN != 0
    hold(registration, binding)
    touch(cell)
    return True


cdef bint is_being_delivered(const Registration *registration) noexcept nogil:
    """Whether this thread is inside a queued call of that registration."""
    if load64(&ring.reader_thread) != thread_pointer():
        return False
    cdef Reader *reader = this_reader()
    cdef Binding *binding = <Binding *>reader.frames[0].calling
    return binding != NULL and binding.origin == registration


cdef void unbind(Binding *binding, bint hand_over) noexcept nogil:
    """With `hand_over`, a twin's registration keeps this binding, and gives up its own instead.

    The handler is still registered then, so it keeps its place and its open spans.
    """
    cdef Cell *cell = binding.cell
    cdef Registration *holder = binding.holder
    cdef Member *member = member_of(binding)
    cdef Member *twin = NULL
    cdef Binding *other
    if not member.flags & (SHADOWED | SPENT):
        twin = twin_with(cell, holder, SHADOWED)
    let_go(binding)
    if twin != NULL:
        other = twin.entry.binding
        if (hand_over and not binding.flags & ONCE and other.flags == binding.flags
                and twin.priority == member.priority
                and other.origin.options.stack == binding.origin.options.stack):
            let_go(other)
            hold(other.holder, binding)
            other.holder = holder
            binding, member = other, twin
        else:
            unshadow(cell, twin)
    unshadow(cell, member)
    cell.member_count -= 1
    cell.not_plain_count -= binding.flags & NOT_PLAIN != 0
    memmove(member, member + 1, (cell.members + cell.member_count - member) * sizeof(Member))
    if load32(&binding.was_queued) and is_being_delivered(binding.origin):
        store32(&binding.discarded, 1)  # a handler that removes itself wants no more
    retire_binding(binding)
    touch(cell)


cdef void mark_spent(Binding *binding) noexcept nogil:
    cdef Member *twin = twin_with(binding.cell, binding.holder, SHADOWED)
    member_of(binding).flags |= SPENT
    if twin != NULL:
        unshadow(binding.cell, twin)
    touch(binding.cell)
