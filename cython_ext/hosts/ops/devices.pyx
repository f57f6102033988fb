"""Which device a call's tensors are on. A device is its dispatch key and its index."""

from .signatures cimport is_plain_number
from .tensors cimport Tensor, framework_for, is_tensor

from switchboard._base.errors import ArgumentValueError

from .frameworks import NUMPY, TORCH


cdef object NUMPY_FRAMEWORK = NUMPY, TORCH_FRAMEWORK = TORCH

# By DLPack's number, with PyTorch's name where it has one. Pinned memory is the host's.
cdef dict KEYS = {
    1: "CPU", 2: "CUDA", 3: "CPU", 4: "OpenCL", 7: "Vulkan", 8: "MPS", 10: "HIP", 11: "CPU",
    12: "PrivateUse1", 13: "CUDA", 14: "XPU", 15: "WebGPU",
}
DEVICE_KEYS = frozenset([*KEYS.values(), "Meta"])
CPU = ("CPU", 0)


cdef tuple device_of(tensor):
    framework = None if type(tensor) is Tensor else framework_for(tensor)
    if framework is NUMPY_FRAMEWORK or framework is TORCH_FRAMEWORK and tensor.is_cpu:
        return CPU
    if framework is TORCH_FRAMEWORK and tensor.is_meta:  # which DLPack has no number for
        return "Meta", 0
    ask = getattr(tensor, "__dlpack_device__", None)
    if ask is None:  # only a library with devices needs it
        return CPU
    kind, index = ask()
    key = KEYS.get(kind) or f"Device{int(kind)}"
    return CPU if key == "CPU" else (key, index)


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
