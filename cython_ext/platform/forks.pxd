# Around making or deleting a Python thread state, without the GIL.
cdef void hold_forks() noexcept nogil
cdef void release_forks() noexcept nogil
