# Which of a writer's enters still wait for their exits.
#
# A place in `Writer.calls` has the offset of an enter in the writer's chunk, which is a multiple
# of 8, or one of the values below. A span's slot holds its ticket: the place, the writer's number
# and the process's count of forks. The lowest bit is left to the recorder.
from libc.stdint cimport uint32_t, uint64_t

from ...platform.machine cimport likely, opaque, unlikely
from .journal cimport (
    MAX_OPEN, Journal, Writer, can_store, count_forgotten, lock_journals, unlock_journals,
)
from .records cimport BRIEF_ENDED, ENDED, Record, is_brief


cdef enum:
    FREE = 1  # a bit; above it is the next free place, plus 1
    ENDED_ELSEWHERE = 2  # for the writer to free
    FORGOTTEN = 4


ctypedef void (*EndElsewhere)(Journal *, uint64_t) noexcept nogil


cdef inline bint is_offset(uint32_t value) noexcept nogil:
    return value % 8 == 0


cdef inline uint64_t owner_of(const Journal *journal, const Writer *writer) noexcept nogil:
    return <uint64_t>journal.forks << 24 | writer.number


cdef inline uint64_t open_call(Journal *journal, Writer *writer,
                               const char *record) noexcept nogil:
    """Note the enter as open, and return its ticket, or 0 if too many are open."""
    cdef uint32_t place = writer.free_call
    if likely(place):
        writer.free_call = writer.calls[place - 1] >> 1
    elif writer.calls_used < MAX_OPEN:
        place = writer.calls_used = writer.calls_used + 1
    else:
        count_forgotten(journal, 1)
        return 0
    writer.calls[place - 1] = record - <const char *>writer.chunk
    return owner_of(journal, writer) << 24 | place << 1


cdef inline void free_place(Writer *writer, uint32_t place) noexcept nogil:
    writer.calls[place - 1] = writer.free_call << 1 | FREE
    writer.free_call = place


cdef inline void end_elsewhere(Journal *journal, uint64_t ticket) noexcept nogil:
    cdef uint32_t place = (ticket & 0xFFFFFF) >> 1
    cdef char *enter
    lock_journals()
    cdef Writer *writer = journal.writers
    while writer != NULL and ticket >> 24 != owner_of(journal, writer):
        writer = writer.next
    if writer != NULL:
        if (is_offset(writer.calls[place - 1])
                and can_store(journal, writer.chunk, journal.chunk_size)):
            enter = <char *>writer.chunk + writer.calls[place - 1]
            if is_brief(enter):
                enter[0] |= BRIEF_ENDED
            else:
                (<Record *>enter).flags |= ENDED
        writer.calls[place - 1] = ENDED_ELSEWHERE
    unlock_journals()


cdef inline void close_call(Journal *journal, Writer *own, uint64_t ticket) noexcept nogil:
    """End the call. `own` is the writer that has recorded its exit, or NULL if that was lost.

    An exit that is lost, or that another thread may overwrite first, is marked in the enter.
    """
    cdef uint32_t place = (ticket & 0xFFFFFF) >> 1
    if unlikely(place == 0):
        return
    if likely(own != NULL and ticket >> 24 == owner_of(journal, own)):
        free_place(own, place)
    else:
        (<EndElsewhere>opaque(<void *>end_elsewhere))(journal, ticket)  # as a tail call
