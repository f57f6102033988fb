"""This module imports and exports tensors by DLPack."""

cimport cython
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_New
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport int32_t, uint64_t, uint8_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy

from ...core.interpreter cimport PythonEntry
from ...platform.ndarray cimport ALIGNED, WRITEABLE, Ndarray
from .abi cimport SBO_CODE_COMPLEX, SBO_CPU, SBO_READ_ONLY, TENSOR_ALIGNMENT
from .scopes cimport give_gil_back, take_gil

from switchboard._base.errors import ArgumentTypeError

from .dtypes import dtype_numbered
from .errors import ExportError
from .frameworks import NUMPY, TORCH, by_type, framework_of
from .streams import wait_for_default_stream


cdef extern from "Python.h":
    PyObject *find_in_type "_PyType_Lookup"(PyTypeObject *, object name)
    # For a capsule that is being destroyed, and must not be counted again.
    bint is_named "PyCapsule_IsValid"(PyObject *, const char *)
    void *pointer_in "PyCapsule_GetPointer"(PyObject *, const char *)


cdef struct Versioned:  # DLManagedTensorVersioned
    uint32_t major, minor
    PyObject *manager
    void (*deleter)(Versioned *) noexcept nogil
    uint64_t flags
    sbo_tensor tensor


cdef struct Legacy:  # DLManagedTensor
    sbo_tensor tensor
    PyObject *manager
    void (*deleter)(Legacy *) noexcept nogil


cdef struct Exchange:  # DLPackExchangeAPI
    uint32_t major, minor
    void *previous
    void *allocate
    int (*export)(object, Versioned **) except -1
    void *adopt
    void *describe
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream) except -1


cdef enum:
    READ_ONLY = 1  # Versioned.flags
    IS_COPIED = 2
    PADDED = 4  # each element of less than a byte has a byte to itself

cdef enum:
    CUDA = 2  # device types
    CUDA_MANAGED = 13
    LEGACY_STREAM = 1  # CUDA's default stream, as `__dlpack__` takes it
    NO_WAITING = -1


cdef const char *VERSIONED = "dltensor_versioned"
cdef const char *LEGACY = "dltensor"
cdef const char *EXCHANGE = "dlpack_exchange_api"
cdef dict BY_TYPE = by_type
cdef object NUMPY_FRAMEWORK = NUMPY, TORCH_FRAMEWORK = TORCH
# By DLPack's number, with PyTorch's name where it has one. Pinned memory is the host's.
cdef dict KEYS = {
    1: "CPU", 2: "CUDA", 3: "CPU", 4: "OpenCL", 7: "Vulkan", 8: "MPS", 10: "HIP", 11: "CPU",
    12: "PrivateUse1", 13: "CUDA", 14: "XPU", 15: "WebGPU",
}
DEVICE_KEYS = frozenset([*KEYS.values(), "Meta"])
CPU = ("CPU", 0)
cdef dict DEFAULT_STREAMS = {"CUDA": LEGACY_STREAM, "HIP": 0}
cdef dict NUMPY_TYPES = {}  # for each of its dtypes that NumPy has exported: the code and the bits


