from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t


cdef struct Cue:  # one event to emit. Unless it is an exit, its JSON follows, padded to 8 bytes.
    int64_t time_ns
    uint64_t order  # among those of one time
    uint64_t size
    uint64_t row  # which ties an exit to its enter
    uint64_t correlation
    int64_t task
    uint32_t callback, thread, text_size
    uint8_t site
    uint8_t unfinished  # of an enter: no exit follows
