"""One write: new immutable handler lists for every cell that an operation has touched."""

from libc.stdint cimport uint32_t
from libc.stdlib cimport malloc

from switchboard_api cimport SB_OK
from .lock cimport Reader, this_reader, write_lock, write_unlock
from .machine cimport store_pointer
from .reclaim cimport awaits_barrier, passed_barrier, reclaim, retire_list
from .status cimport out_of_memory
from .structs cimport QUEUED, SOURCED, UNLISTED, UNSILENCED, Domain, Entry, HandlerList


cdef Cell *touched = NULL


cdef void touch(Cell *cell) noexcept nogil:
    global touched
    if not cell.touched:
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


cdef bint stage(Cell *cell) noexcept nogil:
    """Build the cell's next list. False if memory ran out."""
    cdef uint32_t inline_count = 0, queued_count = 0, flags
    cdef size_t i
    cell.staged = NULL
    if cell.domain.board.silent and not cell.flags & UNSILENCED:
        return True
    for i in range(cell.member_count):
        flags = cell.members[i].flags
        inline_count += flags == 0
        queued_count += flags == QUEUED
    if inline_count + queued_count == 0:
        return True
    cdef HandlerList *handlers = <HandlerList *>malloc(
        sizeof(HandlerList) + (inline_count + queued_count - 1) * sizeof(Entry)
    )
    if handlers == NULL:
        cell.staged = cell.handlers  # safe: readers skip the entries of removed handlers
        return False
    handlers.inline_count = inline_count
    handlers.queued_count = queued_count
    handlers.epoch = cell.domain.board.epoch
    handlers.board = cell.domain.board
    cdef Entry *next_inline = handlers.entries
    cdef Entry *next_queued = next_inline + inline_count
    for i in range(cell.member_count):
        flags = cell.members[i].flags
        if flags == 0:
            next_inline[0] = cell.members[i].entry
            next_inline += 1
        elif not flags & UNLISTED:
            next_queued[0] = cell.members[i].entry
            next_queued += 1
    cell.staged = handlers
    return True


cdef void note_source_change() noexcept nogil:
    cdef Reader *reader = this_reader()
    if reader != NULL:
        reader.touched_source = True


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
            retire_list(changed.handlers)
            store_pointer(<void **>&changed.handlers, changed.staged)
        changed = changed.next_touched
    write_unlock()

    passed_barrier()
    reclaim()
    return status
