"""This module follows the lives of OpenCL's objects, and emits their resource events and frees.

A release is not a destruction. Buffers, and contexts from OpenCL 3.0 on, have destructor
callbacks. For the rest we count references ourselves, the program's and those of dependent
objects, because runtimes differ in what their own counts include. The counting goes on while the
source is detached, so that a buffer made then is still reported when it goes.
"""

from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport atoi, free
from libc.string cimport strncmp
from switchboard_api cimport (
    SB_DEVICE_CONTEXT_CREATED, SB_DEVICE_CONTEXT_DESTROYED, SB_DEVICE_FREE, SB_DEVICE_MODULE_LOADED,
    SB_DEVICE_MODULE_UNLOADED, sb_device_context, sb_device_memory, sb_device_module, sb_span,
)

from ...platform.machine cimport add64, load32, load64
from ..shared.calls cimport sb
from . cimport cl
from .additions cimport create_queue
from .annotations cimport forget
from .completions cimport completions_wanted
from .inventory cimport (
    BUFFER, CONTEXT, KERNEL, PROGRAM, QUEUE, SAMPLER, SHARED_MEMORY, Object, add_reference,
    copy_arguments, forget_arguments, insert, mark_built, owner_of, set_argument, take_away,
)
from .state cimport (
    CL_CONTEXT_DEVICES, CL_DEVICE_PLATFORM, CL_KERNEL_PROGRAM, CL_MEM_ASSOCIATED_MEMOBJECT,
    CL_MEM_CONTEXT, CL_MEM_SIZE, CL_PLATFORM_VERSION, RUNTIME, ask, ask_many, first_argument,
    if_connected, returned_handle, returned_status, state,
)


ctypedef void (*Destructor)(void *handle, void *user) noexcept nogil
ctypedef int32_t (*SetDestructor)(void *handle, Destructor, void *user) noexcept nogil

cdef uint64_t unset_user_events = 0  # atomic


cdef void emit_module(uint32_t callback, const Object *program) noexcept nogil:
    cdef sb_device_module module = [RUNTIME, program.facts.handle, program.facts.context]
    sb.emit(if_connected(state.device[callback]), &module)


cdef void emit_context(uint32_t callback, uint64_t handle) noexcept nogil:
    cdef sb_device_context context = [RUNTIME, handle]
    sb.emit(if_connected(state.device[callback]), &context)


cdef void created(int kind, uint64_t handle, uint64_t context, uint64_t parent) noexcept nogil:
    cdef Object item = Object(cl.sb_opencl_resource(handle, context, parent, 0), kind, 1, 0, 0, 0)
    if handle:
        insert(&item)
    if handle and kind != SAMPLER:
        sb.emit(if_connected(state.resources[kind]), &item.facts)


cdef void announce_end(const Object *item, sb_cl_call *freeing) noexcept nogil:
    cdef sb_device_memory memory = [
        RUNTIME, item.facts.handle, item.facts.bytes, item.facts.context,
    ]
    cdef sb_span span
    cdef int32_t status = 0
    if item.kind == CONTEXT:
        emit_context(SB_DEVICE_CONTEXT_DESTROYED, item.facts.handle)
    elif item.kind == KERNEL:
        forget_arguments(item.facts.handle)
    elif item.kind == PROGRAM and item.on_device:
        emit_module(SB_DEVICE_MODULE_UNLOADED, item)
    elif item.on_device:
        sb.enter(if_connected(state.device[<int>SB_DEVICE_FREE]), &memory, &span)
        if freeing != NULL:
            freeing.forward(freeing)
        sb.exit(&span, &status)
    if item.kind == PROGRAM:
        forget(item.facts.handle)
    if item.kind not in (SAMPLER, SHARED_MEMORY):
        sb.emit(if_connected(state.resources[item.kind + 1]), &item.facts)


cdef bint drop(uint64_t handle, int kind, bint destroyed, sb_cl_call *freeing) noexcept nogil:
    """Drop a reference, or with `destroyed` all of them, and return whether the object ended."""
    cdef Object gone
    cdef bint ends = take_away(handle, kind, destroyed, &gone)
    if ends:
        announce_end(&gone, freeing)
        if owner_of(&gone):
            drop(owner_of(&gone), PROGRAM if kind == KERNEL else CONTEXT, False, NULL)
    return ends


cdef void on_destruction(void *handle, void *kind) noexcept nogil:
    if not load32(&state.inert):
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
    sb.emit(if_connected(state.resources[<int>CONTEXT]), &item.facts)
    emit_context(SB_DEVICE_CONTEXT_CREATED, handle)


cdef void add_memory(sb_cl_call *call, bint allocated) noexcept nogil:
    """Add the cl_mem that the call has returned, unless that is NULL."""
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
    sb.emit(if_connected(state.resources[<int>BUFFER]), &item.facts)


cdef void add_shared_memory(uint64_t address, uint64_t size, uint64_t context) noexcept nogil:
    cdef Object item = Object(
        cl.sb_opencl_resource(address, context, 0, size), SHARED_MEMORY, 1, False, True, 0
    )
    if address and size:
        insert(&item)


cdef void built(uint64_t handle) noexcept nogil:
    cdef Object program
    if end_build(handle, True, &program):
        emit_module(SB_DEVICE_MODULE_LOADED, &program)


cdef void failed(uint64_t handle) noexcept nogil:
    cdef Object program
    end_build(handle, False, &program)


cdef bint end_build(uint64_t handle, bint has_code, Object *before) noexcept nogil:
    cdef int outcome = cl.SB_OPENCL_PROGRAM_BUILT if has_code else cl.SB_OPENCL_PROGRAM_FAILED
    if not mark_built(handle, has_code, before):
        return False
    if before.on_device:
        emit_module(SB_DEVICE_MODULE_UNLOADED, before)  # any new build ends the old code
    sb.emit(if_connected(state.resources[outcome]), &before.facts)
    return True


cdef void retain(sb_cl_call *call) noexcept nogil:
    call.forward(call)
    if returned_status(call) == 0:
        add_reference(first_argument(call))


cdef void release(sb_cl_call *call, int kind) noexcept nogil:
    """Emit before releasing, while the handle is valid and cannot have been given out again."""
    drop(first_argument(call), kind, False, NULL)
    call.forward(call)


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
    """Enqueue the free, and drop the memory unless the program's callback will call clSVMFree."""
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
                cl.SB_clRetainKernel, cl.SB_clRetainSampler):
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
        create_queue(call, completions_wanted())
        created(QUEUE, returned_handle(call), first_argument(call), 0)
    elif id in (cl.SB_clCreateProgramWithSource, cl.SB_clCreateProgramWithBinary,
                cl.SB_clCreateProgramWithIL, cl.SB_clCreateProgramWithBuiltInKernels):
        call.forward(call)
        forget(returned_handle(call))  # it may have been a queue's
        created(PROGRAM, returned_handle(call), first_argument(call), 0)
    elif id in (cl.SB_clCreateSampler, cl.SB_clCreateSamplerWithProperties):
        call.forward(call)
        created(SAMPLER, returned_handle(call), 0, 0)
    elif id == cl.SB_clReleaseSampler:
        release(call, SAMPLER)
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
    """Return whether a user event is unset, so that queued work may be waiting for the program."""
    return load64(&unset_user_events) != 0
