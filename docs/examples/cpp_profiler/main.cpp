// Two sessions of the profiler, with work between them that it does not hear.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <iostream>

#include "profiler.hpp"

class Job {
  public:
    Job() {
        const char *source = "kernel void count(global int *x) { x[get_global_id(0)]++; }";
        cl_platform_id platform;
        cl_device_id device;
        if (clGetPlatformIDs(1, &platform, nullptr) ||
            clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr))
            throw std::runtime_error("there is no OpenCL device");
        cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
        cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
        clBuildProgram(program, 1, &device, "", nullptr, nullptr);
        cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, size * sizeof(int), nullptr, nullptr);
        queue = clCreateCommandQueue(context, device, 0, nullptr);
        kernel = clCreateKernel(program, "count", nullptr);
        clSetKernelArg(kernel, 0, sizeof x, &x);
    }

    void run(int steps) {
        while (steps--)
            clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, nullptr, 0, nullptr, nullptr);
        clFinish(queue);
    }

  private:
    const size_t size = 1 << 16;
    cl_command_queue queue;
    cl_kernel kernel;
};

static void show(const Profiler::Table &table) {
    for (const auto &[name, totals] : table)
        std::cout << name << ": " << totals.launches << " launches, " << totals.device_ns << " ns\n";
}

int main() try {
    Profiler profiler("opencl");
    Job job;
    job.run(3);
    show(profiler.stop());

    job.run(100);

    profiler.resume();
    job.run(5);
    show(profiler.stop());
} catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
}
