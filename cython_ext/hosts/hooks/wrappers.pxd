cimport cython

from .step cimport Step


@cython.final
cdef class Result:
    cdef object value
    cdef readonly object exception
    cdef object traceback

    cpdef get_result(self)


cpdef int start(Step step, generator) except -1
cpdef object finish(Step step, generator, result, error)
