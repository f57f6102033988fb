/* Written by cython_ext/sources/opencl/generate.py from the Khronos headers. Do not edit.
 *
 * The ids and payloads of the domain opencl.runtime. Handles are void pointers.
 */
#ifndef SWITCHBOARD_OPENCL_API_H
#define SWITCHBOARD_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

enum {
    SB_clGetPlatformIDs = 0,
    SB_clGetPlatformInfo = 1,
    SB_clGetDeviceIDs = 2,
    SB_clGetDeviceInfo = 3,
    SB_clCreateContext = 4,
    SB_clCreateContextFromType = 5,
    SB_clRetainContext = 6,
    SB_clReleaseContext = 7,
    SB_clGetContextInfo = 8,
    SB_clCreateCommandQueue = 9,
    SB_clRetainCommandQueue = 10,
    SB_clReleaseCommandQueue = 11,
    SB_clGetCommandQueueInfo = 12,
    SB_clSetCommandQueueProperty = 13,
    SB_clCreateBuffer = 14,
    SB_clCreateImage2D = 15,
    SB_clCreateImage3D = 16,
    SB_clRetainMemObject = 17,
    SB_clReleaseMemObject = 18,
    SB_clGetSupportedImageFormats = 19,
    SB_clGetMemObjectInfo = 20,
    SB_clGetImageInfo = 21,
    SB_clCreateSampler = 22,
    SB_clRetainSampler = 23,
    SB_clReleaseSampler = 24,
    SB_clGetSamplerInfo = 25,
    SB_clCreateProgramWithSource = 26,
    SB_clCreateProgramWithBinary = 27,
    SB_clRetainProgram = 28,
    SB_clReleaseProgram = 29,
    SB_clBuildProgram = 30,
    SB_clUnloadCompiler = 31,
    SB_clGetProgramInfo = 32,
    SB_clGetProgramBuildInfo = 33,
    SB_clCreateKernel = 34,
    SB_clCreateKernelsInProgram = 35,
    SB_clRetainKernel = 36,
    SB_clReleaseKernel = 37,
    SB_clSetKernelArg = 38,
    SB_clGetKernelInfo = 39,
    SB_clGetKernelWorkGroupInfo = 40,
    SB_clWaitForEvents = 41,
    SB_clGetEventInfo = 42,
    SB_clRetainEvent = 43,
    SB_clReleaseEvent = 44,
    SB_clGetEventProfilingInfo = 45,
    SB_clFlush = 46,
    SB_clFinish = 47,
    SB_clEnqueueReadBuffer = 48,
    SB_clEnqueueWriteBuffer = 49,
    SB_clEnqueueCopyBuffer = 50,
    SB_clEnqueueReadImage = 51,
    SB_clEnqueueWriteImage = 52,
    SB_clEnqueueCopyImage = 53,
    SB_clEnqueueCopyImageToBuffer = 54,
    SB_clEnqueueCopyBufferToImage = 55,
    SB_clEnqueueMapBuffer = 56,
    SB_clEnqueueMapImage = 57,
    SB_clEnqueueUnmapMemObject = 58,
    SB_clEnqueueNDRangeKernel = 59,
    SB_clEnqueueTask = 60,
    SB_clEnqueueNativeKernel = 61,
    SB_clEnqueueMarker = 62,
    SB_clEnqueueWaitForEvents = 63,
    SB_clEnqueueBarrier = 64,
    SB_clGetExtensionFunctionAddress = 65,
    SB_clCreateFromGLBuffer = 66,
    SB_clCreateFromGLTexture2D = 67,
    SB_clCreateFromGLTexture3D = 68,
    SB_clCreateFromGLRenderbuffer = 69,
    SB_clGetGLObjectInfo = 70,
    SB_clGetGLTextureInfo = 71,
    SB_clEnqueueAcquireGLObjects = 72,
    SB_clEnqueueReleaseGLObjects = 73,
    SB_clGetGLContextInfoKHR = 74,
    SB_clGetDeviceIDsFromD3D10KHR = 75,
    SB_clCreateFromD3D10BufferKHR = 76,
    SB_clCreateFromD3D10Texture2DKHR = 77,
    SB_clCreateFromD3D10Texture3DKHR = 78,
    SB_clEnqueueAcquireD3D10ObjectsKHR = 79,
    SB_clEnqueueReleaseD3D10ObjectsKHR = 80,
    SB_clSetEventCallback = 81,
    SB_clCreateSubBuffer = 82,
    SB_clSetMemObjectDestructorCallback = 83,
    SB_clCreateUserEvent = 84,
    SB_clSetUserEventStatus = 85,
    SB_clEnqueueReadBufferRect = 86,
    SB_clEnqueueWriteBufferRect = 87,
    SB_clEnqueueCopyBufferRect = 88,
    SB_clCreateSubDevicesEXT = 89,
    SB_clRetainDeviceEXT = 90,
    SB_clReleaseDeviceEXT = 91,
    SB_clCreateEventFromGLsyncKHR = 92,
    SB_clCreateSubDevices = 93,
    SB_clRetainDevice = 94,
    SB_clReleaseDevice = 95,
    SB_clCreateImage = 96,
    SB_clCreateProgramWithBuiltInKernels = 97,
    SB_clCompileProgram = 98,
    SB_clLinkProgram = 99,
    SB_clUnloadPlatformCompiler = 100,
    SB_clGetKernelArgInfo = 101,
    SB_clEnqueueFillBuffer = 102,
    SB_clEnqueueFillImage = 103,
    SB_clEnqueueMigrateMemObjects = 104,
    SB_clEnqueueMarkerWithWaitList = 105,
    SB_clEnqueueBarrierWithWaitList = 106,
    SB_clGetExtensionFunctionAddressForPlatform = 107,
    SB_clCreateFromGLTexture = 108,
    SB_clGetDeviceIDsFromD3D11KHR = 109,
    SB_clCreateFromD3D11BufferKHR = 110,
    SB_clCreateFromD3D11Texture2DKHR = 111,
    SB_clCreateFromD3D11Texture3DKHR = 112,
    SB_clCreateFromDX9MediaSurfaceKHR = 113,
    SB_clEnqueueAcquireD3D11ObjectsKHR = 114,
    SB_clEnqueueReleaseD3D11ObjectsKHR = 115,
    SB_clGetDeviceIDsFromDX9MediaAdapterKHR = 116,
    SB_clEnqueueAcquireDX9MediaSurfacesKHR = 117,
    SB_clEnqueueReleaseDX9MediaSurfacesKHR = 118,
    SB_clCreateFromEGLImageKHR = 119,
    SB_clEnqueueAcquireEGLObjectsKHR = 120,
    SB_clEnqueueReleaseEGLObjectsKHR = 121,
    SB_clCreateEventFromEGLSyncKHR = 122,
    SB_clCreateCommandQueueWithProperties = 123,
    SB_clCreatePipe = 124,
    SB_clGetPipeInfo = 125,
    SB_clSVMAlloc = 126,
    SB_clSVMFree = 127,
    SB_clEnqueueSVMFree = 128,
    SB_clEnqueueSVMMemcpy = 129,
    SB_clEnqueueSVMMemFill = 130,
    SB_clEnqueueSVMMap = 131,
    SB_clEnqueueSVMUnmap = 132,
    SB_clCreateSamplerWithProperties = 133,
    SB_clSetKernelArgSVMPointer = 134,
    SB_clSetKernelExecInfo = 135,
    SB_clGetKernelSubGroupInfoKHR = 136,
    SB_clCloneKernel = 137,
    SB_clCreateProgramWithIL = 138,
    SB_clEnqueueSVMMigrateMem = 139,
    SB_clGetDeviceAndHostTimer = 140,
    SB_clGetHostTimer = 141,
    SB_clGetKernelSubGroupInfo = 142,
    SB_clSetDefaultDeviceCommandQueue = 143,
    SB_clSetProgramReleaseCallback = 144,
    SB_clSetProgramSpecializationConstant = 145,
    SB_clCreateBufferWithProperties = 146,
    SB_clCreateImageWithProperties = 147,
    SB_clSetContextDestructorCallback = 148,
    SB_clGetKernelSuggestedLocalWorkSize = 149,
    SB_OPENCL_FUNCTIONS = 150
};

