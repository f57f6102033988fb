# Writing an event as a brief, whose form is in records.pxd.
from libc.stdint cimport uint32_t, uint64_t
from switchboard_api cimport SB_ENTER, SB_EXIT, sb_event

from ...platform.machine cimport likely, store32
from ...platform.memory cimport Cursor, padded, take
from .journal cimport Journal, Known, Writer
from .open_calls cimport close_call, open_call
from .records cimport (
    CORRELATION_AT, CORRELATION_REACH, DEFINITION_AT, IS_BRIEF, SITE_AT, TIME_AT, TIME_REACH,
    WORDS_AT,
)


cdef inline bint base_reaches(const Writer *writer, uint64_t time_ns,
                              uint64_t correlation) noexcept nogil:
    return (likely(time_ns - writer.base_ns < TIME_REACH)
            and likely(correlation - writer.base_correlation < CORRELATION_REACH))


cdef inline void put_brief(Journal *journal, Writer *writer, const Known *known,
                           const sb_event *event, uint32_t site, uint64_t time_ns,
                           size_t size) noexcept nogil:
    """Write a brief with `size` bytes of payload. It needs room, and a base that reaches it."""
    cdef char *brief = writer.at
    cdef Cursor cursor = Cursor(brief + 8, brief + 8 + padded(size))
    (<uint64_t *>brief)[0] = (
        IS_BRIEF | (site & 3) << SITE_AT | padded(size) // 8 << WORDS_AT
        | <uint32_t>known.definition << DEFINITION_AT
        | (event.correlation - writer.base_correlation) << CORRELATION_AT
        | (time_ns - writer.base_ns) << TIME_AT)
    if size:
        take(&cursor, event.data, size)
    writer.at = cursor.at
    writer.events += 1
    store32(&writer.chunk.used, cursor.at - <char *>writer.chunk)
    if site == SB_ENTER:
        event.slot[0] |= open_call(journal, writer, brief)
    elif site == SB_EXIT:
        close_call(journal, writer, event.slot[0])
