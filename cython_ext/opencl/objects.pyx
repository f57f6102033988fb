"""The lives of OpenCL's objects, and the resource events and frees that come of them.

A release is not a destruction. Buffers, and contexts from OpenCL 3.0 on, have destructor
callbacks. For the rest we count references ourselves, the program's and those of dependent
objects, because runtimes differ in what their own counts include. The counting goes on while the
source is detached, so that a buffer made then is still reported when it goes.
"""

from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport atoi, free, malloc, realloc
from libc.string cimport strncmp
from switchboard_api cimport (
    SB_DEVICE_CONTEXT_CREATED, SB_DEVICE_CONTEXT_DESTROYED, SB_DEVICE_FREE,
    SB_DEVICE_MODULE_LOADED, SB_DEVICE_MODULE_UNLOADED, sb_device_context, sb_device_memory,
    sb_device_module,
)

from ..express cimport emit, enter, leave
from ..machine cimport (
    add64, load32, load64, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t,
    pthread_mutex_unlock, tdelete, tree_get, tsearch,
)
from ..structs cimport OpenSpan
from . cimport cl
from .arguments cimport copy_arguments, forget_arguments, set_argument
from .completions cimport create_queue
from .feed cimport (
    CL_CONTEXT_DEVICES, CL_DEVICE_PLATFORM, CL_KERNEL_PROGRAM, CL_MEM_ASSOCIATED_MEMOBJECT,
    CL_MEM_CONTEXT, CL_MEM_SIZE, CL_PLATFORM_VERSION, RUNTIME, ask, ask_many, feed, first_argument,
    forward_for_status, if_connected, returned_handle, returned_status,
)


cdef extern from "<search.h>" nogil:
    enum:
        postorder, leaf
    void twalk(const void *root, void *visit)


cdef enum:
    # A kind is the id of its `created` callback, and the next id is its `destroyed` one.
    CONTEXT = 0
    QUEUE = 2
    BUFFER = 4
    PROGRAM = 6
    KERNEL = 8
    SHARED_MEMORY = 100  # SVM, which has no resource events


cdef struct Object:
    cl.sb_opencl_resource facts
    int kind
    int references
    bint has_destructor  # so that references do not count
    bint on_device  # a buffer that owns its memory, or a program that has been built
    uint64_t serial  # tells it from a later object with the same handle


ctypedef int32_t (*Retain)(void *handle) noexcept nogil
ctypedef void (*Destructor)(void *handle, void *user) noexcept nogil
ctypedef int32_t (*SetDestructor)(void *handle, Destructor, void *user) noexcept nogil

cdef pthread_mutex_t mutex  # protects the tree; never held around an emit
cdef void *objects = NULL
cdef uint64_t serials = 0
cdef uint64_t unset_user_events = 0  # atomic
cdef Object *listed = NULL  # what a walk of the tree has found so far
cdef size_t listed_count = 0


cdef uint64_t end_of(const Object *item) noexcept nogil:
    return item.facts.handle + (item.facts.bytes if item.kind == SHARED_MEMORY else 1)


cdef int compare(const void *a, const void *b) noexcept nogil:
    """Shared memory equals any address inside it."""
    cdef const Object *first = <const Object *>a
    cdef const Object *second = <const Object *>b
    return (first.facts.handle >= end_of(second)) - (second.facts.handle >= end_of(first))


cdef Object *find(uint64_t handle) noexcept nogil:
    cdef Object key
    key.facts.handle = handle
    key.kind = CONTEXT
    return <Object *>tree_get(&key, &objects, compare)


cdef uint64_t owner_of(const Object *item) noexcept nogil:
    """The object that this one keeps alive."""
    if item.kind == KERNEL:
        return item.facts.parent
    return 0 if item.kind in (CONTEXT, SHARED_MEMORY) else item.facts.context


cdef void insert(Object *item) noexcept nogil:
    """Fills in a kernel's context."""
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


cdef void emit_module(uint32_t callback, const Object *program) noexcept nogil:
    cdef sb_device_module module = [RUNTIME, program.facts.handle, program.facts.context]
    emit(if_connected(feed.device[callback]), &module)


