from libc.stdint cimport uint64_t


cdef enum Book:
    ALLOCATIONS  # address: bytes
    STREAMS  # one that is capturing: the stream that began the capture
    EVENTS  # one that was last recorded in a capture: the same
    BOOKS


cdef uint64_t look_up(Book book, uint64_t key) noexcept nogil
cdef void write_down(Book book, uint64_t key, uint64_t value) noexcept nogil
cdef void strike_out(Book book, uint64_t value) noexcept nogil
cdef const char *demangled(const char *symbol) noexcept nogil
