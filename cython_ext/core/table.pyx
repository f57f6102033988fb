"""The table has two levels: a board's domains by id, a domain's cells by id, and both by name."""

from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memmove, strcmp, strdup, strpbrk
from switchboard_api cimport (
    SB_ALL, SB_CONFLICT, SB_INSTANT, SB_INVALID, SB_LIMIT, SB_MAX_ID, SB_MAX_NAME, SB_NEXT_ID,
    SB_OK, SB_UNKNOWN_CALLBACK, SB_UNKNOWN_DOMAIN, SB_ZONES, sb_event,
)

from ..platform.machine cimport load32, load_pointer, store32, store_pointer
from ..platform.memory cimport strnlen, tdelete, tree_get, tsearch
from ..platform.status cimport fail, out_of_memory
from .interpreter cimport defer_decref
from .layout cimport compile_layout, free_layout
from .lock cimport (
    Frame, Reader, close_frame, find_frame, lock_table, read_lock, this_reader, unlock_table,
    write_lock, write_unlock,
)
from .structs cimport COUNTERS, SOURCED, ZONE, Rule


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
    """Return a cell for C to keep, or NULL.

    It takes the read lock, and the caller must not have the mutex.
    """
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
    """Return a domain that is not on its board yet, with one reference."""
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
        defer_decref(cell.label)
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


cdef uint32_t counters_taken = 0


cdef uint32_t take_counter() noexcept nogil:
    """Return the index of a counter of open spans.

    None is given back, since a source's cells are never freed.
    """
    global counters_taken
    counters_taken = min(counters_taken + 1, <uint32_t>COUNTERS)
    return counters_taken % COUNTERS


cdef int add_cell(Domain *domain, const sb_declaration *declared) noexcept nogil:
    """Add a cell to the domain. On success the new cell is the domain's last."""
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
    cell.flags = domain.flags & ~ZONE
    cell.counter = take_counter() if domain.flags & SOURCED else 0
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


# ---- Choosing cells by name, id, glob or ALL: those that exist, and by rules those added later.

cdef extern from "<fnmatch.h>" nogil:
    int FNM_NOESCAPE
    int fnmatch(const char *pattern, const char *name, int flags)


cdef uint64_t selections = 0


cdef int check_selector(const Selector *selector) noexcept nogil:
    cdef int status = check_name("domain", selector.domain)
    cdef const Term *term
    cdef size_t i
    if status == SB_OK and selector.count == 0:
        return fail(SB_INVALID, "the list of callbacks is empty")
    for i in range(selector.count):
        term = &selector.terms[i]
        if status != SB_OK:
            break
        if term.text != NULL or term.id == SB_ALL - 1:  # the latter is sb_named(..., NULL)
            status = check_name("callback", term.text)
        elif SB_MAX_ID < term.id != SB_ALL:
            status = fail(SB_UNKNOWN_CALLBACK, "no callback has the id %u: the limit is %u",
                          term.id, SB_MAX_ID)
    return status


cdef bint is_all(const Term *term) noexcept nogil:
    return term.text == NULL and term.id == SB_ALL


cdef bint is_glob(const char *text) noexcept nogil:
    return strpbrk(text, "*?[") != NULL


cdef bint is_wide(const Term *term) noexcept nogil:
    return is_all(term) or term.text != NULL and is_glob(term.text)


cdef bint names_domain(const char *name_or_glob, const Domain *domain) noexcept nogil:
    if strcmp(name_or_glob, domain.name) == 0:
        return True
    if strcmp(name_or_glob, SB_ZONES) == 0:
        return domain.flags & ZONE != 0
    return (is_glob(name_or_glob) and domain_named(domain.board, name_or_glob) == NULL
            and fnmatch(name_or_glob, domain.name, FNM_NOESCAPE) == 0)


cdef bint matches(const Term *term, const Cell *cell) noexcept nogil:
    if term.text == NULL:
        return term.id == SB_ALL or term.id == cell.id
    return strcmp(term.text, cell.name) == 0 or fnmatch(term.text, cell.name, FNM_NOESCAPE) == 0


cdef Cell *exact_cell(Domain *domain, const Term *term) noexcept nogil:
    """Return the cell with the term's own name or id, or NULL.

    A callback's own name is never taken for a glob, whatever characters it has.
    """
    if domain == NULL:
        return NULL
    if term.text != NULL:
        return cell_named(domain, term.text)
    return <Cell *>at_index(&domain.by_id, term.id)


cdef bint is_open_ended(Domain *domain, const Term *term) noexcept nogil:
    """Return whether a cell that is added later could match."""
    return exact_cell(domain, term) == NULL


