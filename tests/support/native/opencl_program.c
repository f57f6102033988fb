/* OpenCL from C, on the system's loader. It is built as a library, and as a program. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#define CHECK(condition) do { if (!(condition)) return __LINE__; } while (0)

static const char *source = "kernel void fill(global int *out) { out[get_global_id(0)] = 42; }";

static void CL_CALLBACK on_host(void *unused) { (void)unused; }

/* Returns 0, or the line that failed. No call here asks for its errcode_ret. */
int run(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_kernel kernel;
    int host[8] = {0};
    size_t global = 8, local = 2;
    CHECK(!clGetPlatformIDs(1, &platform, NULL));
    CHECK(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(!clBuildProgram(program, 1, &device, "-DUNUSED", NULL, NULL));
    CHECK(!clCreateKernelsInProgram(program, 1, &kernel, NULL));
    CHECK(!clCreateBuffer(context, CL_MEM_READ_WRITE, 0, NULL, NULL));
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof host, NULL, NULL);
    CHECK(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECK(!clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(NULL, NULL, 1, NULL, NULL, NULL, 0, NULL, NULL));
    clEnqueueNativeKernel(queue, on_host, NULL, 0, 0, NULL, NULL, 0, NULL, NULL);
    CHECK(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    CHECK(!clFinish(queue) && host[7] == 42);
    /* Owners first: none of these three goes yet. */
    CHECK(!clRetainKernel(kernel) && !clReleaseContext(context) && !clReleaseProgram(program));
    CHECK(!clReleaseKernel(kernel) && !clFlush(queue));
    CHECK(!clReleaseKernel(kernel) && !clReleaseMemObject(buffer) && !clReleaseCommandQueue(queue));
    return 0;
}

int main(void) { return run() != 0; }
