cdef int fail(int status, const char *format, ...) noexcept nogil
cdef int out_of_memory() noexcept nogil
cdef const char *last_error() noexcept nogil
