"""This module turns OpenCL's calls into the `device` domain's operations."""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset
from switchboard_api cimport (
    SB_DEVICE_ALLOC, SB_DEVICE_COPY, SB_DEVICE_FILL, SB_DEVICE_LAUNCH, SB_DEVICE_SYNC,
    SB_NOT_KNOWN, sb_callback, sb_device_completed, sb_device_copy, sb_device_fill,
    sb_device_launch, sb_device_memory, sb_device_sync, sb_span, sb_span_clear,
    sb_span_correlation,
)

from ..shared.calls cimport CurrentCall, is_heard, sb, set_current_call
from . cimport cl
from .annotations cimport Bytes, annotate, append_annotation, forget
from .completions cimport completions_wanted, forward_and_time
from .inventory cimport is_shared_memory
from .objects cimport add_memory, add_shared_memory
from .state cimport (
    CL_IMAGE_ELEMENT_SIZE, CL_KERNEL_FUNCTION_NAME, CL_KERNEL_LOCAL_MEM_SIZE, CL_MEM_SIZE,
    CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, RUNTIME, GetInfo, ask, ask_many, first_argument,
    forward_for_status, if_connected, returned_handle, returned_status, state,
)


cdef struct ImageDescription:  # cl_image_desc
    uint32_t type
    size_t extents[6]
    uint32_t levels, samples
    void *buffer


cdef enum:
    CL_MEM_OBJECT_ALLOCATION_FAILURE = -4
    CL_MEM_COPY_HOST_PTR = 32
    CL_MAP_READ = 1
    CL_MAP_WRITE_INVALIDATE_REGION = 4

ctypedef int32_t (*GetWorkGroupInfo)(void *kernel, void *device, uint32_t, size_t, void *,
                                     size_t *) noexcept nogil


cdef inline sb_callback *device_cell(uint32_t callback) noexcept nogil:
    return if_connected(state.device[callback])


cdef void forward_in_span(sb_cl_call *call, sb_callback *cell, const void *payload) noexcept nogil:
    cdef sb_span span
    sb.enter(cell, payload, &span)
    call.forward(call)
    sb.exit(&span, call.result)


cdef bint is_wanted(uint32_t callback) noexcept nogil:
    return is_heard(device_cell(callback)) or (
        completions_wanted() and not sb.is_echo(state.device[callback])
    )


cdef void describe_command(sb_cl_call *call, uint64_t size,
                           sb_device_completed *facts) noexcept nogil:
    """Fill in the facts that launches, copies, fills and their completions all share."""
    memset(facts, 0, sizeof(sb_device_completed))
    facts.runtime, facts.bytes, facts.stream = RUNTIME, size, first_argument(call)
    facts.device = ask(call.runtime, cl.SB_clGetCommandQueueInfo, facts.stream, CL_QUEUE_DEVICE)
    facts.context = ask(call.runtime, cl.SB_clGetCommandQueueInfo, facts.stream, CL_QUEUE_CONTEXT)
    facts.external_id = sb.external_id()


cdef void enqueue_in_span(sb_cl_call *call, uint32_t callback, const void *payload,
                          const sb_device_completed *facts) noexcept nogil:
    cdef sb_span span
    cdef int32_t status
    cdef CurrentCall current = CurrentCall(call.id, call.args, call.runtime, facts.kernel, 0)
    cdef void *outer = set_current_call(&current)
    sb_span_clear(&span)
    sb.enter(device_cell(callback), payload, &span)
    if current.refusal:
        status = (<int32_t *>call.result)[0] = current.refusal
    else:
        status = forward_and_time(call, facts, sb_span_correlation(&span))
    if call.id in (cl.SB_clEnqueueMapBuffer, cl.SB_clEnqueueMapImage):
        (<sb_device_copy *>payload).destination = returned_handle(call)
    sb.exit(&span, &status)
    set_current_call(outer)


