"""Who gets an event: sites, `once`, and the rules against echoes."""

from libc.stdint cimport uint32_t

from switchboard_api cimport SB_ENTER, SB_EXIT
from .lock cimport OwnFrames, next_own_frame, running_in
from .structs cimport ALWAYS, FROM_SOURCE, ONCE, SOURCED, Identity
from .subscribing cimport claim_once


cdef bint is_echo(Reader *reader, const Cell *cell) noexcept nogil:
    """Whether this is a runtime call made inside a handler of a source's event."""
    cdef OwnFrames walk = OwnFrames(reader, 0)
    cdef const Binding *running
    cdef Frame *frame
    if cell.flags & (SOURCED | ALWAYS) != SOURCED:
        return False
    while True:
        frame = next_own_frame(&walk)
        if frame == NULL:
            return False
        running = running_in(frame)
        if running != NULL and running.flags & FROM_SOURCE:
            return True


cdef bint is_running(Identity identity, Reader *reader, const Frame *own) noexcept nogil:
    cdef OwnFrames walk = OwnFrames(reader, 0)
    cdef const Binding *running
    cdef Frame *frame
    while True:
        frame = next_own_frame(&walk)
        if frame == NULL:
            return False
        running = running_in(frame)
        if (running != NULL and frame != own and running.origin.identity.code == identity.code
                and running.origin.identity.context == identity.context):
            return True


cdef bint screen(Binding *binding, int site, Reader *reader, const Frame *frame) noexcept nogil:
    """Whether an admitted binding takes part in an instant, or in the span that is beginning."""
    cdef uint32_t sites = SB_ENTER | SB_EXIT if site == SB_ENTER else site
    if binding.flags & sites == sites:
        return False
    if binding.cell.flags & ALWAYS and is_running(binding.origin.identity, reader, frame):
        return False
    return not binding.flags & ONCE or claim_once(binding)
