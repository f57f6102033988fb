cimport cython
from libc.stdint cimport int64_t, uint32_t

from .abi cimport sbo_release, sbo_tensor


cdef enum:
    LOCAL_AXES = 8


cdef struct Description:
    sbo_tensor tensor
    int64_t strides[LOCAL_AXES]


@cython.final
@cython.no_gc_clear
cdef class Tensor:
    cdef sbo_tensor tensor
    cdef int64_t *sizes  # the shape, then the strides
    cdef uint32_t flags
    cdef sbo_release release
    cdef void *context
    cdef object base
    cdef object framework  # of the call that made it, or None
    cdef readonly object _origin  # of a view into PyTorch's memory: a tensor with that storage
    cdef object __weakref__


cdef tuple CPU  # the one device that `device_of` gives for all of the host's memory

cdef Tensor tensor_like(const sbo_tensor *tensor, uint32_t flags, base, framework)
cdef bint is_tensor(value) noexcept
cdef object framework_for(tensor)
cdef tuple device_of(tensor)
cdef bint is_unordered(value, const sbo_tensor *tensor) except -1
cdef object borrow(value, framework, Description *room, const sbo_tensor **tensor, uint32_t *flags)
