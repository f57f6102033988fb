"""DLPack, in both directions."""

cimport cython
from cpython.object cimport PyObject, PyTypeObject, Py_TYPE
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_New
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from ..interpreter cimport Visit
from .abi cimport SBO_READ_ONLY
from .entering cimport give_gil_back, take_gil

from ..errors import ArgumentTypeError
from .dtypes import dtype_numbered
from .errors import ExportError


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


cdef struct Exchange:  # the start of DLPackExchangeAPI
    uint32_t major, minor
    void *previous
    void *allocate
    int (*export)(object, Versioned **) except -1


cdef enum:
    READ_ONLY = 1  # Versioned.flags
    IS_COPIED = 2


cdef const char *VERSIONED = "dltensor_versioned"
cdef const char *LEGACY = "dltensor"


@cython.final
@cython.no_gc_clear
cdef class Tensor:
    """Memory that a C operator has returned. Any library's `from_dlpack` takes it, uncopied."""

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
        return tuple([self.tensor.shape[axis] for axis in range(self.tensor.ndim)])

    @property
    def strides(self):
        """In elements."""
        return tuple([self.tensor.strides[axis] for axis in range(self.tensor.ndim)])

    @property
    def dtype(self):
        dtype = self.tensor.dtype
        return dtype_numbered(dtype.code, dtype.bits, dtype.lanes)

    @property
    def readonly(self):
        return self.flags & SBO_READ_ONLY != 0

    def __dlpack_device__(self):
        return self.tensor.device_type, self.tensor.device_id

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """The stream is not used: an operator returns with its work on a device ordered."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise ExportError(f"{self!r} cannot be copied, or moved to another device")
        if max_version is not None and max_version[0] >= 1:
            return export_versioned(self)
        if self.readonly:
            raise ExportError(f"{self!r} is read-only, which DLPack before 1.0 cannot say")
        return export_legacy(self)

    def __array__(self, dtype=None, copy=None):
        import numpy  # which is the caller

        return numpy.array(numpy.from_dlpack(self), dtype=dtype, copy=copy)

    def __repr__(self):
        return f"<Tensor {self.dtype}{list(self.shape)}>"


cdef Tensor tensor_like(const sbo_tensor *tensor, uint32_t flags, base, framework):
    """The description has its strides."""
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
    return made


ctypedef void (*AssumingGil)(PyObject *) noexcept nogil


cdef void drop(PyObject *manager) noexcept:
    Py_XDECREF(manager)


cdef void end_export(void *export, PyObject *manager) noexcept nogil:
    """A consumer may call its deleter on any thread, even after the interpreter has gone."""
    cdef Visit visit
    free(export)
    if take_gil(&visit):
        (<AssumingGil><void *>drop)(manager)
        give_gil_back(&visit)


cdef void delete_versioned(Versioned *export) noexcept nogil:
    end_export(export, export.manager)


cdef void delete_legacy(Legacy *export) noexcept nogil:
    end_export(export, export.manager)


cdef void destroy_capsule(PyObject *capsule) noexcept:
    """A consumer renames the capsule when it takes the tensor over."""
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


cdef object export_versioned(Tensor tensor):
    cdef Versioned *export = <Versioned *>malloc(sizeof(Versioned))
    if export == NULL:
        raise MemoryError
    cdef uint64_t flags = READ_ONLY if tensor.flags & SBO_READ_ONLY else 0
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


cdef object capsule_from(value, exchange):
    cdef Versioned *versioned = NULL
    cdef const Exchange *table
    if exchange is not None:
        table = <Exchange *>PyCapsule_GetPointer(exchange, "dlpack_exchange_api")
        if table.major == 1:
            table.export(value, &versioned)
            return PyCapsule_New(versioned, VERSIONED, <CapsuleDestructor><void *>destroy_capsule)
    try:
        return value.__dlpack__(max_version=(1, 1), copy=False)
    except TypeError:  # the protocol's way to find a producer from before 1.0
        return value.__dlpack__()


cdef object borrow(value, exchange, const sbo_tensor **tensor, uint32_t *flags):
    """Gives what keeps the description and its memory valid.

    `exchange` is None, or the capsule of the producer's C functions, to use in place of
    `__dlpack__`. The tensor's capsule is left unconsumed, so that its destructor calls the deleter.
    """
    cdef Versioned *versioned
    if type(value) is Tensor:
        tensor[0] = &(<Tensor>value).tensor
        flags[0] = (<Tensor>value).flags
        return value
    capsule = capsule_from(value, exchange)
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
    tensor[0] = &versioned.tensor
    flags[0] = SBO_READ_ONLY if versioned.flags & READ_ONLY else 0
    return capsule
