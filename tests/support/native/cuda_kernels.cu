// Kernels for the tools to act on. Built with another FACTOR, it is a replacement.
#ifndef FACTOR
#define FACTOR 2
#endif

// With the usual mistake in its bound.
__global__ void multiply(float *x, int last) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= last) x[i] *= FACTOR;
}

// Each load waits for the one before.
__global__ void chase(int *next, int rounds) {
    int at = threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < rounds; i++) at = ((volatile int *)next)[at];
    next[threadIdx.x] = at;
}

extern "C" int run_multiply(float *x, int last) {
    multiply<<<last / 32 + 1, 32>>>(x, last);
    return cudaGetLastError();
}

extern "C" int run_chase(int *next, int rounds) {
    chase<<<1, 32>>>(next, rounds);
    return cudaGetLastError();
}
