/* Written by cython_ext/sources/opencl/generate.py from the Khronos headers. Do not edit.
 *
 * FUNCTION(name, result type, VALUE or NOTHING, (parameters), (names), (members of *a))
 */
FUNCTION(clGetPlatformIDs, int32_t, VALUE,
    (uint32_t num_entries, void **platforms, uint32_t *num_platforms),
    (num_entries, platforms, num_platforms),
    (a->num_entries, a->platforms, a->num_platforms))
FUNCTION(clGetPlatformInfo, int32_t, VALUE,
    (void *platform, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (platform, param_name, param_value_size, param_value, param_value_size_ret),
    (a->platform, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clGetDeviceIDs, int32_t, VALUE,
    (void *platform, uint64_t device_type, uint32_t num_entries, void **devices, uint32_t
     *num_devices),
    (platform, device_type, num_entries, devices, num_devices),
    (a->platform, a->device_type, a->num_entries, a->devices, a->num_devices))
FUNCTION(clGetDeviceInfo, int32_t, VALUE,
    (void *device, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (device, param_name, param_value_size, param_value, param_value_size_ret),
    (a->device, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clCreateContext, void *, VALUE,
    (const int64_t *properties, uint32_t num_devices, void *const *devices, void *pfn_notify, void
     *user_data, int32_t *errcode_ret),
    (properties, num_devices, devices, pfn_notify, user_data, errcode_ret),
    (a->properties, a->num_devices, a->devices, a->pfn_notify, a->user_data, a->errcode_ret))
FUNCTION(clCreateContextFromType, void *, VALUE,
    (const int64_t *properties, uint64_t device_type, void *pfn_notify, void *user_data, int32_t
     *errcode_ret),
    (properties, device_type, pfn_notify, user_data, errcode_ret),
    (a->properties, a->device_type, a->pfn_notify, a->user_data, a->errcode_ret))
FUNCTION(clRetainContext, int32_t, VALUE,
    (void *context),
    (context),
    (a->context))
FUNCTION(clReleaseContext, int32_t, VALUE,
    (void *context),
    (context),
    (a->context))
FUNCTION(clGetContextInfo, int32_t, VALUE,
    (void *context, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (context, param_name, param_value_size, param_value, param_value_size_ret),
    (a->context, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clCreateCommandQueue, void *, VALUE,
    (void *context, void *device, uint64_t properties, int32_t *errcode_ret),
    (context, device, properties, errcode_ret),
    (a->context, a->device, a->properties, a->errcode_ret))
FUNCTION(clRetainCommandQueue, int32_t, VALUE,
    (void *command_queue),
    (command_queue),
    (a->command_queue))
FUNCTION(clReleaseCommandQueue, int32_t, VALUE,
    (void *command_queue),
    (command_queue),
    (a->command_queue))
FUNCTION(clGetCommandQueueInfo, int32_t, VALUE,
    (void *command_queue, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (command_queue, param_name, param_value_size, param_value, param_value_size_ret),
    (a->command_queue, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clSetCommandQueueProperty, int32_t, VALUE,
    (void *command_queue, uint64_t properties, uint32_t enable, uint64_t *old_properties),
    (command_queue, properties, enable, old_properties),
    (a->command_queue, a->properties, a->enable, a->old_properties))
FUNCTION(clCreateBuffer, void *, VALUE,
    (void *context, uint64_t flags, size_t size, void *host_ptr, int32_t *errcode_ret),
    (context, flags, size, host_ptr, errcode_ret),
    (a->context, a->flags, a->size, a->host_ptr, a->errcode_ret))
FUNCTION(clCreateImage2D, void *, VALUE,
    (void *context, uint64_t flags, const void *image_format, size_t image_width, size_t
     image_height, size_t image_row_pitch, void *host_ptr, int32_t *errcode_ret),
    (context, flags, image_format, image_width, image_height, image_row_pitch, host_ptr,
     errcode_ret),
    (a->context, a->flags, a->image_format, a->image_width, a->image_height, a->image_row_pitch,
     a->host_ptr, a->errcode_ret))
FUNCTION(clCreateImage3D, void *, VALUE,
    (void *context, uint64_t flags, const void *image_format, size_t image_width, size_t
     image_height, size_t image_depth, size_t image_row_pitch, size_t image_slice_pitch, void
     *host_ptr, int32_t *errcode_ret),
    (context, flags, image_format, image_width, image_height, image_depth, image_row_pitch,
     image_slice_pitch, host_ptr, errcode_ret),
    (a->context, a->flags, a->image_format, a->image_width, a->image_height, a->image_depth,
     a->image_row_pitch, a->image_slice_pitch, a->host_ptr, a->errcode_ret))
FUNCTION(clRetainMemObject, int32_t, VALUE,
    (void *memobj),
    (memobj),
    (a->memobj))
FUNCTION(clReleaseMemObject, int32_t, VALUE,
    (void *memobj),
    (memobj),
    (a->memobj))
FUNCTION(clGetSupportedImageFormats, int32_t, VALUE,
    (void *context, uint64_t flags, uint32_t image_type, uint32_t num_entries, void *image_formats,
     uint32_t *num_image_formats),
    (context, flags, image_type, num_entries, image_formats, num_image_formats),
    (a->context, a->flags, a->image_type, a->num_entries, a->image_formats, a->num_image_formats))
FUNCTION(clGetMemObjectInfo, int32_t, VALUE,
    (void *memobj, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (memobj, param_name, param_value_size, param_value, param_value_size_ret),
    (a->memobj, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clGetImageInfo, int32_t, VALUE,
    (void *image, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (image, param_name, param_value_size, param_value, param_value_size_ret),
    (a->image, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clCreateSampler, void *, VALUE,
    (void *context, uint32_t normalized_coords, uint32_t addressing_mode, uint32_t filter_mode,
     int32_t *errcode_ret),
    (context, normalized_coords, addressing_mode, filter_mode, errcode_ret),
    (a->context, a->normalized_coords, a->addressing_mode, a->filter_mode, a->errcode_ret))
FUNCTION(clRetainSampler, int32_t, VALUE,
    (void *sampler),
    (sampler),
    (a->sampler))
FUNCTION(clReleaseSampler, int32_t, VALUE,
    (void *sampler),
    (sampler),
    (a->sampler))
FUNCTION(clGetSamplerInfo, int32_t, VALUE,
    (void *sampler, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (sampler, param_name, param_value_size, param_value, param_value_size_ret),
    (a->sampler, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clCreateProgramWithSource, void *, VALUE,
    (void *context, uint32_t count, const char **strings, const size_t *lengths, int32_t
     *errcode_ret),
    (context, count, strings, lengths, errcode_ret),
    (a->context, a->count, a->strings, a->lengths, a->errcode_ret))
FUNCTION(clCreateProgramWithBinary, void *, VALUE,
    (void *context, uint32_t num_devices, void *const *device_list, const size_t *lengths, const
     uint8_t **binaries, int32_t *binary_status, int32_t *errcode_ret),
    (context, num_devices, device_list, lengths, binaries, binary_status, errcode_ret),
    (a->context, a->num_devices, a->device_list, a->lengths, a->binaries, a->binary_status,
     a->errcode_ret))
FUNCTION(clRetainProgram, int32_t, VALUE,
    (void *program),
    (program),
    (a->program))
FUNCTION(clReleaseProgram, int32_t, VALUE,
    (void *program),
    (program),
    (a->program))
FUNCTION(clBuildProgram, int32_t, VALUE,
    (void *program, uint32_t num_devices, void *const *device_list, const char *options, void
     *pfn_notify, void *user_data),
    (program, num_devices, device_list, options, pfn_notify, user_data),
    (a->program, a->num_devices, a->device_list, a->options, a->pfn_notify, a->user_data))
FUNCTION(clUnloadCompiler, int32_t, VALUE,
    (void),
    (0),
    ())
FUNCTION(clGetProgramInfo, int32_t, VALUE,
    (void *program, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (program, param_name, param_value_size, param_value, param_value_size_ret),
    (a->program, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clGetProgramBuildInfo, int32_t, VALUE,
    (void *program, void *device, uint32_t param_name, size_t param_value_size, void *param_value,
     size_t *param_value_size_ret),
    (program, device, param_name, param_value_size, param_value, param_value_size_ret),
    (a->program, a->device, a->param_name, a->param_value_size, a->param_value,
     a->param_value_size_ret))
FUNCTION(clCreateKernel, void *, VALUE,
    (void *program, const char *kernel_name, int32_t *errcode_ret),
    (program, kernel_name, errcode_ret),
    (a->program, a->kernel_name, a->errcode_ret))
FUNCTION(clCreateKernelsInProgram, int32_t, VALUE,
    (void *program, uint32_t num_kernels, void **kernels, uint32_t *num_kernels_ret),
    (program, num_kernels, kernels, num_kernels_ret),
    (a->program, a->num_kernels, a->kernels, a->num_kernels_ret))
FUNCTION(clRetainKernel, int32_t, VALUE,
    (void *kernel),
    (kernel),
    (a->kernel))
FUNCTION(clReleaseKernel, int32_t, VALUE,
    (void *kernel),
    (kernel),
    (a->kernel))
FUNCTION(clSetKernelArg, int32_t, VALUE,
    (void *kernel, uint32_t arg_index, size_t arg_size, const void *arg_value),
    (kernel, arg_index, arg_size, arg_value),
    (a->kernel, a->arg_index, a->arg_size, a->arg_value))
FUNCTION(clGetKernelInfo, int32_t, VALUE,
    (void *kernel, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (kernel, param_name, param_value_size, param_value, param_value_size_ret),
    (a->kernel, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clGetKernelWorkGroupInfo, int32_t, VALUE,
    (void *kernel, void *device, uint32_t param_name, size_t param_value_size, void *param_value,
     size_t *param_value_size_ret),
    (kernel, device, param_name, param_value_size, param_value, param_value_size_ret),
    (a->kernel, a->device, a->param_name, a->param_value_size, a->param_value,
     a->param_value_size_ret))
FUNCTION(clWaitForEvents, int32_t, VALUE,
    (uint32_t num_events, void *const *event_list),
    (num_events, event_list),
    (a->num_events, a->event_list))
FUNCTION(clGetEventInfo, int32_t, VALUE,
    (void *event, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (event, param_name, param_value_size, param_value, param_value_size_ret),
    (a->event, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clRetainEvent, int32_t, VALUE,
    (void *event),
    (event),
    (a->event))
FUNCTION(clReleaseEvent, int32_t, VALUE,
    (void *event),
    (event),
    (a->event))
FUNCTION(clGetEventProfilingInfo, int32_t, VALUE,
    (void *event, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (event, param_name, param_value_size, param_value, param_value_size_ret),
    (a->event, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clFlush, int32_t, VALUE,
    (void *command_queue),
    (command_queue),
    (a->command_queue))
FUNCTION(clFinish, int32_t, VALUE,
    (void *command_queue),
    (command_queue),
    (a->command_queue))
FUNCTION(clEnqueueReadBuffer, int32_t, VALUE,
    (void *command_queue, void *buffer, uint32_t blocking_read, size_t offset, size_t size, void
     *ptr, uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, buffer, blocking_read, offset, size, ptr, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->buffer, a->blocking_read, a->offset, a->size, a->ptr,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueWriteBuffer, int32_t, VALUE,
    (void *command_queue, void *buffer, uint32_t blocking_write, size_t offset, size_t size, const
     void *ptr, uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, buffer, blocking_write, offset, size, ptr, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->buffer, a->blocking_write, a->offset, a->size, a->ptr,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueCopyBuffer, int32_t, VALUE,
    (void *command_queue, void *src_buffer, void *dst_buffer, size_t src_offset, size_t dst_offset,
     size_t size, uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, src_buffer, dst_buffer, src_offset, dst_offset, size, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->src_buffer, a->dst_buffer, a->src_offset, a->dst_offset, a->size,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueReadImage, int32_t, VALUE,
    (void *command_queue, void *image, uint32_t blocking_read, const size_t *origin, const size_t
     *region, size_t row_pitch, size_t slice_pitch, void *ptr, uint32_t num_events_in_wait_list,
     void *const *event_wait_list, void **event),
    (command_queue, image, blocking_read, origin, region, row_pitch, slice_pitch, ptr,
     num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->image, a->blocking_read, a->origin, a->region, a->row_pitch,
     a->slice_pitch, a->ptr, a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueWriteImage, int32_t, VALUE,
    (void *command_queue, void *image, uint32_t blocking_write, const size_t *origin, const size_t
     *region, size_t input_row_pitch, size_t input_slice_pitch, const void *ptr, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, image, blocking_write, origin, region, input_row_pitch, input_slice_pitch, ptr,
     num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->image, a->blocking_write, a->origin, a->region, a->input_row_pitch,
     a->input_slice_pitch, a->ptr, a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueCopyImage, int32_t, VALUE,
    (void *command_queue, void *src_image, void *dst_image, const size_t *src_origin, const size_t
     *dst_origin, const size_t *region, uint32_t num_events_in_wait_list, void *const
     *event_wait_list, void **event),
    (command_queue, src_image, dst_image, src_origin, dst_origin, region, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->src_image, a->dst_image, a->src_origin, a->dst_origin, a->region,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueCopyImageToBuffer, int32_t, VALUE,
    (void *command_queue, void *src_image, void *dst_buffer, const size_t *src_origin, const size_t
     *region, size_t dst_offset, uint32_t num_events_in_wait_list, void *const *event_wait_list,
     void **event),
    (command_queue, src_image, dst_buffer, src_origin, region, dst_offset, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->src_image, a->dst_buffer, a->src_origin, a->region, a->dst_offset,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueCopyBufferToImage, int32_t, VALUE,
    (void *command_queue, void *src_buffer, void *dst_image, size_t src_offset, const size_t
     *dst_origin, const size_t *region, uint32_t num_events_in_wait_list, void *const
     *event_wait_list, void **event),
    (command_queue, src_buffer, dst_image, src_offset, dst_origin, region, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->src_buffer, a->dst_image, a->src_offset, a->dst_origin, a->region,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueMapBuffer, void *, VALUE,
    (void *command_queue, void *buffer, uint32_t blocking_map, uint64_t map_flags, size_t offset,
     size_t size, uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event,
     int32_t *errcode_ret),
    (command_queue, buffer, blocking_map, map_flags, offset, size, num_events_in_wait_list,
     event_wait_list, event, errcode_ret),
    (a->command_queue, a->buffer, a->blocking_map, a->map_flags, a->offset, a->size,
     a->num_events_in_wait_list, a->event_wait_list, a->event, a->errcode_ret))
FUNCTION(clEnqueueMapImage, void *, VALUE,
    (void *command_queue, void *image, uint32_t blocking_map, uint64_t map_flags, const size_t
     *origin, const size_t *region, size_t *image_row_pitch, size_t *image_slice_pitch, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event, int32_t *errcode_ret),
    (command_queue, image, blocking_map, map_flags, origin, region, image_row_pitch,
     image_slice_pitch, num_events_in_wait_list, event_wait_list, event, errcode_ret),
    (a->command_queue, a->image, a->blocking_map, a->map_flags, a->origin, a->region,
     a->image_row_pitch, a->image_slice_pitch, a->num_events_in_wait_list, a->event_wait_list,
     a->event, a->errcode_ret))
FUNCTION(clEnqueueUnmapMemObject, int32_t, VALUE,
    (void *command_queue, void *memobj, void *mapped_ptr, uint32_t num_events_in_wait_list, void
     *const *event_wait_list, void **event),
    (command_queue, memobj, mapped_ptr, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->memobj, a->mapped_ptr, a->num_events_in_wait_list, a->event_wait_list,
     a->event))
FUNCTION(clEnqueueNDRangeKernel, int32_t, VALUE,
    (void *command_queue, void *kernel, uint32_t work_dim, const size_t *global_work_offset, const
     size_t *global_work_size, const size_t *local_work_size, uint32_t num_events_in_wait_list, void
     *const *event_wait_list, void **event),
    (command_queue, kernel, work_dim, global_work_offset, global_work_size, local_work_size,
     num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->kernel, a->work_dim, a->global_work_offset, a->global_work_size,
     a->local_work_size, a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueTask, int32_t, VALUE,
    (void *command_queue, void *kernel, uint32_t num_events_in_wait_list, void *const
     *event_wait_list, void **event),
    (command_queue, kernel, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->kernel, a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueNativeKernel, int32_t, VALUE,
    (void *command_queue, void *user_func, void *args, size_t cb_args, uint32_t num_mem_objects,
     void *const *mem_list, const void **args_mem_loc, uint32_t num_events_in_wait_list, void *const
     *event_wait_list, void **event),
    (command_queue, user_func, args, cb_args, num_mem_objects, mem_list, args_mem_loc,
     num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->user_func, a->args, a->cb_args, a->num_mem_objects, a->mem_list,
     a->args_mem_loc, a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueMarker, int32_t, VALUE,
    (void *command_queue, void **event),
    (command_queue, event),
    (a->command_queue, a->event))
FUNCTION(clEnqueueWaitForEvents, int32_t, VALUE,
    (void *command_queue, uint32_t num_events, void *const *event_list),
    (command_queue, num_events, event_list),
    (a->command_queue, a->num_events, a->event_list))
FUNCTION(clEnqueueBarrier, int32_t, VALUE,
    (void *command_queue),
    (command_queue),
    (a->command_queue))
FUNCTION(clGetExtensionFunctionAddress, void *, VALUE,
    (const char *func_name),
    (func_name),
    (a->func_name))
FUNCTION(clCreateFromGLBuffer, void *, VALUE,
    (void *context, uint64_t flags, uint32_t bufobj, int32_t *errcode_ret),
    (context, flags, bufobj, errcode_ret),
    (a->context, a->flags, a->bufobj, a->errcode_ret))
FUNCTION(clCreateFromGLTexture2D, void *, VALUE,
    (void *context, uint64_t flags, uint32_t target, int32_t miplevel, uint32_t texture, int32_t
     *errcode_ret),
    (context, flags, target, miplevel, texture, errcode_ret),
    (a->context, a->flags, a->target, a->miplevel, a->texture, a->errcode_ret))
FUNCTION(clCreateFromGLTexture3D, void *, VALUE,
    (void *context, uint64_t flags, uint32_t target, int32_t miplevel, uint32_t texture, int32_t
     *errcode_ret),
    (context, flags, target, miplevel, texture, errcode_ret),
    (a->context, a->flags, a->target, a->miplevel, a->texture, a->errcode_ret))
FUNCTION(clCreateFromGLRenderbuffer, void *, VALUE,
    (void *context, uint64_t flags, uint32_t renderbuffer, int32_t *errcode_ret),
    (context, flags, renderbuffer, errcode_ret),
    (a->context, a->flags, a->renderbuffer, a->errcode_ret))
FUNCTION(clGetGLObjectInfo, int32_t, VALUE,
    (void *memobj, uint32_t *gl_object_type, uint32_t *gl_object_name),
    (memobj, gl_object_type, gl_object_name),
    (a->memobj, a->gl_object_type, a->gl_object_name))
FUNCTION(clGetGLTextureInfo, int32_t, VALUE,
    (void *memobj, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (memobj, param_name, param_value_size, param_value, param_value_size_ret),
    (a->memobj, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clEnqueueAcquireGLObjects, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clEnqueueReleaseGLObjects, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clGetGLContextInfoKHR, int32_t, VALUE,
    (const int64_t *properties, uint32_t param_name, size_t param_value_size, void *param_value,
     size_t *param_value_size_ret),
    (properties, param_name, param_value_size, param_value, param_value_size_ret),
    (a->properties, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clGetDeviceIDsFromD3D10KHR, int32_t, VALUE,
    (void *platform, uint32_t d3d_device_source, void *d3d_object, uint32_t d3d_device_set, uint32_t
     num_entries, void **devices, uint32_t *num_devices),
    (platform, d3d_device_source, d3d_object, d3d_device_set, num_entries, devices, num_devices),
    (a->platform, a->d3d_device_source, a->d3d_object, a->d3d_device_set, a->num_entries,
     a->devices, a->num_devices))
FUNCTION(clCreateFromD3D10BufferKHR, void *, VALUE,
    (void *context, uint64_t flags, void *resource, int32_t *errcode_ret),
    (context, flags, resource, errcode_ret),
    (a->context, a->flags, a->resource, a->errcode_ret))
FUNCTION(clCreateFromD3D10Texture2DKHR, void *, VALUE,
    (void *context, uint64_t flags, void *resource, uint32_t subresource, int32_t *errcode_ret),
    (context, flags, resource, subresource, errcode_ret),
    (a->context, a->flags, a->resource, a->subresource, a->errcode_ret))
FUNCTION(clCreateFromD3D10Texture3DKHR, void *, VALUE,
    (void *context, uint64_t flags, void *resource, uint32_t subresource, int32_t *errcode_ret),
    (context, flags, resource, subresource, errcode_ret),
    (a->context, a->flags, a->resource, a->subresource, a->errcode_ret))
FUNCTION(clEnqueueAcquireD3D10ObjectsKHR, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clEnqueueReleaseD3D10ObjectsKHR, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clSetEventCallback, int32_t, VALUE,
    (void *event, int32_t command_exec_callback_type, void *pfn_notify, void *user_data),
    (event, command_exec_callback_type, pfn_notify, user_data),
    (a->event, a->command_exec_callback_type, a->pfn_notify, a->user_data))
FUNCTION(clCreateSubBuffer, void *, VALUE,
    (void *buffer, uint64_t flags, uint32_t buffer_create_type, const void *buffer_create_info,
     int32_t *errcode_ret),
    (buffer, flags, buffer_create_type, buffer_create_info, errcode_ret),
    (a->buffer, a->flags, a->buffer_create_type, a->buffer_create_info, a->errcode_ret))
FUNCTION(clSetMemObjectDestructorCallback, int32_t, VALUE,
    (void *memobj, void *pfn_notify, void *user_data),
    (memobj, pfn_notify, user_data),
    (a->memobj, a->pfn_notify, a->user_data))
FUNCTION(clCreateUserEvent, void *, VALUE,
    (void *context, int32_t *errcode_ret),
    (context, errcode_ret),
    (a->context, a->errcode_ret))
FUNCTION(clSetUserEventStatus, int32_t, VALUE,
    (void *event, int32_t execution_status),
    (event, execution_status),
    (a->event, a->execution_status))
FUNCTION(clEnqueueReadBufferRect, int32_t, VALUE,
    (void *command_queue, void *buffer, uint32_t blocking_read, const size_t *buffer_origin, const
     size_t *host_origin, const size_t *region, size_t buffer_row_pitch, size_t buffer_slice_pitch,
     size_t host_row_pitch, size_t host_slice_pitch, void *ptr, uint32_t num_events_in_wait_list,
     void *const *event_wait_list, void **event),
    (command_queue, buffer, blocking_read, buffer_origin, host_origin, region, buffer_row_pitch,
     buffer_slice_pitch, host_row_pitch, host_slice_pitch, ptr, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->buffer, a->blocking_read, a->buffer_origin, a->host_origin, a->region,
     a->buffer_row_pitch, a->buffer_slice_pitch, a->host_row_pitch, a->host_slice_pitch, a->ptr,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueWriteBufferRect, int32_t, VALUE,
    (void *command_queue, void *buffer, uint32_t blocking_write, const size_t *buffer_origin, const
     size_t *host_origin, const size_t *region, size_t buffer_row_pitch, size_t buffer_slice_pitch,
     size_t host_row_pitch, size_t host_slice_pitch, const void *ptr, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, buffer, blocking_write, buffer_origin, host_origin, region, buffer_row_pitch,
     buffer_slice_pitch, host_row_pitch, host_slice_pitch, ptr, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->buffer, a->blocking_write, a->buffer_origin, a->host_origin, a->region,
     a->buffer_row_pitch, a->buffer_slice_pitch, a->host_row_pitch, a->host_slice_pitch, a->ptr,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueCopyBufferRect, int32_t, VALUE,
    (void *command_queue, void *src_buffer, void *dst_buffer, const size_t *src_origin, const size_t
     *dst_origin, const size_t *region, size_t src_row_pitch, size_t src_slice_pitch, size_t
     dst_row_pitch, size_t dst_slice_pitch, uint32_t num_events_in_wait_list, void *const
     *event_wait_list, void **event),
    (command_queue, src_buffer, dst_buffer, src_origin, dst_origin, region, src_row_pitch,
     src_slice_pitch, dst_row_pitch, dst_slice_pitch, num_events_in_wait_list, event_wait_list,
     event),
    (a->command_queue, a->src_buffer, a->dst_buffer, a->src_origin, a->dst_origin, a->region,
     a->src_row_pitch, a->src_slice_pitch, a->dst_row_pitch, a->dst_slice_pitch,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clCreateSubDevicesEXT, int32_t, VALUE,
    (void *in_device, const uint64_t *properties, uint32_t num_entries, void **out_devices, uint32_t
     *num_devices),
    (in_device, properties, num_entries, out_devices, num_devices),
    (a->in_device, a->properties, a->num_entries, a->out_devices, a->num_devices))
FUNCTION(clRetainDeviceEXT, int32_t, VALUE,
    (void *device),
    (device),
    (a->device))
FUNCTION(clReleaseDeviceEXT, int32_t, VALUE,
    (void *device),
    (device),
    (a->device))
FUNCTION(clCreateEventFromGLsyncKHR, void *, VALUE,
    (void *context, void *sync, int32_t *errcode_ret),
    (context, sync, errcode_ret),
    (a->context, a->sync, a->errcode_ret))
FUNCTION(clCreateSubDevices, int32_t, VALUE,
    (void *in_device, const int64_t *properties, uint32_t num_devices, void **out_devices, uint32_t
     *num_devices_ret),
    (in_device, properties, num_devices, out_devices, num_devices_ret),
    (a->in_device, a->properties, a->num_devices, a->out_devices, a->num_devices_ret))
FUNCTION(clRetainDevice, int32_t, VALUE,
    (void *device),
    (device),
    (a->device))
FUNCTION(clReleaseDevice, int32_t, VALUE,
    (void *device),
    (device),
    (a->device))
FUNCTION(clCreateImage, void *, VALUE,
    (void *context, uint64_t flags, const void *image_format, const void *image_desc, void
     *host_ptr, int32_t *errcode_ret),
    (context, flags, image_format, image_desc, host_ptr, errcode_ret),
    (a->context, a->flags, a->image_format, a->image_desc, a->host_ptr, a->errcode_ret))
FUNCTION(clCreateProgramWithBuiltInKernels, void *, VALUE,
    (void *context, uint32_t num_devices, void *const *device_list, const char *kernel_names,
     int32_t *errcode_ret),
    (context, num_devices, device_list, kernel_names, errcode_ret),
    (a->context, a->num_devices, a->device_list, a->kernel_names, a->errcode_ret))
FUNCTION(clCompileProgram, int32_t, VALUE,
    (void *program, uint32_t num_devices, void *const *device_list, const char *options, uint32_t
     num_input_headers, void *const *input_headers, const char **header_include_names, void
     *pfn_notify, void *user_data),
    (program, num_devices, device_list, options, num_input_headers, input_headers,
     header_include_names, pfn_notify, user_data),
    (a->program, a->num_devices, a->device_list, a->options, a->num_input_headers, a->input_headers,
     a->header_include_names, a->pfn_notify, a->user_data))
FUNCTION(clLinkProgram, void *, VALUE,
    (void *context, uint32_t num_devices, void *const *device_list, const char *options, uint32_t
     num_input_programs, void *const *input_programs, void *pfn_notify, void *user_data, int32_t
     *errcode_ret),
    (context, num_devices, device_list, options, num_input_programs, input_programs, pfn_notify,
     user_data, errcode_ret),
    (a->context, a->num_devices, a->device_list, a->options, a->num_input_programs,
     a->input_programs, a->pfn_notify, a->user_data, a->errcode_ret))
FUNCTION(clUnloadPlatformCompiler, int32_t, VALUE,
    (void *platform),
    (platform),
    (a->platform))
FUNCTION(clGetKernelArgInfo, int32_t, VALUE,
    (void *kernel, uint32_t arg_index, uint32_t param_name, size_t param_value_size, void
     *param_value, size_t *param_value_size_ret),
    (kernel, arg_index, param_name, param_value_size, param_value, param_value_size_ret),
    (a->kernel, a->arg_index, a->param_name, a->param_value_size, a->param_value,
     a->param_value_size_ret))
FUNCTION(clEnqueueFillBuffer, int32_t, VALUE,
    (void *command_queue, void *buffer, const void *pattern, size_t pattern_size, size_t offset,
     size_t size, uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, buffer, pattern, pattern_size, offset, size, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->buffer, a->pattern, a->pattern_size, a->offset, a->size,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueFillImage, int32_t, VALUE,
    (void *command_queue, void *image, const void *fill_color, const size_t *origin, const size_t
     *region, uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, image, fill_color, origin, region, num_events_in_wait_list, event_wait_list,
     event),
    (a->command_queue, a->image, a->fill_color, a->origin, a->region, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clEnqueueMigrateMemObjects, int32_t, VALUE,
    (void *command_queue, uint32_t num_mem_objects, void *const *mem_objects, uint64_t flags,
     uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_mem_objects, mem_objects, flags, num_events_in_wait_list, event_wait_list,
     event),
    (a->command_queue, a->num_mem_objects, a->mem_objects, a->flags, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clEnqueueMarkerWithWaitList, int32_t, VALUE,
    (void *command_queue, uint32_t num_events_in_wait_list, void *const *event_wait_list, void
     **event),
    (command_queue, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueBarrierWithWaitList, int32_t, VALUE,
    (void *command_queue, uint32_t num_events_in_wait_list, void *const *event_wait_list, void
     **event),
    (command_queue, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clGetExtensionFunctionAddressForPlatform, void *, VALUE,
    (void *platform, const char *func_name),
    (platform, func_name),
    (a->platform, a->func_name))
FUNCTION(clCreateFromGLTexture, void *, VALUE,
    (void *context, uint64_t flags, uint32_t target, int32_t miplevel, uint32_t texture, int32_t
     *errcode_ret),
    (context, flags, target, miplevel, texture, errcode_ret),
    (a->context, a->flags, a->target, a->miplevel, a->texture, a->errcode_ret))
FUNCTION(clGetDeviceIDsFromD3D11KHR, int32_t, VALUE,
    (void *platform, uint32_t d3d_device_source, void *d3d_object, uint32_t d3d_device_set, uint32_t
     num_entries, void **devices, uint32_t *num_devices),
    (platform, d3d_device_source, d3d_object, d3d_device_set, num_entries, devices, num_devices),
    (a->platform, a->d3d_device_source, a->d3d_object, a->d3d_device_set, a->num_entries,
     a->devices, a->num_devices))
FUNCTION(clCreateFromD3D11BufferKHR, void *, VALUE,
    (void *context, uint64_t flags, void *resource, int32_t *errcode_ret),
    (context, flags, resource, errcode_ret),
    (a->context, a->flags, a->resource, a->errcode_ret))
FUNCTION(clCreateFromD3D11Texture2DKHR, void *, VALUE,
    (void *context, uint64_t flags, void *resource, uint32_t subresource, int32_t *errcode_ret),
    (context, flags, resource, subresource, errcode_ret),
    (a->context, a->flags, a->resource, a->subresource, a->errcode_ret))
FUNCTION(clCreateFromD3D11Texture3DKHR, void *, VALUE,
    (void *context, uint64_t flags, void *resource, uint32_t subresource, int32_t *errcode_ret),
    (context, flags, resource, subresource, errcode_ret),
    (a->context, a->flags, a->resource, a->subresource, a->errcode_ret))
FUNCTION(clCreateFromDX9MediaSurfaceKHR, void *, VALUE,
    (void *context, uint64_t flags, uint32_t adapter_type, void *surface_info, uint32_t plane,
     int32_t *errcode_ret),
    (context, flags, adapter_type, surface_info, plane, errcode_ret),
    (a->context, a->flags, a->adapter_type, a->surface_info, a->plane, a->errcode_ret))
FUNCTION(clEnqueueAcquireD3D11ObjectsKHR, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clEnqueueReleaseD3D11ObjectsKHR, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clGetDeviceIDsFromDX9MediaAdapterKHR, int32_t, VALUE,
    (void *platform, uint32_t num_media_adapters, uint32_t *media_adapter_type, void
     *media_adapters, uint32_t media_adapter_set, uint32_t num_entries, void **devices, uint32_t
     *num_devices),
    (platform, num_media_adapters, media_adapter_type, media_adapters, media_adapter_set,
     num_entries, devices, num_devices),
    (a->platform, a->num_media_adapters, a->media_adapter_type, a->media_adapters,
     a->media_adapter_set, a->num_entries, a->devices, a->num_devices))
FUNCTION(clEnqueueAcquireDX9MediaSurfacesKHR, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clEnqueueReleaseDX9MediaSurfacesKHR, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clCreateFromEGLImageKHR, void *, VALUE,
    (void *context, void *egldisplay, void *eglimage, uint64_t flags, const int64_t *properties,
     int32_t *errcode_ret),
    (context, egldisplay, eglimage, flags, properties, errcode_ret),
    (a->context, a->egldisplay, a->eglimage, a->flags, a->properties, a->errcode_ret))
FUNCTION(clEnqueueAcquireEGLObjectsKHR, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clEnqueueReleaseEGLObjectsKHR, int32_t, VALUE,
    (void *command_queue, uint32_t num_objects, void *const *mem_objects, uint32_t
     num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_objects, mem_objects, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_objects, a->mem_objects, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clCreateEventFromEGLSyncKHR, void *, VALUE,
    (void *context, void *sync, void *display, int32_t *errcode_ret),
    (context, sync, display, errcode_ret),
    (a->context, a->sync, a->display, a->errcode_ret))
FUNCTION(clCreateCommandQueueWithProperties, void *, VALUE,
    (void *context, void *device, const uint64_t *properties, int32_t *errcode_ret),
    (context, device, properties, errcode_ret),
    (a->context, a->device, a->properties, a->errcode_ret))
FUNCTION(clCreatePipe, void *, VALUE,
    (void *context, uint64_t flags, uint32_t pipe_packet_size, uint32_t pipe_max_packets, const
     int64_t *properties, int32_t *errcode_ret),
    (context, flags, pipe_packet_size, pipe_max_packets, properties, errcode_ret),
    (a->context, a->flags, a->pipe_packet_size, a->pipe_max_packets, a->properties, a->errcode_ret))
FUNCTION(clGetPipeInfo, int32_t, VALUE,
    (void *pipe, uint32_t param_name, size_t param_value_size, void *param_value, size_t
     *param_value_size_ret),
    (pipe, param_name, param_value_size, param_value, param_value_size_ret),
    (a->pipe, a->param_name, a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clSVMAlloc, void *, VALUE,
    (void *context, uint64_t flags, size_t size, uint32_t alignment),
    (context, flags, size, alignment),
    (a->context, a->flags, a->size, a->alignment))
FUNCTION(clSVMFree, int32_t, NOTHING,
    (void *context, void *svm_pointer),
    (context, svm_pointer),
    (a->context, a->svm_pointer))
FUNCTION(clEnqueueSVMFree, int32_t, VALUE,
    (void *command_queue, uint32_t num_svm_pointers, void **svm_pointers, void *pfn_free_func, void
     *user_data, uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_svm_pointers, svm_pointers, pfn_free_func, user_data,
     num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->num_svm_pointers, a->svm_pointers, a->pfn_free_func, a->user_data,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueSVMMemcpy, int32_t, VALUE,
    (void *command_queue, uint32_t blocking_copy, void *dst_ptr, const void *src_ptr, size_t size,
     uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, blocking_copy, dst_ptr, src_ptr, size, num_events_in_wait_list, event_wait_list,
     event),
    (a->command_queue, a->blocking_copy, a->dst_ptr, a->src_ptr, a->size,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clEnqueueSVMMemFill, int32_t, VALUE,
    (void *command_queue, void *svm_ptr, const void *pattern, size_t pattern_size, size_t size,
     uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, svm_ptr, pattern, pattern_size, size, num_events_in_wait_list, event_wait_list,
     event),
    (a->command_queue, a->svm_ptr, a->pattern, a->pattern_size, a->size, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clEnqueueSVMMap, int32_t, VALUE,
    (void *command_queue, uint32_t blocking_map, uint64_t flags, void *svm_ptr, size_t size,
     uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, blocking_map, flags, svm_ptr, size, num_events_in_wait_list, event_wait_list,
     event),
    (a->command_queue, a->blocking_map, a->flags, a->svm_ptr, a->size, a->num_events_in_wait_list,
     a->event_wait_list, a->event))
FUNCTION(clEnqueueSVMUnmap, int32_t, VALUE,
    (void *command_queue, void *svm_ptr, uint32_t num_events_in_wait_list, void *const
     *event_wait_list, void **event),
    (command_queue, svm_ptr, num_events_in_wait_list, event_wait_list, event),
    (a->command_queue, a->svm_ptr, a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clCreateSamplerWithProperties, void *, VALUE,
    (void *context, const uint64_t *sampler_properties, int32_t *errcode_ret),
    (context, sampler_properties, errcode_ret),
    (a->context, a->sampler_properties, a->errcode_ret))
FUNCTION(clSetKernelArgSVMPointer, int32_t, VALUE,
    (void *kernel, uint32_t arg_index, const void *arg_value),
    (kernel, arg_index, arg_value),
    (a->kernel, a->arg_index, a->arg_value))
FUNCTION(clSetKernelExecInfo, int32_t, VALUE,
    (void *kernel, uint32_t param_name, size_t param_value_size, const void *param_value),
    (kernel, param_name, param_value_size, param_value),
    (a->kernel, a->param_name, a->param_value_size, a->param_value))
FUNCTION(clGetKernelSubGroupInfoKHR, int32_t, VALUE,
    (void *in_kernel, void *in_device, uint32_t param_name, size_t input_value_size, const void
     *input_value, size_t param_value_size, void *param_value, size_t *param_value_size_ret),
    (in_kernel, in_device, param_name, input_value_size, input_value, param_value_size, param_value,
     param_value_size_ret),
    (a->in_kernel, a->in_device, a->param_name, a->input_value_size, a->input_value,
     a->param_value_size, a->param_value, a->param_value_size_ret))
FUNCTION(clCloneKernel, void *, VALUE,
    (void *source_kernel, int32_t *errcode_ret),
    (source_kernel, errcode_ret),
    (a->source_kernel, a->errcode_ret))
FUNCTION(clCreateProgramWithIL, void *, VALUE,
    (void *context, const void *il, size_t length, int32_t *errcode_ret),
    (context, il, length, errcode_ret),
    (a->context, a->il, a->length, a->errcode_ret))
FUNCTION(clEnqueueSVMMigrateMem, int32_t, VALUE,
    (void *command_queue, uint32_t num_svm_pointers, const void **svm_pointers, const size_t *sizes,
     uint64_t flags, uint32_t num_events_in_wait_list, void *const *event_wait_list, void **event),
    (command_queue, num_svm_pointers, svm_pointers, sizes, flags, num_events_in_wait_list,
     event_wait_list, event),
    (a->command_queue, a->num_svm_pointers, a->svm_pointers, a->sizes, a->flags,
     a->num_events_in_wait_list, a->event_wait_list, a->event))
FUNCTION(clGetDeviceAndHostTimer, int32_t, VALUE,
    (void *device, uint64_t *device_timestamp, uint64_t *host_timestamp),
    (device, device_timestamp, host_timestamp),
    (a->device, a->device_timestamp, a->host_timestamp))
FUNCTION(clGetHostTimer, int32_t, VALUE,
    (void *device, uint64_t *host_timestamp),
    (device, host_timestamp),
    (a->device, a->host_timestamp))
FUNCTION(clGetKernelSubGroupInfo, int32_t, VALUE,
    (void *kernel, void *device, uint32_t param_name, size_t input_value_size, const void
     *input_value, size_t param_value_size, void *param_value, size_t *param_value_size_ret),
    (kernel, device, param_name, input_value_size, input_value, param_value_size, param_value,
     param_value_size_ret),
    (a->kernel, a->device, a->param_name, a->input_value_size, a->input_value, a->param_value_size,
     a->param_value, a->param_value_size_ret))
FUNCTION(clSetDefaultDeviceCommandQueue, int32_t, VALUE,
    (void *context, void *device, void *command_queue),
    (context, device, command_queue),
    (a->context, a->device, a->command_queue))
FUNCTION(clSetProgramReleaseCallback, int32_t, VALUE,
    (void *program, void *pfn_notify, void *user_data),
    (program, pfn_notify, user_data),
    (a->program, a->pfn_notify, a->user_data))
FUNCTION(clSetProgramSpecializationConstant, int32_t, VALUE,
    (void *program, uint32_t spec_id, size_t spec_size, const void *spec_value),
    (program, spec_id, spec_size, spec_value),
    (a->program, a->spec_id, a->spec_size, a->spec_value))
FUNCTION(clCreateBufferWithProperties, void *, VALUE,
    (void *context, const uint64_t *properties, uint64_t flags, size_t size, void *host_ptr, int32_t
     *errcode_ret),
    (context, properties, flags, size, host_ptr, errcode_ret),
    (a->context, a->properties, a->flags, a->size, a->host_ptr, a->errcode_ret))
FUNCTION(clCreateImageWithProperties, void *, VALUE,
    (void *context, const uint64_t *properties, uint64_t flags, const void *image_format, const void
     *image_desc, void *host_ptr, int32_t *errcode_ret),
    (context, properties, flags, image_format, image_desc, host_ptr, errcode_ret),
    (a->context, a->properties, a->flags, a->image_format, a->image_desc, a->host_ptr,
     a->errcode_ret))
FUNCTION(clSetContextDestructorCallback, int32_t, VALUE,
    (void *context, void *pfn_notify, void *user_data),
    (context, pfn_notify, user_data),
    (a->context, a->pfn_notify, a->user_data))
FUNCTION(clGetKernelSuggestedLocalWorkSize, int32_t, VALUE,
    (void *command_queue, void *kernel, uint32_t work_dim, const size_t *global_work_offset, const
     size_t *global_work_size, size_t *suggested_local_work_size),
    (command_queue, kernel, work_dim, global_work_offset, global_work_size,
     suggested_local_work_size),
    (a->command_queue, a->kernel, a->work_dim, a->global_work_offset, a->global_work_size,
     a->suggested_local_work_size))
