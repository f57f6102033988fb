/* The driver's modules and launches. A module is its one kernel, whatever else it holds. That takes
 * (float *x, int n), multiplies by the digit after "factor_" in the image, and runs for as many
 * microseconds.
 */

enum { BLOCK_SHARED = 48 << 10, PORTABLE_CLUSTER = 8 }; /* sm_90's */

/* Also a CUkernel, which has a function for each device. */
struct CUfunc_st {
    int factor, parameters, static_shared, dynamic_shared, allows_large_clusters, is_unloaded, is_kernel;
    uint32_t id;
    CUcontext context;
    char *image, *name;
    size_t size;
    CUfunction functions[2];
};

atomic_int loaded_modules, runs_of_unloaded_code;

static void announce_module(int id, CUfunction kernel) {
    CUpti_ModuleResourceData code = {kernel->id, kernel->size, kernel->image};
    deliver(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){kernel->context, {NULL}, &code}, 0);
}

static CUfunction parsed(const void *image) {
    const Elf64_Ehdr *elf = image;
    size_t size = strncmp(image, ELFMAG, SELFMAG) ? strlen(image) : elf->e_phoff + elf->e_phnum * elf->e_phentsize;
    const char *factor = memmem(image, size, "factor_", 7);
    if (!factor) return NULL;
    CUfunction kernel = calloc(1, sizeof *kernel);
    kernel->factor = factor[7] - '0';
    kernel->parameters = memmem(image, size, "third", 5) ? 3 : 2;
    kernel->static_shared = memmem(image, size, "tile", 4) ? 16 << 10 : 0;
    /* CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: the block's limit less the static size. */
    kernel->dynamic_shared = BLOCK_SHARED - kernel->static_shared;
    kernel->image = memcpy(calloc(1, size + 128), image, size), kernel->size = size;
    /* CUpti_ModuleResourceData shows a cubin, also for PTX. That has a section for each kernel. */
    const char *entry = strstr(kernel->image, ".entry ");
    if (entry) kernel->size += 2 + sprintf(kernel->image + size + 1, ".text.%.*s", (int)strcspn(entry + 7, "("), entry + 7);
    return kernel;
}

static void load(CUfunction kernel, CUcontext context) {
    static atomic_uint ids;
    kernel->id = ++ids, kernel->context = context, loaded_modules++;
    announce_module(CUPTI_CBID_RESOURCE_MODULE_LOADED, kernel);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
    BEGIN(cuModuleLoadDataEx, NULL, module, image, count, options, values);
    CUfunction kernel = parsed(image);
    potentially_unsafe();
    if (kernel) *module = (CUmodule)kernel, load(kernel, current_context());
    else result = CUDA_ERROR_INVALID_PTX;
    if (!kernel && count && options[0] == CU_JIT_ERROR_LOG_BUFFER) strcpy(values[0], "ptxas fatal");
    END(cuModuleLoadDataEx, NULL);
}

CUresult cuModuleUnload(CUmodule module) {
    CUfunction kernel = (CUfunction)module;
    illegal_calls += captures > 0; /* it waits for the context */
    advance(NULL, device_of(kernel->context));
    announce_module(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, kernel);
    return kernel->is_unloaded = 1, loaded_modules--, CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *found, CUmodule module, const char *name) {
    CUfunction kernel = (CUfunction)module;
    if (!memmem(kernel->image, kernel->size, name, strlen(name))) return CUDA_ERROR_NOT_FOUND;
    return kernel->name = strdup(name), *found = kernel, CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options, void **values, unsigned count,
                           CUlibraryOption *more, void **more_values, unsigned more_count) {
    CUfunction kernel = parsed(image);
    return kernel->is_kernel = 1, *library = (CUlibrary)kernel, CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *found, CUlibrary library, const char *name) {
    return cuModuleGetFunction((CUfunction *)found, (CUmodule)library, name);
}

static CUfunction function_of(CUfunction kernel, int device) {
    if (!kernel->functions[device]) {
        CUfunction made = kernel->functions[device] = parsed(kernel->image);
        made->name = kernel->name, load(made, CONTEXTS[device]);
    }
    return kernel->functions[device];
}

