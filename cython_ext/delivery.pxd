cdef void shut_down() noexcept
