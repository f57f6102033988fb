cimport cython
from cpython.ref cimport PyObject

from ...api.callback cimport Callback


@cython.final
cdef class Plan:  # immutable, so that a call needs no lock
    cdef readonly Callback callback
    cdef readonly tuple impls  # the last to be called comes first
    cdef readonly tuple wrappers, steps  # Steps, in calling order
    cdef readonly bint firstresult
    cdef readonly object monitor  # None, or what is called with the plan and the arguments
    cdef object report  # None, or what is told of isolated failures
    cdef object spans  # None, or what gives an implementation's callback and payload
    cdef object awaited  # None, or an async wrapper
    cdef tuple names  # all that the spec requires, and then the others that any step takes
    cdef Py_ssize_t required_count
    cdef dict defaults
    cdef tuple fallbacks  # for each name: its default, or ABSENT


cdef object call(Plan plan, PyObject **arguments, tuple keywords)
