# The form of a journal's file. It is scratch data, for the version that wrote it.
#
# The file is a Header, then chunks. A chunk is a Chunk, then records. Each chunk can be read alone:
# it has its own definitions and first stack, and begins with copies of its writer's open enters.
# So a ring, which is a journal that reuses its oldest chunks, forgets no open call.
#
# Fresh pages cost more than filling them, so most native events are written as a *brief*: one word
# in place of a Record, and then the payload, if that is small and has no pointers. A brief takes
# its callback from a definition in its chunk, and the rest from the last *base* before it.
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy


cdef enum:
    HEADER_SIZE = 65536  # a multiple of every page size
    HEADER_PAGE = 4096  # all of it that the file has until there is a chunk
    MAX_CHUNK = 512 << 10
    MIN_CHUNK = 16 << 10
    MAX_FRAMES = 128

    # Kinds, beside the sites
    DEFINITION = 8
    THREAD_NAME = 9
    BASE = 10  # its `id` is the offset of the chunk's base before it, or 0
    # Bits of Record.kind, beside a site
    SITE = 7
    STAMPED = 16  # the record ends with a Stamp
    ABRIDGED = 32  # it lacks part of its payload or result

    # Record.flags. The first three say what follows the record, in this order.
    STACK = 1
    DATA = 2
    RESULT = 4
    JSON = 8  # it is a Python emit, whose DATA is a length and that much JSON
    OUTSIDE = 16  # of the window, and only to be matched with what was inside
    OF_ZONES = 16  # of a definition: its domain has a C++ zone
    FROM_SOURCE = 32  # of a definition
    QUEUED_BY_DEFAULT = 64  # of a definition
    CARRIED = 32  # of an enter: it is a copy of one in an earlier chunk
    ENDED = 64  # of an enter: another thread has had its exit, or the exit was lost

    # A brief's bits, from the lowest. A Record begins with its size, which is even.
    IS_BRIEF = 1
    SITE_AT = 1  # two bits: the site, with 0 for an instant
    BRIEF_ENDED = 8  # as ENDED
    WORDS_AT = 4  # three bits: the payload's size, in words
    DEFINITION_AT = 7  # sixteen bits: its offset in the chunk, in words
    CORRELATION_AT = 23  # what to add to the base's
    TIME_AT = 44  # likewise
    MAX_BRIEF_PAYLOAD = 56
    CORRELATION_REACH = 1 << (TIME_AT - CORRELATION_AT)
    TIME_REACH = 1 << (64 - TIME_AT)

    # Why a journal had no room, beside the values of errno
    AT_BOUND = 1000
    AT_RESERVE = 1001
    TOO_MANY_THREADS = 1002


cdef struct Header:  # tools/trace/_journal/chunks.py reads this and Chunk
    uint64_t chunk_size
    uint64_t ring_chunks  # 0 if it is no ring
    uint64_t lost  # atomic: events for which there was no room
    uint64_t forgotten  # atomic: open calls that there was no room to carry
    uint64_t begun, finished  # on standby: the numbers of the latest requests
    uint64_t ranges  # and how many of the window's ranges have begun in the latest
    uint64_t loss_cause  # of the latest that was lost
    uint64_t ring_size  # the bytes that a ring's file has so far
    uint64_t ring_cause  # why it went round at that size, or 0


cdef struct Chunk:
    uint64_t sequence  # atomic: among its writer's, from 1; or 0 while it is being set up
    uint64_t events_before  # in its writer's earlier chunks
    uint32_t writer
    uint32_t used  # atomic: bytes, so a record is whole or absent


cdef struct Record:
    uint32_t size
    uint8_t kind, flags
    uint16_t domain
    uint32_t id, thread
    uint64_t time_ns, correlation


cdef struct Stamp:
    int64_t task  # with all bits flipped, if the emitter gave the time
    uint64_t time_ns  # that time. The record's own is when it was written.


cdef struct Stack:  # the outer frames of the chunk's last stack; then those that follow, inwards
    uint32_t kept, added


cdef struct Expanded:  # a brief, as the record that it stands for
    Record record
    char payload[MAX_BRIEF_PAYLOAD]


cdef inline bint is_brief(const char *at) noexcept nogil:
    return at[0] & IS_BRIEF


cdef inline size_t size_at(const char *at) noexcept nogil:
    """Return the size of the record or the brief that begins there."""
    return 8 + 8 * (at[0] >> WORDS_AT & 7) if is_brief(at) else (<const Record *>at).size


cdef inline size_t definition_offset(const char *brief) noexcept nogil:
    return 8 * ((<const uint64_t *>brief)[0] >> DEFINITION_AT & 0xFFFF)


cdef inline void expand(const char *brief, const Record *definition, const Record *base,
                        Expanded *into) noexcept nogil:
    cdef uint64_t word = (<const uint64_t *>brief)[0]
    cdef size_t size = size_at(brief) - 8
    into.record = Record(
        sizeof(Record) + size, (word >> SITE_AT & 3) or 4,
        (DATA if size else 0) | (ENDED if word & BRIEF_ENDED else 0),
        definition.domain, definition.id, base.thread, base.time_ns + (word >> TIME_AT),
        base.correlation + (word >> CORRELATION_AT & CORRELATION_REACH - 1),
    )
    if size:
        memcpy(into.payload, brief + 8, size)
