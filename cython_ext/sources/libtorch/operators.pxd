from switchboard_api cimport sb_callback, sb_layout


cdef void use_domain(sb_callback *others, const sb_layout *layout) noexcept nogil
cdef sb_callback *callback_named(const char *name) noexcept nogil
