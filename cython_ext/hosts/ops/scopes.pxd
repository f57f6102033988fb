from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from ...core.interpreter cimport PythonEntry
from .abi cimport sbo_class, sbo_dtype, sbo_release, sbo_scope, sbo_tensor, sbo_value


# Something that a scope must let go of. A tensor's, an instance's or a failure's `owner` is one.
cdef struct Held:
    Held *next
    PyObject *object  # owned. Atomic: for what C made, it is set when Python first sees it.
    PyObject *keeper  # owned, or NULL: the DLPack capsule that `tensor` was read from
    sbo_release release  # for what C made. `object`, once there is one, has taken this over.
    void *context
    Held *base  # of a view
    uint32_t type, flags  # as in sbo_value
    const sbo_class *cls
    sbo_tensor tensor


cdef struct Block:
    Block *next


cdef struct Scope:
    sbo_scope face
    char *at  # the room left in the newest block
    char *end
    Block *blocks
    Held *held  # newest first
    PyObject *table  # borrowed from the call; NULL in an opened scope, which outlives that
    uint64_t table_number
    PyObject *framework  # borrowed, from a constant of frameworks.py; or NULL


cdef void *allocate_in_new_block(Scope *scope, size_t size) noexcept nogil
cdef Held *hold_object(Scope *scope, uint32_t type, value) except NULL
cdef void clear(Scope *scope) noexcept
cdef void clear_without_python(Scope *scope) noexcept nogil
cdef sbo_value value_of(Held *held) noexcept nogil
cdef sbo_value out_of_memory() noexcept nogil

# Entries of sbo_api.
cdef sbo_value fail(sbo_scope *face, uint32_t kind, const char *message) noexcept nogil
cdef sbo_value new_str(sbo_scope *face, const char *data, size_t size) noexcept nogil
cdef sbo_value new_sequence(sbo_scope *face, uint32_t type, const sbo_value *items,
                            size_t count) noexcept nogil
cdef sbo_value new_tensor(sbo_scope *face, sbo_dtype dtype, int32_t ndim,
                          const int64_t *shape) noexcept nogil
cdef sbo_value wrap_tensor(sbo_scope *face, const sbo_tensor *tensor, uint32_t flags,
                           sbo_release release, void *context) noexcept nogil
cdef sbo_value new_view(sbo_scope *face, const sbo_tensor *tensor, uint32_t flags,
                        const sbo_value *base) noexcept nogil
cdef sbo_value new_instance(sbo_scope *face, const sbo_class *cls, void *state) noexcept nogil


cdef inline void *allocate(Scope *scope, size_t size) noexcept nogil:
    """Return memory that is aligned to 8 bytes, or NULL if there is none."""
    size = (size + 7) & ~<size_t>7
    if size >= <size_t>(scope.end - scope.at):
        return allocate_in_new_block(scope, size)
    scope.at += size
    return scope.at - size


cdef bint take_gil(PythonEntry *entry) noexcept nogil
cdef void give_gil_back(PythonEntry *entry) noexcept nogil
