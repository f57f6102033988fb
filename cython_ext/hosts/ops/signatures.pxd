cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from .tensors cimport is_tensor


cdef enum Kind:
    ANY, NONE, BOOL, INT, FLOAT, SCALAR, STR, DTYPE, TENSOR, LIST, TUPLE, INSTANCE


@cython.final
cdef class Check:
    cdef Kind kind
    cdef str text
    cdef bint optional
    cdef bint written  # it is a tensor that the operator writes to, or has one among its items
    cdef tuple items  # of a list, one Check; of a tuple, one for each item
    cdef Py_ssize_t length  # of a list, or -1
    cdef str class_name
    cdef dict classes

    cdef object fit(self, value, Py_ssize_t *budget)
    cdef int count(self, value, Py_ssize_t *budget) except -1
    cdef object convert(self, value, Py_ssize_t *budget)
    cdef object fit_items(self, value, Py_ssize_t *budget)
    cdef Check item(self, Py_ssize_t index)
    cdef int find_written(self, value, list found) except -1


cdef int64_t as_int64(value) except? -1
cdef int spend(Py_ssize_t *budget, size_t items) except -1
cdef object plain_number(value)
cdef tuple snapshot(sequence)


cdef inline bint fits_as_it_is(Check check, value) noexcept:
    cdef Kind kind = check.kind
    cdef int overflow = 0
    if value is None:
        return check.optional or kind == NONE or kind == ANY
    if kind == TENSOR:
        return is_tensor(value)
    if kind == INT and type(value) is int:
        PyLong_AsLongLongAndOverflow(value, &overflow)
        return not overflow
    if kind == FLOAT:
        return type(value) is float
    if kind == BOOL:
        return value is True or value is False
    return kind == ANY or (kind == STR and isinstance(value, str))


cdef inline PyObject *if_written(Check check) noexcept:
    return <PyObject *>check if check.written else NULL


cdef inline bint is_plain_number(value) noexcept:
    return type(value) is int or type(value) is float or type(value) is bool


cdef inline bint is_plain_sequence(value) noexcept:
    return type(value) is list or type(value) is tuple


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