@cython.final
@cython.no_gc_clear
cdef class Tensor:
    """A tensor is memory that a C operator has returned.

    Any library's `from_dlpack` takes it, uncopied.
    """

    def __init__(self):
        raise ArgumentTypeError("tensors come from C operators")

    def __dealloc__(self):
        free(self.sizes)
        if <void *>self.release == <void *>free:  # too quick to give the GIL up for
            free(self.context)
        elif self.release != NULL:
            with nogil:
                self.release(self.context)

    @property
    def shape(self):
        """This is the number of elements along each axis."""
        return tuple([self.tensor.shape[axis] for axis in range(self.tensor.ndim)])

    @property
    def strides(self):
        """This is the distance between neighbours along each axis, in elements."""
        return tuple([self.tensor.strides[axis] for axis in range(self.tensor.ndim)])

    @property
    def dtype(self):
        """This is the type of its elements, as a `DType`."""
        dtype = self.tensor.dtype
        return dtype_numbered(dtype.code, dtype.bits, dtype.lanes)

    @property
    def readonly(self):
        """This says whether its memory must not be written to."""
        return self.flags & SBO_READ_ONLY != 0

    def __dlpack_device__(self):
        return self.tensor.device_type, self.tensor.device_id

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """Export it. A consumer on a CUDA stream of its own first waits for the operator's work."""
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise ExportError(f"{self!r} cannot be copied to another device")
        check_origin(self)
        if is_on_cuda(&self.tensor) and stream not in (None, NO_WAITING, LEGACY_STREAM):
            wait_for_default_stream(self.tensor.device_id)
        cdef Tensor exported = copy_of(self) if copy else self
        if max_version is not None and max_version[0] >= 1:
            return export_versioned(exported, 0 if exported is self else IS_COPIED)
        if exported.readonly:
            raise ExportError(f"{self!r} is read-only, which DLPack before 1.0 cannot say")
        return export_legacy(exported)

    def __array__(self, dtype=None, copy=None):
        import numpy  # which is the caller

        shared = numpy.from_dlpack(self)
        if copy is None:  # which NumPy 1 does not take
            return numpy.asarray(shared, dtype)
        return numpy.array(shared, dtype, copy=copy)

    def _offset_in_origin(self):
        """Return its offset in elements, or None if PyTorch cannot describe it in `_origin`."""
        if self._origin is None or not lies_in(&self.tensor, self._origin):
            return None
        cdef int64_t bits = 8 * distance_into(&self.tensor, self._origin.untyped_storage())
        return None if bits % bits_of(&self.tensor) else bits // bits_of(&self.tensor)

    def __repr__(self):
        return f"<Tensor {self.dtype}{list(self.shape)}>"


cdef Tensor tensor_like(const sbo_tensor *tensor, uint32_t flags, base, framework):
    """Return a tensor with that description.

    The description has its strides. `base` is None, or an object and its keeper.
    """
    cdef Tensor made = Tensor.__new__(Tensor)
    cdef size_t size = tensor.ndim * sizeof(int64_t)
    made.sizes = <int64_t *>malloc(2 * size + 1)
    if made.sizes == NULL:
        raise MemoryError
    made.tensor = tensor[0]
    made.tensor.shape = <int64_t *>memcpy(made.sizes, tensor.shape, size)
    made.tensor.strides = <int64_t *>memcpy(made.sizes + tensor.ndim, tensor.strides, size)
    made.flags = flags
    made.base = base
    made.framework = framework
    if base is not None:
        made._origin = origin_of(tensor, base[0])
    return made


cdef object origin_of(const sbo_tensor *view, base):
    """Return PyTorch's tensor in which a view lies, or None.

    Holding one of PyTorch's tensors does not hold its memory, so a view must keep checking.
    """
    if type(base) is Tensor:
        origin = (<Tensor>base)._origin
    else:
        origin = TORCH.origin(base) if is_tensor(base) and framework_for(base) is TORCH else None
    return origin if origin is not None and lies_in(view, origin) else None


cdef int check_origin(Tensor view) except -1:
    if view._origin is not None and not lies_in(&view.tensor, view._origin):
        raise ExportError("the storage of the view's base has been freed or resized")
    return 0


cdef bint lies_in(const sbo_tensor *view, origin) except -1:
    if is_empty(view):
        return False
    storage = origin.untyped_storage()
    return fits(view, distance_into(view, storage), storage.nbytes())


cdef int64_t distance_into(const sbo_tensor *tensor, storage) except? -1:
    return <uintptr_t>tensor.data + tensor.byte_offset - <uintptr_t>storage.data_ptr()


cdef bint is_empty(const sbo_tensor *tensor) noexcept:
    cdef int axis
    for axis in range(tensor.ndim):
        if tensor.shape[axis] == 0:
            return True
    return False


cdef bint fits(const sbo_tensor *tensor, int64_t start, int64_t size) noexcept:
    """Return whether all the elements are within `size` bytes, if the first is at byte `start`."""
    cdef int64_t reach, lowest = 0, highest = 0, step = 1
    cdef int axis
    for axis in reversed(range(tensor.ndim)):
        reach = (tensor.shape[axis] - 1) * (tensor.strides[axis] if tensor.strides else step)
        lowest += min(reach, 0)
        highest += max(reach, 0)
        step *= tensor.shape[axis]
    return (start + (lowest * bits_of(tensor) >> 3) >= 0
            and start + ((highest + 1) * bits_of(tensor) + 7 >> 3) <= size)


