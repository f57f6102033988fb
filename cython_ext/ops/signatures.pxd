cimport cython
from cpython.object cimport PyObject

from .checks cimport Check


@cython.final
cdef class Parameter:
    cdef str name
    cdef Check check
    cdef bint required
    cdef object default


@cython.final
cdef class Signature:
    cdef str name
    cdef tuple parameters
    cdef dict positions
    cdef Py_ssize_t positional  # how many of the parameters are not keyword-only
    cdef tuple keyword_only  # their names, or None
    cdef Check result  # or None
    cdef bint writes  # to a tensor among its arguments

    cdef list bind(self, PyObject **args, Py_ssize_t count, tuple keywords, PyObject **bound)
    cdef Py_ssize_t position_of(self, keyword) except -1
    cdef list written_tensors(self, PyObject **bound)
    cdef object fit_result(self, result)
