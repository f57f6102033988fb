from cpython.object cimport PyObject


cdef tuple common_device(str name, PyObject **args, Py_ssize_t count)
