/* CUDA's driver from C: scales 256 ones by the kernel of a cubin, in an NVTX range. */
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

#define CHECK(call) do { if ((call) != CUDA_SUCCESS) return puts(#call), 1; } while (0)

int main(int count, char **arguments) {
    static char image[1 << 16];
    FILE *cubin = fopen(arguments[count - 1], "rb");
    if (!cubin || !fread(image, 1, sizeof image, cubin)) return 2;
    float host[256];
    int length = 256;
    for (int i = 0; i < length; i++) host[i] = 1;

    CUcontext context;
    CUdeviceptr values;
    CUmodule module;
    CUfunction scale;
    void *parameters[] = {&values, &length};
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxPushCurrent(context));
    CHECK(cuMemAlloc(&values, sizeof host));
    CHECK(cuMemcpyHtoDAsync(values, host, sizeof host, NULL));
    CHECK(cuModuleLoadDataEx(&module, image, 0, NULL, NULL));
    CHECK(cuModuleGetFunction(&scale, module, "_Z5scalePfi"));
    nvtxRangePushA("step");
    CHECK(cuLaunchKernel(scale, 8, 1, 1, 32, 1, 1, 0, NULL, parameters, NULL));
    nvtxRangePop();
    CHECK(cuMemcpyDtoHAsync(host, values, sizeof host, NULL));
    CHECK(cuCtxSynchronize());
    printf("%g\n", host[255]);
    return 0;
}
