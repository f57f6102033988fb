from libc.stdint cimport uint64_t

from ...platform.machine cimport load_pointer


cdef enum Map:
    ALLOCATIONS  # address: bytes
    STREAMS  # one that is capturing: the stream that began the capture
    EVENTS  # one that was last recorded in a capture: the same
    BEGINNING  # a thread that is in a call to begin a capture: 1
    NODES  # a thread that has made a graph's node since its last launch began: its id, or NO_ID
    CAPTURED  # the id of a graph's node: the correlation of the call that was captured as it
    LENT  # a buffer that CUPTI has from us: its number, from 1
    MAPS

cdef enum:
    NO_ID = -1

cdef void *entries[7]  # atomic; by map, its list


cdef uint64_t map_get(Map map, uint64_t key) noexcept nogil
cdef void map_put(Map map, uint64_t key, uint64_t value) noexcept nogil
cdef void map_erase(Map map, uint64_t value) noexcept nogil
cdef uint64_t map_least(Map map) noexcept nogil
cdef const char *demangled(const char *symbol) noexcept nogil


cdef inline bint is_empty(Map map) noexcept nogil:
    return load_pointer(&entries[<int>map]) == NULL


cdef inline bint may_be_capturing() noexcept nogil:
    """Return whether a capture has begun, or is about to.

    A call that begins a capture joins the second map before it leaves the first.
    """
    return not is_empty(BEGINNING) or not is_empty(STREAMS)
