"""The two-level table: a board's domains by id, a domain's cells by id, and both by name."""

from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, strcmp, strdup

from switchboard_api cimport (
    SB_CONFLICT, SB_INSTANT, SB_INVALID, SB_LIMIT, SB_MAX_ID, SB_MAX_NAME, SB_NEXT_ID, SB_OK,
    SB_UNKNOWN_DOMAIN, sb_event,
)
from .interpreter cimport bury_reference
from .layout cimport compile_layout, free_layout
from .lock cimport (
    Frame, Reader, close_frame, find_frame, lock_table, read_lock, this_reader, unlock_table,
    write_lock, write_unlock,
)
from .machine cimport (
    load32, load_pointer, store32, store_pointer, strnlen, tdelete, tree_get, tsearch,
)
from .status cimport fail, out_of_memory


cdef int compare_domains(const void *a, const void *b) noexcept nogil:
    return strcmp((<const Domain *>a).name, (<const Domain *>b).name)


cdef int compare_cells(const void *a, const void *b) noexcept nogil:
    return strcmp((<const Cell *>a).name, (<const Cell *>b).name)


cdef int check_name(const char *kind, const char *name) noexcept nogil:
    if name == NULL or name[0] == 0:
        return fail(SB_INVALID, "a %s needs a name", kind)
    if strnlen(name, SB_MAX_NAME + 1) > SB_MAX_NAME:
        return fail(SB_LIMIT, "the %s name '%.40s...' is longer than the limit of %u bytes",
                    kind, name, SB_MAX_NAME)
    return SB_OK


cdef Domain *domain_named(Board *board, const char *name) noexcept nogil:
    cdef Domain key
    key.name = <char *>name
    return <Domain *>tree_get(&key, &board.by_name, compare_domains)


cdef int unknown_domain(const char *name) noexcept nogil:
    return fail(SB_UNKNOWN_DOMAIN, "unknown domain '%.255s'", name)


cdef Cell *cell_named(Domain *domain, const char *name) noexcept nogil:
    cdef Cell key
    key.name = <char *>name
    return <Cell *>tree_get(&key, &domain.by_name, compare_cells)


cdef inline Cell *expose_cell(Board *board, uint32_t domain_id, uint32_t id) noexcept nogil:
    if domain_id >= board.by_id.size:
        return NULL
    cdef Domain *domain = <Domain *>load_pointer(&board.by_id.slots[domain_id])
    if domain == NULL or id >= domain.by_id.size:
        return NULL
    if not load32(&domain.exposed):
        store32(&domain.exposed, 1)
    return <Cell *>load_pointer(&domain.by_id.slots[id])


cdef Cell *lookup(Board *board, uint32_t domain_id, uint32_t id) noexcept nogil:
    """A cell for C to keep, or NULL. It takes the read lock, and must not have the mutex."""
    cdef Reader *reader = this_reader()
    cdef Frame *frame = find_frame(reader) if reader != NULL else NULL
    cdef Cell *cell
    if frame == NULL:
        lock_table()
        cell = expose_cell(board, domain_id, id)
        unlock_table()
    else:
        read_lock(frame)
        cell = expose_cell(board, domain_id, id)
        close_frame(frame)
    return cell


cdef bint widen(Index *index, size_t id) noexcept nogil:
    if id < index.size:
        return True
    cdef Index old = index[0]
    cdef size_t size = max(id + 1, 2 * old.size, <size_t>16)
    cdef void **slots = <void **>calloc(size, sizeof(void *))
    if slots == NULL:
        return False
    if old.size:
        memcpy(slots, old.slots, old.size * sizeof(void *))
    write_lock()
    index[0] = Index(slots, size)
    write_unlock()
    free(old.slots)
    return True


cdef Domain *new_domain(Board *board, const char *name, uint32_t flags) noexcept nogil:
    """A domain that is not on its board yet, with one reference."""
    cdef Domain *domain = <Domain *>calloc(1, sizeof(Domain))
    if domain == NULL:
        return NULL
    domain.name = strdup(name)
    if domain.name == NULL:
        free(domain)
        return NULL
    domain.flags = flags
    domain.board = board
    domain.references = 1
    board.references += 1
    return domain