cdef void set_geometry(sb_device_launch *launch, const cl.NDRangeKernel *args) noexcept nogil:
    cdef uint32_t i
    launch.auto_block = args.local_work_size == NULL
    for i in range(min(args.work_dim, 3u)):
        if args.local_work_size != NULL:
            launch.block[i] = args.local_work_size[i]
        launch.grid[i] = args.global_work_size[i] if args.global_work_size != NULL else 0
        if launch.block[i] > 1:  # the last block may be a partial one
            launch.grid[i] = launch.grid[i] // launch.block[i] + (
                launch.grid[i] % launch.block[i] != 0
            )


cdef void launch(sb_cl_call *call) noexcept nogil:
    cdef sb_device_launch payload
    cdef sb_device_completed facts
    cdef char room[128]
    cdef char *name = NULL
    cdef int i
    memset(&payload, 0, sizeof(payload))
    payload.runtime = RUNTIME
    payload.kernel = "<native>"
    describe_command(call, 0, &facts)
    payload.stream, payload.external_id = facts.stream, facts.external_id
    payload.device, payload.context = facts.device, facts.context
    for i in range(3):
        payload.grid[i] = payload.block[i] = 1
    if call.id == cl.SB_clEnqueueNDRangeKernel:
        payload.function = <uint64_t>(<cl.NDRangeKernel *>call.args).kernel
        set_geometry(&payload, <cl.NDRangeKernel *>call.args)
    elif call.id == cl.SB_clEnqueueTask:
        payload.function = <uint64_t>(<cl.Task *>call.args).kernel
    if call.id != cl.SB_clEnqueueNativeKernel:
        payload.kernel = "<invalid>"
        name = room
        if (<GetInfo>call.runtime[<int>cl.SB_clGetKernelInfo])(
            <void *>payload.function, CL_KERNEL_FUNCTION_NAME, sizeof(room), room, NULL
        ):
            name = <char *>ask_many(
                call.runtime, cl.SB_clGetKernelInfo, payload.function, CL_KERNEL_FUNCTION_NAME
            )
    if name != NULL:
        payload.kernel = name
        (<GetWorkGroupInfo>call.runtime[<int>cl.SB_clGetKernelWorkGroupInfo])(
            <void *>payload.function, <void *>payload.device, CL_KERNEL_LOCAL_MEM_SIZE,
            sizeof(payload.shared), &payload.shared, NULL,
        )
    if is_heard(device_cell(SB_DEVICE_LAUNCH)):
        payload.index = sb.next_launch(state.device[<int>SB_DEVICE_LAUNCH])
    facts.kernel, facts.grid, facts.block = payload.kernel, payload.grid, payload.block
    enqueue_in_span(call, SB_DEVICE_LAUNCH, &payload, &facts)
    if name != room:
        free(name)


cdef uint64_t volume(const size_t *region) noexcept nogil:
    return region[0] * region[1] * region[2] if region != NULL else SB_NOT_KNOWN


cdef uint64_t image_bytes(sb_cl_call *call, void *image, const size_t *region) noexcept nogil:
    cdef uint64_t each = ask(
        call.runtime, cl.SB_clGetImageInfo, <uint64_t>image, CL_IMAGE_ELEMENT_SIZE
    )
    return volume(region) * each if each and region != NULL else SB_NOT_KNOWN


cdef void copy(sb_cl_call *call, const void *source, bint from_device, const void *destination,
               bint to_device, uint64_t size, uint32_t blocking) noexcept nogil:
    cdef sb_device_completed facts
    describe_command(call, size, &facts)
    cdef sb_device_copy payload = [
        RUNTIME, size, <uint64_t>source, <uint64_t>destination, facts.stream, from_device,
        to_device, blocking != 0, False, False, facts.device, facts.context, facts.external_id,
    ]
    enqueue_in_span(call, SB_DEVICE_COPY, &payload, &facts)


cdef void fill(sb_cl_call *call) noexcept nogil:
    cdef cl.FillBuffer *buffer = <cl.FillBuffer *>call.args
    cdef cl.FillImage *image = <cl.FillImage *>call.args
    cdef cl.SVMMemFill *shared = <cl.SVMMemFill *>call.args
    cdef sb_device_completed facts
    cdef void *destination
    cdef uint64_t size
    if call.id == cl.SB_clEnqueueFillBuffer:
        destination, size = buffer.buffer, buffer.size
    elif call.id == cl.SB_clEnqueueFillImage:
        destination, size = image.image, image_bytes(call, image.image, image.region)
    else:
        destination, size = shared.svm_ptr, shared.size
    describe_command(call, size, &facts)
    facts.fill = True
    cdef sb_device_fill payload = [
        RUNTIME, size, <uint64_t>destination, facts.stream, False, facts.device, facts.context,
        facts.external_id,
    ]
    enqueue_in_span(call, SB_DEVICE_FILL, &payload, &facts)


