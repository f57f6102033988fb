from cpython.object cimport PyObject

from .abi cimport MAX_DEPTH, MAX_ITEMS, sbo_value
from .scopes cimport Scope


cdef struct Walk:  # one conversion, in either direction
    Scope *scope
    PyObject *table  # borrowed
    PyObject *name  # borrowed: who is blamed for a failure that C made, or None
    Py_ssize_t budget, depth
    PyObject *written  # to C, borrowed: the current value's Check if it is written to, or NULL
    bint for_c  # to Python: only on the way back to C, so keep to Tensor and DType
    PyObject *open[MAX_DEPTH]  # to C: the lists around the current value


cdef int to_c(Walk *walk, value, sbo_value *out) except -1
cdef object to_python(Walk *walk, const sbo_value *value)


cdef inline void begin_walk(Walk *walk, Scope *scope, table, name) noexcept:
    walk.scope = scope
    walk.table = <PyObject *>table
    walk.name = <PyObject *>name
    walk.budget = MAX_ITEMS
    walk.depth = 0
    walk.written = NULL
    walk.for_c = False