typedef struct { /* result: int32_t */
    uint32_t num_entries;
    void **platforms;
    uint32_t *num_platforms;
} sb_clGetPlatformIDs_args;

typedef struct { /* result: int32_t */
    void *platform;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetPlatformInfo_args;

typedef struct { /* result: int32_t */
    void *platform;
    uint64_t device_type;
    uint32_t num_entries;
    void **devices;
    uint32_t *num_devices;
} sb_clGetDeviceIDs_args;

typedef struct { /* result: int32_t */
    void *device;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetDeviceInfo_args;

typedef struct { /* result: void * */
    const int64_t *properties;
    uint32_t num_devices;
    void *const *devices;
    void *pfn_notify;
    void *user_data;
    int32_t *errcode_ret;
} sb_clCreateContext_args;

typedef struct { /* result: void * */
    const int64_t *properties;
    uint64_t device_type;
    void *pfn_notify;
    void *user_data;
    int32_t *errcode_ret;
} sb_clCreateContextFromType_args;

typedef struct { /* result: int32_t */
    void *context;
} sb_clRetainContext_args;

typedef struct { /* result: int32_t */
    void *context;
} sb_clReleaseContext_args;

typedef struct { /* result: int32_t */
    void *context;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetContextInfo_args;

typedef struct { /* result: void * */
    void *context;
    void *device;
    uint64_t properties;
    int32_t *errcode_ret;
} sb_clCreateCommandQueue_args;

typedef struct { /* result: int32_t */
    void *command_queue;
} sb_clRetainCommandQueue_args;

typedef struct { /* result: int32_t */
    void *command_queue;
} sb_clReleaseCommandQueue_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetCommandQueueInfo_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint64_t properties;
    uint32_t enable;
    uint64_t *old_properties;
} sb_clSetCommandQueueProperty_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    size_t size;
    void *host_ptr;
    int32_t *errcode_ret;
} sb_clCreateBuffer_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    const void *image_format;
    size_t image_width;
    size_t image_height;
    size_t image_row_pitch;
    void *host_ptr;
    int32_t *errcode_ret;
} sb_clCreateImage2D_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    const void *image_format;
    size_t image_width;
    size_t image_height;
    size_t image_depth;
    size_t image_row_pitch;
    size_t image_slice_pitch;
    void *host_ptr;
    int32_t *errcode_ret;
} sb_clCreateImage3D_args;

