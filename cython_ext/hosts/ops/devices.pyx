"""The one device that a call's tensors are on."""

from .signatures cimport is_plain_number
from .tensors cimport CPU, device_of, is_tensor

from switchboard._base.errors import ArgumentValueError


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
    """It visits each list once, since one may contain itself or be shared by many others."""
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
