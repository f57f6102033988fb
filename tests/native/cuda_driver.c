/* Adds to the stand-in for CUPTI as much of a driver as the tools call, and PC sampling.
 *
 * Device addresses fault on the host. Whatever a module holds, its one kernel is
 * scale(float *x, int n), which multiplies by the digit after "factor_" in the image. It obeys a
 * callback that changes its arguments unless `ignores_edits`. Only a GPU can show which is true.
 */
#define _GNU_SOURCE
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <sys/mman.h>

#define cuCtxGetCurrent announce_get_current
#include "cupti.c"
#undef cuCtxGetCurrent

#define CONTEXT ((CUcontext)0xC0)
#define ANNOUNCE(name, site, symbol) \
    api(1, CUPTI_DRIVER_TRACE_CBID_##name, site, #name, correlation, symbol, &params, result)
#define BEGIN(name, symbol, ...)           \
    name##_params params = {__VA_ARGS__};  \
    uint32_t correlation = ++correlations; \
    CUresult result = CUDA_SUCCESS;        \
    ANNOUNCE(name, 0, symbol)
#define END(name, symbol) return ANNOUNCE(name, 1, symbol), result
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-value"

static const char SYMBOL[] = "_Z5scalePfi";
static struct allocation { CUdeviceptr address; size_t size; char *bytes; } allocations[256];
struct CUfunc_st { int factor, parameters, has_kernel; uint32_t id; };
static int allocation_count, module_count, capturing, sampling;

/* For tests to read and set. */
atomic_int loaded_modules, sampling_refusal, illegal_waits, ignores_edits;

/* ---- Devices, contexts, streams and events ---- */

/* As NVIDIA's sample cupti_trace_injection describes it. */
CUresult cuInit(unsigned flags) {
    static int initialized;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path && !initialized++ ? dlopen(path, RTLD_NOW) : NULL;
    if (tool) ((int (*)(void))dlsym(tool, "InitializeInjection"))();
    return 0;
}
CUresult cuGetErrorName(CUresult error, const char **name) { return *name = "CUDA_ERROR", 0; }
CUresult cuDeviceGetCount(int *count) { return *count = 1, 0; }
CUresult cuDeviceGetName(char *name, int room, CUdevice device) { return strcpy(name, "stand-in"), 0; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return *context = CONTEXT, 0; }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return 0; }
CUresult cuCtxGetCurrent(CUcontext *context) { return announce_get_current(context), *context = CONTEXT, 0; }
CUresult cuCtxGetDevice(CUdevice *device) { return *device = 0, 0; }
CUresult cuCtxPushCurrent(CUcontext context) { return context == CONTEXT ? 0 : CUDA_ERROR_INVALID_CONTEXT; }
CUresult cuCtxPopCurrent(CUcontext *context) { return *context = CONTEXT, 0; }
CUresult cuCtxSynchronize(void) { return illegal_waits += capturing, 0; }
CUresult cuStreamCreate(CUstream *stream, unsigned flags) { return *stream = (CUstream)0x52, 0; }
CUresult cuStreamDestroy(CUstream stream) { return 0; }
CUresult cuStreamQuery(CUstream stream) { return illegal_waits += capturing, 0; }
CUresult cuEventCreate(CUevent *event, unsigned flags) { return *event = malloc(8), 0; }
CUresult cuEventDestroy(CUevent event) { return free(event), 0; }
CUresult cuEventRecord(CUevent event, CUstream stream) { return cuptiGetTimestamp((uint64_t *)event), 0; }

CUresult cuDriverGetVersion(int *version) {
    BEGIN(cuDriverGetVersion, NULL, version);
    *(ignores_edits ? version : params.driverVersion) = CUDA_VERSION;
    END(cuDriverGetVersion, NULL);
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    return *milliseconds = (*(uint64_t *)end - *(uint64_t *)start) / 1e6, 0;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    return *status = capturing && stream, 0;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    BEGIN(cuStreamBeginCapture_v2, NULL, stream, mode);
    capturing = 1;
    END(cuStreamBeginCapture_v2, NULL);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    BEGIN(cuStreamEndCapture, NULL, stream, graph);
    capturing = 0;
    END(cuStreamEndCapture, NULL);
}

/* ---- Memory ---- */

static struct allocation *holder_of(CUdeviceptr address) {
    for (struct allocation *each = allocations; each < allocations + allocation_count; each++)
        if (address - each->address < each->size) return each;
    return NULL;
}

static void *behind(CUdeviceptr address) {
    struct allocation *found = holder_of(address);
    return found->bytes + (address - found->address);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    *address = (CUdeviceptr)mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    allocations[allocation_count++] = (struct allocation){*address, size, calloc(1, size)};
    return 0;
}

CUresult cuMemFree(CUdeviceptr address) {
    struct allocation *found = holder_of(address);
    munmap((void *)address, found->size);
    free(found->bytes);
    return found->size = 0;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *what, void **answers, CUdeviceptr address) {
    struct allocation *found = holder_of(address);
    for (unsigned i = 0; found && i < count; i++) switch (what[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)answers[i] = CU_MEMORYTYPE_DEVICE; break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)answers[i] = found->address; break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)answers[i] = found->size; break;
        case CU_POINTER_ATTRIBUTE_BUFFER_ID: *(uint64_t *)answers[i] = found - allocations + 1; break;
        default: break; /* device 0, and no context, as with memory from a pool */
        }
    return 0;
}

CUresult cuMemcpyDtoHAsync(void *host, CUdeviceptr device, size_t size, CUstream stream) {
    BEGIN(cuMemcpyDtoHAsync_v2, NULL, host, device, size, stream);
    memcpy(host, behind(device), size);
    END(cuMemcpyDtoHAsync_v2, NULL);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr device, const void *host, size_t size, CUstream stream) {
    BEGIN(cuMemcpyHtoDAsync_v2, NULL, device, host, size, stream);
    memcpy(behind(device), host, size);
    END(cuMemcpyHtoDAsync_v2, NULL);
}

