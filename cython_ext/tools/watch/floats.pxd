from libc.stdint cimport int64_t

from ...sources.libtorch.values cimport Tensor


cdef enum Floats:
    NO_FLOATS, IEEE, OTHER_FLOATS  # the last are those of 8 bits, which are left to PyTorch


cdef Floats floats_of(const Tensor *tensor) noexcept nogil
# These are for IEEE numbers on the host.
cdef bint is_finite(const Tensor *tensor) noexcept nogil
cdef void find_bounds(const Tensor *tensor, int64_t *bounds) noexcept nogil