cdef void emit_context(uint32_t callback, uint64_t handle) noexcept nogil:
    cdef sb_device_context context = [RUNTIME, handle]
    emit(if_connected(feed.device[callback]), &context)


cdef void created(int kind, uint64_t handle, uint64_t context, uint64_t parent) noexcept nogil:
    cdef Object item = Object(cl.sb_opencl_resource(handle, context, parent, 0), kind, 1, 0, 0, 0)
    if handle:
        insert(&item)
        emit(if_connected(feed.resources[kind]), &item.facts)


cdef void announce_end(const Object *item, sb_cl_call *freeing) noexcept nogil:
    cdef sb_device_memory memory = [
        RUNTIME, item.facts.handle, item.facts.bytes, item.facts.context,
    ]
    cdef OpenSpan span
    cdef int32_t status = 0
    if item.kind == CONTEXT:
        emit_context(SB_DEVICE_CONTEXT_DESTROYED, item.facts.handle)
    elif item.kind == KERNEL:
        forget_arguments(item.facts.handle)
    elif item.kind == PROGRAM and item.on_device:
        emit_module(SB_DEVICE_MODULE_UNLOADED, item)
    elif item.on_device:
        enter(if_connected(feed.device[<int>SB_DEVICE_FREE]), &memory, &span)
        if freeing != NULL:
            freeing.forward(freeing)
        leave(&span, &status)
    if item.kind != SHARED_MEMORY:
        emit(if_connected(feed.resources[item.kind + 1]), &item.facts)


cdef bint drop(uint64_t handle, int kind, bint destroyed, sb_cl_call *freeing) noexcept nogil:
    """Drop a reference, or with `destroyed` all of them. True if that was the object's end."""
    cdef Object gone
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(handle)
    cdef bint ends = item != NULL and item.kind == kind and item.facts.handle == handle
    if ends and not destroyed:
        item.references -= 1
        ends = item.references == 0 and not item.has_destructor
    if ends:
        gone = item[0]
        tdelete(item, &objects, compare)
        free(item)
    pthread_mutex_unlock(&mutex)
    if ends:
        announce_end(&gone, freeing)
        if owner_of(&gone):
            drop(owner_of(&gone), PROGRAM if kind == KERNEL else CONTEXT, False, NULL)
    return ends


cdef void on_destruction(void *handle, void *kind) noexcept nogil:
    if not load32(&feed.inert):
        drop(<uint64_t>handle, <int><size_t>kind, True, NULL)


cdef bint set_destructor(sb_cl_call *call, uint32_t function, int kind) noexcept nogil:
    cdef SetDestructor setter = <SetDestructor>call.runtime[function]
    return setter != NULL and setter(
        <void *>returned_handle(call), on_destruction, <void *><size_t>kind
    ) == 0


cdef int major_version(void **runtime, uint64_t context) noexcept nogil:
    cdef uint64_t *devices = <uint64_t *>ask_many(
        runtime, cl.SB_clGetContextInfo, context, CL_CONTEXT_DEVICES
    )
    if devices == NULL:
        return 0
    cdef uint64_t platform = ask(runtime, cl.SB_clGetDeviceInfo, devices[0], CL_DEVICE_PLATFORM)
    cdef char *text = <char *>ask_many(
        runtime, cl.SB_clGetPlatformInfo, platform, CL_PLATFORM_VERSION
    )
    cdef int major = atoi(text + 7) if text != NULL and strncmp(text, "OpenCL ", 7) == 0 else 0
    free(devices)
    free(text)
    return major


cdef void add_context(sb_cl_call *call) noexcept nogil:
    cdef uint64_t handle = returned_handle(call)
    cdef Object item = Object(cl.sb_opencl_resource(handle, handle, 0, 0), CONTEXT, 1, 0, 0, 0)
    if not handle:
        return
    # An older vendor's table ends before this entry, and the loader would call past its end.
    if major_version(call.runtime, handle) >= 3:
        item.has_destructor = set_destructor(call, cl.SB_clSetContextDestructorCallback, CONTEXT)
    insert(&item)
    emit(if_connected(feed.resources[<int>CONTEXT]), &item.facts)
    emit_context(SB_DEVICE_CONTEXT_CREATED, handle)