typedef struct { /* result: int32_t */
    void *memobj;
} sb_clRetainMemObject_args;

typedef struct { /* result: int32_t */
    void *memobj;
} sb_clReleaseMemObject_args;

typedef struct { /* result: int32_t */
    void *context;
    uint64_t flags;
    uint32_t image_type;
    uint32_t num_entries;
    void *image_formats;
    uint32_t *num_image_formats;
} sb_clGetSupportedImageFormats_args;

typedef struct { /* result: int32_t */
    void *memobj;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetMemObjectInfo_args;

typedef struct { /* result: int32_t */
    void *image;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetImageInfo_args;

typedef struct { /* result: void * */
    void *context;
    uint32_t normalized_coords;
    uint32_t addressing_mode;
    uint32_t filter_mode;
    int32_t *errcode_ret;
} sb_clCreateSampler_args;

typedef struct { /* result: int32_t */
    void *sampler;
} sb_clRetainSampler_args;

typedef struct { /* result: int32_t */
    void *sampler;
} sb_clReleaseSampler_args;

typedef struct { /* result: int32_t */
    void *sampler;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetSamplerInfo_args;

typedef struct { /* result: void * */
    void *context;
    uint32_t count;
    const char **strings;
    const size_t *lengths;
    int32_t *errcode_ret;
} sb_clCreateProgramWithSource_args;

typedef struct { /* result: void * */
    void *context;
    uint32_t num_devices;
    void *const *device_list;
    const size_t *lengths;
    const uint8_t **binaries;
    int32_t *binary_status;
    int32_t *errcode_ret;
} sb_clCreateProgramWithBinary_args;

typedef struct { /* result: int32_t */
    void *program;
} sb_clRetainProgram_args;

typedef struct { /* result: int32_t */
    void *program;
} sb_clReleaseProgram_args;

typedef struct { /* result: int32_t */
    void *program;
    uint32_t num_devices;
    void *const *device_list;
    const char *options;
    void *pfn_notify;
    void *user_data;
} sb_clBuildProgram_args;

typedef struct { /* result: int32_t */
    char none;
} sb_clUnloadCompiler_args;

typedef struct { /* result: int32_t */
    void *program;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetProgramInfo_args;

typedef struct { /* result: int32_t */
    void *program;
    void *device;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetProgramBuildInfo_args;

typedef struct { /* result: void * */
    void *program;
    const char *kernel_name;
    int32_t *errcode_ret;
} sb_clCreateKernel_args;

typedef struct { /* result: int32_t */
    void *program;
    uint32_t num_kernels;
    void **kernels;
    uint32_t *num_kernels_ret;
} sb_clCreateKernelsInProgram_args;

typedef struct { /* result: int32_t */
    void *kernel;
} sb_clRetainKernel_args;

typedef struct { /* result: int32_t */
    void *kernel;
} sb_clReleaseKernel_args;

typedef struct { /* result: int32_t */
    void *kernel;
    uint32_t arg_index;
    size_t arg_size;
    const void *arg_value;
} sb_clSetKernelArg_args;

typedef struct { /* result: int32_t */
    void *kernel;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetKernelInfo_args;

typedef struct { /* result: int32_t */
    void *kernel;
    void *device;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetKernelWorkGroupInfo_args;

typedef struct { /* result: int32_t */
    uint32_t num_events;
    void *const *event_list;
} sb_clWaitForEvents_args;

typedef struct { /* result: int32_t */
    void *event;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetEventInfo_args;

typedef struct { /* result: int32_t */
    void *event;
} sb_clRetainEvent_args;

typedef struct { /* result: int32_t */
    void *event;
} sb_clReleaseEvent_args;

typedef struct { /* result: int32_t */
    void *event;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetEventProfilingInfo_args;

typedef struct { /* result: int32_t */
    void *command_queue;
} sb_clFlush_args;

typedef struct { /* result: int32_t */
    void *command_queue;
} sb_clFinish_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *buffer;
    uint32_t blocking_read;
    size_t offset;
    size_t size;
    void *ptr;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueReadBuffer_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *buffer;
    uint32_t blocking_write;
    size_t offset;
    size_t size;
    const void *ptr;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueWriteBuffer_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *src_buffer;
    void *dst_buffer;
    size_t src_offset;
    size_t dst_offset;
    size_t size;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueCopyBuffer_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *image;
    uint32_t blocking_read;
    const size_t *origin;
    const size_t *region;
    size_t row_pitch;
    size_t slice_pitch;
    void *ptr;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueReadImage_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *image;
    uint32_t blocking_write;
    const size_t *origin;
    const size_t *region;
    size_t input_row_pitch;
    size_t input_slice_pitch;
    const void *ptr;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueWriteImage_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *src_image;
    void *dst_image;
    const size_t *src_origin;
    const size_t *dst_origin;
    const size_t *region;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueCopyImage_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *src_image;
    void *dst_buffer;
    const size_t *src_origin;
    const size_t *region;
    size_t dst_offset;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueCopyImageToBuffer_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *src_buffer;
    void *dst_image;
    size_t src_offset;
    const size_t *dst_origin;
    const size_t *region;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueCopyBufferToImage_args;

typedef struct { /* result: void * */
    void *command_queue;
    void *buffer;
    uint32_t blocking_map;
    uint64_t map_flags;
    size_t offset;
    size_t size;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
    int32_t *errcode_ret;
} sb_clEnqueueMapBuffer_args;

typedef struct { /* result: void * */
    void *command_queue;
    void *image;
    uint32_t blocking_map;
    uint64_t map_flags;
    const size_t *origin;
    const size_t *region;
    size_t *image_row_pitch;
    size_t *image_slice_pitch;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
    int32_t *errcode_ret;
} sb_clEnqueueMapImage_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *memobj;
    void *mapped_ptr;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueUnmapMemObject_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *kernel;
    uint32_t work_dim;
    const size_t *global_work_offset;
    const size_t *global_work_size;
    const size_t *local_work_size;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueNDRangeKernel_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *kernel;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueTask_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *user_func;
    void *args;
    size_t cb_args;
    uint32_t num_mem_objects;
    void *const *mem_list;
    const void **args_mem_loc;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueNativeKernel_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void **event;
} sb_clEnqueueMarker_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_events;
    void *const *event_list;
} sb_clEnqueueWaitForEvents_args;

typedef struct { /* result: int32_t */
    void *command_queue;
} sb_clEnqueueBarrier_args;

typedef struct { /* result: void * */
    const char *func_name;
} sb_clGetExtensionFunctionAddress_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    uint32_t bufobj;
    int32_t *errcode_ret;
} sb_clCreateFromGLBuffer_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    uint32_t target;
    int32_t miplevel;
    uint32_t texture;
    int32_t *errcode_ret;
} sb_clCreateFromGLTexture2D_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    uint32_t target;
    int32_t miplevel;
    uint32_t texture;
    int32_t *errcode_ret;
} sb_clCreateFromGLTexture3D_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    uint32_t renderbuffer;
    int32_t *errcode_ret;
} sb_clCreateFromGLRenderbuffer_args;

typedef struct { /* result: int32_t */
    void *memobj;
    uint32_t *gl_object_type;
    uint32_t *gl_object_name;
} sb_clGetGLObjectInfo_args;

typedef struct { /* result: int32_t */
    void *memobj;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetGLTextureInfo_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueAcquireGLObjects_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueReleaseGLObjects_args;

typedef struct { /* result: int32_t */
    const int64_t *properties;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetGLContextInfoKHR_args;

typedef struct { /* result: int32_t */
    void *platform;
    uint32_t d3d_device_source;
    void *d3d_object;
    uint32_t d3d_device_set;
    uint32_t num_entries;
    void **devices;
    uint32_t *num_devices;
} sb_clGetDeviceIDsFromD3D10KHR_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    void *resource;
    int32_t *errcode_ret;
} sb_clCreateFromD3D10BufferKHR_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    void *resource;
    uint32_t subresource;
    int32_t *errcode_ret;
} sb_clCreateFromD3D10Texture2DKHR_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    void *resource;
    uint32_t subresource;
    int32_t *errcode_ret;
} sb_clCreateFromD3D10Texture3DKHR_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueAcquireD3D10ObjectsKHR_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueReleaseD3D10ObjectsKHR_args;

typedef struct { /* result: int32_t */
    void *event;
    int32_t command_exec_callback_type;
    void *pfn_notify;
    void *user_data;
} sb_clSetEventCallback_args;

typedef struct { /* result: void * */
    void *buffer;
    uint64_t flags;
    uint32_t buffer_create_type;
    const void *buffer_create_info;
    int32_t *errcode_ret;
} sb_clCreateSubBuffer_args;

typedef struct { /* result: int32_t */
    void *memobj;
    void *pfn_notify;
    void *user_data;
} sb_clSetMemObjectDestructorCallback_args;

typedef struct { /* result: void * */
    void *context;
    int32_t *errcode_ret;
} sb_clCreateUserEvent_args;

typedef struct { /* result: int32_t */
    void *event;
    int32_t execution_status;
} sb_clSetUserEventStatus_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *buffer;
    uint32_t blocking_read;
    const size_t *buffer_origin;
    const size_t *host_origin;
    const size_t *region;
    size_t buffer_row_pitch;
    size_t buffer_slice_pitch;
    size_t host_row_pitch;
    size_t host_slice_pitch;
    void *ptr;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueReadBufferRect_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *buffer;
    uint32_t blocking_write;
    const size_t *buffer_origin;
    const size_t *host_origin;
    const size_t *region;
    size_t buffer_row_pitch;
    size_t buffer_slice_pitch;
    size_t host_row_pitch;
    size_t host_slice_pitch;
    const void *ptr;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueWriteBufferRect_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *src_buffer;
    void *dst_buffer;
    const size_t *src_origin;
    const size_t *dst_origin;
    const size_t *region;
    size_t src_row_pitch;
    size_t src_slice_pitch;
    size_t dst_row_pitch;
    size_t dst_slice_pitch;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueCopyBufferRect_args;

typedef struct { /* result: int32_t */
    void *in_device;
    const uint64_t *properties;
    uint32_t num_entries;
    void **out_devices;
    uint32_t *num_devices;
} sb_clCreateSubDevicesEXT_args;

typedef struct { /* result: int32_t */
    void *device;
} sb_clRetainDeviceEXT_args;

typedef struct { /* result: int32_t */
    void *device;
} sb_clReleaseDeviceEXT_args;

typedef struct { /* result: void * */
    void *context;
    void *sync;
    int32_t *errcode_ret;
} sb_clCreateEventFromGLsyncKHR_args;

typedef struct { /* result: int32_t */
    void *in_device;
    const int64_t *properties;
    uint32_t num_devices;
    void **out_devices;
    uint32_t *num_devices_ret;
} sb_clCreateSubDevices_args;

typedef struct { /* result: int32_t */
    void *device;
} sb_clRetainDevice_args;

typedef struct { /* result: int32_t */
    void *device;
} sb_clReleaseDevice_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    const void *image_format;
    const void *image_desc;
    void *host_ptr;
    int32_t *errcode_ret;
} sb_clCreateImage_args;

typedef struct { /* result: void * */
    void *context;
    uint32_t num_devices;
    void *const *device_list;
    const char *kernel_names;
    int32_t *errcode_ret;
} sb_clCreateProgramWithBuiltInKernels_args;

typedef struct { /* result: int32_t */
    void *program;
    uint32_t num_devices;
    void *const *device_list;
    const char *options;
    uint32_t num_input_headers;
    void *const *input_headers;
    const char **header_include_names;
    void *pfn_notify;
    void *user_data;
} sb_clCompileProgram_args;

typedef struct { /* result: void * */
    void *context;
    uint32_t num_devices;
    void *const *device_list;
    const char *options;
    uint32_t num_input_programs;
    void *const *input_programs;
    void *pfn_notify;
    void *user_data;
    int32_t *errcode_ret;
} sb_clLinkProgram_args;

typedef struct { /* result: int32_t */
    void *platform;
} sb_clUnloadPlatformCompiler_args;

typedef struct { /* result: int32_t */
    void *kernel;
    uint32_t arg_index;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetKernelArgInfo_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *buffer;
    const void *pattern;
    size_t pattern_size;
    size_t offset;
    size_t size;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueFillBuffer_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *image;
    const void *fill_color;
    const size_t *origin;
    const size_t *region;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueFillImage_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_mem_objects;
    void *const *mem_objects;
    uint64_t flags;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueMigrateMemObjects_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueMarkerWithWaitList_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueBarrierWithWaitList_args;

typedef struct { /* result: void * */
    void *platform;
    const char *func_name;
} sb_clGetExtensionFunctionAddressForPlatform_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    uint32_t target;
    int32_t miplevel;
    uint32_t texture;
    int32_t *errcode_ret;
} sb_clCreateFromGLTexture_args;

typedef struct { /* result: int32_t */
    void *platform;
    uint32_t d3d_device_source;
    void *d3d_object;
    uint32_t d3d_device_set;
    uint32_t num_entries;
    void **devices;
    uint32_t *num_devices;
} sb_clGetDeviceIDsFromD3D11KHR_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    void *resource;
    int32_t *errcode_ret;
} sb_clCreateFromD3D11BufferKHR_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    void *resource;
    uint32_t subresource;
    int32_t *errcode_ret;
} sb_clCreateFromD3D11Texture2DKHR_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    void *resource;
    uint32_t subresource;
    int32_t *errcode_ret;
} sb_clCreateFromD3D11Texture3DKHR_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    uint32_t adapter_type;
    void *surface_info;
    uint32_t plane;
    int32_t *errcode_ret;
} sb_clCreateFromDX9MediaSurfaceKHR_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueAcquireD3D11ObjectsKHR_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueReleaseD3D11ObjectsKHR_args;

