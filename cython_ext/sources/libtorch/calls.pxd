from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint32_t, uint64_t
from switchboard_api cimport sb_callback

from .abi cimport sb_torch_value, sb_torch_values
from .entry cimport Thread
from .values cimport Values


cdef enum Kind:
    COMPUTES, VIEW, ALLOCATES, COMMUNICATES


cdef struct Operator:  # what `Effects` says, for code that lacks the GIL
    uint64_t key  # first: it is the key of a tree
    PyObject *effects
    PyObject *callback
    sb_callback *cell
    char name[64]
    Kind kind
    bint is_builtin, is_composite, constructs
    uint32_t parameters, returns
    uint64_t written, unread  # a bit for each parameter
    uint64_t own_keys, autocast_keys


cdef struct Call:  # of an operator that is reported
    const Operator *operator
    Thread *thread
    int exceptions  # of C++, that were rising as it began
    bint has_failed, is_observed
    PyObject *span
    sb_torch_values arguments, results
    # These are the observer's.
    void *copies
    PyObject *notes
    uint64_t finite, size


cdef struct Node:  # of autograd, as a RecordFunction has it
    uint64_t thread
    int64_t sequence  # or -1


cdef struct Observer:  # a tool's native code, which needs no Python object for each call
    void (*begin)(Call *) noexcept nogil
    void (*end)(Call *) noexcept nogil
    void (*make_node)(Node) noexcept nogil
    void (*run_node)(Thread *, Node) noexcept nogil
    void (*enter_label)(const char *name) noexcept nogil  # such as that of a compiled region


cdef class OperatorCall(Values):
    cdef const Operator *operator
    cdef bint spares_new
    cdef tuple arranged
    cdef object stop

    cdef tuple arrange(self)


cdef Call *begin_call(const char *function) noexcept nogil
cdef void end_call(Call *call, const char *function) noexcept nogil
cdef void set_observer(const Observer *observer) noexcept nogil
cdef OperatorCall payload_of(const Call *call)


cdef inline const sb_torch_value *written_at(const Operator *operator, const sb_torch_value *values,
                                             size_t at) noexcept nogil:
    return &values[at] if at < 64 and operator.written >> at & 1 else NULL