cdef void add_memory(sb_cl_call *call, bint allocated) noexcept nogil:
    """After a call that has returned a cl_mem, or NULL."""
    cdef uint64_t handle = returned_handle(call)
    if not handle:
        return
    cdef Object item = Object(
        cl.sb_opencl_resource(
            handle, ask(call.runtime, cl.SB_clGetMemObjectInfo, handle, CL_MEM_CONTEXT),
            ask(call.runtime, cl.SB_clGetMemObjectInfo, handle, CL_MEM_ASSOCIATED_MEMOBJECT),
            ask(call.runtime, cl.SB_clGetMemObjectInfo, handle, CL_MEM_SIZE),
        ),
        BUFFER, 1, True, allocated, 0,
    )
    if set_destructor(call, cl.SB_clSetMemObjectDestructorCallback, BUFFER):
        insert(&item)
    emit(if_connected(feed.resources[<int>BUFFER]), &item.facts)


cdef void add_shared_memory(uint64_t address, uint64_t size, uint64_t context) noexcept nogil:
    cdef Object item = Object(
        cl.sb_opencl_resource(address, context, 0, size), SHARED_MEMORY, 1, False, True, 0
    )
    if address and size:
        insert(&item)


cdef bint is_shared_memory(const void *address) noexcept nogil:
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(<uint64_t>address)
    cdef bint found = item != NULL and item.kind == SHARED_MEMORY
    pthread_mutex_unlock(&mutex)
    return found


cdef void built(uint64_t handle) noexcept nogil:
    cdef Object before
    pthread_mutex_lock(&mutex)
    cdef Object *program = find(handle)
    if program != NULL:
        before = program[0]
        program.on_device = True
    pthread_mutex_unlock(&mutex)
    if program == NULL:
        return
    if before.on_device:
        emit_module(SB_DEVICE_MODULE_UNLOADED, &before)  # a new build replaces the code
    emit(if_connected(feed.resources[<int>cl.SB_OPENCL_PROGRAM_BUILT]), &before.facts)
    emit_module(SB_DEVICE_MODULE_LOADED, &before)


cdef void retain(sb_cl_call *call) noexcept nogil:
    call.forward(call)
    pthread_mutex_lock(&mutex)
    cdef Object *item = find(first_argument(call))
    if item != NULL and returned_status(call) == 0:
        item.references += 1
    pthread_mutex_unlock(&mutex)


cdef void release(sb_cl_call *call, int kind) noexcept nogil:
    """The event comes first, while the handle is valid and cannot have been given out again."""
    drop(first_argument(call), kind, False, NULL)
    call.forward(call)


cdef void link(sb_cl_call *call) noexcept nogil:
    """A failed link may still return a program, for the sake of its log."""
    cdef cl.LinkProgram *args = <cl.LinkProgram *>call.args
    cdef int32_t status = forward_for_status(call, &args.errcode_ret)
    created(PROGRAM, returned_handle(call), first_argument(call), 0)
    if status == 0:
        built(returned_handle(call))


cdef void add_kernels(sb_cl_call *call) noexcept nogil:
    cdef cl.CreateKernelsInProgram *args = <cl.CreateKernelsInProgram *>call.args
    cdef uint32_t *given = args.num_kernels_ret
    cdef uint32_t count = 0, i
    if given == NULL:
        args.num_kernels_ret = &count
    call.forward(call)
    if args.kernels != NULL and returned_status(call) == 0:
        for i in range(min(args.num_kernels_ret[0], args.num_kernels)):
            created(KERNEL, <uint64_t>args.kernels[i], 0, first_argument(call))
    args.num_kernels_ret = given


cdef void free_shared_memory_later(sb_cl_call *call) noexcept nogil:
    """With a callback, it is the program that frees the memory, through clSVMFree."""
    cdef cl.EnqueueSVMFree *args = <cl.EnqueueSVMFree *>call.args
    cdef uint32_t i
    call.forward(call)
    if returned_status(call) == 0 and args.pfn_free_func == NULL and args.svm_pointers != NULL:
        for i in range(args.num_svm_pointers):
            drop(<uint64_t>args.svm_pointers[i], SHARED_MEMORY, True, NULL)


