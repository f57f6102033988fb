# How a NumPy array begins. NumPy's header inlines these into every extension, so they cannot move.
from cpython.object cimport PyObject


cdef extern from "Python.h":
    """
    typedef struct {
        PyObject_HEAD
        char *data;
        int ndim;
        Py_ssize_t *shape, *strides;
        PyObject *base, *dtype;
        int flags;
    } sb_ndarray;
    """
    ctypedef struct Ndarray "sb_ndarray":
        char *data
        int ndim
        Py_ssize_t *shape
        Py_ssize_t *strides  # in bytes
        PyObject *base
        PyObject *dtype
        int flags


cdef enum:
    ALIGNED = 0x100
    WRITEABLE = 0x400
