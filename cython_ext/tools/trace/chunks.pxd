from libc.stdint cimport uint32_t, uint64_t, uint8_t

from ...core.structs cimport Board
from ...platform.machine cimport store32
from ...platform.memory cimport Cursor
from .journal cimport KNOWN, Journal, Known, Writer
from .records cimport Chunk, Record


cdef struct Output:
    Journal *journal
    Board *board
    bint has_stacks


cdef bint learn(const Output *output, Known *known, uint32_t domain, uint32_t id) noexcept nogil
cdef bint reserve_record(Output *output, Writer *writer, Known *known, size_t size) noexcept nogil
cdef void put_base(Writer *writer, uint64_t time_ns, uint64_t correlation) noexcept nogil
cdef void carry_open_calls(void *output, Writer *writer, const Chunk *old) noexcept nogil


cdef inline uint64_t key_of(uint32_t domain, uint32_t id) noexcept nogil:
    return <uint64_t>domain << 32 | id


cdef inline Known *place_of(Writer *writer, uint32_t domain, uint32_t id) noexcept nogil:
    return &writer.known[(domain * 877 + id) % KNOWN]


cdef inline size_t max_record(const Journal *journal) noexcept nogil:
    """Return the size of the largest record.

    Half of a chunk is for what is carried, and the rest for a record and what it needs.
    """
    return journal.chunk_size // 4


cdef inline void commit(Writer *writer, uint8_t flags, const Cursor *cursor) noexcept nogil:
    (<Record *>writer.at).flags = flags
    (<Record *>writer.at).size = cursor.at - writer.at
    writer.at = cursor.at
    store32(&writer.chunk.used, cursor.at - <char *>writer.chunk)
