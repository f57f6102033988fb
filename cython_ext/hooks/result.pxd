cimport cython


@cython.final
cdef class Result:
    cdef object value
    cdef readonly object exception
    cdef object traceback

    cpdef get_result(self)