cdef Tensor copy_of(Tensor source):
    """Return a copy that is writable, and in row-major order."""
    if source.tensor.device_type != SBO_CPU:
        raise ExportError(f"{source!r} cannot be copied, because it is not on the CPU")
    cdef Tensor made = tensor_like(&source.tensor, 0, None, None)
    cdef int64_t count = 1
    cdef int axis, ndim = source.tensor.ndim
    for axis in reversed(range(ndim)):
        made.sizes[ndim + axis] = count
        count *= made.sizes[axis]
    made.context = calloc(1, <uint64_t>(count * bits_of(&made.tensor)) // 8 + 1 + TENSOR_ALIGNMENT)
    if made.context == NULL:
        raise MemoryError(f"no memory for a copy of {source!r}")
    made.release = free
    made.tensor.data = <void *>((<uintptr_t>made.context | TENSOR_ALIGNMENT - 1) + 1)
    if count:
        with nogil:
            copy_axis(&source.tensor, 0, &made.tensor, 0, 0)
    return made


cdef inline int64_t bits_of(const sbo_tensor *tensor) noexcept nogil:
    """Return the bits of one element."""
    return tensor.dtype.bits * tensor.dtype.lanes


cdef void copy_axis(const sbo_tensor *source, int64_t start, const sbo_tensor *target, int64_t to,
                    int axis) noexcept nogil:
    """Copy the elements along this axis and the later ones.

    `start` and `to` count bits from the first element. The target is row-major, and zeroed.
    """
    cdef int64_t i, bits = bits_of(source)
    if axis == source.ndim:
        copy_bits(<uint8_t *>source.data, start, <uint8_t *>target.data, to, bits)
    elif axis == source.ndim - 1 and source.strides[axis] == 1:
        copy_bits(<uint8_t *>source.data, start, <uint8_t *>target.data, to,
                  bits * source.shape[axis])
    else:
        for i in range(source.shape[axis]):
            copy_axis(source, start + i * source.strides[axis] * bits,
                      target, to + i * target.strides[axis] * bits, axis + 1)


cdef inline void copy_bits(const uint8_t *source, int64_t start, uint8_t *target, int64_t to,
                           int64_t count) noexcept nogil:
    """Copy `count` bits.

    DLPack packs elements from the low bit of each byte up. `start` may be negative.
    """
    cdef int64_t i, whole = 0
    if (start | to) & 7 == 0:
        whole = count & ~7
        memcpy(target + (to >> 3), source + (start >> 3), whole >> 3)
    for i in range(whole, count):
        if source[(start + i) >> 3] >> ((start + i) & 7) & 1:
            target[(to + i) >> 3] |= 1 << ((to + i) & 7)


ctypedef void (*AssumingGil)(PyObject *) noexcept nogil


cdef void drop(PyObject *manager) noexcept:
    Py_XDECREF(manager)


cdef void end_export(void *export, PyObject *manager) noexcept nogil:
    """End an export.

    A consumer may call its deleter on any thread, even after the interpreter has gone.
    """
    cdef PythonEntry entry
    free(export)
    if take_gil(&entry):
        (<AssumingGil><void *>drop)(manager)
        give_gil_back(&entry)


cdef void delete_versioned(Versioned *export) noexcept nogil:
    end_export(export, export.manager)


cdef void delete_legacy(Legacy *export) noexcept nogil:
    end_export(export, export.manager)


cdef void destroy_capsule(PyObject *capsule) noexcept:
    """Call the deleter, unless the capsule was consumed.

    A consumer renames the capsule when it takes the tensor over.
    """
    cdef Versioned *versioned
    if is_named(capsule, VERSIONED):
        versioned = <Versioned *>pointer_in(capsule, VERSIONED)
        if versioned.deleter != NULL:
            versioned.deleter(versioned)
    elif is_named(capsule, LEGACY):
        delete_legacy(<Legacy *>pointer_in(capsule, LEGACY))


ctypedef void (*CapsuleDestructor)(object) noexcept


cdef object capsule_of(void *export, const char *name, Tensor manager):
    try:
        capsule = PyCapsule_New(export, name, <CapsuleDestructor><void *>destroy_capsule)
    except MemoryError:
        free(export)
        raise
    Py_INCREF(manager)
    return capsule


cdef object export_versioned(Tensor tensor, uint64_t flags):
    cdef Versioned *export = <Versioned *>malloc(sizeof(Versioned))
    if export == NULL:
        raise MemoryError
    if tensor.flags & SBO_READ_ONLY:
        flags |= READ_ONLY
    export[0] = Versioned(1, 1, <PyObject *>tensor, delete_versioned, flags, tensor.tensor)
    return capsule_of(export, VERSIONED, tensor)


cdef object export_legacy(Tensor tensor):
    cdef Legacy *export = <Legacy *>malloc(sizeof(Legacy))
    if export == NULL:
        raise MemoryError
    export[0] = Legacy(tensor.tensor, <PyObject *>tensor, delete_legacy)
    return capsule_of(export, LEGACY, tensor)


cdef bint is_tensor(value) noexcept:
    return find_in_type(Py_TYPE(value), "__dlpack__") != NULL


cdef object framework_for(tensor):
    if type(tensor) is Tensor:
        return (<Tensor>tensor).framework
    return BY_TYPE.get(type(tensor)) or framework_of(tensor)


cdef tuple device_of(tensor):
    """Return its device's dispatch key and index."""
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


cdef object capsule_from(value):
    """Return the value's DLPack capsule.

    Given the default stream, a library makes that wait for its own work on the tensor.
    """
    stream = DEFAULT_STREAMS.get(device_of(value)[0])
    options = {} if stream is None else {"stream": stream}
    try:
        return value.__dlpack__(max_version=(1, 1), copy=False, **options)
    except TypeError:  # the protocol's way to find a producer from before 1.0
        return value.__dlpack__(**options)


cdef inline bint is_on_cuda(const sbo_tensor *tensor) noexcept:
    return tensor.device_type == CUDA or tensor.device_type == CUDA_MANAGED


cdef const Exchange *exchange_of(value) except? NULL:
    """Return its library's table of DLPack's C functions, or NULL."""
    cdef PyObject *capsule = find_in_type(Py_TYPE(value), "__dlpack_c_exchange_api__")
    if capsule == NULL:
        return NULL
    cdef const Exchange *table = <Exchange *>PyCapsule_GetPointer(<object>capsule, EXCHANGE)
    return table if table.major == 1 else NULL


cdef bint is_unordered(value, const sbo_tensor *tensor) except -1:
    """Return whether its library's next work on it may overtake CUDA's default stream."""
    if not is_on_cuda(tensor) or type(value) is Tensor:
        return False
    cdef const Exchange *table = exchange_of(value)
    cdef void *stream = NULL
    if table == NULL:
        return True
    table.current_stream(tensor.device_type, tensor.device_id, &stream)
    return <uintptr_t>stream > LEGACY_STREAM


cdef bint read_ndarray(value, Description *room, uint32_t *flags) except -1:
    """Read what its `__dlpack__` would say, if NumPy has allocated the memory."""
    cdef const Ndarray *array = <Ndarray *>value
    cdef const Ndarray *owner = array
    if array.base != NULL and Py_TYPE(<object>array.base) == Py_TYPE(value):
        owner = <Ndarray *>array.base
    known = NUMPY_TYPES.get(<object>array.dtype)
    if (known is None or owner.base != NULL or array.ndim > LOCAL_AXES
            or not array.flags & ALIGNED):
        return False
    cdef uint32_t packed = known
    cdef int axis, size = (packed & 0xFF) // 8
    for axis in range(array.ndim):
        if array.strides[axis] % size:
            return False
        room.strides[axis] = array.strides[axis] // size
    room.tensor.data, room.tensor.byte_offset = array.data, 0
    room.tensor.device_type, room.tensor.device_id = SBO_CPU, 0
    room.tensor.dtype.code, room.tensor.dtype.bits = packed >> 8, packed & 0xFF
    room.tensor.dtype.lanes, room.tensor.ndim = 1, array.ndim
    room.tensor.shape, room.tensor.strides = <int64_t *>array.shape, room.strides
    flags[0] = 0 if array.flags & WRITEABLE else SBO_READ_ONLY
    return True


cdef object borrow_from_numpy(value, Description *room, const sbo_tensor **tensor, uint32_t *flags):
    cdef bint is_exact = type(value) in BY_TYPE
    if is_exact and read_ndarray(value, room, flags):
        tensor[0] = &room.tensor
        return value
    if not value.flags.aligned:
        raise ExportError("it is not aligned; use copy()")
    if not is_exact and hasattr(value, "mask"):
        raise ExportError("its mask would be lost; use filled()")
    capsule = read_capsule(capsule_from(value), tensor, flags)
    if is_exact:
        NUMPY_TYPES[value.dtype] = tensor[0].dtype.code << 8 | tensor[0].dtype.bits
    return capsule


cdef object borrow(value, framework, Description *room, const sbo_tensor **tensor, uint32_t *flags):
    """Return what keeps the memory valid, and give the description unless that is put in `room`.

    Refuses a tensor whose memory, which is all that DLPack shows, is not its value.
    """
    if type(value) is Tensor:
        check_origin(value)
        tensor[0] = &(<Tensor>value).tensor
        flags[0] = (<Tensor>value).flags
        return value
    if framework is NUMPY:
        return borrow_from_numpy(value, room, tensor, flags)
    if framework is TORCH:
        return borrow_from_torch(value, tensor, flags)
    return read_capsule(capsule_from(value), tensor, flags)


cdef object exchanged(value):
    """Return its capsule from DLPack's C table, or None.

    That is far quicker than `__dlpack__`, but has none of its checks or waits.
    """
    cdef const Exchange *table = exchange_of(value)
    if table == NULL or type(value) not in BY_TYPE or value.requires_grad:
        return None
    cdef Versioned *versioned = NULL
    try:
        table.export(value, &versioned)
    except (BufferError, RuntimeError):  # `__dlpack__` says better why
        return None
    capsule = PyCapsule_New(versioned, VERSIONED, <CapsuleDestructor><void *>destroy_capsule)
    return capsule if versioned.tensor.device_type == SBO_CPU else None


cdef object borrow_from_torch(value, const sbo_tensor **tensor, uint32_t *flags):
    if value.is_neg():
        raise ExportError("it has the negative bit set; use resolve_neg()")
    capsule = read_capsule(exchanged(value) or capsule_from(value), tensor, flags)
    cdef const sbo_tensor *found = tensor[0]
    if found.dtype.code == SBO_CODE_COMPLEX and value.is_conj():
        raise ExportError("it has the conjugate bit set; use resolve_conj()")
    if is_empty(found):
        return capsule
    # PyTorch exports the storage's address plus the offset, whatever has become of the storage.
    cdef int64_t start = <int64_t>value.storage_offset() * bits_of(found) // 8
    cdef int64_t size = value.untyped_storage().nbytes()
    if <uintptr_t>found.data + found.byte_offset == start:
        raise ExportError("it has elements, but no memory: its storage was freed, or never had any")
    if not fits(found, start, size):
        raise ExportError(f"it reaches past the end of its storage, which has {size} bytes")
    return capsule


cdef object read_capsule(capsule, const sbo_tensor **tensor, uint32_t *flags):
    """Read a capsule, and leave it unconsumed, so that its destructor calls the deleter."""
    cdef Versioned *versioned
    if PyCapsule_IsValid(capsule, LEGACY):
        tensor[0] = &(<Legacy *>PyCapsule_GetPointer(capsule, LEGACY)).tensor
        flags[0] = 0
        return capsule
    if not PyCapsule_IsValid(capsule, VERSIONED):
        raise ExportError("its __dlpack__ gave no DLPack capsule")
    versioned = <Versioned *>PyCapsule_GetPointer(capsule, VERSIONED)
    if versioned.major != 1:
        raise ExportError(f"it has DLPack version {versioned.major}, not 1")
    if versioned.flags & IS_COPIED:
        raise ExportError("its library made a copy")
    if versioned.flags & PADDED and versioned.tensor.dtype.bits % 8:
        raise ExportError("its elements are padded to whole bytes, and C takes only packed ones")
    if versioned.flags & ~<uint64_t>(READ_ONLY | IS_COPIED | PADDED):
        raise ExportError(f"it has flags that DLPack 1.3 lacks, among {versioned.flags:#x}")
    tensor[0] = &versioned.tensor
    flags[0] = SBO_READ_ONLY if versioned.flags & READ_ONLY else 0
    return capsule
