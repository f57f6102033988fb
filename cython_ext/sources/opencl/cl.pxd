# External declarations: the layer, and as much of the generated header as we use.
from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef extern from "sources/opencl/layer.h" nogil:
    enum:
        SB_clGetEventProfilingInfo, SB_clSetEventCallback, SB_clRetainEvent, SB_clReleaseEvent
        SB_MAX_LOADERS, SB_MAX_EXTENSIONS, SB_OPENCL_FUNCTIONS
        SB_OPENCL_PROGRAM_BUILT, SB_OPENCL_PROGRAM_FAILED
        SB_clGetPlatformIDs, SB_clGetPlatformInfo, SB_clGetDeviceInfo, SB_clGetContextInfo
        SB_clGetCommandQueueInfo, SB_clGetMemObjectInfo, SB_clGetImageInfo, SB_clGetKernelInfo
        SB_clGetKernelWorkGroupInfo, SB_clSetContextDestructorCallback
        SB_clSetMemObjectDestructorCallback, SB_clCreateContext, SB_clCreateContextFromType
        SB_clRetainContext, SB_clReleaseContext, SB_clCreateCommandQueue
        SB_clCreateCommandQueueWithProperties, SB_clRetainCommandQueue, SB_clReleaseCommandQueue
        SB_clCreateProgramWithSource, SB_clCreateProgramWithBinary, SB_clCreateProgramWithIL
        SB_clCreateProgramWithBuiltInKernels, SB_clLinkProgram, SB_clBuildProgram
        SB_clRetainProgram, SB_clReleaseProgram, SB_clCreateKernel, SB_clCloneKernel
        SB_clRetainKernel, SB_clReleaseKernel, SB_clCreateSubBuffer, SB_clCreateFromGLBuffer
        SB_clCreateFromGLTexture, SB_clCreateFromGLTexture2D, SB_clCreateFromGLTexture3D
        SB_clCreateFromGLRenderbuffer, SB_clCreateFromEGLImageKHR, SB_clFinish
        SB_clWaitForEvents, SB_clEnqueueNativeKernel, SB_clCreateKernelsInProgram
        SB_clCreateBuffer, SB_clCreateBufferWithProperties, SB_clCreateImage
        SB_clCreateImageWithProperties, SB_clCreateImage2D, SB_clCreateImage3D, SB_clCreatePipe
        SB_clSVMAlloc, SB_clSVMFree, SB_clEnqueueSVMFree, SB_clEnqueueNDRangeKernel
        SB_clEnqueueTask, SB_clEnqueueReadBuffer, SB_clEnqueueWriteBuffer, SB_clEnqueueCopyBuffer
        SB_clEnqueueReadBufferRect, SB_clEnqueueWriteBufferRect, SB_clEnqueueCopyBufferRect
        SB_clEnqueueReadImage, SB_clEnqueueWriteImage, SB_clEnqueueCopyImage
        SB_clEnqueueCopyImageToBuffer, SB_clEnqueueCopyBufferToImage, SB_clEnqueueSVMMemcpy
        SB_clSetKernelArg, SB_clSetKernelArgSVMPointer, SB_clCreateUserEvent
        SB_clSetUserEventStatus, SB_clEnqueueFillBuffer, SB_clEnqueueFillImage
        SB_clEnqueueSVMMemFill, SB_clGetEventInfo, SB_clSetCommandQueueProperty
        SB_clCompileProgram, SB_clGetProgramInfo, SB_clGetProgramBuildInfo, SB_clCreateSampler
        SB_clCreateSamplerWithProperties, SB_clRetainSampler, SB_clReleaseSampler
        SB_clEnqueueMapBuffer, SB_clEnqueueMapImage, SB_clEnqueueUnmapMemObject
        SB_clEnqueueSVMMap, SB_clEnqueueSVMUnmap

    ctypedef struct sb_cl_call:
        uint32_t id
        void **runtime
        void *args
        void *result
        void (*forward)(sb_cl_call *) noexcept nogil

    ctypedef struct sb_loader:
        const void *code
        void **runtime

    ctypedef struct sb_extension:
        char *name
        uint64_t calls

    ctypedef struct sb_layer:
        void *hook
        uint32_t loaders
        sb_loader *loader
        sb_extension *extension
        uint32_t has_more_extensions

    ctypedef struct sb_opencl_resource:
        uint64_t handle, context, parent, bytes

    ctypedef struct CreateKernelsInProgram "sb_clCreateKernelsInProgram_args":
        uint32_t num_kernels
        void **kernels
        uint32_t *num_kernels_ret

    ctypedef struct CreateBuffer "sb_clCreateBuffer_args":
        uint64_t flags
        void *host_ptr
        size_t size
        int32_t *errcode_ret

    ctypedef struct CreateBufferWithProperties "sb_clCreateBufferWithProperties_args":
        uint64_t flags
        void *host_ptr
        size_t size
        int32_t *errcode_ret

    ctypedef struct CreateImage "sb_clCreateImage_args":
        uint64_t flags
        void *host_ptr
        const void *image_desc
        int32_t *errcode_ret

    ctypedef struct CreateImageWithProperties "sb_clCreateImageWithProperties_args":
        uint64_t flags
        void *host_ptr
        const void *image_desc
        int32_t *errcode_ret

    ctypedef struct CreateImage2D "sb_clCreateImage2D_args":
        uint64_t flags
        void *host_ptr
        int32_t *errcode_ret

    ctypedef struct CreateImage3D "sb_clCreateImage3D_args":
        uint64_t flags
        void *host_ptr
        int32_t *errcode_ret

    ctypedef struct CreatePipe "sb_clCreatePipe_args":
        int32_t *errcode_ret

    ctypedef struct SVMAlloc "sb_clSVMAlloc_args":
        size_t size

    ctypedef struct SVMFree "sb_clSVMFree_args":
        void *svm_pointer

    ctypedef struct EnqueueSVMFree "sb_clEnqueueSVMFree_args":
        uint32_t num_svm_pointers
        void **svm_pointers
        void *pfn_free_func

    ctypedef struct NDRangeKernel "sb_clEnqueueNDRangeKernel_args":
        void *kernel
        uint32_t work_dim
        const size_t *global_work_size
        const size_t *local_work_size

    ctypedef struct Task "sb_clEnqueueTask_args":
        void *kernel

    ctypedef struct ReadBuffer "sb_clEnqueueReadBuffer_args":
        void *buffer
        uint32_t blocking_read
        size_t size
        void *ptr

    ctypedef struct WriteBuffer "sb_clEnqueueWriteBuffer_args":
        void *buffer
        uint32_t blocking_write
        size_t size
        const void *ptr

    ctypedef struct CopyBuffer "sb_clEnqueueCopyBuffer_args":
        void *src_buffer
        void *dst_buffer
        size_t size

    ctypedef struct FillBuffer "sb_clEnqueueFillBuffer_args":
        void *buffer
        size_t size

    ctypedef struct FillImage "sb_clEnqueueFillImage_args":
        void *image
        const size_t *region

    ctypedef struct SVMMemFill "sb_clEnqueueSVMMemFill_args":
        void *svm_ptr
        size_t size

    ctypedef struct ReadBufferRect "sb_clEnqueueReadBufferRect_args":
        void *buffer
        uint32_t blocking_read
        const size_t *region
        void *ptr

    ctypedef struct WriteBufferRect "sb_clEnqueueWriteBufferRect_args":
        void *buffer
        uint32_t blocking_write
        const size_t *region
        const void *ptr

    ctypedef struct CopyBufferRect "sb_clEnqueueCopyBufferRect_args":
        void *src_buffer
        void *dst_buffer
        const size_t *region

    ctypedef struct ReadImage "sb_clEnqueueReadImage_args":
        void *image
        uint32_t blocking_read
        const size_t *region
        void *ptr

    ctypedef struct WriteImage "sb_clEnqueueWriteImage_args":
        void *image
        uint32_t blocking_write
        const size_t *region
        const void *ptr

    ctypedef struct CopyImage "sb_clEnqueueCopyImage_args":
        void *src_image
        void *dst_image
        const size_t *region

    ctypedef struct CopyImageToBuffer "sb_clEnqueueCopyImageToBuffer_args":
        void *src_image
        void *dst_buffer
        const size_t *region

    ctypedef struct CopyBufferToImage "sb_clEnqueueCopyBufferToImage_args":
        void *src_buffer
        void *dst_image
        const size_t *region

    ctypedef struct SVMMemcpy "sb_clEnqueueSVMMemcpy_args":
        uint32_t blocking_copy
        void *dst_ptr
        const void *src_ptr
        size_t size

    ctypedef struct MapBuffer "sb_clEnqueueMapBuffer_args":
        void *buffer
        uint32_t blocking_map
        uint64_t map_flags
        size_t size
        int32_t *errcode_ret

    ctypedef struct MapImage "sb_clEnqueueMapImage_args":
        void *image
        uint32_t blocking_map
        uint64_t map_flags
        const size_t *region
        int32_t *errcode_ret

    ctypedef struct Unmap "sb_clEnqueueUnmapMemObject_args":
        void *memobj
        void *mapped_ptr

    ctypedef struct SVMMap "sb_clEnqueueSVMMap_args":
        uint32_t blocking_map
        uint64_t flags
        void *svm_ptr
        size_t size

    ctypedef struct SVMUnmap "sb_clEnqueueSVMUnmap_args":
        void *svm_ptr

    ctypedef struct LinkProgram "sb_clLinkProgram_args":
        uint32_t num_input_programs
        void **input_programs
        void *pfn_notify
        int32_t *errcode_ret

    ctypedef struct BuildProgram "sb_clBuildProgram_args":
        void *pfn_notify

    ctypedef struct CompileProgram "sb_clCompileProgram_args":
        const char *options
        void *pfn_notify

    # The functions that describe a queue and an event all have this shape.
    ctypedef struct Question "sb_clGetEventInfo_args":
        uint32_t param_name
        size_t param_value_size
        void *param_value
        size_t *param_value_size_ret

    ctypedef struct SetQueueProperty "sb_clSetCommandQueueProperty_args":
        uint64_t properties
        uint64_t *old_properties

    ctypedef struct CreateCommandQueue "sb_clCreateCommandQueue_args":
        uint64_t properties

    ctypedef struct CreateQueueWithProperties "sb_clCreateCommandQueueWithProperties_args":
        const uint64_t *properties

    ctypedef struct SetKernelArg "sb_clSetKernelArg_args":
        void *kernel
        uint32_t arg_index
        size_t arg_size
        const void *arg_value

    ctypedef struct SetKernelArgSVMPointer "sb_clSetKernelArgSVMPointer_args":
        const void *arg_value