typedef struct { /* result: int32_t */
    void *platform;
    uint32_t num_media_adapters;
    uint32_t *media_adapter_type;
    void *media_adapters;
    uint32_t media_adapter_set;
    uint32_t num_entries;
    void **devices;
    uint32_t *num_devices;
} sb_clGetDeviceIDsFromDX9MediaAdapterKHR_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueAcquireDX9MediaSurfacesKHR_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueReleaseDX9MediaSurfacesKHR_args;

typedef struct { /* result: void * */
    void *context;
    void *egldisplay;
    void *eglimage;
    uint64_t flags;
    const int64_t *properties;
    int32_t *errcode_ret;
} sb_clCreateFromEGLImageKHR_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueAcquireEGLObjectsKHR_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_objects;
    void *const *mem_objects;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueReleaseEGLObjectsKHR_args;

typedef struct { /* result: void * */
    void *context;
    void *sync;
    void *display;
    int32_t *errcode_ret;
} sb_clCreateEventFromEGLSyncKHR_args;

typedef struct { /* result: void * */
    void *context;
    void *device;
    const uint64_t *properties;
    int32_t *errcode_ret;
} sb_clCreateCommandQueueWithProperties_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    uint32_t pipe_packet_size;
    uint32_t pipe_max_packets;
    const int64_t *properties;
    int32_t *errcode_ret;
} sb_clCreatePipe_args;

