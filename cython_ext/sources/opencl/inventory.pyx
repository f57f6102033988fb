"""The inventory has the live OpenCL objects by handle, and answers the tools' questions."""

from libc.stdint cimport int32_t, uint32_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcpy, memset

from ...platform.machine cimport (
    add64, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock,
)
from ...platform.memory cimport compare_keys, tdelete, tree_get, tsearch
from . cimport cl
from .state cimport returned_status


cdef extern from "<search.h>" nogil:
    enum:
        postorder, leaf
    void twalk(const void *root, void *entry)


ctypedef int32_t (*Retain)(void *handle) noexcept nogil

cdef pthread_mutex_t mutex  # protects the tree; never held around an emit
cdef void *objects = NULL
cdef uint64_t serials = 0
cdef Object *listed = NULL  # what a walk of the tree has found so far
cdef size_t listed_count = 0


cdef uint64_t end_of(const Object *item) noexcept nogil:
    return item.facts.handle + (item.facts.bytes if item.kind == SHARED_MEMORY else 1)


cdef int compare(const void *a, const void *b) noexcept nogil:
    """Order two objects by handle. Shared memory equals any address inside it."""
    cdef const Object *first = <const Object *>a
    cdef const Object *second = <const Object *>b
    return (first.facts.handle >= end_of(second)) - (second.facts.handle >= end_of(first))


cdef Object *find(uint64_t handle) noexcept nogil:
    cdef Object key
    key.facts.handle = handle
    key.kind = CONTEXT
    return <Object *>tree_get(&key, &objects, compare)


cdef uint64_t owner_of(const Object *item) noexcept nogil:
    """Return the object that this one keeps alive."""
    if item.kind == KERNEL:
        return item.facts.parent
    return 0 if item.kind in (CONTEXT, SHARED_MEMORY) else item.facts.context


cdef void insert(Object *item) noexcept nogil:
    """Store a copy of the object, and fill in a kernel's context."""
    cdef Object *stored = <Object *>malloc(sizeof(Object))
    if stored == NULL:
        return
    pthread_mutex_lock(&mutex)
    cdef Object *other = <Object *>tree_get(item, &objects, compare)
    while other != NULL:  # destroyed behind our back, through an extension function
        tdelete(other, &objects, compare)
        free(other)
        other = <Object *>tree_get(item, &objects, compare)
    other = find(owner_of(item))
    if other != NULL:
        other.references += 1
        item.facts.context = other.facts.context
    stored[0] = item[0]
    stored.serial = add64(&serials, 1)
    if tsearch(stored, &objects, compare) == NULL:
        free(stored)
    pthread_mutex_unlock(&mutex)


cdef void add_reference(uint64_t handle) noexcept nogil:
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(handle)
    if item != NULL:
        item.references += 1
    pthread_mutex_unlock(&mutex)


cdef bint take_away(uint64_t handle, int kind, bint destroyed, Object *gone) noexcept nogil:
    """Drop one reference, or with `destroyed` all of them.

    If none is left, move the object to `gone` and return True.
    """
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(handle)
    cdef bint ends = item != NULL and item.kind == kind and item.facts.handle == handle
    if ends and not destroyed:
        item.references -= 1
        ends = item.references == 0 and not item.has_destructor
    if ends:
        gone[0] = item[0]
        tdelete(item, &objects, compare)
        free(item)
    pthread_mutex_unlock(&mutex)
    return ends


cdef bint mark_built(uint64_t handle, bint has_code, Object *before) noexcept nogil:
    pthread_mutex_lock(&mutex)
    cdef Object *program = find(handle)
    if program != NULL:
        before[0] = program[0]
        program.on_device = has_code
    pthread_mutex_unlock(&mutex)
    return program != NULL


cdef bint is_shared_memory(const void *address) noexcept nogil:
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(<uint64_t>address)
    cdef bint found = item != NULL and item.kind == SHARED_MEMORY
    pthread_mutex_unlock(&mutex)
    return found


def memory_at(uint64_t handle):
    """Describe a live cl_mem or an address in shared memory, or return None for anything else.

    The answer is its start, size, context and serial number, and whether it is shared memory.
    """
    cdef Object copy
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(handle)
    if item != NULL:
        copy = item[0]
    pthread_mutex_unlock(&mutex)
    if item == NULL or copy.kind not in (BUFFER, SHARED_MEMORY):
        return None
    facts = copy.facts.handle, copy.facts.bytes, copy.facts.context, copy.serial
    return *facts, copy.kind == SHARED_MEMORY


