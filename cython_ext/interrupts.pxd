# An interrupt is an exception that is the program's affair, wherever in our code it is raised.
from .lock cimport Reader


cpdef bint is_interrupt(error) noexcept
cdef bint is_from_signal_handler(error) noexcept
cdef bint is_main_thread() noexcept nogil

cdef void postpone(error) noexcept
cdef void schedule_postponed(Reader *reader) noexcept nogil
cdef int raise_postponed() except -1