cdef bint copy_buffer(sb_cl_call *call) noexcept nogil:
    cdef cl.ReadBuffer *read = <cl.ReadBuffer *>call.args
    cdef cl.WriteBuffer *write = <cl.WriteBuffer *>call.args
    cdef cl.CopyBuffer *both = <cl.CopyBuffer *>call.args
    cdef cl.SVMMemcpy *shared = <cl.SVMMemcpy *>call.args
    if call.id == cl.SB_clEnqueueReadBuffer:
        copy(call, read.buffer, True, read.ptr, False, read.size, read.blocking_read)
    elif call.id == cl.SB_clEnqueueWriteBuffer:
        copy(call, write.ptr, False, write.buffer, True, write.size, write.blocking_write)
    elif call.id == cl.SB_clEnqueueCopyBuffer:
        copy(call, both.src_buffer, True, both.dst_buffer, True, both.size, False)
    elif call.id == cl.SB_clEnqueueSVMMemcpy:
        copy(call, shared.src_ptr, is_shared_memory(shared.src_ptr), shared.dst_ptr,
             is_shared_memory(shared.dst_ptr), shared.size, shared.blocking_copy)
    else:
        return False
    return True


cdef bint copy_rectangle(sb_cl_call *call) noexcept nogil:
    cdef cl.ReadBufferRect *read = <cl.ReadBufferRect *>call.args
    cdef cl.WriteBufferRect *write = <cl.WriteBufferRect *>call.args
    cdef cl.CopyBufferRect *both = <cl.CopyBufferRect *>call.args
    if call.id == cl.SB_clEnqueueReadBufferRect:
        copy(call, read.buffer, True, read.ptr, False, volume(read.region), read.blocking_read)
    elif call.id == cl.SB_clEnqueueWriteBufferRect:
        copy(call, write.ptr, False, write.buffer, True, volume(write.region), write.blocking_write)
    elif call.id == cl.SB_clEnqueueCopyBufferRect:
        copy(call, both.src_buffer, True, both.dst_buffer, True, volume(both.region), False)
    else:
        return False
    return True


cdef bint copy_image(sb_cl_call *call) noexcept nogil:
    cdef cl.ReadImage *read = <cl.ReadImage *>call.args
    cdef cl.WriteImage *write = <cl.WriteImage *>call.args
    cdef cl.CopyImage *both = <cl.CopyImage *>call.args
    cdef cl.CopyImageToBuffer *out = <cl.CopyImageToBuffer *>call.args
    cdef cl.CopyBufferToImage *into = <cl.CopyBufferToImage *>call.args
    if call.id == cl.SB_clEnqueueReadImage:
        copy(call, read.image, True, read.ptr, False,
             image_bytes(call, read.image, read.region), read.blocking_read)
    elif call.id == cl.SB_clEnqueueWriteImage:
        copy(call, write.ptr, False, write.image, True,
             image_bytes(call, write.image, write.region), write.blocking_write)
    elif call.id == cl.SB_clEnqueueCopyImage:
        copy(call, both.src_image, True, both.dst_image, True,
             image_bytes(call, both.src_image, both.region), False)
    elif call.id == cl.SB_clEnqueueCopyImageToBuffer:
        copy(call, out.src_image, True, out.dst_buffer, True,
             image_bytes(call, out.src_image, out.region), False)
    elif call.id == cl.SB_clEnqueueCopyBufferToImage:
        copy(call, into.src_buffer, True, into.dst_image, True,
             image_bytes(call, into.dst_image, into.region), False)
    else:
        return False
    return True


cdef inline uint64_t mapping_key(uint64_t address) noexcept nogil:
    """A mapping for writing is annotated with its size, under a key that is no object's handle."""
    return ~address


