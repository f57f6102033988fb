from libc.stdint cimport uint32_t, uint64_t

from ...sources.libtorch.calls cimport Operator


cdef struct Untested:  # why some memory has not been tested
    const Operator *operator  # which allocated it, or is receiving into it; or NULL
    uint64_t time  # in operators
    uint32_t place
    bint is_backward
    bint is_untouched  # by any operator
    bint is_foreign  # other code has written to it, such as an extension's kernel
    uint64_t sample  # of its content when it was allocated, until that has been compared; or 0


cdef bint is_held(char *storage) noexcept nogil
cdef bint is_known(char *storage) noexcept nogil
cdef void note_untested(char *storage, Untested untested) noexcept nogil
cdef void compare_sample(char *storage) noexcept nogil
cdef void note_filled(char *storage, bint wholly) noexcept nogil
cdef void sweep(bint all_untested) noexcept nogil
