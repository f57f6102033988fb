cdef void note_work() noexcept nogil