def is_sampler_or_queue(uint64_t handle):
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(handle)
    cdef bint found = item != NULL and item.kind in (SAMPLER, QUEUE)
    pthread_mutex_unlock(&mutex)
    return found


cdef void list_object(const Object **node, int order, int _depth) noexcept nogil:
    global listed, listed_count
    cdef Object *more = NULL
    if order in (postorder, leaf) and node[0].kind in (QUEUE, SHARED_MEMORY):
        more = <Object *>realloc(listed, (listed_count + 1) * sizeof(Object))
    if more != NULL:
        more[listed_count] = node[0][0]
        listed, listed_count = more, listed_count + 1


cdef list all_of(int kind, uint64_t context, Retain retain):
    global listed, listed_count
    pthread_mutex_lock(&mutex)
    listed, listed_count = NULL, 0
    twalk(objects, <void *>list_object)
    cdef Object *found = listed
    cdef size_t count = 0, i
    for i in range(listed_count):
        if found[i].kind == kind and found[i].facts.context == context:
            found[count] = found[i]
            count += 1
            if retain != NULL:  # now, or its last release could come first; this cannot call back
                retain(<void *>found[i].facts.handle)
    pthread_mutex_unlock(&mutex)
    try:
        return [(found[i].facts.handle, found[i].facts.bytes) for i in range(count)]
    finally:
        free(found)


def shared_memory_of(uint64_t context):
    """Return the address and size of each of the context's shared allocations."""
    return all_of(SHARED_MEMORY, context, NULL)


def retain_queues_of(uint64_t context, uint64_t runtime):
    """Return the program's queues in that context, for the caller to release."""
    cdef Retain retain = <Retain>(<void **>runtime)[<int>cl.SB_clRetainCommandQueue]
    return [handle for handle, _ in all_of(QUEUE, context, retain)]


pthread_mutex_init(&mutex, NULL)


# ---- Each kernel's arguments. OpenCL never gives them back, and they may be set long before a tool
# starts, so they are always kept.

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


cdef pthread_mutex_t arguments_mutex  # protects the tree and all in it; nothing nests inside it
cdef void *kernels = NULL


cdef Kernel *find_kernel(uint64_t handle) noexcept nogil:
    return <Kernel *>tree_get(&handle, &kernels, compare_keys)


cdef Argument *place(uint64_t handle, uint32_t index) noexcept nogil:
    cdef Kernel *kernel = find_kernel(handle)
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
    pthread_mutex_lock(&arguments_mutex)
    store(<uint64_t>plain.kernel, plain.arg_index, given)  # both functions begin alike
    pthread_mutex_unlock(&arguments_mutex)


cdef void copy_arguments(uint64_t original, uint64_t clone) noexcept nogil:
    cdef uint32_t i
    pthread_mutex_lock(&arguments_mutex)
    cdef Kernel *kernel = find_kernel(original)
    for i in range(kernel.count if kernel != NULL and clone else 0):
        store(clone, i, kernel.arguments[i])
    pthread_mutex_unlock(&arguments_mutex)


cdef void forget_arguments(uint64_t handle) noexcept nogil:
    cdef uint32_t i
    pthread_mutex_lock(&arguments_mutex)
    cdef Kernel *kernel = find_kernel(handle)
    if kernel != NULL:
        tdelete(kernel, &kernels, compare_keys)
    pthread_mutex_unlock(&arguments_mutex)
    if kernel != NULL:
        for i in range(kernel.count):
            free(kernel.arguments[i].value)
        free(kernel.arguments)
        free(kernel)


def arguments_of(uintptr_t handle):
    """Return the form, size and bytes of each of a kernel's arguments.

    Call it only inside that kernel's launch, where OpenCL forbids other threads to change them.
    """
    cdef Argument argument
    cdef uint32_t i
    pthread_mutex_lock(&arguments_mutex)
    cdef Kernel *kernel = find_kernel(handle)
    pthread_mutex_unlock(&arguments_mutex)
    found = []
    for i in range(kernel.count if kernel != NULL else 0):
        argument = kernel.arguments[i]
        value = argument.value[:argument.size] if argument.value != NULL else b""
        found.append((argument.form, argument.size, value))
    return found


pthread_mutex_init(&arguments_mutex, NULL)
