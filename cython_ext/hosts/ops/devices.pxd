from cpython.object cimport PyObject


cdef bint is_plainly_on_cpu(PyObject **args, Py_ssize_t count) except -1
cdef tuple common_device(str name, PyObject **args, Py_ssize_t count)
