"""Choosing cells by name, id, glob or ALL: those that exist, and by rules those added later."""

from libc.stdlib cimport free
from libc.string cimport memmove, strcmp, strdup, strpbrk

from switchboard_api cimport SB_ALL, SB_INVALID, SB_MAX_ID, SB_OK, SB_UNKNOWN_CALLBACK
from .status cimport fail, out_of_memory
from .structs cimport Rule, make_room
from .table cimport append_cell, at_index, cell_named, check_name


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


cdef bint is_wide(const Term *term) noexcept nogil:
    return is_all(term) or term.text != NULL and strpbrk(term.text, "*?[") != NULL


cdef bint matches(const Term *term, const Cell *cell) noexcept nogil:
    if term.text == NULL:
        return term.id == SB_ALL or term.id == cell.id
    return strcmp(term.text, cell.name) == 0 or fnmatch(term.text, cell.name, FNM_NOESCAPE) == 0


cdef Cell *exact_cell(Domain *domain, const Term *term) noexcept nogil:
    """A callback's own name is never taken for a glob, whatever characters it has."""
    if domain == NULL:
        return NULL
    if term.text != NULL:
        return cell_named(domain, term.text)
    return <Cell *>at_index(&domain.by_id, term.id)


cdef bint is_open_ended(Domain *domain, const Term *term) noexcept nogil:
    """Whether a cell that is added later could match."""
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
    """A hash that ignores the terms' order and, given a domain, whether a name or an id is used."""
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
    """Rules that the new one overrides are dropped, so repeated calls take no more memory."""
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
    """Whether they say "on" of every cell that could be added."""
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
