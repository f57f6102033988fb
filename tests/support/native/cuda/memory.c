/* The driver's memory. Device addresses fault on the host. */

/* A reservation has no bytes. A mapping lies inside one, and an allocation is its own. */
static struct range { CUdeviceptr address; size_t size; char *bytes; int device, is_host; } ranges[512];
static atomic_int range_count;

static struct range *range_at(CUdeviceptr address, int is_mapped) {
    for (struct range *each = ranges; each < ranges + range_count; each++)
        if (address - each->address < each->size && (each->bytes || !is_mapped)) return each;
    return NULL;
}

static void add_range(CUdeviceptr address, size_t size, void *bytes, int is_host) {
    ranges[range_count++] = (struct range){address, size, bytes, device_of(current_context()), is_host};
}

static CUdeviceptr reserve(size_t size) {
    return (CUdeviceptr)mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

enum { CHECK_ONLY, TO_HOST, FROM_HOST };

/* Whether all of it is mapped. */
static int transfer(CUdeviceptr address, char *host, size_t size, int direction) {
    for (size_t part; size; address += part, size -= part) {
        struct range *found = range_at(address, 1);
        if (!found) return 0;
        char *bytes = found->bytes + (address - found->address);
        part = found->address + found->size - address;
        part = part < size ? part : size;
        if (direction == TO_HOST) host = mempcpy(host, bytes, part);
        if (direction == FROM_HOST) memcpy(bytes, host, part), host += part;
    }
    return 1;
}

/* Nothing is promised of an output when the call fails, so it is left unwritten. */
CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    BEGIN(cuMemAlloc_v2, NULL, address, size);
    if (size >> 40) result = CUDA_ERROR_OUT_OF_MEMORY;
    else add_range(*address = reserve(size), size, calloc(1, size), 0);
    END(cuMemAlloc_v2, NULL);
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return add_range((CUdeviceptr)*address, size, *address, 1), CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    struct range *found = range_at(address, 1);
    advance(NULL, -1), free(found->bytes);
    return found->size = 0;
}

CUresult cuMemFree(CUdeviceptr address) { return cuMemUnmap(address, 0); }

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wanted, unsigned long long flags) {
    return add_range(*address = reserve(size), size, NULL, 0), CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *made, size_t size, const CUmemAllocationProp *how, unsigned long long flags) {
    return *made = (uintptr_t)calloc(1, size), CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle made, unsigned long long flags) {
    return add_range(address, size, (void *)made, 0), CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count) { return 0; }

/* cuPointerGetAttribute: the range is the reservation, and each allocation has an id of its own.
 * cuPointerGetAttributes: an unknown pointer is no error. There is no context, as in a pool. */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *what, void **answers, CUdeviceptr address) {
    struct range *whole = range_at(address, 0), *piece = range_at(address, 1);
    for (unsigned i = 0; whole && i < count; i++) switch (what[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)answers[i] = whole->is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE; break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)answers[i] = whole->device; break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)answers[i] = whole->address; break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)answers[i] = whole->size; break;
        case CU_POINTER_ATTRIBUTE_MAPPED: *(char *)answers[i] = piece != NULL; break;
        case CU_POINTER_ATTRIBUTE_BUFFER_ID: *(uint64_t *)answers[i] = piece ? piece - ranges + 1 : 0; break;
        default: break;
        }
    return 0;
}

/* One mapping, even where the next one touches it. */
CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
    struct range *found = range_at(address, 1);
    if (!current_context()) return CUDA_ERROR_INVALID_CONTEXT;
    return found ? (*start = found->address, *size = found->size, CUDA_SUCCESS) : CUDA_ERROR_NOT_FOUND;
}

static CUresult submit_transfer(CUpti_ActivityKind kind, CUstream stream, uint32_t correlation, work job) {
    if (!transfer(job.target ? job.target : job.source, NULL, job.bytes, CHECK_ONLY)) return CUDA_ERROR_INVALID_VALUE;
    job.kind = kind, job.stream = resolved(stream), job.correlation = correlation, job.ns = 1000;
    return submit(job), CUDA_SUCCESS;
}

static void perform_transfer(work *job) {
    char *bytes = job->host ? job->host : memset(malloc(job->bytes), job->value, job->bytes);
    if (job->source) transfer(job->source, bytes, job->bytes, TO_HOST);
    if (job->target) transfer(job->target, bytes, job->bytes, FROM_HOST);
    if (job->target) free(bytes);
}

/* "API synchronization behavior": a copy into pageable memory returns only once it has ended, and
 * one out of it is staged first. */
CUresult cuMemcpyDtoHAsync(void *host, CUdeviceptr device, size_t size, CUstream stream) {
    BEGIN(cuMemcpyDtoHAsync_v2, NULL, host, device, size, stream);
    result = submit_transfer(CUPTI_ACTIVITY_KIND_MEMCPY, stream, correlation, (work){.source = device, .host = host, .bytes = size});
    result = result ? result : wait_for(resolved(stream));
    END(cuMemcpyDtoHAsync_v2, NULL);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr device, const void *host, size_t size, CUstream stream) {
    BEGIN(cuMemcpyHtoDAsync_v2, NULL, device, host, size, stream);
    work job = {.target = device, .host = memcpy(malloc(size), host, size), .bytes = size};
    result = submit_transfer(CUPTI_ACTIVITY_KIND_MEMCPY, stream, correlation, job);
    END(cuMemcpyHtoDAsync_v2, NULL);
}

/* CUpti_ActivityKind: peer copies and memsets are kinds of their own. */
CUresult cuMemcpyPeerAsync(CUdeviceptr target, CUcontext to, CUdeviceptr source, CUcontext from, size_t size, CUstream stream) {
    BEGIN(cuMemcpyPeerAsync, NULL, target, to, source, from, size, stream);
    result = submit_transfer(CUPTI_ACTIVITY_KIND_MEMCPY2, stream, correlation, (work){.target = target, .source = source, .bytes = size});
    END(cuMemcpyPeerAsync, NULL);
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t size, CUstream stream) {
    BEGIN(cuMemsetD8Async, NULL, target, value, size, stream);
    result = submit_transfer(CUPTI_ACTIVITY_KIND_MEMSET, stream, correlation, (work){.target = target, .value = value, .bytes = size});
    END(cuMemsetD8Async, NULL);
}
