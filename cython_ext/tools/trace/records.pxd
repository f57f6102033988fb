# The form of a journal's file. It is scratch data, and never outlives the version that wrote it.
#
# The file is a page of Header, then chunks. A chunk is a Chunk, then records, then zeros.
from libc.stdint cimport uint16_t, uint32_t, uint64_t, uint8_t


cdef enum:
    HEADER_SIZE = 65536  # a multiple of every page size
    CHUNK_SIZE = 512 << 10
    MAX_RECORD = 128 << 10

    DEFINITION = 8  # a kind, beside the sites

    # Record.flags. The first three say what follows the record, in this order.
    DATA = 1
    RESULT = 2
    STACK = 4
    JSON = 8  # DATA is a length and that much JSON, for a Python emit
    OUTSIDE = 16  # of the window, and only to be matched with what was inside
    FROM_SOURCE = 32  # of a definition


cdef struct Header:
    uint64_t lost  # atomic: events for which there was no room


cdef struct Chunk:
    uint32_t writer, sequence  # both count from 1


cdef struct Record:
    uint32_t size  # stored last, so a record is whole or absent
    uint8_t kind, flags
    uint16_t domain
    uint32_t id, thread
    uint64_t time_ns, correlation
