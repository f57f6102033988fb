"""Written by cython_ext/sources/generate_payloads.py from OpenCL's layouts. Do not edit."""

# ruff: noqa
# fmt: off
from .._payload import Payload
class clGetPlatformIDs(Payload): num_entries: int; platforms: tuple[int, ...] | None; num_platforms: int | None
class clGetPlatformInfo(Payload): platform: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clGetDeviceIDs(Payload): platform: int; device_type: int; num_entries: int; devices: tuple[int, ...] | None; num_devices: int | None
class clGetDeviceInfo(Payload): device: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clCreateContext(Payload): properties: int; num_devices: int; devices: tuple[int, ...] | None; pfn_notify: int; user_data: int; errcode_ret: int | None
class clCreateContextFromType(Payload): properties: int; device_type: int; pfn_notify: int; user_data: int; errcode_ret: int | None
class clRetainContext(Payload): context: int
class clReleaseContext(Payload): context: int
class clGetContextInfo(Payload): context: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clCreateCommandQueue(Payload): context: int; device: int; properties: int; errcode_ret: int | None
class clRetainCommandQueue(Payload): command_queue: int
class clReleaseCommandQueue(Payload): command_queue: int
class clGetCommandQueueInfo(Payload): command_queue: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clSetCommandQueueProperty(Payload): command_queue: int; properties: int; enable: int; old_properties: int
class clCreateBuffer(Payload): context: int; flags: int; size: int; host_ptr: int; errcode_ret: int | None
class clCreateImage2D(Payload): context: int; flags: int; image_format: int; image_width: int; image_height: int; image_row_pitch: int; host_ptr: int; errcode_ret: int | None
class clCreateImage3D(Payload): context: int; flags: int; image_format: int; image_width: int; image_height: int; image_depth: int; image_row_pitch: int; image_slice_pitch: int; host_ptr: int; errcode_ret: int | None
class clRetainMemObject(Payload): memobj: int
class clReleaseMemObject(Payload): memobj: int
class clGetSupportedImageFormats(Payload): context: int; flags: int; image_type: int; num_entries: int; image_formats: int; num_image_formats: int | None
class clGetMemObjectInfo(Payload): memobj: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clGetImageInfo(Payload): image: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clCreateSampler(Payload): context: int; normalized_coords: int; addressing_mode: int; filter_mode: int; errcode_ret: int | None
class clRetainSampler(Payload): sampler: int
class clReleaseSampler(Payload): sampler: int
class clGetSamplerInfo(Payload): sampler: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clCreateProgramWithSource(Payload): context: int; count: int; strings: tuple[int, ...] | None; lengths: tuple[int, ...] | None; errcode_ret: int | None
class clCreateProgramWithBinary(Payload): context: int; num_devices: int; device_list: tuple[int, ...] | None; lengths: tuple[int, ...] | None; binaries: tuple[int, ...] | None; binary_status: tuple[int, ...] | None; errcode_ret: int | None
class clRetainProgram(Payload): program: int
class clReleaseProgram(Payload): program: int
class clBuildProgram(Payload): program: int; num_devices: int; device_list: tuple[int, ...] | None; options: str | None; pfn_notify: int; user_data: int
class clUnloadCompiler(Payload): ...
class clGetProgramInfo(Payload): program: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clGetProgramBuildInfo(Payload): program: int; device: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clCreateKernel(Payload): program: int; kernel_name: str | None; errcode_ret: int | None
class clCreateKernelsInProgram(Payload): program: int; num_kernels: int; kernels: tuple[int, ...] | None; num_kernels_ret: int | None
class clRetainKernel(Payload): kernel: int
class clReleaseKernel(Payload): kernel: int
class clSetKernelArg(Payload): kernel: int; arg_index: int; arg_size: int; arg_value: int
class clGetKernelInfo(Payload): kernel: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clGetKernelWorkGroupInfo(Payload): kernel: int; device: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clWaitForEvents(Payload): num_events: int; event_list: tuple[int, ...] | None
class clGetEventInfo(Payload): event: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clRetainEvent(Payload): event: int
class clReleaseEvent(Payload): event: int
class clGetEventProfilingInfo(Payload): event: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clFlush(Payload): command_queue: int
class clFinish(Payload): command_queue: int
class clEnqueueReadBuffer(Payload): command_queue: int; buffer: int; blocking_read: int; offset: int; size: int; ptr: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueWriteBuffer(Payload): command_queue: int; buffer: int; blocking_write: int; offset: int; size: int; ptr: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueCopyBuffer(Payload): command_queue: int; src_buffer: int; dst_buffer: int; src_offset: int; dst_offset: int; size: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueReadImage(Payload): command_queue: int; image: int; blocking_read: int; origin: tuple[int, ...] | None; region: tuple[int, ...] | None; row_pitch: int; slice_pitch: int; ptr: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueWriteImage(Payload): command_queue: int; image: int; blocking_write: int; origin: tuple[int, ...] | None; region: tuple[int, ...] | None; input_row_pitch: int; input_slice_pitch: int; ptr: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueCopyImage(Payload): command_queue: int; src_image: int; dst_image: int; src_origin: tuple[int, ...] | None; dst_origin: tuple[int, ...] | None; region: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueCopyImageToBuffer(Payload): command_queue: int; src_image: int; dst_buffer: int; src_origin: tuple[int, ...] | None; region: tuple[int, ...] | None; dst_offset: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueCopyBufferToImage(Payload): command_queue: int; src_buffer: int; dst_image: int; src_offset: int; dst_origin: tuple[int, ...] | None; region: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueMapBuffer(Payload): command_queue: int; buffer: int; blocking_map: int; map_flags: int; offset: int; size: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None; errcode_ret: int | None
class clEnqueueMapImage(Payload): command_queue: int; image: int; blocking_map: int; map_flags: int; origin: tuple[int, ...] | None; region: tuple[int, ...] | None; image_row_pitch: int | None; image_slice_pitch: int | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None; errcode_ret: int | None
class clEnqueueUnmapMemObject(Payload): command_queue: int; memobj: int; mapped_ptr: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueNDRangeKernel(Payload): command_queue: int; kernel: int; work_dim: int; global_work_offset: tuple[int, ...] | None; global_work_size: tuple[int, ...] | None; local_work_size: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueTask(Payload): command_queue: int; kernel: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueNativeKernel(Payload): command_queue: int; user_func: int; args: int; cb_args: int; num_mem_objects: int; mem_list: tuple[int, ...] | None; args_mem_loc: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueMarker(Payload): command_queue: int; event: int | None
class clEnqueueWaitForEvents(Payload): command_queue: int; num_events: int; event_list: tuple[int, ...] | None
class clEnqueueBarrier(Payload): command_queue: int
class clGetExtensionFunctionAddress(Payload): func_name: str | None
class clCreateFromGLBuffer(Payload): context: int; flags: int; bufobj: int; errcode_ret: int | None
class clCreateFromGLTexture2D(Payload): context: int; flags: int; target: int; miplevel: int; texture: int; errcode_ret: int | None
class clCreateFromGLTexture3D(Payload): context: int; flags: int; target: int; miplevel: int; texture: int; errcode_ret: int | None
class clCreateFromGLRenderbuffer(Payload): context: int; flags: int; renderbuffer: int; errcode_ret: int | None
class clGetGLObjectInfo(Payload): memobj: int; gl_object_type: int | None; gl_object_name: int | None
class clGetGLTextureInfo(Payload): memobj: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clEnqueueAcquireGLObjects(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueReleaseGLObjects(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clGetGLContextInfoKHR(Payload): properties: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clGetDeviceIDsFromD3D10KHR(Payload): platform: int; d3d_device_source: int; d3d_object: int; d3d_device_set: int; num_entries: int; devices: tuple[int, ...] | None; num_devices: int | None
class clCreateFromD3D10BufferKHR(Payload): context: int; flags: int; resource: int; errcode_ret: int | None
class clCreateFromD3D10Texture2DKHR(Payload): context: int; flags: int; resource: int; subresource: int; errcode_ret: int | None
class clCreateFromD3D10Texture3DKHR(Payload): context: int; flags: int; resource: int; subresource: int; errcode_ret: int | None
class clEnqueueAcquireD3D10ObjectsKHR(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueReleaseD3D10ObjectsKHR(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clSetEventCallback(Payload): event: int; command_exec_callback_type: int; pfn_notify: int; user_data: int
class clCreateSubBuffer(Payload): buffer: int; flags: int; buffer_create_type: int; buffer_create_info: int; errcode_ret: int | None
class clSetMemObjectDestructorCallback(Payload): memobj: int; pfn_notify: int; user_data: int
class clCreateUserEvent(Payload): context: int; errcode_ret: int | None
class clSetUserEventStatus(Payload): event: int; execution_status: int
class clEnqueueReadBufferRect(Payload): command_queue: int; buffer: int; blocking_read: int; buffer_origin: tuple[int, ...] | None; host_origin: tuple[int, ...] | None; region: tuple[int, ...] | None; buffer_row_pitch: int; buffer_slice_pitch: int; host_row_pitch: int; host_slice_pitch: int; ptr: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueWriteBufferRect(Payload): command_queue: int; buffer: int; blocking_write: int; buffer_origin: tuple[int, ...] | None; host_origin: tuple[int, ...] | None; region: tuple[int, ...] | None; buffer_row_pitch: int; buffer_slice_pitch: int; host_row_pitch: int; host_slice_pitch: int; ptr: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueCopyBufferRect(Payload): command_queue: int; src_buffer: int; dst_buffer: int; src_origin: tuple[int, ...] | None; dst_origin: tuple[int, ...] | None; region: tuple[int, ...] | None; src_row_pitch: int; src_slice_pitch: int; dst_row_pitch: int; dst_slice_pitch: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clCreateSubDevicesEXT(Payload): in_device: int; properties: int; num_entries: int; out_devices: tuple[int, ...] | None; num_devices: int | None
class clRetainDeviceEXT(Payload): device: int
class clReleaseDeviceEXT(Payload): device: int
class clCreateEventFromGLsyncKHR(Payload): context: int; sync: int; errcode_ret: int | None
class clCreateSubDevices(Payload): in_device: int; properties: int; num_devices: int; out_devices: tuple[int, ...] | None; num_devices_ret: int | None
class clRetainDevice(Payload): device: int
class clReleaseDevice(Payload): device: int
class clCreateImage(Payload): context: int; flags: int; image_format: int; image_desc: int; host_ptr: int; errcode_ret: int | None
class clCreateProgramWithBuiltInKernels(Payload): context: int; num_devices: int; device_list: tuple[int, ...] | None; kernel_names: str | None; errcode_ret: int | None
class clCompileProgram(Payload): program: int; num_devices: int; device_list: tuple[int, ...] | None; options: str | None; num_input_headers: int; input_headers: tuple[int, ...] | None; header_include_names: tuple[int, ...] | None; pfn_notify: int; user_data: int
class clLinkProgram(Payload): context: int; num_devices: int; device_list: tuple[int, ...] | None; options: str | None; num_input_programs: int; input_programs: tuple[int, ...] | None; pfn_notify: int; user_data: int; errcode_ret: int | None
class clUnloadPlatformCompiler(Payload): platform: int
class clGetKernelArgInfo(Payload): kernel: int; arg_index: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clEnqueueFillBuffer(Payload): command_queue: int; buffer: int; pattern: int; pattern_size: int; offset: int; size: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueFillImage(Payload): command_queue: int; image: int; fill_color: int; origin: tuple[int, ...] | None; region: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueMigrateMemObjects(Payload): command_queue: int; num_mem_objects: int; mem_objects: tuple[int, ...] | None; flags: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueMarkerWithWaitList(Payload): command_queue: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueBarrierWithWaitList(Payload): command_queue: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clGetExtensionFunctionAddressForPlatform(Payload): platform: int; func_name: str | None
class clCreateFromGLTexture(Payload): context: int; flags: int; target: int; miplevel: int; texture: int; errcode_ret: int | None
class clGetDeviceIDsFromD3D11KHR(Payload): platform: int; d3d_device_source: int; d3d_object: int; d3d_device_set: int; num_entries: int; devices: tuple[int, ...] | None; num_devices: int | None
class clCreateFromD3D11BufferKHR(Payload): context: int; flags: int; resource: int; errcode_ret: int | None
class clCreateFromD3D11Texture2DKHR(Payload): context: int; flags: int; resource: int; subresource: int; errcode_ret: int | None
class clCreateFromD3D11Texture3DKHR(Payload): context: int; flags: int; resource: int; subresource: int; errcode_ret: int | None
class clCreateFromDX9MediaSurfaceKHR(Payload): context: int; flags: int; adapter_type: int; surface_info: int; plane: int; errcode_ret: int | None
class clEnqueueAcquireD3D11ObjectsKHR(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueReleaseD3D11ObjectsKHR(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clGetDeviceIDsFromDX9MediaAdapterKHR(Payload): platform: int; num_media_adapters: int; media_adapter_type: tuple[int, ...] | None; media_adapters: int; media_adapter_set: int; num_entries: int; devices: tuple[int, ...] | None; num_devices: int | None
class clEnqueueAcquireDX9MediaSurfacesKHR(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueReleaseDX9MediaSurfacesKHR(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clCreateFromEGLImageKHR(Payload): context: int; egldisplay: int; eglimage: int; flags: int; properties: int; errcode_ret: int | None
class clEnqueueAcquireEGLObjectsKHR(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueReleaseEGLObjectsKHR(Payload): command_queue: int; num_objects: int; mem_objects: tuple[int, ...] | None; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clCreateEventFromEGLSyncKHR(Payload): context: int; sync: int; display: int; errcode_ret: int | None
class clCreateCommandQueueWithProperties(Payload): context: int; device: int; properties: int; errcode_ret: int | None
class clCreatePipe(Payload): context: int; flags: int; pipe_packet_size: int; pipe_max_packets: int; properties: int; errcode_ret: int | None
class clGetPipeInfo(Payload): pipe: int; param_name: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clSVMAlloc(Payload): context: int; flags: int; size: int; alignment: int
class clSVMFree(Payload): context: int; svm_pointer: int
class clEnqueueSVMFree(Payload): command_queue: int; num_svm_pointers: int; svm_pointers: tuple[int, ...] | None; pfn_free_func: int; user_data: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueSVMMemcpy(Payload): command_queue: int; blocking_copy: int; dst_ptr: int; src_ptr: int; size: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueSVMMemFill(Payload): command_queue: int; svm_ptr: int; pattern: int; pattern_size: int; size: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueSVMMap(Payload): command_queue: int; blocking_map: int; flags: int; svm_ptr: int; size: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clEnqueueSVMUnmap(Payload): command_queue: int; svm_ptr: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clCreateSamplerWithProperties(Payload): context: int; sampler_properties: int; errcode_ret: int | None
class clSetKernelArgSVMPointer(Payload): kernel: int; arg_index: int; arg_value: int
class clSetKernelExecInfo(Payload): kernel: int; param_name: int; param_value_size: int; param_value: int
class clGetKernelSubGroupInfoKHR(Payload): in_kernel: int; in_device: int; param_name: int; input_value_size: int; input_value: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clCloneKernel(Payload): source_kernel: int; errcode_ret: int | None
class clCreateProgramWithIL(Payload): context: int; il: int; length: int; errcode_ret: int | None
class clEnqueueSVMMigrateMem(Payload): command_queue: int; num_svm_pointers: int; svm_pointers: tuple[int, ...] | None; sizes: tuple[int, ...] | None; flags: int; num_events_in_wait_list: int; event_wait_list: tuple[int, ...] | None; event: int | None
class clGetDeviceAndHostTimer(Payload): device: int; device_timestamp: int | None; host_timestamp: int | None
class clGetHostTimer(Payload): device: int; host_timestamp: int | None
class clGetKernelSubGroupInfo(Payload): kernel: int; device: int; param_name: int; input_value_size: int; input_value: int; param_value_size: int; param_value: int; param_value_size_ret: int | None
class clSetDefaultDeviceCommandQueue(Payload): context: int; device: int; command_queue: int
class clSetProgramReleaseCallback(Payload): program: int; pfn_notify: int; user_data: int
class clSetProgramSpecializationConstant(Payload): program: int; spec_id: int; spec_size: int; spec_value: int
class clCreateBufferWithProperties(Payload): context: int; properties: int; flags: int; size: int; host_ptr: int; errcode_ret: int | None
class clCreateImageWithProperties(Payload): context: int; properties: int; flags: int; image_format: int; image_desc: int; host_ptr: int; errcode_ret: int | None
class clSetContextDestructorCallback(Payload): context: int; pfn_notify: int; user_data: int
class clGetKernelSuggestedLocalWorkSize(Payload): command_queue: int; kernel: int; work_dim: int; global_work_offset: tuple[int, ...] | None; global_work_size: tuple[int, ...] | None; suggested_local_work_size: tuple[int, ...] | None
