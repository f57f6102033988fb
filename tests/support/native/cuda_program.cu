// CUDA C, loaded into Python. Each function returns CUDA's status.
#include <cuda_runtime.h>

__global__ void scale(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= 2;
}

// An allocation, two copies, and a launch each through <<<>>>, Ex and the cooperative call.
extern "C" int run() {
    float host[128] = {1}, *x;
    int n = 128;
    void *arguments[] = {&x, &n};
    cudaLaunchConfig_t config = {dim3(4), dim3(32)};
    cudaMalloc(&x, sizeof host);
    cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
    scale<<<4, 32>>>(x, n);
    cudaLaunchKernelEx(&config, scale, x, n);
    cudaLaunchCooperativeKernel((void *)scale, 4, 32, arguments);
    cudaDeviceSynchronize();
    cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
    cudaFree(x);
    return host[0] == 8 ? cudaGetLastError() : cudaErrorUnknown;
}

extern "C" int launch(int count) {
    while (count--) scale<<<1, 1, 0, cudaStreamPerThread>>>(nullptr, 0);
    return cudaStreamSynchronize(cudaStreamPerThread);
}