CUresult cuKernelGetFunction(CUfunction *found, CUkernel kernel) {
    return *found = function_of((CUfunction)kernel, device_of(current_context())), CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction kernel) {
    return kernel->is_kernel ? CUDA_ERROR_INVALID_VALUE : (*module = (CUmodule)kernel, CUDA_SUCCESS);
}

/* It promises nothing of `name` when it fails. */
CUresult cuFuncGetName(const char **name, CUfunction kernel) {
    BEGIN(cuFuncGetName, NULL, name, kernel);
    if (kernel) *name = kernel->name;
    else result = CUDA_ERROR_INVALID_VALUE;
    END(cuFuncGetName, NULL);
}

CUresult cuFuncGetParamInfo(CUfunction kernel, size_t at, size_t *offset, size_t *size) {
    if ((int)at >= kernel->parameters) return CUDA_ERROR_INVALID_VALUE;
    return *offset = 8 * at, *size = at ? 4 : 8, CUDA_SUCCESS;
}

static int *attribute_of(CUfunction kernel, CUfunction_attribute which) {
    if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return &kernel->dynamic_shared;
    return which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED ? &kernel->allows_large_clusters : NULL;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction kernel) { return *value = *attribute_of(kernel, which), 0; }
CUresult cuFuncSetAttribute(CUfunction kernel, CUfunction_attribute which, int value) { return *attribute_of(kernel, which) = value, 0; }

/* A node keeps its function, so that must stay loaded. */
static void perform(work *job) {
    if (job->function) {
        float *x = malloc(job->bytes);
        runs_of_unloaded_code += job->function->is_unloaded;
        transfer(job->target, (char *)x, job->bytes, TO_HOST);
        for (size_t i = 0; i < job->bytes / sizeof *x; i++) x[i] *= job->function->factor;
        transfer(job->target, (char *)x, job->bytes, FROM_HOST), free(x);
    } else if (job->target || job->source) {
        perform_transfer(job);
    }
}

/* cuLaunchKernel: a CUkernel takes its context from the stream, and a CUfunction must have that. */
static CUresult submit_kernel(CUfunction kernel, const CUlaunchConfig *c, void **arguments, void **extra, uint32_t correlation) {
    CUstream stream = resolved(c->hStream);
    if (kernel && kernel->is_kernel) kernel = function_of(kernel, stream->device);
    if (!kernel || kernel->context != CONTEXTS[stream->device]) return CUDA_ERROR_INVALID_HANDLE;
    if ((int)c->sharedMemBytes > kernel->dynamic_shared) return CUDA_ERROR_INVALID_VALUE;
    for (CUlaunchAttribute *each = c->attrs; each != c->attrs + c->numAttrs; each++)
        if (each->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && each->value.clusterDim.x > PORTABLE_CLUSTER &&
            !kernel->allows_large_clusters)
            return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    announce_module(CUPTI_CBID_RESOURCE_MODULE_PROFILED, kernel); /* the recording has 260 for 261 launches */
    submit((work){
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .stream = stream, .correlation = correlation,
        .function = kernel, .symbol = kernel->name, .ns = 1000 * kernel->factor,
        .grid = {c->gridDimX, c->gridDimY, c->gridDimZ}, .block = {c->blockDimX, c->blockDimY, c->blockDimZ},
        .target = *(CUdeviceptr *)(arguments ? arguments[0] : extra[1]),
        .bytes = sizeof(float) * *(int *)(arguments ? arguments[1] : (char *)extra[1] + 8)});
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra) {
    CUlaunchConfig config = {gx, gy, gz, bx, by, bz, shared, stream, NULL, 0};
    BEGIN(cuLaunchKernel, kernel->name, kernel, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra);
    result = submit_kernel(ignores_edits ? kernel : params.f, &config, arguments, extra, correlation);
    END(cuLaunchKernel, kernel->name);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction kernel, void **arguments, void **extra) {
    BEGIN(cuLaunchKernelEx, kernel->name, config, kernel, arguments, extra);
    result = submit_kernel(params.f, config, arguments, extra, correlation);
    END(cuLaunchKernelEx, kernel->name);
}
