"""Each kernel's arguments. OpenCL never gives them back, and they may be set long before a tool
starts, so they are always kept.
"""

from libc.stdint cimport uint32_t, uintptr_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset

from ..keys cimport compare_keys
from ..machine cimport (
    pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock, tdelete,
    tree_get, tsearch,
)
from . cimport cl
from .feed cimport returned_status


cpdef enum Form:
    UNSET, BYTES, SIZE_ONLY, SHARED_POINTER


cdef struct Argument:
    Form form
    size_t size
    char *value


cdef struct Kernel:
    uint64_t handle
    uint32_t count
    Argument *arguments


cdef pthread_mutex_t mutex  # protects the tree and all in it; nothing nests inside it
cdef void *kernels = NULL


cdef Kernel *find(uint64_t handle) noexcept nogil:
    return <Kernel *>tree_get(&handle, &kernels, compare_keys)


cdef Argument *place(uint64_t handle, uint32_t index) noexcept nogil:
    cdef Kernel *kernel = find(handle)
    cdef Argument *more
    if kernel == NULL:
        kernel = <Kernel *>calloc(1, sizeof(Kernel))
        if kernel == NULL:
            return NULL
        kernel.handle = handle
        if tsearch(kernel, &kernels, compare_keys) == NULL:
            free(kernel)
            return NULL
    if index >= kernel.count:
        more = <Argument *>realloc(kernel.arguments, (index + 1) * sizeof(Argument))
        if more == NULL:
            return NULL
        memset(more + kernel.count, 0, (index + 1 - kernel.count) * sizeof(Argument))
        kernel.arguments, kernel.count = more, index + 1
    return &kernel.arguments[index]


cdef void store(uint64_t handle, uint32_t index, Argument given) noexcept nogil:
    cdef Argument *kept = place(handle, index)
    if kept == NULL:
        return
    if given.value == NULL or kept.value == NULL or kept.size != given.size:
        free(kept.value)
        kept.value = <char *>calloc(1, given.size) if given.value != NULL else NULL
    kept.form, kept.size = given.form, given.size
    if kept.value != NULL:
        memcpy(kept.value, given.value, given.size)
    elif given.value != NULL:
        kept.form = UNSET


cdef void set_argument(sb_cl_call *call) noexcept nogil:
    cdef cl.SetKernelArg *plain = <cl.SetKernelArg *>call.args
    cdef cl.SetKernelArgSVMPointer *shared = <cl.SetKernelArgSVMPointer *>call.args
    cdef Argument given
    call.forward(call)
    if returned_status(call) != 0:
        return
    if call.id == cl.SB_clSetKernelArgSVMPointer:
        given = Argument(SHARED_POINTER, sizeof(void *), <char *>&shared.arg_value)
    else:
        given = Argument(BYTES, plain.arg_size, <char *>plain.arg_value)
        if plain.arg_value == NULL:
            given.form = SIZE_ONLY
    pthread_mutex_lock(&mutex)
    store(<uint64_t>plain.kernel, plain.arg_index, given)  # both functions begin alike
    pthread_mutex_unlock(&mutex)


cdef void copy_arguments(uint64_t original, uint64_t clone) noexcept nogil:
    cdef uint32_t i
    pthread_mutex_lock(&mutex)
    cdef Kernel *kernel = find(original)
    for i in range(kernel.count if kernel != NULL and clone else 0):
        store(clone, i, kernel.arguments[i])
    pthread_mutex_unlock(&mutex)


cdef void forget_arguments(uint64_t handle) noexcept nogil:
    cdef uint32_t i
    pthread_mutex_lock(&mutex)
    cdef Kernel *kernel = find(handle)
    if kernel != NULL:
        tdelete(kernel, &kernels, compare_keys)
    pthread_mutex_unlock(&mutex)
    if kernel != NULL:
        for i in range(kernel.count):
            free(kernel.arguments[i].value)
        free(kernel.arguments)
        free(kernel)


def of(uintptr_t handle):
    """The form, size and bytes of each. Only inside that kernel's launch, where OpenCL forbids
    other threads to change them.
    """
    cdef Argument argument
    cdef uint32_t i
    pthread_mutex_lock(&mutex)
    cdef Kernel *kernel = find(handle)
    pthread_mutex_unlock(&mutex)
    found = []
    for i in range(kernel.count if kernel != NULL else 0):
        argument = kernel.arguments[i]
        value = argument.value[:argument.size] if argument.value != NULL else b""
        found.append((argument.form, argument.size, value))
    return found


pthread_mutex_init(&mutex, NULL)
