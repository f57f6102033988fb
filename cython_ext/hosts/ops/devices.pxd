from cpython.object cimport PyObject


cdef tuple CPU


cdef tuple device_of(tensor)
cdef tuple common_device(str name, PyObject **args, Py_ssize_t count)
