from libc.stdint cimport int64_t, uint32_t, uint64_t

from ...platform.deferred cimport Deferred
from .abi cimport sb_torch_value


cdef enum Memory:
    NO_VALUES  # it is empty, on the meta device, freed, or a wrapper of other tensors
    ON_HOST  # dense
    ON_DEVICE  # dense
    IN_PARTS  # sparse, nested, quantized or opaque


cdef struct Tensor:  # what a c10::TensorImpl says
    const char *identity
    Memory memory
    uint32_t type, itemsize
    # The rest is for dense tensors only.
    char *storage
    const char *data
    size_t reach  # the bytes from the first element to past the last
    size_t dimensions
    const int64_t *sizes
    const int64_t *strides
    bint is_packed  # those bytes are its elements, each once
    bint is_whole  # and they are all of its storage


ctypedef void (*Visit)(const Tensor *tensor, void *state) noexcept nogil


cdef class Values(Deferred):
    cdef sb_torch_value *items
    cdef size_t count

    cdef int keep(self, const sb_torch_value *items, size_t count) except -1
    cdef list as_objects(self, bint spare_new)


cdef void retain(const sb_torch_value *value) noexcept nogil
cdef void release(const sb_torch_value *value) noexcept nogil
cdef void retain_weakly(char *target) noexcept nogil
cdef void release_weakly(char *target) noexcept nogil
cdef bint is_alive(char *target) noexcept nogil

cdef void read_tensor(const char *identity, Tensor *tensor) noexcept nogil
cdef uint64_t sample_of(const char *storage) noexcept nogil
cdef void visit_tensors(const sb_torch_value *values, size_t count, Visit visit,
                        void *state) noexcept nogil
cdef uint64_t keys_among(const sb_torch_value *values, size_t count) noexcept nogil
cdef bint is_new_tensor(const sb_torch_value *value) noexcept nogil
cdef bint is_temporary(const sb_torch_value *value) noexcept nogil
cdef bint is_nonfinite_number(const sb_torch_value *value) noexcept nogil
