"""Each thread keeps the message that goes with its latest failed status."""

from switchboard_api cimport SB_NO_MEMORY


cdef extern from "<stdarg.h>" nogil:
    ctypedef struct va_list:
        pass
    void va_start(va_list, const char *last)
    void va_end(va_list)


cdef extern from "<stdio.h>" nogil:
    """
    static __thread char sb_message[1024];
    """
    char message "sb_message"[1024]
    int vsnprintf(char *, size_t, const char *, va_list)


cdef int fail(int status, const char *format, ...) noexcept nogil:
    """Record the cause, printf style, and return `status`."""
    cdef va_list arguments
    va_start(arguments, format)
    vsnprintf(message, sizeof(message), format, arguments)
    va_end(arguments)
    return status


cdef int out_of_memory() noexcept nogil:
    return fail(SB_NO_MEMORY, "out of memory")


cdef const char *last_error() noexcept nogil:
    return message