cdef void map_memory(sb_cl_call *call, const void *source, uint64_t size, uint64_t flags,
                     uint32_t blocking) noexcept nogil:
    """A map brings the contents to the host, unless the program says that it will replace them."""
    cdef bint is_shared = call.id == cl.SB_clEnqueueSVMMap
    if is_wanted(SB_DEVICE_COPY) and not flags & CL_MAP_WRITE_INVALIDATE_REGION:
        copy(call, source, True, source if is_shared else NULL, False, size, blocking)
    else:
        call.forward(call)
    cdef uint64_t address = returned_handle(call) if not is_shared else (
        <uint64_t>source if returned_status(call) == 0 else 0
    )
    if address and flags != CL_MAP_READ:
        annotate(mapping_key(address), &size, sizeof(size))
    elif address:
        forget(mapping_key(address))


cdef void unmap_memory(sb_cl_call *call, const void *address, const void *memory) noexcept nogil:
    """An unmap takes the contents back to the device, if they were mapped for writing."""
    cdef Bytes size = Bytes(NULL, 0)
    if is_wanted(SB_DEVICE_COPY) and append_annotation(mapping_key(<uint64_t>address), &size):
        copy(call, address, False, memory, True, (<uint64_t *>size.start)[0], False)
    else:
        call.forward(call)
    if returned_status(call) == 0:
        forget(mapping_key(<uint64_t>address))
    free(size.start)


cdef bint change_mapping(sb_cl_call *call) noexcept nogil:
    cdef cl.MapBuffer *buffer = <cl.MapBuffer *>call.args
    cdef cl.MapImage *image = <cl.MapImage *>call.args
    cdef cl.SVMMap *shared = <cl.SVMMap *>call.args
    cdef cl.Unmap *unmap = <cl.Unmap *>call.args
    cdef cl.SVMUnmap *unmap_shared = <cl.SVMUnmap *>call.args
    if call.id == cl.SB_clEnqueueMapBuffer:
        map_memory(call, buffer.buffer, buffer.size, buffer.map_flags, buffer.blocking_map)
    elif call.id == cl.SB_clEnqueueMapImage:
        map_memory(call, image.image, image_bytes(call, image.image, image.region),
                   image.map_flags, image.blocking_map)
    elif call.id == cl.SB_clEnqueueSVMMap:
        map_memory(call, shared.svm_ptr, shared.size, shared.flags, shared.blocking_map)
    elif call.id == cl.SB_clEnqueueUnmapMemObject:
        unmap_memory(call, unmap.mapped_ptr, unmap.memobj)
    elif call.id == cl.SB_clEnqueueSVMUnmap:
        unmap_memory(call, unmap_shared.svm_ptr, unmap_shared.svm_ptr)
    else:
        return False
    return True


cdef void allocate(sb_cl_call *call, uint64_t size, uint64_t flags, const void *contents,
                   int32_t **errcode_ret) noexcept nogil:
    """Make a call that allocates, inside the span of an alloc.

    The size of an image or a pipe is not known until the runtime has chosen it.
    With CL_MEM_COPY_HOST_PTR the call is also a copy, whose span lies inside that of the alloc.
    """
    cdef sb_device_memory payload = [RUNTIME, 0, size, first_argument(call)]
    cdef sb_device_copy filling = [
        RUNTIME, size, <uint64_t>contents, 0, 0, False, True, True, False, False, 0,
        payload.context, sb.external_id(),
    ]
    cdef sb_span span, copy_span
    cdef CurrentCall current = CurrentCall(call.id, call.args, call.runtime, NULL, 0)
    cdef void *outer = set_current_call(&current)
    cdef int32_t status = 0
    sb.enter(device_cell(SB_DEVICE_ALLOC), &payload, &span)
    sb.enter(device_cell(SB_DEVICE_COPY) if flags & CL_MEM_COPY_HOST_PTR else NULL, &filling,
             &copy_span)
    if call.id == cl.SB_clSVMAlloc:
        call.forward(call)
        add_shared_memory(returned_handle(call), size, payload.context)
        if not returned_handle(call):
            status = CL_MEM_OBJECT_ALLOCATION_FAILURE  # clSVMAlloc has no status of its own
    else:
        status = forward_for_status(call, errcode_ret)
        add_memory(call, True)
    payload.address = returned_handle(call)
    if payload.address and size == SB_NOT_KNOWN:
        payload.bytes = ask(call.runtime, cl.SB_clGetMemObjectInfo, payload.address, CL_MEM_SIZE)
    filling.destination, filling.bytes = payload.address, payload.bytes
    sb.exit(&copy_span, &status)
    sb.exit(&span, &status)
    set_current_call(outer)


