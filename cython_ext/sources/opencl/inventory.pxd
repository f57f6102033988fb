from libc.stdint cimport uint64_t

from .cl cimport sb_cl_call, sb_opencl_resource


cdef enum:
    # A kind is the id of its `created` callback, and the next id is its `destroyed` one.
    CONTEXT = 0
    QUEUE = 2
    BUFFER = 4
    PROGRAM = 6
    KERNEL = 8
    # These have no resource events.
    SHARED_MEMORY = 100  # SVM
    SAMPLER = 102


cdef struct Object:
    sb_opencl_resource facts
    int kind
    int references
    bint has_destructor  # so that references do not count
    bint on_device  # a buffer that owns its memory, or a program that has been built
    uint64_t serial  # tells it from a later object with the same handle


cdef uint64_t owner_of(const Object *item) noexcept nogil
cdef void insert(Object *item) noexcept nogil
cdef void add_reference(uint64_t handle) noexcept nogil
cdef bint take_away(uint64_t handle, int kind, bint destroyed, Object *gone) noexcept nogil
cdef bint mark_built(uint64_t handle, bint has_code, Object *before) noexcept nogil
cdef bint is_shared_memory(const void *address) noexcept nogil


cdef void set_argument(sb_cl_call *call) noexcept nogil
cdef void copy_arguments(uint64_t original, uint64_t clone) noexcept nogil
cdef void forget_arguments(uint64_t kernel) noexcept nogil