cdef bint choose(Cells *cells, Cell *cell) noexcept nogil:
    if cell.selected_in == selections:
        return True
    cell.selected_in = selections
    return append_cell(cells, cell)


cdef int select_term(Domain *domain, const Term *term, bint lenient, Cells *cells) noexcept nogil:
    cdef Cell *cell = exact_cell(domain, term)
    cdef bint found = lenient or is_all(term)
    cdef size_t i
    if cell != NULL:
        return SB_OK if choose(cells, cell) else out_of_memory()
    for i in range(domain.cells.count if is_wide(term) else 0):
        if matches(term, domain.cells.items[i]):
            found = True
            if not choose(cells, domain.cells.items[i]):
                return out_of_memory()
    if found:
        return SB_OK
    if term.text == NULL:
        return fail(SB_UNKNOWN_CALLBACK, "domain '%s' has no callback with the id %u",
                    domain.name, term.id)
    return fail(SB_UNKNOWN_CALLBACK, "domain '%s' has no callback that matches '%s'",
                domain.name, term.text)


cdef int select(Domain *domain, const Selector *selector, bint lenient,
                Cells *cells) noexcept nogil:
    """Add each matching cell once. Unless `lenient`, every term must match something."""
    global selections
    cdef size_t i
    cdef int status = SB_OK
    selections += 1
    for i in range(selector.count if domain != NULL else 0):
        if status == SB_OK:
            status = select_term(domain, &selector.terms[i], lenient, cells)
    return status


cdef uint64_t signature(Domain *domain, const Selector *selector) noexcept nogil:
    """Return a hash of the selector.

    It ignores the terms' order and, given a domain, whether a name or an id is used.
    """
    cdef uint64_t total = 0, state
    cdef const char *text
    cdef Cell *cell
    cdef size_t i
    for i in range(selector.count):
        cell = exact_cell(domain, &selector.terms[i])
        text = selector.terms[i].text
        if cell != NULL:
            text = cell.name
        state = 1 if text != NULL else mix(2, <uint64_t>selector.terms[i].id << 8)
        while text != NULL and text[0]:
            state = mix(state, <unsigned char>text[0])
            text += 1
        total += mix(state, 0)
    return total


cdef size_t find_rule(const Rules *rules, const Term *term) noexcept nogil:
    cdef const Term *other
    cdef size_t i
    for i in range(rules.count):
        other = &rules.items[i].term
        if term.text == NULL:
            if other.text == NULL and other.id == term.id:
                return i
        elif other.text != NULL and strcmp(other.text, term.text) == 0:
            return i
    return rules.count


cdef bint has_rule(const Rules *rules, const Term *term) noexcept nogil:
    return find_rule(rules, term) < rules.count


cdef bint add_rule(Rules *rules, const Term *term, bint on) noexcept nogil:
    """Add a rule.

    Rules that the new one overrides are dropped, so repeated calls take no more memory.
    """
    if is_all(term):
        clear_rules(rules)
    if not make_room(&rules.items, &rules.capacity, rules.count + 1, sizeof(Rule)):
        return False
    cdef Rule rule
    rule.term = term[0]
    rule.on = on
    if term.text != NULL:
        rule.term.text = strdup(term.text)
        if rule.term.text == NULL:
            return False
    cdef size_t i = find_rule(rules, term)
    if i < rules.count:
        free(<char *>rules.items[i].term.text)
        rules.count -= 1
        memmove(&rules.items[i], &rules.items[i + 1], (rules.count - i) * sizeof(Rule))
    rules.items[rules.count] = rule
    rules.count += 1
    return True


cdef bint rules_say(const Rules *rules, const Cell *cell, bint otherwise) noexcept nogil:
    cdef size_t i
    for i in reversed(range(rules.count)):
        if matches(&rules.items[i].term, cell):
            return rules.items[i].on
    return otherwise


cdef bint any_rule_on(const Rules *rules) noexcept nogil:
    cdef size_t i
    for i in range(rules.count):
        if rules.items[i].on:
            return True
    return False


cdef bint all_rules_on(const Rules *rules) noexcept nogil:
    """Return whether they say "on" of every cell that could be added."""
    cdef size_t i
    for i in range(rules.count):
        if not rules.items[i].on:
            return False
    return rules.count != 0 and is_all(&rules.items[0].term)


cdef void clear_rules(Rules *rules) noexcept nogil:
    cdef size_t i
    for i in range(rules.count):
        free(<char *>rules.items[i].term.text)
    free(rules.items)
    rules[0] = Rules(NULL, 0, 0)
