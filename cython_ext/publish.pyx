"""One write: new immutable handler lists for every cell that an operation has touched."""

from libc.stdint cimport uint32_t
from libc.stdlib cimport free, malloc

from switchboard_api cimport SB_OK
from .lock cimport Reader, this_reader, write_lock, write_unlock
from .machine cimport store_pointer
from .reclaim cimport awaits_barrier, passed_barrier, reclaim, retire_list
from .status cimport out_of_memory
from .structs cimport (
    GROWS, NOT_PLAIN, PYTHON, QUEUED, SOURCED, STACK, UNSILENCED, WEAK, Binding, Entry,
    HandlerList, Member,
)


cdef Cell *touched = NULL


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


cdef uint32_t gather(const Cell *cell, uint32_t flags, Entry *entries) noexcept nogil:
    cdef const Member *member = cell.members
    cdef const Member *end = member + cell.member_count
    cdef uint32_t count = 0
    while member != end:
        if member.flags == flags:
            entries[count] = member.entry
            count += 1
        member += 1
    return count


cdef bint stage(Cell *cell) noexcept nogil:
    """Build the cell's next list. False if memory ran out."""
    cdef Board *board = cell.domain.board
    cell.staged = NULL
    if cell.member_count == 0 or board.silent and not cell.flags & UNSILENCED:
        return True
    cdef HandlerList *handlers = <HandlerList *>malloc(
        sizeof(HandlerList) + (cell.member_count - 1) * sizeof(Entry)
    )
    if handlers == NULL:
        cell.staged = cell.handlers  # safe: readers skip the entries of removed handlers
        return False
    cdef uint32_t count = gather(cell, 0, handlers.entries), i
    handlers.inline_count = count
    if count < cell.member_count:
        count += gather(cell, QUEUED, handlers.entries + count)
    if count == 0:
        free(handlers)
        return True
    handlers.queued_count = count - handlers.inline_count
    handlers.queued_stack = 0
    for i in range(handlers.inline_count, count):
        if handlers.entries[i].binding.flags & STACK:
            handlers.queued_stack = max(
                handlers.queued_stack, handlers.entries[i].binding.origin.options.stack
            )
    handlers.plain = cell.not_plain_count == 0
    handlers.epoch = board.epoch
    handlers.board = board
    cell.staged = handlers
    return True


cdef void swap_in(Cell *cell, HandlerList *handlers) noexcept nogil:
    retire_list(cell.handlers)
    store_pointer(<void **>&cell.handlers, handlers)
    if handlers == NULL or handlers.inline_count + handlers.queued_count != 1:
        return
    cdef Binding *binding = handlers.entries[0].binding
    if not binding.flags & NOT_PLAIN:
        store_pointer(<void **>&cell.solo, binding)
    elif binding.flags & NOT_PLAIN & ~WEAK == PYTHON | QUEUED:
        store_pointer(<void **>&cell.solo_queued, binding)


cdef void note_source_change() noexcept nogil:
    cdef Reader *reader = this_reader()
    if reader != NULL:
        reader.touched_source = True


cdef void touch_future(const Domain *domain) noexcept nogil:
    """What the domain's later cells would get has changed. It may be NULL."""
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