/* ---- Modules and launches. A module is its kernel. ---- */

static void announce_module(int id, CUfunction kernel, const char *image, size_t size) {
    CUpti_ModuleResourceData code = {kernel->id, size, image};
    deliver(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){CONTEXT, {NULL}, &code}, 0);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
    BEGIN(cuModuleLoadDataEx, NULL, module, image, count, options, values);
    const Elf64_Ehdr *elf = image;
    size_t size = strlen(image);
    if (!strncmp(image, ELFMAG, SELFMAG)) size = elf->e_phoff + elf->e_phnum * elf->e_phentsize;
    const char *factor = memmem(image, size, "factor_", 7);
    if (factor) {
        CUfunction kernel = malloc(sizeof *kernel);
        *kernel = (struct CUfunc_st){factor[7] - '0', memmem(image, size, "third", 5) ? 3 : 2,
                                     memmem(image, size, SYMBOL, strlen(SYMBOL)) != NULL, ++module_count};
        *module = (CUmodule)kernel, loaded_modules++;
        announce_module(CUPTI_CBID_RESOURCE_MODULE_LOADED, kernel, image, size);
    } else {
        result = CUDA_ERROR_INVALID_PTX;
        if (count && options[0] == CU_JIT_ERROR_LOG_BUFFER) strcpy(values[0], "ptxas fatal");
    }
    END(cuModuleLoadDataEx, NULL);
}

CUresult cuModuleUnload(CUmodule module) {
    announce_module(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, (CUfunction)module, NULL, 0);
    return free(module), loaded_modules--, 0;
}

CUresult cuModuleGetFunction(CUfunction *kernel, CUmodule module, const char *name) {
    *kernel = (CUfunction)module;
    return (*kernel)->has_kernel && !strcmp(name, SYMBOL) ? 0 : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction kernel) { return *module = (CUmodule)kernel, 0; }

CUresult cuFuncGetParamInfo(CUfunction kernel, size_t at, size_t *offset, size_t *size) {
    *offset = 8 * at, *size = at ? 4 : 8;
    return (int)at < kernel->parameters ? 0 : CUDA_ERROR_INVALID_VALUE;
}

static CUresult run(CUfunction kernel, void **arguments, void **extra) {
    if (!kernel) return CUDA_ERROR_INVALID_HANDLE;
    float *x = behind(*(CUdeviceptr *)(arguments ? arguments[0] : extra[1]));
    int n = *(int *)(arguments ? arguments[1] : (char *)extra[1] + 8);
    for (int i = 0; i < n && !capturing; i++) x[i] *= kernel->factor;
    return 0;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra) {
    BEGIN(cuLaunchKernel, SYMBOL, kernel, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra);
    result = run(ignores_edits ? kernel : params.f, arguments, extra);
    END(cuLaunchKernel, SYMBOL);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction kernel, void **arguments, void **extra) {
    BEGIN(cuLaunchKernelEx, SYMBOL, config, kernel, arguments, extra);
    result = run(params.f, arguments, extra);
    END(cuLaunchKernelEx, SYMBOL);
}

/* ---- PC sampling: 90 samples at 0x20 and 10 at 0x10, handed over one instruction at a time ---- */

static const char *const REASONS[] = {
    "smsp__pcsamp_sample_count", "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
    "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued",
};
#define SAMPLING(step, type)                          \
    CUptiResult cuptiPCSampling##step(CUpti_PCSampling##type##Params *p)
#define CHECK(type, state) \
    if (p->size != CUpti_PCSampling##type##ParamsSize || p->ctx != CONTEXT || sampling != state) \
        return CUPTI_ERROR_INVALID_PARAMETER

enum { OFF, ENABLED, CONFIGURED, STARTED, STOPPED };
static int rows_left;

SAMPLING(Enable, Enable) { CHECK(Enable, OFF); return sampling = !sampling_refusal, sampling_refusal; }
SAMPLING(Start, Start) { CHECK(Start, CONFIGURED); return sampling = STARTED, 0; }
SAMPLING(Stop, Stop) { CHECK(Stop, STARTED); return sampling = STOPPED, rows_left = 2, 0; }
SAMPLING(Disable, Disable) { return sampling = OFF, 0; }
SAMPLING(GetNumStallReasons, GetNumStallReasons) { CHECK(GetNumStallReasons, ENABLED); return *p->numStallReasons = 3, 0; }

SAMPLING(GetStallReasons, GetStallReasons) {
    CHECK(GetStallReasons, ENABLED);
    for (size_t i = 0; i < p->numStallReasons; i++) p->stallReasonIndex[i] = 10 + i, strcpy(p->stallReasons[i], REASONS[i]);
    return 0;
}

SAMPLING(SetConfigurationAttribute, ConfigurationInfo) { CHECK(ConfigurationInfo, ENABLED); return sampling = CONFIGURED, 0; }

SAMPLING(GetData, GetData) {
    CHECK(GetData, STOPPED);
    CUpti_PCSamplingData *data = p->pcSamplingData;
    CUpti_PCSamplingPCData *row = data->pPcData;
    row->pcOffset = 0x10 * rows_left, row->functionName = (char *)SYMBOL, row->stallReasonCount = 3;
    for (int i = 0; i < 3; i++) row->stallReason[i] = (CUpti_PCSamplingStallReason){10 + i, rows_left == 2 ? 90 : 10};
    data->totalNumPcs = 1, data->remainingNumPcs = --rows_left;
    return 0;
}
