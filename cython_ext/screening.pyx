"""Who gets an event: sites, `once`, and the rules against echoes."""

from libc.stdint cimport uint32_t

from switchboard_api cimport SB_ENTER, SB_EXIT
from .lock cimport running_in
from .structs cimport ALWAYS, FROM_SOURCE, ONCE, SOURCED, Identity
from .subscribing cimport claim_once


cdef bint is_echo(const Reader *reader, const Cell *cell) noexcept nogil:
    """Whether this is a runtime call made inside a handler of a source's event."""
    cdef const Binding *running
    cdef uint32_t i
    if cell.flags & (SOURCED | ALWAYS) == SOURCED:
        for i in range(reader.frames_used):
            running = running_in(<Frame *>&reader.frames[i])
            if running != NULL and running.flags & FROM_SOURCE:
                return True
    return False


cdef bint is_running(Identity identity, const Reader *reader, const Frame *own) noexcept nogil:
    cdef const Binding *running
    cdef uint32_t i
    for i in range(reader.frames_used):
        running = running_in(<Frame *>&reader.frames[i])
        if (running != NULL and &reader.frames[i] != own
                and running.origin.identity.code == identity.code
                and running.origin.identity.context == identity.context):
            return True
    return False


cdef bint screen(Binding *binding, int site, const Reader *reader,
                 const Frame *frame) noexcept nogil:
    """Whether an admitted binding takes part in an instant, or in the span that is beginning."""
    cdef uint32_t sites = SB_ENTER | SB_EXIT if site == SB_ENTER else site
    if binding.flags & sites == sites:
        return False
    if binding.cell.flags & ALWAYS and is_running(binding.origin.identity, reader, frame):
        return False
    return not binding.flags & ONCE or claim_once(binding)