cdef bint track(sb_cl_call *call) noexcept nogil:
    """Make the call if it bears on an object's life, and say whether it did."""
    cdef uint32_t id = call.id
    if id in (cl.SB_clSetKernelArg, cl.SB_clSetKernelArgSVMPointer):
        set_argument(call)
    elif id in (cl.SB_clRetainContext, cl.SB_clRetainCommandQueue, cl.SB_clRetainProgram,
                cl.SB_clRetainKernel):
        retain(call)
    elif id == cl.SB_clReleaseContext:
        release(call, CONTEXT)
    elif id == cl.SB_clReleaseCommandQueue:
        release(call, QUEUE)
    elif id == cl.SB_clReleaseProgram:
        release(call, PROGRAM)
    elif id == cl.SB_clReleaseKernel:
        release(call, KERNEL)
    elif id in (cl.SB_clCreateContext, cl.SB_clCreateContextFromType):
        call.forward(call)
        add_context(call)
    elif id in (cl.SB_clCreateCommandQueue, cl.SB_clCreateCommandQueueWithProperties):
        create_queue(call)
        created(QUEUE, returned_handle(call), first_argument(call), 0)
    elif id in (cl.SB_clCreateProgramWithSource, cl.SB_clCreateProgramWithBinary,
                cl.SB_clCreateProgramWithIL, cl.SB_clCreateProgramWithBuiltInKernels):
        call.forward(call)
        created(PROGRAM, returned_handle(call), first_argument(call), 0)
    elif id == cl.SB_clLinkProgram:
        link(call)
    elif id == cl.SB_clBuildProgram:
        call.forward(call)
        if returned_status(call) == 0:
            built(first_argument(call))
    elif id in (cl.SB_clCreateKernel, cl.SB_clCloneKernel):
        call.forward(call)
        if id == cl.SB_clCloneKernel:
            copy_arguments(first_argument(call), returned_handle(call))
        created(KERNEL, returned_handle(call), 0,
                ask(call.runtime, cl.SB_clGetKernelInfo, returned_handle(call), CL_KERNEL_PROGRAM))
    elif id == cl.SB_clCreateKernelsInProgram:
        add_kernels(call)
    elif id in (cl.SB_clCreateSubBuffer, cl.SB_clCreateFromGLBuffer, cl.SB_clCreateFromGLTexture,
                cl.SB_clCreateFromGLTexture2D, cl.SB_clCreateFromGLTexture3D,
                cl.SB_clCreateFromGLRenderbuffer, cl.SB_clCreateFromEGLImageKHR):
        call.forward(call)
        add_memory(call, False)
    elif id == cl.SB_clSVMFree:
        if not drop(<uint64_t>(<cl.SVMFree *>call.args).svm_pointer, SHARED_MEMORY, True, call):
            call.forward(call)
    elif id == cl.SB_clEnqueueSVMFree:
        free_shared_memory_later(call)
    elif id == cl.SB_clCreateUserEvent:
        call.forward(call)
        add64(&unset_user_events, returned_handle(call) != 0)
    elif id == cl.SB_clSetUserEventStatus:
        call.forward(call)
        add64(&unset_user_events, -(returned_status(call) == 0))
    else:
        return False
    return True


def has_unset_user_events():
    """If so, queued work may be waiting for the program."""
    return load64(&unset_user_events) != 0


def memory_at(uint64_t handle):
    """For a live cl_mem, or an address in shared memory: its start, size, context and serial
    number, and whether it is shared memory. Otherwise None.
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
    """Each allocation's address and size."""
    return all_of(SHARED_MEMORY, context, NULL)


def retain_queues_of(uint64_t context, uint64_t runtime):
    """The program's queues, for the caller to release."""
    cdef Retain retain = <Retain>(<void **>runtime)[<int>cl.SB_clRetainCommandQueue]
    return [handle for handle, _ in all_of(QUEUE, context, retain)]


pthread_mutex_init(&mutex, NULL)
