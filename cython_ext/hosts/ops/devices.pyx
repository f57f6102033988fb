"""This module finds the one device that a call's tensors are on."""

from cpython.dict cimport PyDict_GetItem

from .signatures cimport is_plain_number
from .tensors cimport CPU, device_of, is_tensor

from switchboard._base.errors import ArgumentValueError

from .frameworks import NUMPY, by_type


cdef extern from "Python.h":
    """
    /* Generic lookup would cost as much again as PyTorch's getter does. */
    static inline PyObject *sb_read_property(PyObject *owner, PyObject *name) {
        PyObject *found = _PyType_Lookup(Py_TYPE(owner), name);
        if (found == NULL || !Py_IS_TYPE(found, &PyGetSetDescr_Type))
            return PyObject_GetAttr(owner, name);
        PyGetSetDef *property = ((PyGetSetDescrObject *)found)->d_getset;
        return property->get(owner, property->closure);
    }
    """
    object read_property "sb_read_property"(PyObject *owner, name)


cdef dict BY_TYPE = by_type
cdef object NUMPY_FRAMEWORK = NUMPY


cdef inline tuple joined(str name, tuple device, tensor):
    cdef tuple found = device_of(tensor)
    if device is None or device is found or device == found:
        return found
    first, second = ["CPU" if each is CPU else f"{each[0]}:{each[1]}" for each in (device, found)]
    raise ArgumentValueError(
        f"{name}: its tensors are on two devices, {first} and {second}: move them to one, or "
        "choose an implementation with for_key()"
    )


cdef tuple joined_with_items(str name, tuple device, sequence):
    """Return the device that `device` and the sequence's tensors share.

    It visits each list once, since one may contain itself or be shared by many others.
    """
    cdef list waiting = [sequence]
    cdef dict seen = {id(sequence): sequence}
    while waiting:
        for item in waiting.pop():
            if is_plain_number(item):
                continue
            if is_tensor(item):
                device = joined(name, device, item)
            elif isinstance(item, (list, tuple)) and id(item) not in seen:
                seen[id(item)] = item
                waiting.append(item)
    return device


cdef bint is_plainly_on_cpu(PyObject **args, Py_ssize_t count) except -1:
    """Return True for the usual call: numbers, and NumPy's or PyTorch's own tensors on the CPU."""
    cdef PyObject *framework
    cdef Py_ssize_t i
    for i in range(count):
        if not is_plain_number(<object>args[i]):
            framework = PyDict_GetItem(BY_TYPE, type(<object>args[i]))  # entries never leave it
            if framework == NULL or (
                framework != <PyObject *>NUMPY_FRAMEWORK and not read_property(args[i], "is_cpu")
            ):
                return False
    return True


cdef tuple common_device(str name, PyObject **args, Py_ssize_t count):
    """Return the device of all the tensors among the arguments, or None if there is no tensor."""
    cdef tuple device = None
    cdef Py_ssize_t i
    for i in range(count):
        if is_plain_number(<object>args[i]):
            continue
        if is_tensor(<object>args[i]):
            device = joined(name, device, <object>args[i])
        elif isinstance(<object>args[i], (list, tuple)):
            device = joined_with_items(name, device, <object>args[i])
    return device