cdef void create_image(sb_cl_call *call, const void *description, uint64_t flags, void *contents,
                       int32_t **errcode_ret) noexcept nogil:
    if description != NULL and (<const ImageDescription *>description).buffer != NULL:
        call.forward(call)
        add_memory(call, False)
    else:
        allocate(call, SB_NOT_KNOWN, flags, contents, errcode_ret)


cdef bint create_memory(sb_cl_call *call) noexcept nogil:
    cdef cl.CreateBuffer *buffer = <cl.CreateBuffer *>call.args
    cdef cl.CreateBufferWithProperties *buffer3 = <cl.CreateBufferWithProperties *>call.args
    cdef cl.CreateImage *image = <cl.CreateImage *>call.args
    cdef cl.CreateImageWithProperties *image3 = <cl.CreateImageWithProperties *>call.args
    cdef cl.CreateImage2D *flat = <cl.CreateImage2D *>call.args
    cdef cl.CreateImage3D *deep = <cl.CreateImage3D *>call.args
    if call.id == cl.SB_clCreateBuffer:
        allocate(call, buffer.size, buffer.flags, buffer.host_ptr, &buffer.errcode_ret)
    elif call.id == cl.SB_clCreateBufferWithProperties:
        allocate(call, buffer3.size, buffer3.flags, buffer3.host_ptr, &buffer3.errcode_ret)
    elif call.id == cl.SB_clCreateImage:
        create_image(call, image.image_desc, image.flags, image.host_ptr, &image.errcode_ret)
    elif call.id == cl.SB_clCreateImageWithProperties:
        create_image(call, image3.image_desc, image3.flags, image3.host_ptr, &image3.errcode_ret)
    elif call.id == cl.SB_clCreateImage2D:
        allocate(call, SB_NOT_KNOWN, flat.flags, flat.host_ptr, &flat.errcode_ret)
    elif call.id == cl.SB_clCreateImage3D:
        allocate(call, SB_NOT_KNOWN, deep.flags, deep.host_ptr, &deep.errcode_ret)
    elif call.id == cl.SB_clCreatePipe:
        allocate(call, SB_NOT_KNOWN, 0, NULL, &(<cl.CreatePipe *>call.args).errcode_ret)
    elif call.id == cl.SB_clSVMAlloc:
        allocate(call, (<cl.SVMAlloc *>call.args).size, 0, NULL, NULL)
    else:
        return False
    return True


cdef bint operate(sb_cl_call *call) noexcept nogil:
    """Make the call if it is one of `device`'s operations, and return whether it was made."""
    cdef sb_device_sync sync = [RUNTIME, 0]
    if call.id in (cl.SB_clEnqueueNDRangeKernel, cl.SB_clEnqueueTask, cl.SB_clEnqueueNativeKernel):
        if not is_wanted(SB_DEVICE_LAUNCH):
            return False
        launch(call)
    elif call.id in (
        cl.SB_clEnqueueFillBuffer, cl.SB_clEnqueueFillImage, cl.SB_clEnqueueSVMMemFill
    ):
        if not is_wanted(SB_DEVICE_FILL):
            return False
        fill(call)
    elif call.id in (cl.SB_clFinish, cl.SB_clWaitForEvents):
        if call.id == cl.SB_clFinish:
            sync.stream = first_argument(call)
        forward_in_span(call, device_cell(SB_DEVICE_SYNC), &sync)
    elif not (create_memory(call) or change_mapping(call)):
        return is_wanted(SB_DEVICE_COPY) and (
            copy_buffer(call) or copy_rectangle(call) or copy_image(call)
        )
    return True