cdef void free_cell(Cell *cell) noexcept nogil:
    if cell.label != NULL:
        bury_reference(cell.label)
    else:
        free_layout(cell.layout)
    free(cell.members)
    free(cell.name)
    free(cell)


cdef int check_cell(Domain *domain, const char *name, uint32_t id) noexcept nogil:
    cdef int status = check_name("callback", name)
    if status != SB_OK:
        return status
    if id > SB_MAX_ID:
        return fail(SB_LIMIT, "callback '%s' has the id %u, past the limit of %u",
                    name, id, SB_MAX_ID)
    if cell_named(domain, name) != NULL:
        return fail(SB_CONFLICT, "domain '%s' has two callbacks named '%s'", domain.name, name)
    cdef Cell *other = <Cell *>at_index(&domain.by_id, id)
    if other != NULL:
        return fail(SB_CONFLICT, "in domain '%s', both '%s' and '%s' have the id %u",
                    domain.name, other.name, name, id)
    return SB_OK


cdef int add_cell(Domain *domain, const sb_declaration *declared) noexcept nogil:
    """On success the new cell is the domain's last."""
    cdef uint32_t id = domain.next_id if declared.id == SB_NEXT_ID else declared.id
    cdef int status = check_cell(domain, declared.name, id)
    if status != SB_OK:
        return status
    cdef Cell *cell = <Cell *>calloc(1, sizeof(Cell))
    if cell == NULL:
        return out_of_memory()
    cell.event_size = sizeof(sb_event)
    cell.instant = SB_INSTANT
    cell.domain_id = domain.id
    cell.id = id
    cell.flags = domain.flags
    cell.name = strdup(declared.name)
    cell.domain = domain
    cell.index = domain.cells.count
    status = compile_layout(declared.layout, &cell.layout)
    if status == SB_OK and not (
        cell.name != NULL and widen(&domain.by_id, id) and append_cell(&domain.cells, cell)
        and tsearch(cell, &domain.by_name, compare_cells) != NULL
    ):
        domain.cells.count = cell.index
        status = out_of_memory()
    if status != SB_OK:
        free_cell(cell)
        return status
    store_pointer(&domain.by_id.slots[id], cell)
    domain.next_id = max(domain.next_id, id + 1)
    return SB_OK


cdef int link_domain(Domain *domain) noexcept nogil:
    """Give it an id and put it on its board, which takes over the reference."""
    cdef Board *board = domain.board
    cdef uint32_t id = board.last_domain_id
    cdef size_t i, _
    for _ in range(MAX_DOMAINS):
        id = id % MAX_DOMAINS + 1  # a removed domain's id is the last to be used again
        if at_index(&board.by_id, id) == NULL:
            break
    else:
        return fail(SB_LIMIT, "a board holds %d domains at most", MAX_DOMAINS)
    if not widen(&board.by_id, id) or tsearch(domain, &board.by_name, compare_domains) == NULL:
        return out_of_memory()
    board.last_domain_id = domain.id = id
    for i in range(domain.cells.count):
        domain.cells.items[i].domain_id = id
    store_pointer(&board.by_id.slots[id], domain)
    return SB_OK


cdef void unlink_domain(Domain *domain) noexcept nogil:
    """Take it off its board. The caller gets the board's reference."""
    tdelete(domain, &domain.board.by_name, compare_domains)
    write_lock()
    domain.board.by_id.slots[domain.id] = NULL
    write_unlock()
    domain.removed = True


cdef void release_domain(Domain *domain) noexcept nogil:
    cdef size_t i
    domain.references -= 1
    if domain.references or load32(&domain.exposed):
        return
    for i in range(domain.cells.count):
        tdelete(domain.cells.items[i], &domain.by_name, compare_cells)
        free_cell(domain.cells.items[i])
    release_board(domain.board)
    free(domain.cells.items)
    free(domain.by_id.slots)
    free(domain.name)
    free(domain)


cdef void release_board(Board *board) noexcept nogil:
    board.references -= 1
    if board.references == 0:
        free(board.by_id.slots)
        free(board)