typedef struct { /* result: int32_t */
    void *pipe;
    uint32_t param_name;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetPipeInfo_args;

typedef struct { /* result: void * */
    void *context;
    uint64_t flags;
    size_t size;
    uint32_t alignment;
} sb_clSVMAlloc_args;

typedef struct { /* result: void */
    void *context;
    void *svm_pointer;
} sb_clSVMFree_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_svm_pointers;
    void **svm_pointers;
    void *pfn_free_func;
    void *user_data;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueSVMFree_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t blocking_copy;
    void *dst_ptr;
    const void *src_ptr;
    size_t size;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueSVMMemcpy_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *svm_ptr;
    const void *pattern;
    size_t pattern_size;
    size_t size;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueSVMMemFill_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t blocking_map;
    uint64_t flags;
    void *svm_ptr;
    size_t size;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueSVMMap_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *svm_ptr;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueSVMUnmap_args;

typedef struct { /* result: void * */
    void *context;
    const uint64_t *sampler_properties;
    int32_t *errcode_ret;
} sb_clCreateSamplerWithProperties_args;

typedef struct { /* result: int32_t */
    void *kernel;
    uint32_t arg_index;
    const void *arg_value;
} sb_clSetKernelArgSVMPointer_args;

typedef struct { /* result: int32_t */
    void *kernel;
    uint32_t param_name;
    size_t param_value_size;
    const void *param_value;
} sb_clSetKernelExecInfo_args;

typedef struct { /* result: int32_t */
    void *in_kernel;
    void *in_device;
    uint32_t param_name;
    size_t input_value_size;
    const void *input_value;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetKernelSubGroupInfoKHR_args;

typedef struct { /* result: void * */
    void *source_kernel;
    int32_t *errcode_ret;
} sb_clCloneKernel_args;

typedef struct { /* result: void * */
    void *context;
    const void *il;
    size_t length;
    int32_t *errcode_ret;
} sb_clCreateProgramWithIL_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    uint32_t num_svm_pointers;
    const void **svm_pointers;
    const size_t *sizes;
    uint64_t flags;
    uint32_t num_events_in_wait_list;
    void *const *event_wait_list;
    void **event;
} sb_clEnqueueSVMMigrateMem_args;

typedef struct { /* result: int32_t */
    void *device;
    uint64_t *device_timestamp;
    uint64_t *host_timestamp;
} sb_clGetDeviceAndHostTimer_args;

typedef struct { /* result: int32_t */
    void *device;
    uint64_t *host_timestamp;
} sb_clGetHostTimer_args;

typedef struct { /* result: int32_t */
    void *kernel;
    void *device;
    uint32_t param_name;
    size_t input_value_size;
    const void *input_value;
    size_t param_value_size;
    void *param_value;
    size_t *param_value_size_ret;
} sb_clGetKernelSubGroupInfo_args;

typedef struct { /* result: int32_t */
    void *context;
    void *device;
    void *command_queue;
} sb_clSetDefaultDeviceCommandQueue_args;

typedef struct { /* result: int32_t */
    void *program;
    void *pfn_notify;
    void *user_data;
} sb_clSetProgramReleaseCallback_args;

typedef struct { /* result: int32_t */
    void *program;
    uint32_t spec_id;
    size_t spec_size;
    const void *spec_value;
} sb_clSetProgramSpecializationConstant_args;

typedef struct { /* result: void * */
    void *context;
    const uint64_t *properties;
    uint64_t flags;
    size_t size;
    void *host_ptr;
    int32_t *errcode_ret;
} sb_clCreateBufferWithProperties_args;

typedef struct { /* result: void * */
    void *context;
    const uint64_t *properties;
    uint64_t flags;
    const void *image_format;
    const void *image_desc;
    void *host_ptr;
    int32_t *errcode_ret;
} sb_clCreateImageWithProperties_args;

typedef struct { /* result: int32_t */
    void *context;
    void *pfn_notify;
    void *user_data;
} sb_clSetContextDestructorCallback_args;

typedef struct { /* result: int32_t */
    void *command_queue;
    void *kernel;
    uint32_t work_dim;
    const size_t *global_work_offset;
    const size_t *global_work_size;
    size_t *suggested_local_work_size;
} sb_clGetKernelSuggestedLocalWorkSize_args;

#endif
